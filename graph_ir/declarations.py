"""The settings that a call or a table states, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from graph_ir.model import Location


class Unread(Enum):
    UNREAD = "unread"


UNREAD = Unread.UNREAD
"""A value that only a run would tell. In a list or as a key, it stands for any number of them."""


@dataclass(frozen=True, slots=True)
class Code:
    """A function, or an object of one of the project's classes."""

    name: str | None
    """What it is called as a tool, if that is known."""
    location: Location


@dataclass(frozen=True, slots=True)
class FilePath:
    path: str
    anchored: bool
    """Whether it starts from the project's root, and not from the working folder."""


@dataclass(frozen=True, slots=True)
class Declaration:
    """A setting is a constant, a list, a dict, one of this module's values, or `UNREAD`."""

    kind: str
    """The name of what is called, such as `Rule`."""
    location: Location
    settings: Mapping[str, object] = field(default_factory=dict, hash=False)
    lines: Mapping[str, int] = field(default_factory=dict, hash=False)
    positional: tuple[object, ...] = field(default=(), hash=False)
    open: bool = False
    """Whether a `*` or `**` may pass more."""

    def get(self, name: str, default: object = None) -> object:
        return self.settings.get(name, UNREAD if self.open else default)

    def place(self, name: str) -> Location:
        return Location(self.location.file, self.lines.get(name, self.location.line))


def is_known(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(is_known, [*value, *value.values()]))
    return all(map(is_known, value)) if isinstance(value, list) else value is not UNREAD
