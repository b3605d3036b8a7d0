"""A scored node as a Runnable, which runs the inner one and adds no run of its own."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, ExitStack
from importlib import import_module
from typing import Any, no_type_check

from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, RunnableSequence

from studio.runtime.evaluation.automatic import Scoring
from studio.runtime.flow.likeness import default_name, take_likeness
from studio.runtime.flow.scoring import Visit

_NOTHING: Any = object()


class ScoredRunnable(RunnableLambda[Any, Any]):
    """Subclasses RunnableLambda because LangGraph looks for subgraphs in one's `deps`."""

    def __init__(self, inner: Runnable[Any, Any], scoring: Scoring) -> None:
        super().__init__(self.invoke, self.ainvoke, name=inner.get_name())
        if not _can_be_cancelled(inner):
            # So that LangGraph still refuses a `timeout=` that it could not enforce.
            del self.afunc
        self.__name__ = default_name(inner)
        self.deps = [inner]
        self._inner = inner
        # LangGraph runs a chain's steps directly under the node, with no run for the chain.
        self._first, *self._rest = inner.steps if isinstance(inner, RunnableSequence) else [inner]
        self._scoring = scoring

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with self._visit(input) as visit, visit.current():
            output = self._first.invoke(input, self._inner_config(config), **kwargs)
            for step in self._rest:
                output = step.invoke(output, config)
            visit.score(output)
        return output

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with self._visit(input) as visit, visit.current():
            output = await self._first.ainvoke(input, self._inner_config(config), **kwargs)
            for step in self._rest:
                output = await step.ainvoke(output, config)
            await visit.ascore(output)
        return output

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Any]:
        with self._visit(input) as visit, ExitStack() as cleanup:
            chunks = self._first.stream(input, self._inner_config(config), **kwargs)
            for step in self._rest:
                chunks = step.transform(chunks, config)
            if hasattr(chunks, "close"):
                cleanup.callback(chunks.close)
            output = _NOTHING
            while True:
                with visit.current():
                    if (chunk := next(chunks, _NOTHING)) is _NOTHING:
                        visit.score(None if output is _NOTHING else output)
                        return
                output = _combined(output, chunk)
                yield chunk

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        with self._visit(input) as visit:
            async with AsyncExitStack() as cleanup:
                chunks = self._first.astream(input, self._inner_config(config), **kwargs)
                for step in self._rest:
                    chunks = step.atransform(chunks, config)
                if hasattr(chunks, "aclose"):
                    cleanup.push_async_callback(chunks.aclose)
                output = _NOTHING
                while True:
                    with visit.current():
                        if (chunk := await anext(chunks, _NOTHING)) is _NOTHING:
                            await visit.ascore(None if output is _NOTHING else output)
                            return
                    output = _combined(output, chunk)
                    yield chunk

    # The base versions gather the input and call `stream`; RunnableLambda's would add a run.
    transform = Runnable.transform
    atransform = Runnable.atransform

    @property
    def tools_by_name(self) -> Any:
        """A ToolNode's tools, which LangGraph lists in the drawn graph."""
        return getattr(self._inner, "tools_by_name", None)

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        return self._inner.get_input_schema(config)

    def get_output_schema(self, config: RunnableConfig | None = None) -> Any:
        return self._inner.get_output_schema(config)

    def get_graph(self, config: RunnableConfig | None = None) -> Any:
        return self._inner.get_graph(config)

    # RunnableLambda is unhashable, which a function is not.
    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)

    def __repr__(self) -> str:
        return f"evaluated({self.name})"

    def _visit(self, state: object) -> Visit:
        return Visit(self._scoring, self.get_name(), state)

    def _inner_config(self, config: RunnableConfig | None) -> RunnableConfig | None:
        return config


class ScoredCallable(ScoredRunnable):
    """A sync function or a generator: a Runnable to the graph, and still callable by hand.

    As a plain function it would wait for its evaluators on one of the application's few
    executor threads under `ainvoke`, and slow evaluators would starve every other sync node.
    """

    def __init__(
        self,
        inner: Runnable[Any, Any],
        scoring: Scoring,
        action: Callable[..., Any],
        call: Callable[..., Any],
    ) -> None:
        super().__init__(inner, scoring)
        take_likeness(self, action)
        self.name = self.__name__
        self._call = call

    # With no hints here, LangGraph reads those that `take_likeness` put on the instance.
    @no_type_check
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._call(*args, **kwargs)

    def _inner_config(self, config: RunnableConfig | None) -> RunnableConfig | None:
        # LangGraph names a generator's run after its node, which we learn only now.
        node = (config or {}).get("metadata", {}).get("langgraph_node")
        if config and node and isinstance(self._inner, RunnableLambda):
            return {**config, "run_name": node}
        return config


def _combined(output: Any, chunk: Any) -> Any:
    """Fold chunks as LangGraph does: add those that add, else keep the last."""
    try:
        return chunk if output is _NOTHING else output + chunk
    except Exception:
        return chunk


def _can_be_cancelled(runnable: Runnable[Any, Any]) -> bool:
    # Private to LangGraph, and absent from the releases that have no node timeouts.
    try:
        check = import_module("langgraph.pregel._utils")._runnable_has_native_async
    except (ImportError, AttributeError):
        return True
    return bool(check(runnable))
