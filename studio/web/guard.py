"""The outermost layer. This server writes and runs code, so nothing is answered without it."""

import hmac
import re
import secrets
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 8 * 1024 * 1024

# Any port, because an SSH tunnel may end on another one. A name other than these is DNS rebinding.
_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?::(?P<port>[0-9]{1,5}))?", re.I)
_READS = ("GET", "HEAD")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-{nonce}'; font-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
_HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app = app
        self._token = token
        # Every server on this host is sent our cookie, so it must not be the token itself.
        self._cookie = hmac.new(token.encode(), b"browser cookie", "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif scope["type"] == "http":
            await self._serve(Request(scope, receive), send)
        else:
            await send({"type": "websocket.close"})

    async def _serve(self, request: Request, send: Send) -> None:
        request.state.style_nonce = nonce = secrets.token_urlsafe(16)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS | {"Content-Security-Policy": _POLICY.format(nonce=nonce)})
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        answer: ASGIApp | None = self._turn_away(request)
        receive = request.receive
        if answer is None and request.method not in _READS:
            body = await _bounded_body(request)
            if body is None:
                answer = _refusal(request, 413, "too_large", "The request is over 8 MiB.")
            else:
                receive = _replaying(body, receive)
        await (answer or self.app)(request.scope, receive, send_with_headers)

    def _turn_away(self, request: Request) -> Response | None:
        hosts = request.headers.getlist("host")
        host = _LOOPBACK.fullmatch(hosts[0]) if len(hosts) == 1 else None
        if host is None:
            return _refusal(request, 403, "bad_host", "Open Studio at 127.0.0.1 or localhost.")
        if _is_cross_origin(request, host[0]):
            return _refusal(request, 403, "cross_origin", "Another site can't use Studio.")
        cookie_name = f"studio_{host['port'] or 80}"
        is_front_door = request.method == "GET" and request.scope["path"] == "/"
        if is_front_door and _same(request.query_params.get("token", ""), self._token):
            view = [item for item in request.query_params.multi_items() if item[0] != "token"]
            welcome = RedirectResponse(f"/?{urlencode(view)}" if view else "/", 303)
            welcome.set_cookie(cookie_name, self._cookie, httponly=True, samesite="lax")
            return welcome
        scheme, _, credential = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(credential.strip(), self._token):
            return None
        if _same(request.cookies.get(cookie_name, ""), self._cookie):
            return None
        message = "Open the address that `studio open` printed. It ends in /?token=…"
        refusal = _refusal(request, 401, "unauthorized", message)
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal


def _is_cross_origin(request: Request, host: str) -> bool:
    """Only following a link may come from elsewhere. Another port of this host is elsewhere."""
    headers = request.headers
    if "origin" in headers and headers["origin"].lower() != f"http://{host.lower()}":
        return True
    is_link = request.method in _READS and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site", "none") not in ("same-origin", "none") and not is_link


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _refusal(request: Request, status: int, code: str, message: str) -> Response:
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"error": {"code": code, "message": message}}, status)
    return PlainTextResponse(message, status)


async def _bounded_body(request: Request) -> bytes | None:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            return None
    return bytes(body)


def _replaying(body: bytes, receive: Receive) -> Receive:
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    return replay
