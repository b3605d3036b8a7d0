"""`harnessed()`: a node of any StateGraph, from which only an accepted answer leaves."""

import sys
from collections.abc import Sequence
from contextvars import copy_context
from typing import Any, NoReturn, no_type_check

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.types import interrupt

from studio.runtime.config import LLMConfig
from studio.runtime.evaluation.identity import policy_of
from studio.runtime.evaluation.judging.evidence import EvidenceSource
from studio.runtime.evaluation.workers import DaemonExecutor, wait_for
from studio.runtime.flow.harness.criteria import Criterion, checked_criteria, rule_of
from studio.runtime.flow.harness.drafts import Drafts
from studio.runtime.flow.harness.gates import Gate, checked_gates
from studio.runtime.flow.harness.generating import Generation
from studio.runtime.flow.harness.holding import Holds
from studio.runtime.flow.harness.isolation import Room
from studio.runtime.flow.harness.metering import Meter
from studio.runtime.flow.harness.policy import HarnessPolicy, OnBypassed, OnExhausted
from studio.runtime.flow.harness.record import SPAN_NAME, HarnessRecord, HarnessStopped
from studio.runtime.flow.harness.requests import Request
from studio.runtime.flow.harness.visit import Released, Visit, Waiting
from studio.runtime.flow.likeness import default_name, take_likeness
from studio.runtime.flow.wrapping import as_runnable
from studio.runtime.langchain_run import node_path
from studio.runtime.tracing.backend import captures_content, current_backend, is_local
from studio.runtime.tracing.spans import Span
from studio.runtime.verification.projection import content_digest
from studio.runtime.verification.review.desk import held_notice


def harnessed(
    generate: Any,
    *,
    criteria: Sequence[Criterion],
    threshold: float = 0.8,
    max_retries: int = 2,
    gates: Sequence[Gate] = (),
    judge_provider: str | LLMConfig = "JUDGE",
    judge_model: str | None = None,
    criteria_version: str = "v1",
    on_exhausted: OnExhausted = "hold",
    on_bypassed: OnBypassed = "hold",
    input_key: str | None = None,
    output_key: str | None = None,
    evidence_key: str | None = None,
    record_key: str | None = None,
    evidence: EvidenceSource | None = None,
    tools: Sequence[Any] = (),
    max_tool_rounds: int = 6,
    max_transport_retries: int = 2,
    generator_model: str | None = None,
    timeout_seconds: float | None = 120.0,
) -> Runnable[Any, Any]:
    """Wrap anything that `add_node` takes, so that its answer is judged before the flow has it.

    A weak answer is generated again, with corrections added to the request. One that can't be
    accepted waits for a person, or raises `HarnessStopped`.
    """
    if not (callable(generate) or isinstance(generate, Runnable)):
        raise TypeError(f"A generator is a callable or a Runnable, not {type(generate).__name__}.")
    policy = HarnessPolicy(
        criteria=checked_criteria(criteria),
        threshold=threshold,
        max_retries=max_retries,
        gates=checked_gates(gates),
        judge_provider=judge_provider,
        judge_model=judge_model,
        criteria_version=criteria_version,
        on_exhausted=on_exhausted,
        on_bypassed=on_bypassed,
        input_key=input_key,
        output_key=output_key,
        evidence_key=evidence_key,
        record_key=record_key,
        evidence=evidence,
        max_tool_rounds=max_tool_rounds,
        max_transport_retries=max_transport_retries,
        generator_model=generator_model,
        timeout_seconds=timeout_seconds,
        source_file=sys._getframe(1).f_globals.get("__file__"),
    )
    for rule in filter(None, map(rule_of, policy.criteria)):
        # Now, before a call can change its counters or caches.
        policy_of(rule)
    return HarnessNode(generate, policy, _tool_node(tools))


def _tool_node(tools: Sequence[Any]) -> Runnable[Any, Any] | None:
    if not isinstance(tools, list | tuple):
        raise TypeError("tools must be a list of functions or LangChain tools.")
    if not tools:
        return None
    from langgraph.prebuilt import ToolNode

    return ToolNode(tools)


class HarnessNode(RunnableLambda[Any, Any]):
    def __init__(
        self, generate: Any, policy: HarnessPolicy, tools: Runnable[Any, Any] | None
    ) -> None:
        is_runnable = isinstance(generate, Runnable)
        name = generate.get_name() if is_runnable else default_name(generate)
        super().__init__(self._visit_blocking, self._visit_async, name=name)
        self.__name__, self.__annotations__ = name, {}
        if callable(generate):
            take_likeness(self, generate)
        # No subgraph is declared, so LangGraph neither stores nor streams the generator's.
        self.deps = []
        self._generator = generate if is_runnable else as_runnable(generate)
        self.policy = policy
        self._tools = tools

    # With no hints here, LangGraph reads those that `take_likeness` put on the instance.
    @no_type_check
    def __call__(self, state: Any, config: Any = None, **_: Any) -> Any:
        return self.invoke(state, config)

    # RunnableLambda is unhashable, which a function is not.
    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)

    def __repr__(self) -> str:
        return f"harnessed({self.name})"

    def _visit_blocking(self, state: Any, config: RunnableConfig) -> Any:
        # On a thread of its own, as this one may have a loop running.
        with DaemonExecutor() as thread:
            visit = self._visit(state, config, is_async=False)
            end = thread.submit(copy_context().run, wait_for, visit).result()
        return end.update if isinstance(end, Released) else _wait(end)

    async def _visit_async(self, state: Any, config: RunnableConfig) -> Any:
        end = await self._visit(state, config, is_async=True)
        return end.update if isinstance(end, Released) else _wait(end)

    async def _visit(
        self, state: Any, config: RunnableConfig, *, is_async: bool
    ) -> Released | Waiting:
        policy, run = self.policy, config.get("metadata", {})
        request, meter = Request(state, policy.input_key), Meter(policy.gates)
        key = (self.get_name(), content_digest(request.content))
        holds = Holds(config, *key) if policy.can_hold else None
        room = Room(config, is_async, meter, policy.timeout_seconds)
        generation = Generation(
            self._generator,
            self._tools,
            request,
            Drafts(policy, request),
            room,
            policy.max_transport_retries,
        )
        namespace = run.get("langgraph_checkpoint_ns", "")
        place = node_path(namespace) or self.get_name()
        visit = Visit(policy, place, request, generation, meter, holds)
        with (
            Span(SPAN_NAME, "span", {"langgraph_checkpoint_ns": namespace}) as span,
            span.current(),
        ):
            try:
                return await visit.run()
            except HarnessStopped as stopped:
                visit.note_failure(stopped)
                raise
            finally:
                _keep(span, visit.record)


def _keep(span: Span, record: HarnessRecord) -> None:
    if (backend := current_backend()) is not None:
        keeps_content = is_local(backend) or captures_content(backend)
        shown = record if keeps_content else record.without_content()
        span.annotate({"harness_status": record.status, "harness_reason": record.reason})
        span.keep_output(shown.as_json(), redacted=not keeps_content)


def _wait(waiting: Waiting) -> NoReturn:
    """`interrupt` returns each value that the flow was resumed with. None of them is a decision."""
    while True:
        interrupt(held_notice(waiting.review_id))
