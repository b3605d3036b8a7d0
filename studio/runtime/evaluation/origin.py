"""Where, and with what arguments, an evaluator was made."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any

_ATTRIBUTE = "_studio_origin"


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Origin:
    owner_id: int
    arguments: tuple[object, ...]
    keywords: Mapping[str, object]
    namespace: dict[str, Any]
    """The globals of the module whose top-level statement was running."""
    filename: str
    line: int

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        # A module's globals can't be pickled, and a copy was not made by that statement.
        return type(None), ()


def remember_origin(
    evaluator: object, arguments: tuple[object, ...], keywords: Mapping[str, object]
) -> None:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    place = (frame.f_globals, frame.f_code.co_filename, frame.f_lineno) if frame else ({}, "", 0)
    vars(evaluator)[_ATTRIBUTE] = Origin(id(evaluator), arguments, keywords, *place)


def origin_of(evaluator: object) -> Origin | None:
    origin = getattr(evaluator, _ATTRIBUTE, None)
    return origin if isinstance(origin, Origin) and origin.owner_id == id(evaluator) else None
