"""Comparing JSON values, and quoting them in a reason."""

import json
import unicodedata
from collections.abc import Callable
from typing import Any, TypeGuard

from studio.runtime.bounded_json import bounded_text

_QUOTED_CHARACTERS = 200


def is_exact_text(first: str, second: str) -> bool:
    return unicodedata.normalize("NFC", first) == unicodedata.normalize("NFC", second)


def is_equal(first: Any, second: Any, texts: Callable[[str, str], bool] = is_exact_text) -> bool:
    """1 is 1.0, and is not true."""
    if isinstance(first, str) and isinstance(second, str):
        return texts(first, second)
    if isinstance(first, dict) and isinstance(second, dict):
        pairs = ((item, second[key]) for key, item in first.items())
        return first.keys() == second.keys() and all(is_equal(*it, texts) for it in pairs)
    if isinstance(first, list) and isinstance(second, list):
        pairs = (pair for pair in zip(first, second, strict=True))
        return len(first) == len(second) and all(is_equal(*it, texts) for it in pairs)
    return isinstance(first, bool) == isinstance(second, bool) and bool(first == second)


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def readings(value: Any) -> list[Any]:
    """A text that is JSON stands for what it holds, too."""
    try:
        return [value, json.loads(value)] if isinstance(value, str) else [value]
    except (ValueError, RecursionError):
        return [value]


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def quoted(value: object) -> str:
    return bounded_text(json.dumps(value, ensure_ascii=False), _QUOTED_CHARACTERS)
