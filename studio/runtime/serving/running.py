"""`serve()`: run an app with uvicorn."""

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from studio.runtime.evaluation.workers import DaemonExecutor

GRACE_SECONDS = 20
"""How long open requests, and then running turns, are given at shutdown."""

logger = logging.getLogger("studio.runtime.serving")


def serve(
    app: Callable[..., object] | Awaitable[object], *, host: str = "127.0.0.1", port: int = 8000
) -> None:
    """Serve until interrupted. `app` may be a function that makes it, sync or async.

    Such a function runs on the loop that serves, so the async clients that it opens work there.
    """
    if isinstance(port, bool) or not isinstance(port, int) or not 0 <= port <= 65535:
        raise ValueError(f"port must be a whole number from 0 to 65535, not {port!r}.")
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(app, host, port))


def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


async def _serve(app: Any, host: str, port: int) -> None:
    if callable(app) and _takes_no_arguments(app):
        app = app()
    if inspect.isawaitable(app):
        app = await app
    if not callable(app):
        raise TypeError(f"serve() takes an app or a function that returns one, not {app!r}.")
    import uvicorn

    if not is_loopback(host) and getattr(getattr(app, "state", None), "is_open", False):
        logger.warning("Anyone who can reach %s can call this agent: it has no token.", host)
    # A flow's sync nodes run here, and the default has as few as five threads.
    asyncio.get_running_loop().set_default_executor(DaemonExecutor())
    config = uvicorn.Config(
        app, host, port, ws="none", server_header=False, timeout_graceful_shutdown=GRACE_SECONDS
    )
    await uvicorn.Server(config).serve()


def _takes_no_arguments(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return False
    return True
