"""Listening on loopback."""

import errno
import os
import re
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlencode

import uvicorn

from studio.playground.interpreter import Interpreter
from studio.web.app import create_app
from studio.web.display.rendering import keep_compiled_templates
from studio.web.warming import warming_up
from studio.web.workbench import Workbench
from studio.workspace.errors import InvalidInput
from studio.workspace.project import Project

MAX_HEADER_BYTES = 1024 * 1024
HOST = "127.0.0.1"
DEFAULT_PORT = 8321


def serve(
    project: Project,
    port: int | None,
    flow: str | None,
    python: Interpreter | None,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. `announce` is given the address once it takes connections."""
    token = os.environ.get("STUDIO_TOKEN") or secrets.token_urlsafe(24)
    if not re.fullmatch(r"[!-~]+", token):
        raise InvalidInput("STUDIO_TOKEN must be printable ASCII without spaces.")
    app = create_app(Workbench(project, flow, python), token)
    # The access log would hold the token.
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        # A node's draft travels in a header, and a harness's may hold pages of descriptions.
        h11_max_incomplete_event_size=MAX_HEADER_BYTES,
        timeout_graceful_shutdown=2,
    )
    keep_compiled_templates()
    with _listen(port) as listener, warming_up(), suppress(KeyboardInterrupt):
        announce(f"http://{HOST}:{listener.getsockname()[1]}/?{urlencode({'token': token})}")
        uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    # The browser keeps drafts by port, so the same one is tried first each time.
    for candidate in [*range(DEFAULT_PORT, DEFAULT_PORT + 20), 0] if port is None else [port]:
        try:
            listener = socket.create_server((HOST, candidate))
        except OSError as error:
            if port is None and error.errno == errno.EADDRINUSE:
                continue
            reason = os.strerror(error.errno or 0)
            raise InvalidInput(f"Can't use port {candidate}: {reason}. Try --port 0.") from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    raise InvalidInput("No port is free.")
