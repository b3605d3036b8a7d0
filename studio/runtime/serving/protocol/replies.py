"""The last look at each reply and event, for both versions of the protocol.

The SDK quotes any exception to the caller, having logged it.
"""

import json
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any

from sse_starlette import EventSourceResponse
from starlette.responses import Response

from studio.runtime.serving.parts import narrowed
from studio.runtime.serving.tasks.refusals import Unavailable

_INTERNAL = -32603
_UNREADABLE = "The request doesn't have the form that A2A gives this method."


def mended(response: Response) -> Response:
    if isinstance(response, EventSourceResponse):
        response.body_iterator = _mended_events(response.body_iterator)
        return response
    reply = json.loads(bytes(response.body))
    # A proxy or a client then knows that another try, or another replica, may do better.
    status = 503 if reply.get("error", {}).get("message") == Unavailable.MESSAGE else 200
    return Response(_mended(reply), status, media_type="application/json")


async def _mended_events(events: AsyncIterable[Any]) -> AsyncIterator[Any]:
    async for event in events:
        yield {**event, "data": _mended(json.loads(event["data"]))}


def _mended(reply: dict[str, Any]) -> str:
    if "error" in reply:
        reply["error"] = _without_exception_text(reply["error"])
    elif isinstance(result := reply.get("result"), dict):
        if result.get("kind") == "status-update":
            # In 0.3 this marks a stream's last event, and the SDK leaves it off a question.
            result["final"] = True
        reply["result"] = narrowed(result)
    return json.dumps(reply, ensure_ascii=False, separators=(",", ":"))


def _without_exception_text(error: dict[str, Any]) -> dict[str, Any]:
    code, data = error.get("code"), error.get("data")
    if code == _INTERNAL and error.get("message") != Unavailable.MESSAGE:
        return {"code": code, "message": "The server could not do this. Its log has the cause."}
    if isinstance(data, str) or "parseError" in json.dumps(data):
        return {"code": code, "message": _UNREADABLE}
    return error
