"""The ASGI app: a card, and one JSON-RPC endpoint for protocols 1.0 and 0.3."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from a2a.types import AgentCard
from a2a.utils.constants import AGENT_CARD_WELL_KNOWN_PATH as CARD_PATH
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import Message

from studio.runtime.serving.definition import ServedAgent
from studio.runtime.serving.protocol.card import Card
from studio.runtime.serving.protocol.guard import Guard, Refused
from studio.runtime.serving.protocol.handler import Handler
from studio.runtime.serving.protocol.replies import mended
from studio.runtime.serving.running import GRACE_SECONDS
from studio.runtime.serving.settings import Settings
from studio.runtime.serving.tasks.service import Service


def build_app(
    served: ServedAgent, given: AgentCard | Mapping[str, Any], settings: Settings
) -> Starlette:
    card = Card(given, has_token=settings.token is not None)
    guard = Guard(settings.token, card.url, settings.max_request_bytes)
    service = Service(served, settings)
    dispatcher = JsonRpcDispatcher(
        Handler(service, streams=card.streams),
        enable_v0_3_compat=True,
        shutdown_grace_period=GRACE_SECONDS - 1,
    )

    async def show_card(request: Request) -> Response:
        guard.require_no_web_page(request)
        here = str(request.url.replace(query="")).removesuffix(CARD_PATH)
        return JSONResponse(card.as_json(f"{here}/"), headers={"Cache-Control": "no-cache"})

    async def call(request: Request) -> Response:
        guard.require_no_web_page(request)
        guard.require_token(request)
        body = await guard.body(request)

        async def receive() -> Message:
            return {"type": "http.request", "body": body}

        return mended(await dispatcher.handle_requests(Request(request.scope, receive)))

    # A proxy may or may not strip the path of the card's URL.
    paths = {"/", urlsplit(card.url or "").path or "/"}
    app = Starlette(
        routes=[
            *(Route(path, call, methods=["POST"]) for path in paths),
            *(Route(path.rstrip("/") + CARD_PATH, show_card) for path in paths),
        ],
        exception_handlers={Refused: _refusal, ClientDisconnect: _refusal},
        lifespan=service.lifespan,
    )
    app.state.is_open = settings.token is None
    return app


async def _refusal(request: Request, error: Exception) -> Response:
    return error.response if isinstance(error, Refused) else Response(status_code=400)
