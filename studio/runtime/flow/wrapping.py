"""`evaluated()`: score a node of any StateGraph."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypedDict, TypeVar, cast

from langchain_core.runnables import Runnable
from langgraph.graph import StateGraph

from studio.runtime.evaluation.automatic import Scoring, When, checked_scoring
from studio.runtime.evaluation.base import EvaluatorLike
from studio.runtime.evaluation.spec import DEFAULT_TIMEOUT_SECONDS, is_async_callable
from studio.runtime.flow.likeness import default_name, take_likeness
from studio.runtime.flow.runnable import ScoredCallable, ScoredRunnable
from studio.runtime.flow.scoring import Visit

_Action = TypeVar("_Action")


def evaluated(
    action: _Action,
    *,
    evaluators: Iterable[EvaluatorLike],
    evaluator_timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS,
    when: When = "always",
    input_key: str | None = None,
    output_key: str | None = None,
    evaluator_background: bool = False,
    evaluator_sample_rate: float = 1.0,
) -> _Action:
    """Wrap anything that `add_node` takes, so that each output is scored before it is returned.

    The node otherwise behaves as it did, whatever its evaluators do. `when="final"` skips turns
    that call tools. `input_key` and `output_key` name the state fields that hold the texts.
    `evaluator_background` returns the output at once and scores it later, and
    `evaluator_sample_rate` is the share of outputs that are scored.
    """
    scoring = checked_scoring(
        evaluators,
        evaluator_timeout_seconds,
        when,
        input_key,
        output_key,
        background=evaluator_background,
        sample_rate=evaluator_sample_rate,
    )
    return cast(_Action, _scored(action, scoring)) if scoring.specs else action


def _scored(action: Any, scoring: Scoring) -> object:
    if isinstance(action, Runnable):
        # A harness has its generator's input schema and edges, and they must carry over.
        if callable(action) and hasattr(action, "__wrapped__"):
            return ScoredCallable(action, scoring, action, _scored_function(action, scoring))
        return ScoredRunnable(action, scoring)
    if isinstance(action, dict):
        return ScoredRunnable(as_runnable(action), scoring)
    if not callable(action):
        raise TypeError(f"A node is a callable or a Runnable, not {type(action).__name__}.")
    if is_async_callable(action):
        return _scored_coroutine_function(action, scoring)
    # Called by hand, a generator hands back no output to score.
    call = action if _yields(action) else _scored_function(action, scoring)
    return ScoredCallable(as_runnable(action), scoring, action, call)


def _scored_function(action: Callable[..., Any], scoring: Scoring) -> Callable[..., Any]:
    def node(*args: Any, **kwargs: Any) -> Any:
        with _visit(action, scoring, args, kwargs) as visit, visit.current():
            output = action(*args, **kwargs)
            if isinstance(output, Runnable):
                return ScoredRunnable(output, scoring)
            visit.score(output)
        return output

    return node


def _scored_coroutine_function(action: Callable[..., Any], scoring: Scoring) -> Callable[..., Any]:
    async def node(*args: Any, **kwargs: Any) -> Any:
        with _visit(action, scoring, args, kwargs) as visit, visit.current():
            output = await action(*args, **kwargs)
            if isinstance(output, Runnable):
                # LangGraph runs a Runnable that a node returns, and that gives the output.
                return ScoredRunnable(output, scoring)
            await visit.ascore(output)
        return output

    take_likeness(node, action)
    return node


def _visit(
    action: object, scoring: Scoring, args: tuple[object, ...], kwargs: dict[str, object]
) -> Visit:
    return Visit(scoring, default_name(action), args[0] if args else kwargs.get("state"))


def _yields(action: Callable[..., Any]) -> bool:
    return any(
        inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        for function in (action, type(action).__call__)
    )


class _NoState(TypedDict):
    pass


def as_runnable(action: Any) -> Runnable[Any, Any]:
    """Let LangGraph convert the action, so that it injects arguments by its own rules."""
    graph = StateGraph(_NoState).add_node("node", action, input_schema=_NoState)
    runnable = cast("Runnable[Any, Any]", graph.nodes["node"].runnable)
    if callable(action):
        runnable.name = default_name(action)
    return runnable
