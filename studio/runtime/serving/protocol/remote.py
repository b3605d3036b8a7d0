"""Another agent's endpoint, through the SDK's client."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from copy import deepcopy
from functools import cache

import httpx
from a2a import types as a2a
from a2a.client import A2ACardResolver, Client, ClientConfig, ClientFactory
from a2a.utils import errors

from studio.runtime.bounded_json import bounded_text
from studio.runtime.evaluation.outputs import AgentCallResult
from studio.runtime.serving.call_errors import (
    AgentCallError,
    AgentFailedError,
    AgentProtocolError,
    AgentTimeoutError,
    AgentUnavailableError,
)
from studio.runtime.serving.parts import Content
from studio.runtime.serving.protocol import wire
from studio.runtime.serving.running import is_loopback
from studio.runtime.serving.tasks.task import Said
from studio.runtime.serving.turns import AgentRequest

MAX_REPLY_BYTES = 64 * 2**20
CONNECT_SECONDS = 10.0
POLL_SECONDS = 0.25

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)
_State = a2a.TaskState
_UNDER_WAY = (_State.TASK_STATE_SUBMITTED, _State.TASK_STATE_WORKING)


class Remote:
    def __init__(
        self, url: str, token: str | None, transport: httpx.AsyncBaseTransport | None
    ) -> None:
        self.url = url
        self._token = token
        self._transport = transport
        self._card: a2a.AgentCard | None = None

    def is_for(self, url: str, token: str | None) -> bool:
        return (url, token) == (self.url, self._token)

    async def send(self, request: AgentRequest) -> AgentCallResult:
        # Whether the agent may have the message, which a later failure to connect doesn't undo.
        sent: list[httpx.Request] = []
        try:
            async with self._http(sent) as http:
                card = self._card = self._card or await self._fetch_card(http)
                config = ClientConfig(
                    streaming=False,
                    httpx_client=http,
                    supported_protocol_bindings=["JSONRPC", "HTTP+JSON"],
                )
                return await self._exchange(ClientFactory(config).create(card), request)
        except AgentCallError:
            raise
        except Exception as error:
            # The agent may have been replaced by one of another version.
            self._card = None
            named = self._named(error)
            if isinstance(error.__cause__ or error, _NEVER_SENT):
                del sent[-1:]
            named.is_unconfirmed &= any(each.method == "POST" for each in sent)
            raise named from error

    def _http(self, sent: list[httpx.Request]) -> httpx.AsyncClient:
        """A client for each call, as a connection belongs to one event loop."""

        async def note(request: httpx.Request) -> None:
            sent.append(request)

        # Uncompressed, so that the limit on a reply's size means something.
        headers = {"Accept-Encoding": "identity"}
        if self._token:
            headers["Authorization"] = f"Bearer {self._token}"
        return httpx.AsyncClient(
            headers=headers,
            timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
            transport=self._transport,
            verify=_certificates(),
            trust_env=not is_loopback(httpx.URL(self.url).host),
            follow_redirects=False,
            event_hooks={"request": [note], "response": [self._limit]},
        )

    async def _limit(self, response: httpx.Response) -> None:
        if response.headers.get("content-encoding", "identity") != "identity":
            raise AgentProtocolError(f"{self.url} compressed its reply, though asked not to.")
        if isinstance(response.stream, httpx.AsyncByteStream):
            response.stream = _Limited(response.stream, self.url)

    async def _fetch_card(self, http: httpx.AsyncClient) -> a2a.AgentCard:
        card = deepcopy(await A2ACardResolver(http, self.url).get_agent_card())
        for interface in card.supported_interfaces:
            interface.url = _endpoint(self.url, interface.url)
        return card

    async def _exchange(self, client: Client, request: AgentRequest) -> AgentCallResult:
        content = Content(
            request.text, tuple(map(dict, request.data)), tuple(map(dict, request.files))
        )
        said = Said("user", request.message_id, content, dict(request.metadata))
        message = wire.message_of(said, request.task_id, request.context_id)
        (reply,) = [
            each async for each in client.send_message(a2a.SendMessageRequest(message=message))
        ]
        if reply.HasField("message"):
            return _result(wire.read_parts(reply.message.parts), "", reply.message.context_id)
        task = reply.task
        while task.status.state in _UNDER_WAY:
            await asyncio.sleep(POLL_SECONDS)
            task = await client.get_task(a2a.GetTaskRequest(id=task.id))
        return self._outcome(task)

    def _outcome(self, task: a2a.Task) -> AgentCallResult:
        state, remark = task.status.state, wire.read_parts(task.status.message.parts)
        if state == _State.TASK_STATE_INPUT_REQUIRED:
            return _result(remark, task.id, task.context_id, input_required=True)
        if state == _State.TASK_STATE_COMPLETED:
            return _result(_answer(task) or remark, task.id, task.context_id)
        name = _State.Name(state).removeprefix("TASK_STATE_")
        about = wire.read_json(task.status.message.metadata)
        code = about.get("errorCode")
        raise AgentFailedError(
            f"The task at {self.url} is {name.lower()}. {bounded_text(remark.text)}".strip(),
            code=code if isinstance(code, str) else name,
            task_id=task.id,
            context_id=task.context_id,
            retryable=about.get("retryable") is True,
        )

    def _named(self, error: Exception) -> AgentCallError:
        cause = error.__cause__ or error
        if isinstance(cause, httpx.HTTPStatusError):
            status = cause.response.status_code
            message = f"{self.url} replied with HTTP {status}."
            if status in (408, 504):
                return AgentTimeoutError(message)
            if status == 429 or status >= 500:
                return AgentUnavailableError(message)
            advice = " Check its token." if status == 401 else ""
            return AgentProtocolError(message + advice)
        if isinstance(cause, httpx.TransportError):
            return AgentUnavailableError(f"{self.url} can't be reached ({type(cause).__name__}).")
        # Other servers report their agent's exception so, and a retry would run it again.
        if isinstance(error, errors.InternalError):
            return AgentFailedError(f"{self.url} had an internal error.", code="INTERNAL_ERROR")
        if type(error) in errors.JSON_RPC_ERROR_CODE_MAP:
            return AgentProtocolError(f"{self.url} refused the call: {bounded_text(str(error))}")
        return AgentProtocolError(f"{self.url} does not reply as an A2A 1.0 or 0.3 agent.")


def _endpoint(configured: str, named: str) -> str:
    """A card may name a path below the address that we were given, and nothing else."""
    base, path = httpx.URL(configured), httpx.URL(named).path
    below = f"{path}/".startswith(f"{base.path.rstrip('/')}/") and ".." not in path
    return str(base.copy_with(path=path)) if below else configured


def _answer(task: a2a.Task) -> Content:
    # The text parts of one artifact are the chunks in which it was streamed.
    found = [wire.read_parts(artifact.parts, "") for artifact in task.artifacts]
    return Content(
        "\n".join(each.text for each in found if each.text),
        tuple(part for each in found for part in each.data),
        tuple(file for each in found for file in each.files),
    )


def _result(
    content: Content, task_id: str, context_id: str, *, input_required: bool = False
) -> AgentCallResult:
    ids = (task_id or None, context_id or None)
    return AgentCallResult(content.text, content.data, content.files, input_required, *ids)


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than a call to a nearby agent."""
    return httpx.create_ssl_context()


class _Limited(httpx.AsyncByteStream):
    def __init__(self, stream: httpx.AsyncByteStream, url: str) -> None:
        self._stream = stream
        self._url = url

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            if size > MAX_REPLY_BYTES:
                raise AgentProtocolError(f"{self._url} replied with over {MAX_REPLY_BYTES} bytes.")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
