"""An export, as a file for the browser to save."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from starlette.responses import Response, StreamingResponse

from studio.playground.records.exporting import Format
from studio.playground.records.sources import Source

_MEDIA_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}


def attachment(
    chunks: Iterable[bytes], subject: str, source: Source, what: str, form: Format
) -> Response:
    stem = re.sub(r"[^\w-]+", "-", subject).strip("-")[:60]
    stem += "-production" * (source == "production")
    disposition = f"attachment; filename*=UTF-8''{quote(f'{stem}-{what}.{form}'.lstrip('-'))}"
    return StreamingResponse(
        chunks, media_type=_MEDIA_TYPES[form], headers={"Content-Disposition": disposition}
    )
