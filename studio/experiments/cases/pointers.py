"""JSON Pointers, and the references that a case makes with them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

_INDEX = re.compile("0|[1-9][0-9]{0,8}")


def pointer_to(parts: Iterable[str | int]) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def resolve(value: Any, pointer: str) -> Any:
    """Raise `LookupError` if there is nothing at `pointer`."""
    for escaped in pointer.split("/")[1:]:
        part = escaped.replace("~1", "/").replace("~0", "~")
        if isinstance(value, dict):
            value = value[part]
        elif isinstance(value, list) and _INDEX.fullmatch(part):
            value = value[int(part)]
        else:
            raise LookupError(pointer)
    return value


def references_in(value: Any, at: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object with a `$step`, at any depth, after the pointer to it."""
    if isinstance(value, dict) and "$step" in value:
        yield at, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from references_in(item, at + pointer_to([key]))
