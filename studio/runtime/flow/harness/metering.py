"""Hearing each call that a visit makes, in time for the gates to refuse it."""

import math
from collections.abc import Callable, Collection, Sequence
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

from studio.runtime.evaluation.messages import content_text
from studio.runtime.flow.harness.gates import Blocked, Gate, Usage
from studio.runtime.models.chat import count_words
from studio.runtime.models.watching import CallInProgress, Watch
from studio.runtime.tracing.records import JudgeCall
from studio.runtime.verification.personal_data import texts_in


class Meter:
    """One visit's spending. A refusal stands, even if the code that met it swallowed it."""

    def __init__(self, gates: Sequence[Gate]) -> None:
        self._gates = gates
        self.settled: list[Usage] = []
        self.under_way: dict[UUID, tuple[str, str]] = {}
        """The model and the prompt of each LangChain call that has not ended."""
        self.watches: list[CallWatch] = []
        self.retries = 0
        self.refusal: Blocked | None = None

    @property
    def usage(self) -> list[Usage]:
        ours = [(call.read(), watch.by_judge) for watch in self.watches for call in watch.calls]
        return [*self.settled, *(_usage_of(*each) for each in ours if each[0].http_status == 200)]

    @property
    def transport_retries(self) -> int:
        return self.retries + sum(call.retries for each in self.watches for call in each.calls)

    def admit_call(self, model: str, prompt: str) -> None:
        """A word is at least one token, and so is a reply."""
        ours = (call.read() for watch in self.watches for call in watch.calls if not call.is_over)
        unanswered = [(each.model, _prompt_of(each)) for each in ours]
        unanswered += [*self.under_way.values(), (model, prompt)]
        usage = [*self.usage, *(Usage(name, count_words(text), 1) for name, text in unanswered)]
        self._admit(lambda gate: gate.check_spending(usage))

    def admit_tool(self, name: str, *, is_approved: bool) -> None:
        self._admit(lambda gate: gate.check_tool(name, is_approved=is_approved))

    def raise_refusal(self) -> None:
        if self.refusal:
            raise self.refusal

    def _admit(self, check: Callable[[Gate], None]) -> None:
        self.raise_refusal()
        try:
            for gate in self._gates:
                check(gate)
        except Blocked as refusal:
            self.refusal = refusal
            raise


class CallWatch(Watch):
    """For the calls that `complete()` makes."""

    def __init__(self, meter: Meter, deadline: float, *, by_judge: bool) -> None:
        super().__init__(deadline)
        self._meter = meter
        self.by_judge = by_judge
        meter.watches.append(self)

    def hear(self, progress: CallInProgress) -> None:
        call = progress.read()
        self._meter.admit_call(call.model, _prompt_of(call))
        self.calls.append(progress)


class LangChainWatch(BaseCallbackHandler):
    """For LangChain's models and tools, during one call of the generator or one round of tools."""

    raise_error = True
    run_inline = True

    def __init__(self, meter: Meter, approved: Collection[str] = ()) -> None:
        self._meter = meter
        self._approved = approved
        outer = _watching.get()
        self._chain: list[LangChainWatch] = [self, *(outer._chain if outer else ())]
        self.heard_a_tool = False
        self.is_over = False

    def begin(self) -> None:
        """Hear every run in the current context, also one that is given callbacks of its own."""
        _watching.set(self)

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, **kwargs: Any) -> None:
        name = serialized.get("name") or ""
        for watch in self._awaited():
            watch._meter.admit_tool(name, is_approved=name in watch._approved)
            watch.heard_a_tool = True

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], **kwargs: Any
    ) -> None:
        texts = [_all_said_in(message) for batch in messages for message in batch]
        self.on_llm_start(serialized, texts, **kwargs)

    def on_llm_start(
        self,
        serialized: dict[str, Any],
        prompts: list[str],
        *,
        run_id: UUID,
        metadata: dict[str, Any] | None = None,
        tags: list[str] | None = None,
        **kwargs: Any,
    ) -> None:
        self._count_retry(tags)
        asked = str((metadata or {}).get("ls_model_name") or ""), "\n".join(prompts)
        for watch in self._awaited():
            watch._meter.admit_call(*asked)
        for watch in self._chain:
            watch._meter.under_way[run_id] = asked

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        for meter in (watch._meter for watch in self._chain):
            model, prompt = meter.under_way.pop(run_id, ("", ""))
            for first, *_ in filter(None, response.generations):
                message = getattr(first, "message", None)
                reply = _all_said_in(message) if message else first.text
                meter.settled.append(
                    stated_usage(message, model) or _estimated(model, prompt, reply)
                )

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        for watch in self._chain:
            watch._meter.under_way.pop(run_id, None)

    def on_retry(self, retry_state: Any, **kwargs: Any) -> None:
        self._meter.retries += 1

    def on_chain_start(
        self, serialized: dict[str, Any], inputs: Any, *, tags: list[str] | None = None, **_: Any
    ) -> None:
        self._count_retry(tags)

    def _count_retry(self, tags: list[str] | None) -> None:
        self._meter.retries += any(tag.startswith("retry:attempt:") for tag in tags or ())

    def _awaited(self) -> list["LangChainWatch"]:
        # A sync generator's thread can't be stopped when its time is up.
        if any(watch.is_over for watch in self._chain):
            raise TimeoutError("The harness no longer waits for this call.")
        return self._chain


_watching: ContextVar[LangChainWatch | None] = ContextVar("harness_watch", default=None)
register_configure_hook(_watching, inheritable=True)


def _all_said_in(message: BaseMessage) -> str:
    return content_text(message.content) + texts_in(getattr(message, "tool_calls", None))


def stated_usage(message: object, model: str = "") -> Usage | None:
    if not (stated := getattr(message, "usage_metadata", None)):
        return None
    model = model or str(getattr(message, "response_metadata", {}).get("model_name") or "")
    return Usage(model, stated.get("input_tokens", 0), stated.get("output_tokens", 0))


def _usage_of(call: JudgeCall, by_judge: bool) -> Usage:
    if call.input_tokens is None or call.output_tokens is None:
        return _estimated(call.model, _prompt_of(call), call.reply or "", by_judge)
    return Usage(call.model, call.input_tokens, call.output_tokens, by_judge)


def _estimated(model: str, prompt: str, reply: str, by_judge: bool = False) -> Usage:
    """For an endpoint that states no count, which must not make its calls free."""
    asked, answered = (math.ceil(len(it.encode(errors="replace")) / 4) for it in (prompt, reply))
    return Usage(model, asked, answered, by_judge, is_estimated=True)


def _prompt_of(call: JudgeCall) -> str:
    return "\n".join(message.get("content", "") for message in call.messages)
