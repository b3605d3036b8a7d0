"""Running the generator where no stream, checkpoint or callback of the flow can hear it."""

import asyncio
import math
import time
from collections.abc import Collection
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypedDict

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from studio.runtime.flow.harness.metering import CallWatch, LangChainWatch, Meter
from studio.runtime.flow.harness.record import HarnessStopped, misconfigured
from studio.runtime.langchain_run import context_outside_run
from studio.runtime.serving.threads import called


class _Call(TypedDict, total=False):
    work: Any
    returned: Any


class Room(NamedTuple):
    """Of its flow, the generator still gets the caller's settings, the context and the store."""

    config: RunnableConfig
    is_async: bool
    meter: Meter
    timeout_seconds: float | None

    def watch(self, approved: Collection[str] = ()) -> LangChainWatch:
        return LangChainWatch(self.meter, approved)

    async def run(self, runnable: Runnable[Any, Any], state: object, watch: LangChainWatch) -> Any:
        variables = context_outside_run()
        deadline = time.perf_counter() + (self.timeout_seconds or math.inf)
        variables.run(CallWatch(self.meter, deadline, by_judge=False).begin)
        variables.run(watch.begin)
        try:
            async with asyncio.timeout(self.timeout_seconds) as limit:
                work = self._in_a_graph_of_its_own(runnable, state)
                values = await asyncio.create_task(work, context=variables)
        except TimeoutError:
            if not limit.expired():
                raise
            message = f"The generator or a tool took over {self.timeout_seconds:g} s."
            raise HarnessStopped(message, code="HARNESS_TIMED_OUT") from None
        finally:
            watch.is_over = True
        if "__interrupt__" in values:
            raise misconfigured(
                "A harness's generator can't call interrupt(), whose question might show a draft. "
                "Ask in a node before it."
            )
        if "returned" not in values:
            raise misconfigured("A harness's generator can't hand over with Command.PARENT.")
        return values["returned"]

    async def _in_a_graph_of_its_own(self, runnable: Runnable[Any, Any], state: object) -> Any:
        theirs = self.config.get("configurable", {})
        runtime = theirs.get("__pregel_runtime")
        graph = _graph(self.config.get("metadata", {}).get("langgraph_node", "generate"))
        if (store := getattr(runtime, "store", None)) is not None:
            graph = graph.copy({"store": store})
        config: RunnableConfig = {
            "configurable": _own(theirs),
            "metadata": _own(self.config.get("metadata", {})),
        }
        if limit := self.config.get("recursion_limit"):
            config["recursion_limit"] = limit
        invoke = graph.ainvoke if self.is_async else graph.invoke
        context = getattr(runtime, "context", None)
        return await called(
            partial(invoke, config=config, context=context), {"work": (runnable, state)}
        )


def _own(settings: dict[str, Any]) -> dict[str, Any]:
    internal = ("__", "checkpoint_", "langgraph_")
    return {name: value for name, value in settings.items() if not name.startswith(internal)}


class _Step(Runnable[_Call, _Call]):
    def invoke(self, input: _Call, config: RunnableConfig | None = None, **kwargs: Any) -> _Call:
        runnable, state = input["work"]
        return {"returned": runnable.invoke(state, config)}

    async def ainvoke(
        self, input: _Call, config: RunnableConfig | None = None, **kwargs: Any
    ) -> _Call:
        runnable, state = input["work"]
        return {"returned": await runnable.ainvoke(state, config)}


@lru_cache(maxsize=256)
def _graph(node: str) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Its node is named as the harness's is, so that scores made inside have the right place."""
    return StateGraph(_Call).add_node(node, _Step()).add_edge(START, node).compile()
