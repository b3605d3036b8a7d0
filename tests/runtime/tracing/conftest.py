import asyncio
import os
from types import SimpleNamespace

import pytest
from langgraph.graph import MessagesState

from studio.runtime.evaluation import EvaluationResult, OutputReadyEvaluator, evaluate, evaluator
from studio.runtime.flow import START, GraphBuilder
from studio.runtime.tracing import record_output, trace, use_trace_backend
from tests.support.trace_receiver import receiving


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in os.environ:
        if name.startswith(("TRACE_", "OTEL_", "LANGFUSE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


@evaluator("cited", threshold=0.8, version="v3")
def cited(context):
    return EvaluationResult(score=0.5, reason="one of two", details={"count": 1})


@evaluator("broken")
def broken(context):
    raise ValueError("private exception")


@evaluator("skipped")
def skipped(context):
    return None


@pytest.fixture
def turn():
    """One request: a node that three evaluators score, then a score of the final response."""
    builder = GraphBuilder(MessagesState).node(
        "answer",
        lambda state: {"messages": [("ai", "private answer")]},
        evaluators=[cited, broken, skipped],
        metadata={"stage": "draft"},
    )
    graph = builder.edge(START, "answer").compile()

    def run(backend, *, flush=True):
        with use_trace_backend(backend), trace("turn", input="private question") as whole:
            state = graph.invoke({"messages": [("user", "private question")]})
            record_output(answer := state["messages"][-1].content)
            asyncio.run(evaluate(answer, using=[OutputReadyEvaluator()]))
        assert not flush or backend.flush(30)
        return SimpleNamespace(answer=answer, trace_id=whole.trace_id, ref=whole)

    return run
