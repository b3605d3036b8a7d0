"""What a message holds, as plain JSON: text, data parts and file parts."""

import base64
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from studio.runtime.evaluation.outputs import Part

MAX_DATA_DEPTH = 24
"""Protobuf reads 100 nested messages, and takes three for each level of an object."""
_LARGEST_EXACT = 2**53

_FILE_KEYS = {
    "filename": ("filename", "name"),
    "media_type": ("media_type", "mime_type", "mediaType", "mimeType"),
    "url": ("url", "uri", "image_url"),
    "base64": ("base64", "bytes"),
}


@dataclass(frozen=True, slots=True)
class Content:
    """Text and parts that can be stored and sent. A file has `url` or `base64`."""

    text: str = ""
    data: tuple[dict[str, Any], ...] = ()
    files: tuple[dict[str, str], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.text.strip() or self.data or self.files)


def checked_content(text: object, data: object = (), files: object = ()) -> Content:
    """Raise TypeError or ValueError for what can't be sent. Parts are a mapping or several."""
    if not isinstance(text, str):
        raise TypeError(f"The text of a message must be a str, not {type(text).__name__}.")
    return Content(
        sendable_text(text),
        tuple(_exact(plain_json(dict(part))) for part in _parts(data, "data")),
        tuple(map(_file, _parts(files, "files"))),
    )


def sendable_text(text: str) -> str:
    return text.encode(errors="replace").decode()


def plain_json(value: object) -> Any:
    """A copy as JSON. Dates, decimals, models and the like take pydantic's forms."""
    return narrowed(to_jsonable_python(value, bytes_mode="base64"), MAX_DATA_DEPTH)


def narrowed(value: Any, levels: float = math.inf) -> Any:
    """JSON with sorted keys and 3 for 3.0: protobuf keeps neither order nor integers."""
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return int(value) if value.is_integer() and abs(value) <= _LARGEST_EXACT else value
    if isinstance(value, str):
        return sendable_text(value)
    if not isinstance(value, dict | list):
        return value
    if levels < 1:
        raise ValueError(f"A data part may be nested {MAX_DATA_DEPTH} levels deep at most.")
    if isinstance(value, list):
        return [narrowed(item, levels - 1) for item in value]
    return {key: narrowed(value[key], levels - 1) for key in sorted(value)}


def as_data_part(value: object) -> Part:
    """A data part is an object, so any other value is wrapped in one."""
    return value if isinstance(value, Mapping) else {"value": value}


def _exact(value: Any) -> Any:
    """A2A carries numbers as doubles, which would round a long id. Its digits go as text."""
    if isinstance(value, dict):
        return {key: _exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_exact, value))
    return str(value) if isinstance(value, int) and abs(value) > _LARGEST_EXACT else value


def _parts(parts: object, argument: str) -> list[Part]:
    listed: list[Any] = list(parts) if isinstance(parts, list | tuple) else [parts]
    for part in listed:
        if not isinstance(part, Mapping):
            raise TypeError(f"{argument} takes a mapping or several, not {type(part).__name__}.")
    return listed


def _file(part: Part) -> dict[str, str]:
    """Read our own form, and LangChain's content blocks."""
    file = {}
    for key, spellings in _FILE_KEYS.items():
        value = next((part[name] for name in spellings if part.get(name) is not None), None)
        if isinstance(value, Mapping):
            value = value.get("url")
        if isinstance(value, bytes) and key == "base64":
            value = base64.b64encode(value).decode()
        if isinstance(value, str):
            file[key] = sendable_text(value)
    if "base64" in file:
        base64.b64decode(file["base64"])
        file.pop("url", None)
    elif "url" not in file:
        raise ValueError(f"A file needs `url`, `base64` or `bytes`. This one has {list(part)}.")
    return file
