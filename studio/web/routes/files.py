"""`/api/files/{path}`: a file's text, and saving it through the one write path."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from studio.web.errors import ChecksumRequired
from studio.web.workbench import Bench
from studio.workspace.errors import BadEncoding
from studio.workspace.writing.history import Cause
from studio.workspace.writing.saving import save_text

router = APIRouter(prefix="/api/files")


async def _body(request: Request) -> bytes:
    return await request.body()


@router.get("/{path:path}")
def read_file(bench: Bench, path: str) -> Response:
    file = bench.project.files.read(path)
    return PlainTextResponse(file.text, headers={"ETag": f'"{file.checksum}"'})


@router.put("/{path:path}")
def save_file(
    bench: Bench,
    path: str,
    body: Annotated[bytes, Depends(_body)],
    if_match: Annotated[str | None, Header()] = None,
    if_none_match: Annotated[str | None, Header()] = None,
) -> Response:
    bench.project.files.locate(path)
    if if_match == "*" or not (if_match or if_none_match == "*"):
        raise ChecksumRequired(
            "Send the file's ETag as If-Match, or If-None-Match: * to create the file."
        )
    try:
        text = body.decode()
    except UnicodeDecodeError as error:
        raise BadEncoding(f"The text must be sent as UTF-8: {error}.", file=path) from None
    expected = if_match.strip('"').lower() if if_match else None
    saved = save_text(bench.project, path, text, expected, Cause("saving in the editor"))
    bench.saved(saved)
    checksum = saved.file.checksum
    reply = {"path": saved.file.path, "checksum": checksum, "changed": saved.changed}
    return JSONResponse(reply, 200 if expected else 201, {"ETag": f'"{checksum}"'})
