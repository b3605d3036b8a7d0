"""Connections to endpoints, on one event loop of their own.

Evaluators run on many loops. On one, they can share connections and a limit for each endpoint.
"""

import asyncio
import base64
import os
import threading
from collections import Counter, OrderedDict
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl, unquote, urlsplit

from studio.runtime.config import LLMConfig
from studio.runtime.credentials import is_web_address, without_credentials
from studio.runtime.evaluation.workers import LoopThread
from studio.runtime.forking import ImportGuard
from studio.runtime.hiding import Keys
from studio.runtime.models.errors import (
    InvalidReplyError,
    ModelError,
    UnauthorizedError,
    UnreachableError,
)

if TYPE_CHECKING:
    from openai import DefaultAsyncHttpxClient

DEFAULT_CONCURRENCY = 8
MAX_REPLY_BYTES = 1024 * 1024
MAX_CLIENTS = 32
CONNECT_SECONDS = 10.0
REPLY_SECONDS = 600.0

_T = TypeVar("_T")
_ClientKey = tuple[str, object, str | None]
"""An endpoint's URL, query and credentials."""
_HEADERS = {"accept": "application/json", "user-agent": "flow-eval-studio"}


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    body: str
    headers: dict[str, str]


class Endpoint:
    """Where a resolved config's requests go, and with what credentials."""

    def __init__(self, config: LLMConfig) -> None:
        url, key = config.base_url or "", config.api_key
        if not is_web_address(url):
            raise UnreachableError(
                "The base URL is not a web address such as http://localhost:11434/v1."
            )
        parts = urlsplit(url)
        if key and not (key.isascii() and key.isprintable()):
            raise UnauthorizedError("The key holds a character that no key can. Copy it again.")
        # The address of the call itself is often pasted in place of its base.
        self.url = without_credentials(url).removesuffix("/chat/completions")
        self.query = tuple(parse_qsl(parts.query))
        self.limit = config.max_concurrency or connections.default_limit
        login = unquote(f"{parts.username}:{parts.password or ''}") if parts.username else ""
        basic = base64.b64encode(login.encode()).decode()
        self.authorization = f"Bearer {key}" if key else f"Basic {basic}" if basic else None
        self._keys = Keys([key, basic, login.partition(":")[2], *(v for _, v in self.query)])

    def redact(self, text: str) -> str:
        """An endpoint may quote the key that it refuses."""
        return self._keys.hide(text)


class _Connections:
    def __init__(self) -> None:
        self.default_limit = DEFAULT_CONCURRENCY
        """For a config that states none. A dataset run raises it to its own concurrency."""
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._thread: LoopThread | None = None
        self._clients: OrderedDict[_ClientKey, DefaultAsyncHttpxClient] = OrderedDict()
        self._active: Counter[str] = Counter()
        self._freed = asyncio.Event()
        self._closing: set[asyncio.Task[None]] = set()

    async def run(self, work: Coroutine[Any, Any, _T]) -> _T:
        """Await `work` on our loop. The methods below are for such work alone."""
        with self._lock:
            self._thread = self._thread or LoopThread()
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._thread.loop))

    @asynccontextmanager
    async def turn(self, endpoint: Endpoint) -> AsyncIterator[None]:
        while self._active[endpoint.url] >= endpoint.limit:
            await self._freed.wait()
        self._active[endpoint.url] += 1
        try:
            self._client(endpoint)
            yield
        finally:
            self._active[endpoint.url] -= 1
            self._freed.set()
            self._freed.clear()

    async def post(
        self, endpoint: Endpoint, model: str, messages: Any, options: dict[str, Any]
    ) -> Response:
        """One request. `UnreachableError` if no whole response comes."""
        client, url = self._client(endpoint), f"{endpoint.url}/chat/completions"
        question = {"model": model, "messages": messages, **options}
        try:
            async with client.stream("POST", url, json=question) as response:
                body = bytearray()
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        if response.is_success:
                            raise InvalidReplyError("The reply is over 1 MiB.")
                        break
            text = body[:MAX_REPLY_BYTES].decode(errors="replace")
            return Response(response.status_code, text, dict(response.headers))
        except InvalidReplyError:
            raise
        except Exception as error:
            # The type alone, and no chain: a library's message may quote a header or a URL.
            kind = type(error).__name__
            raise UnreachableError(f"No reply came from {endpoint.url} ({kind}).") from None

    def _client(self, endpoint: Endpoint) -> "DefaultAsyncHttpxClient":
        key = (endpoint.url, endpoint.query, endpoint.authorization)
        if key not in self._clients:
            with _importing.lock:
                self._clients[key] = _new_client(endpoint)
        self._clients.move_to_end(key)
        if len(self._clients) > MAX_CLIENTS:
            self._close_oldest_idle()
        return self._clients[key]

    def _close_oldest_idle(self) -> None:
        for key in self._clients:
            if not self._active[key[0]]:
                task = asyncio.create_task(self._clients.pop(key).aclose())
                self._closing.add(task)
                task.add_done_callback(self._closing.discard)
                return


def _new_client(endpoint: Endpoint) -> "DefaultAsyncHttpxClient":
    """The library's HTTP client alone. The layer above it doubles the processor time of a call,
    and adds headers from OPENAI_* variables, which were set for another endpoint."""
    from http.cookiejar import CookieJar, DefaultCookiePolicy

    try:
        import openai
    except ImportError:
        raise ModelError("Calling a model needs the openai package: pip install openai") from None

    login = {"authorization": endpoint.authorization} if endpoint.authorization else {}
    return openai.DefaultAsyncHttpxClient(
        params=dict(endpoint.query),
        headers=_HEADERS | login,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
        timeout=openai.Timeout(REPLY_SECONDS, connect=CONNECT_SECONDS),
        follow_redirects=False,
    )


connections = _Connections()
_importing = ImportGuard()
if hasattr(os, "register_at_fork"):
    # A forked child has the parent's loop but not its thread.
    os.register_at_fork(after_in_child=connections.reset)
