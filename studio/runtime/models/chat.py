"""One question to a model: with retries, and in a response format that its endpoint takes."""

import asyncio
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeAlias

from studio.runtime.bounded_json import bounded_text
from studio.runtime.config import LLMConfig
from studio.runtime.models.completion import ModelReply, read_completion
from studio.runtime.models.endpoints import Endpoint, Response, connections
from studio.runtime.models.errors import (
    ContextExceededError,
    ModelError,
    RateLimitedError,
    RefusedError,
    TruncatedError,
    UnauthorizedError,
    UnavailableError,
    UnreachableError,
)
from studio.runtime.models.resolving import resolve_model
from studio.runtime.models.retrying import may_pass, pause_before_retry
from studio.runtime.models.watching import announce, nearest_deadline
from studio.runtime.tracing.records import JudgeCall

MAX_KEPT_CHARS = 100_000

_ABOUT_THE_FORMAT = re.compile(r"response_format|schema|grammar|json_object", re.IGNORECASE)
_FILTERED = re.compile(r"content[_ ](filter|policy)", re.IGNORECASE)
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long", re.IGNORECASE)
_CUT_OFF = ("length", "max_tokens", "model_length", "abort", "error")
_SMALLEST_CONTEXT = 500

_Format: TypeAlias = Mapping[str, Any] | None

# The first format worth trying, by endpoint, model and what was asked for.
_format_from: dict[tuple[object, ...], int] = {}


async def complete(
    config: LLMConfig,
    messages: Iterable[Mapping[str, str]],
    *,
    json_schema: Mapping[str, Any] | None = None,
    response_format: Mapping[str, Any] | None = None,
) -> ModelReply:
    """The model's whole reply, or a `ModelError`: a refusal and a cut-off reply are errors too.

    `json_schema` has a `name` and a `schema`, and `response_format` is any other format, such as
    `{"type": "json_object"}`. Either is dropped for an endpoint that refuses it, so the prompt must
    describe the reply as well.
    """
    formats = _formats(json_schema, response_format)
    question = _Question(await resolve_model(config), messages, formats)
    try:
        reply = await connections.run(question.ask())
    finally:
        question.progress.end()
    if reply.refusal or reply.finish_reason in ("content_filter", "refusal"):
        raise RefusedError("The model refused to answer.")
    if reply.finish_reason in _CUT_OFF:
        raise TruncatedError("The reply was cut off. Raise max_tokens, or turn thinking off.")
    return reply


def _formats(schema: Mapping[str, Any] | None, hint: _Format) -> list[_Format]:
    """Those to try, in order."""
    if hint is None:
        strictest = {"type": "json_schema", "json_schema": schema}
        return [] if schema is None else [strictest, {"type": "json_object"}, None]
    if schema is not None:
        raise ValueError("Pass json_schema or response_format, and not both.")
    if not (isinstance(hint, Mapping) and isinstance(hint.get("type"), str)):
        raise TypeError('response_format is a mapping with a type, as {"type": "json_object"} is.')
    return [dict(hint), None]


class _Question:
    def __init__(
        self,
        config: LLMConfig,
        messages: Iterable[Mapping[str, str]],
        formats: list[_Format],
    ) -> None:
        self._model = config.model or ""
        self._endpoint = Endpoint(config)
        self._messages = [dict(message) for message in messages]
        limits = {"temperature": config.temperature, "max_tokens": config.max_tokens}
        self._options = {name: value for name, value in limits.items() if value is not None}
        self._options |= config.provider_extra
        self._formats = [] if "response_format" in self._options else formats
        self._deadline = nearest_deadline()
        self._requests = 0
        kept = tuple(
            {name: self._kept(text) for name, text in message.items() if isinstance(text, str)}
            for message in self._messages
        )
        call = JudgeCall(model=self._model, endpoint=self._endpoint.url, messages=kept)
        self.progress = announce(call)

    async def ask(self) -> ModelReply:
        # The turn is kept while waiting to retry, which eases the load on a strained endpoint.
        async with connections.turn(self._endpoint):
            # Waiting for a turn, and loading the client, are not the model's time.
            self.progress.restart()
            response = await self._in_a_format_that_works()
        if not 200 <= response.status < 300:
            raise _error_for(response, self._endpoint.url)
        reply = read_completion(response.body)
        self.progress.update(
            reply=self._kept(reply.refusal or reply.text),
            reasoning=reply.reasoning and self._kept(reply.reasoning),
            finish_reason=reply.finish_reason and bounded_text(reply.finish_reason, 100),
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
        )
        self._require_whole_prompt(reply)
        return reply

    async def _in_a_format_that_works(self) -> Response:
        if not self._formats:
            return await self._with_retries(None)
        first = self._formats[0] or {}
        name = first.get("json_schema", {}).get("name")
        key = (self._endpoint.url, self._model, first["type"], name, len(self._formats))
        # One refusal for some other reason must not cost every later call its schema.
        is_lasting = True
        for step in range(_format_from.get(key, 0), len(self._formats)):
            response = await self._with_retries(self._formats[step])
            if _may_refuse_the_format(response):
                is_lasting = is_lasting and bool(_ABOUT_THE_FORMAT.search(response.body))
            elif not _is_blank(response):
                if response.status == 200 and is_lasting:
                    _format_from[key] = step
                break
        return response

    def _require_whole_prompt(self, reply: ModelReply) -> None:
        """Some servers cut a prompt to their context without a word, and only the count tells.

        A word is at least one token. A count below any context's size is a cache's, or made up.
        """
        words = sum(count_words(str(each.get("content"))) for each in self._messages)
        if _SMALLEST_CONTEXT <= (reply.input_tokens or 0) < words * 0.75:
            raise ContextExceededError(
                f"The endpoint read {reply.input_tokens:,} tokens of a prompt of {words:,} words. "
                "Raise its context length, or send less."
            )

    async def _with_retries(self, form: _Format) -> Response:
        tries = 0
        while True:
            tries += 1
            try:
                response = await self._send(form)
            except UnreachableError:
                if (pause := pause_before_retry(tries, {}, self._deadline)) is None:
                    raise
            else:
                if not may_pass(response.status) or (form and _may_refuse_the_format(response)):
                    return response
                if (pause := pause_before_retry(tries, response.headers, self._deadline)) is None:
                    return response
            await asyncio.sleep(pause)
            self.progress.retries += 1

    async def _send(self, form: _Format) -> Response:
        options: dict[str, Any] = dict(self._options)
        if form:
            options["response_format"] = form
        self._requests += 1
        self.progress.update(
            requests=self._requests, response_format=form["type"] if form else None
        )
        response = await connections.post(self._endpoint, self._model, self._messages, options)
        self.progress.update(http_status=response.status, reply=self._kept(response.body))
        return response

    def _kept(self, text: str) -> str:
        return bounded_text(self._endpoint.redact(text), MAX_KEPT_CHARS)


def _may_refuse_the_format(response: Response) -> bool:
    """Servers word this in any way, and some answer 500."""
    if response.status == 500:
        return bool(_ABOUT_THE_FORMAT.search(response.body))
    if response.status not in (400, 415, 422, 501):
        return False
    return not (_FILTERED.search(response.body) or _TOO_LONG.search(response.body))


def _is_blank(response: Response) -> bool:
    """Under a format, some servers put the whole reply where a model's thinking goes."""
    with suppress(ModelError):
        reply = read_completion(response.body)
        return not (reply.text.strip() or reply.refusal) and reply.finish_reason == "stop"
    return False


def count_words(text: str) -> int:
    return len(re.findall(r"[^\W_]+", text))


def _error_for(response: Response, url: str) -> ModelError:
    status = response.status
    said = f"{url} answered with status {status}."
    if status == 400 and _FILTERED.search(response.body):
        return RefusedError(f"{said} Its content filter refused the prompt.")
    if status == 413 or (status == 400 and _TOO_LONG.search(response.body)):
        return ContextExceededError(f"{said} The prompt is too long for the model.")
    if status in (401, 403):
        return UnauthorizedError(f"{said} Check the key, and that it was set for this base URL.")
    if status == 429:
        return RateLimitedError(f"{said} Lower max_concurrency, or allow the evaluator more time.")
    if status == 404:
        return ModelError(f"{said} Check the model's name, and that the base URL ends in /v1.")
    if status < 400:
        return ModelError(f"{said} A redirect isn't followed: give the final base URL.")
    return (UnavailableError if status == 408 or status >= 500 else ModelError)(said)
