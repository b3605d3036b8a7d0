"""An export, as a file for the browser to save."""

import re
from collections.abc import Iterable
from typing import Literal
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from studio.playground.records.exporting import Format
from studio.playground.records.sources import Source

_MEDIA_TYPES = {
    "csv": "text/csv",
    "json": "application/json",
    "jsonl": "application/jsonl",
    "md": "text/markdown",
}


def attachment(
    chunks: Iterable[bytes], subject: str, source: Source, what: str, form: Format
) -> Response:
    stem = _stem(subject) + "-production" * (source == "production")
    headers = _saved_as(f"{stem}-{what}.{form}".lstrip("-"))
    return StreamingResponse(chunks, media_type=_MEDIA_TYPES[form], headers=headers)


def text_file(text: str, subject: str, form: Literal["json", "md"]) -> Response:
    headers = _saved_as(f"{_stem(subject) or 'run'}.{form}")
    return Response(text.encode(errors="replace"), media_type=_MEDIA_TYPES[form], headers=headers)


def _stem(subject: str) -> str:
    return re.sub(r"[^\w-]+", "-", subject).strip("-")[:60]


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}"}
