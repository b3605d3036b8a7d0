"""Hiding known keys in text that others wrote: an error, a log, an endpoint's reply."""

import base64
import json
import logging
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import fields, is_dataclass, replace
from functools import lru_cache
from typing import Any, Self, TypeVar
from urllib.parse import quote, unquote

MARKER = "[key]"
MIN_KEY_CHARS = 8
LONG_KEY_CHARS = 20

_SECRET = re.compile(
    r"(token|secret|password|passwd|authorization|(api|access|secret|private)[_-]?key)$", re.I
)
# Most are keys, but OUTPUT_KEY names a field. In a name, digits come only at a word's end.
_PERHAPS_SECRET = re.compile(r"key$", re.I)
_RANDOM = re.compile(r"\d[A-Za-z]|^sk-")
_LOGIN = re.compile(r"://([^\s/:@]*):([^\s/]+)@")
_PAIR = re.compile(r"(?<![\w-])([\w-]++)=(?:(?:bearer|basic)(?:\s|%20))?([^\s&,;]+)", re.I)

_T = TypeVar("_T")


class Keys:
    """Finds each as it is, and as a URL, JSON or `repr` would spell it."""

    def __init__(self, keys: Iterable[str | None] = ()) -> None:
        spellings = {s for key in keys if key and len(key) >= MIN_KEY_CHARS for s in _spelt(key)}
        # The longest first, as one key may be a part of another.
        self._spellings = sorted(spellings, key=len, reverse=True)
        self._encoded = [each.encode(errors="replace") for each in self._spellings]

    @classmethod
    def among(cls, *environments: Mapping[str, str]) -> Self:
        return cls(
            key for each in environments for name in list(each) for key in _in(name, each[name])
        )

    @property
    def longest_bytes(self) -> int:
        return max(map(len, self._encoded), default=0)

    def hide(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MARKER)
        return text

    def hide_within(self, value: _T, but: Collection[str] = ()) -> _T:
        """In each text of a JSON value or a dataclass, except in the fields named in `but`."""

        def hidden(each: Any) -> Any:
            if isinstance(each, str):
                return self.hide(each)
            if isinstance(each, dict):
                return {
                    self.hide(name) if isinstance(name, str) else name: hidden(item)
                    for name, item in each.items()
                }
            if isinstance(each, list | tuple):
                return type(each)(map(hidden, each))
            if is_dataclass(each) and not isinstance(each, type):
                names = (it.name for it in fields(each) if it.name not in but)
                return replace(each, **{name: hidden(getattr(each, name)) for name in names})
            return each

        return hidden(value) if self._spellings else value

    def occur_in(self, data: bytes) -> bool:
        return any(spelling in data for spelling in self._encoded)

    def hide_in_bytes(self, data: bytes) -> bytes:
        for spelling in self._encoded:
            data = data.replace(spelling, MARKER.encode())
        return data


def without_keys(value: _T) -> _T:
    """A text or a JSON value, with those of this process's environment hidden."""
    return _keys_among(tuple(os.environ.copy().items())).hide_within(value)


@lru_cache(maxsize=1)
def _keys_among(environment: tuple[tuple[str, str], ...]) -> Keys:
    return Keys.among(dict(environment))


def keyless_logger(name: str) -> logging.Logger:
    """For records that quote an exception of the app's own, as a model client's may hold a key."""
    logger = logging.getLogger(name)
    logger.addFilter(_hide_in_record)
    return logger


def _hide_in_record(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    if (hidden := without_keys(message)) != message:
        record.msg, record.args = hidden, ()
    if record.exc_info:
        # A formatter takes this in place of formatting the exception again.
        record.exc_text = without_keys(logging.Formatter().formatException(record.exc_info))
    return True


def _in(name: str, value: str) -> Iterator[str]:
    """The variable's value, or the parts of it that are in a URL, a DSN or a list of headers."""
    if _is_key(name, value.strip()):
        yield value.strip()
    for user, password in _LOGIN.findall(value):
        if _is_key("password", password):
            yield from (password, unquote(password))
            login = unquote(f"{user}:{password}").encode(errors="replace")
            yield base64.b64encode(login).decode()
    for field, text in _PAIR.findall(value):
        if _is_key(field, text) or (name.upper().endswith("HEADERS") and _is_key("key", text)):
            yield from (text, unquote(text))


def _is_key(name: str, value: str) -> bool:
    """A stand-in such as `not-needed` or `postgres` is none: hiding it would change answers."""
    is_long, is_secret = len(value) >= LONG_KEY_CHARS, _SECRET.search(name)
    if not (is_secret or (is_long and _PERHAPS_SECRET.search(name) and _RANDOM.search(value))):
        return False
    # Digits alone could be any number in a record.
    return any(map(str.isalpha, value)) and (is_long or any(map(str.isdigit, value)))


def _spelt(key: str) -> set[str]:
    in_json = json.dumps(key)[1:-1]
    spellings = {key, repr(key)[1:-1], in_json, in_json.replace("/", r"\/")}
    spellings.add(quote(key, safe="", errors="replace"))
    # Any of these may be in a text that is itself inside JSON.
    return spellings | {json.dumps(each, ensure_ascii=False)[1:-1] for each in spellings}
