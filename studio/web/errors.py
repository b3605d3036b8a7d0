"""Turning refusals into HTTP replies."""

from http import HTTPStatus

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from graph_ir import Diagnostic
from studio.playground.reviews.queue import AlreadyDecided
from studio.store.errors import StoreError
from studio.web.display.rendering import render
from studio.workspace import errors


class ChecksumRequired(errors.Refused):
    code = "checksum_required"


_STATUSES: dict[type[Exception], int] = {
    errors.PathNotAllowed: 403,
    errors.NotFound: 404,
    errors.FileAccessFailed: 409,
    errors.UnsafeEdit: 409,
    AlreadyDecided: 409,
    errors.Conflict: 412,
    errors.TooLarge: 413,
    ChecksumRequired: 428,
    StoreError: 503,
}


def install(app: FastAPI) -> None:
    for kind in (
        errors.Refused,
        StoreError,
        ValidationError,
        RequestValidationError,
        HTTPException,
    ):
        app.add_exception_handler(kind, _reply)


def status_of(error: Exception) -> int:
    return (
        error.status_code if isinstance(error, HTTPException) else _STATUSES.get(type(error), 422)
    )


def describe(error: Exception) -> Diagnostic:
    if isinstance(error, errors.Refused | StoreError):
        return errors.diagnose(error)
    if isinstance(error, HTTPException):
        return Diagnostic("error", HTTPStatus(error.status_code).name.lower(), error.detail, "", 1)
    return Diagnostic("error", "bad_request", "The request is malformed. Reload the page.", "", 1)


def _reply(request: Request, error: Exception) -> Response:
    problem = describe(error)
    if not request.scope["path"].startswith("/api/"):
        return render("error.html", status=status_of(error), problem=problem)
    details = {
        "code": problem.code,
        "message": problem.message,
        "file": problem.file or None,
        "line": getattr(error, "line", None),
    }
    return JSONResponse({"error": details}, status_of(error))
