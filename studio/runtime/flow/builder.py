"""A StateGraph whose nodes take evaluators."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

from langgraph.graph import END, START, StateGraph
from langgraph.typing import ContextT, InputT, OutputT, StateT

from studio.runtime.evaluation.automatic import When
from studio.runtime.evaluation.base import EvaluatorLike
from studio.runtime.evaluation.spec import DEFAULT_TIMEOUT_SECONDS
from studio.runtime.flow.wrapping import evaluated

__all__ = ["END", "START", "GraphBuilder"]


class GraphBuilder(StateGraph[StateT, ContextT, InputT, OutputT]):
    """A StateGraph with `.node()`, `.edge()` and `.conditional_edge()`. All three chain."""

    def add_node(
        self,
        node: Any,
        action: Any = None,
        *,
        evaluators: Iterable[EvaluatorLike] | None = None,
        evaluator_timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS,
        when: When = "always",
        input_key: str | None = None,
        output_key: str | None = None,
        evaluator_background: bool = False,
        evaluator_sample_rate: float = 1.0,
        **options: Any,
    ) -> Self:
        """`StateGraph.add_node`, which also takes the keywords of `evaluated`."""
        named = isinstance(node, str)
        if named and action is None:
            raise TypeError(f"Node {node!r} needs an action: pass its function after its name.")
        scored = evaluated(
            action if named else node,
            evaluators=() if evaluators is None else evaluators,
            evaluator_timeout_seconds=evaluator_timeout_seconds,
            when=when,
            input_key=input_key,
            output_key=output_key,
            evaluator_background=evaluator_background,
            evaluator_sample_rate=evaluator_sample_rate,
        )
        if named:
            return super().add_node(node, scored, **options)
        return super().add_node(scored, **options)

    node = add_node

    def edge(self, start_key: str | list[str], end_key: str) -> Self:
        """Run `end_key` after `start_key`, or after all of a list."""
        return self.add_edge(start_key, end_key)

    def conditional_edge(
        self, source: str, path: Any, path_map: dict[Hashable, str] | list[str] | None = None
    ) -> Self:
        """After `source`, run the node that `path` chooses."""
        return self.add_conditional_edges(source, path, path_map)
