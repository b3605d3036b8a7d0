"""Calling another agent."""

import asyncio
import uuid
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from studio.runtime.credentials import is_web_address
from studio.runtime.evaluation.outputs import AgentCallResult, ObservedAgentCallResult, Part
from studio.runtime.serving.call_errors import AgentTimeoutError
from studio.runtime.serving.parts import checked_content, plain_json
from studio.runtime.serving.sdk import require_sdk
from studio.runtime.serving.settings import checked_token, require_positive
from studio.runtime.serving.turns import AgentRequest
from studio.runtime.tracing.spans import observe

if TYPE_CHECKING:
    import httpx

    from studio.runtime.serving.protocol.remote import Remote

CALL_TIMEOUT_SECONDS = 120.0
_REGISTRY = "registry:"


class AgentClient:
    """Another agent, at a URL or at `registry:ID`. It works on any event loop.

    `transport` replaces the network, as `httpx.ASGITransport(app)` does in a test.
    """

    def __init__(
        self,
        target: str,
        *,
        token: str | None = None,
        timeout_seconds: float | None = CALL_TIMEOUT_SECONDS,
        transport: "httpx.AsyncBaseTransport | None" = None,
    ) -> None:
        self.target = _checked_target(target)
        if token is not None and self.target.startswith(_REGISTRY):
            raise ValueError(f"The token of {self.target} comes from the registry: pass none.")
        if timeout_seconds is not None:
            require_positive("timeout_seconds", timeout_seconds)
        self._token = checked_token(token)
        self._timeout = timeout_seconds
        self._transport = transport
        self._remote: Remote | None = None

    async def call(
        self,
        text: str = "",
        *,
        data: Part | Sequence[Part] = (),
        files: Part | Sequence[Part] = (),
        context_id: str | None = None,
        task_id: str | None = None,
        message_id: str | None = None,
        metadata: Mapping[str, object] | None = None,
    ) -> AgentCallResult:
        """Send one message, and wait for the answer or a question. `task_id` replies to one."""
        content = checked_content(text, data, files)
        if not content and not task_id:
            raise ValueError("A call needs some text, data or files.")
        request = AgentRequest(
            content.text,
            content.data,
            content.files,
            context_id=context_id or "",
            task_id=task_id or "",
            message_id=message_id or str(uuid.uuid4()),
            metadata=plain_json(dict(metadata or {})),
        )
        remote = await self._resolved()
        try:
            async with asyncio.timeout(self._timeout):
                return await remote.send(request)
        except AgentTimeoutError:
            raise
        except TimeoutError:
            message = f"{self.target} did not answer within {self._timeout:g} s."
            raise AgentTimeoutError(message) from None

    async def observed_call(
        self, text: str = "", *, name: str = "agent-call", **message: Any
    ) -> ObservedAgentCallResult:
        """The same inside an observation called `name`, to which the result's scores attach."""
        with observe(name, metadata={"agent": self.target}) as observation:
            return ObservedAgentCallResult(await self.call(text, **message), observation)

    async def address(self) -> str:
        """The URL that a call would go to now."""
        async with asyncio.timeout(self._timeout):
            return (await self._resolved()).url

    async def _resolved(self) -> "Remote":
        require_sdk()
        from studio.runtime.serving.protocol.remote import Remote

        url, token = self.target, self._token
        if url.startswith(_REGISTRY):
            from studio.runtime.models import resolve_agent

            address = await resolve_agent(url.removeprefix(_REGISTRY))
            url, token = _checked_url(address.url), checked_token(address.token)
        if self._remote is None or not self._remote.is_for(url, token):
            self._remote = Remote(url, token, self._transport)
        return self._remote


def _checked_target(target: object) -> str:
    if not isinstance(target, str):
        raise TypeError(f"An agent's address is a str, not {type(target).__name__}.")
    prefix, _, rest = target.strip().partition(":")
    if f"{prefix.lower()}:" == _REGISTRY and rest.strip():
        return _REGISTRY + rest.strip()
    return _checked_url(target.strip())


def _checked_url(url: str) -> str:
    # No message quotes the URL, which may hold a password.
    if not is_web_address(url):
        raise ValueError(
            "An agent's address is a URL such as http://127.0.0.1:8101, or registry:ID."
        )
    parts = urlsplit(url)
    if parts.username is not None or parts.query or parts.fragment:
        raise ValueError("An agent's URL can't hold a user, a password or a query. Use a token.")
    return url
