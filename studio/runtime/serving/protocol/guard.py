"""What is refused before the SDK sees a request."""

import hmac
import json
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse

from studio.runtime.nesting import is_too_deep
from studio.runtime.serving.parts import MAX_DATA_DEPTH
from studio.runtime.serving.running import is_loopback

MAX_DEPTH = MAX_DATA_DEPTH + 5
"""A data part lies five levels down in a request."""

_INVALID_JSON, _INVALID_REQUEST = -32700, -32600


class Refused(Exception):
    def __init__(self, status: int, message: str, code: int = _INVALID_REQUEST) -> None:
        super().__init__(message)
        body = {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
        self.response = JSONResponse(body, status, headers)


class Guard:
    def __init__(self, token: str | None, card_url: str | None, max_bytes: int) -> None:
        self._token = token
        self._public_host = urlsplit(card_url).hostname if card_url else None
        self._max_bytes = max_bytes

    def require_no_web_page(self, request: Request) -> None:
        """With no token, any page in a browser on this machine could call the agent."""
        if self._token is not None:
            return
        if "origin" in request.headers:
            raise Refused(403, "This agent has no token, so it takes no call from a web page.")
        # A page whose own name is made to resolve to loopback sends that name as Host.
        local = (request.scope.get("server") or [""])[0]
        host = _host_name(request.headers.get("host", ""))
        if is_loopback(local) and not is_loopback(host) and host != self._public_host:
            raise Refused(
                403, "Call this agent as localhost, or put the name that you use in its card's URL."
            )

    def require_token(self, request: Request) -> None:
        if self._token is None:
            return
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode(), self._token.encode())
        if not matches or scheme.lower() != "bearer":
            raise Refused(401, "Send this agent's token, as `Authorization: Bearer TOKEN`.")

    async def body(self, request: Request) -> bytes:
        """JSON within the limits."""
        too_large = Refused(413, f"A request may have {self._max_bytes} bytes at most.")
        stated = request.headers.get("content-length", "")
        if stated.isdecimal() and float(stated) > self._max_bytes:
            raise too_large
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self._max_bytes:
                raise too_large
        _require_shallow_json(body)
        return bytes(body)


def _host_name(header: str) -> str:
    try:
        return urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return ""


def _require_shallow_json(body: bytearray) -> None:
    # JSON-RPC's own errors come with status 200.
    too_deep = Refused(200, f"A request may be nested {MAX_DEPTH} levels deep at most.")
    try:
        value = json.loads(body)
        # Python reads NaN and half a surrogate pair, and then can't write a reply that has them.
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise Refused(200, "The body is not valid JSON.", _INVALID_JSON) from None
    if is_too_deep(value, MAX_DEPTH):
        raise too_deep
