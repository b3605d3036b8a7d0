"""What the server asks the jedi process: one line of JSON each way."""

from typing import Literal, NotRequired, TypedDict

Kind = Literal["completions", "detail", "hover", "definition"]


class Question(TypedDict):
    kind: Kind
    file: str
    text: str
    line: int
    column: int
    """In code points, from 0."""
    name: str
    """The completion that `detail` is wanted of."""
    root: str
    folders: list[str]
    """Where imports are looked for, after the standard library."""


class Completion(TypedDict):
    label: str
    type: str


class Description(TypedDict):
    signature: str
    doc: str


class Definition(TypedDict):
    name: str
    file: str | None
    """A compiled module has none."""
    line: int
    excerpt: str
    """Empty unless the file is Python source in one of the folders that imports come from."""


class Answer(TypedDict):
    completions: NotRequired[list[Completion]]
    complete: NotRequired[bool]
    """Whether the completions are all that there are."""
    description: NotRequired[Description]
    definition: NotRequired[Definition]
    failure: NotRequired[str]
