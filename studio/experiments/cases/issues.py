"""What is wrong with a case, and where."""

from dataclasses import dataclass
from typing import Literal

from graph_ir import Diagnostic

Stage = Literal["read", "parse", "schema", "format", "relations", "topology", "ids"]
"""In the order that they run."""


@dataclass(frozen=True, slots=True)
class Fault:
    """What a stage finds in a document, before it is placed in a file."""

    code: str
    pointer: str
    reason: str


@dataclass(frozen=True, slots=True)
class Issue:
    stage: Stage
    code: str
    file: str
    line: int
    pointer: str
    """A JSON Pointer. It is empty for the whole file."""
    reason: str
    column: int | None = None
    """In code points from 0, when there is a place to mark."""

    def diagnostic(self) -> Diagnostic:
        return Diagnostic("error", self.code, self.reason, self.file, self.line)
