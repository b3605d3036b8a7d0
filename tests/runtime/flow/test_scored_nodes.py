import asyncio
import inspect
import operator
from dataclasses import dataclass
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableGenerator, RunnableLambda
from langchain_core.tools import tool
from langgraph.cache.memory import InMemoryCache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import CachePolicy, Command, RetryPolicy, Send, interrupt
from pydantic import BaseModel

from studio.runtime.evaluation import OutputReadyEvaluator, evaluate
from studio.runtime.flow import END, START, GraphBuilder, evaluated
from studio.runtime.tracing import trace

THREAD = {"configurable": {"thread_id": "1"}}
QUESTION = {"messages": [("user", "q")]}
ready = OutputReadyEvaluator()


def answer(state):
    return {"messages": [AIMessage("a")]}


def single(action, state=MessagesState, **options):
    return GraphBuilder(state).node("answer", action, **options).edge(START, "answer")


def test_the_builder_is_a_state_graph_with_short_chainable_methods(invoke, spy):
    builder = (
        GraphBuilder(MessagesState)
        .node(answer, evaluators=[spy])
        .add_node("again", action=answer, evaluators=[spy], metadata={"stage": "last"})
        .edge(START, "answer")
        .conditional_edge("answer", lambda state: "more", {"more": "again", "stop": END})
    )
    assert isinstance(builder, StateGraph)
    assert builder.nodes["again"].metadata == {"stage": "last"}
    assert len(invoke(builder.compile(), QUESTION)["messages"]) == 3
    assert [(each.input_text, each.output_text) for each in spy.seen] == [("q", "a")] * 2


def test_no_evaluators_means_no_wrapper():
    assert evaluated(answer, evaluators=[]) is answer


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"evaluators": [ready, ready]}, ValueError, "Duplicate"),
        ({"evaluators": ready}, TypeError, "as a list"),
        ({"evaluators": ["ready"]}, TypeError, "not an evaluator"),
        ({"evaluator_timeout_seconds": -1}, ValueError, "evaluator_timeout_seconds"),
        ({"when": "last"}, ValueError, "when"),
        ({"output_key": 1}, TypeError, "output_key"),
        ({"action": None}, TypeError, "needs an action"),
        ({"action": 3}, TypeError, "callable or a Runnable"),
    ],
)
def test_mistakes_are_refused_while_the_graph_is_built(options, error, message):
    with pytest.raises(error, match=message):
        single(**{"action": answer, "evaluators": [ready], **options})


async def test_a_scored_function_can_still_be_called_by_hand(spy):
    async def answer_async(state):
        return answer(state)

    scored = evaluated(answer_async, evaluators=[spy])
    assert inspect.iscoroutinefunction(scored)
    assert await scored(QUESTION) == evaluated(answer, evaluators=[spy])(QUESTION) == answer({})
    assert len(spy.seen) == 2


def test_a_scored_runnable_streams_its_chunks_and_scores_their_sum(spy):
    def letters(inputs):
        yield from "abc"

    scored = evaluated(RunnableGenerator(letters), evaluators=[spy])
    assert list((RunnableLambda(str) | scored).stream("q")) == ["a", "b", "c"]
    assert [(each.input_text, each.output_text) for each in spy.seen] == [("q", "abc")]


def test_evaluations_sit_under_the_node_and_scores_attach_to_it(invoke, recorder, spy):
    graph = single(answer, evaluators=[spy, ready], metadata={"stage": "reply"}).compile()
    with trace("request"):
        invoke(graph, QUESTION, {"metadata": {"email": "kim@example.com"}})
    node = recorder.observation("answer")
    assert [(each.name, each.parent_id) for each in recorder.observations] == [
        ("evaluation:spy", node.id),
        ("evaluation:output_ready", node.id),
        ("answer", recorder.observation("request").id),
        ("request", None),
    ]
    assert [each.target.observation_id for each in recorder.scores] == [node.id, node.id]
    assert node.metadata["stage"] == "reply"
    assert "stage" not in recorder.observation("evaluation:spy").metadata
    assert "kim@" not in repr(vars(recorder))


def test_reports_arrive_before_the_nodes_update(recorder):
    graph = single(answer, evaluators=[ready]).compile()
    assert [len(recorder.reports) for _ in graph.stream(QUESTION, stream_mode="updates")] == [1]


async def test_a_direct_evaluation_inside_a_node_attaches_to_the_node(recorder, spy):
    async def checks_draft(state):
        await evaluate("draft", using=[spy])
        return answer(state)

    await single(checks_draft, evaluators=[ready]).compile().ainvoke(QUESTION)
    assert [each.langgraph_node for each in recorder.reports] == ["answer", "answer"]
    assert {s.target.observation_id for s in recorder.scores} == {recorder.observation("answer").id}


def test_a_report_locates_its_node_inside_a_subgraph(invoke, recorder):
    inner = single(answer, evaluators=[ready]).compile()
    outer = GraphBuilder(MessagesState).node("team", inner, evaluators=[ready]).edge(START, "team")
    invoke(outer.compile(), QUESTION)
    paths = [each.langgraph_checkpoint_ns.split("|") for each in recorder.reports]
    assert [[part.split(":")[0] for part in path] for path in paths] == [
        ["team", "answer"],
        ["team"],
    ]
    assert recorder.observation("answer").parent_id == recorder.observation("team").id


def test_each_sent_task_is_scored_as_its_own_visit(invoke, recorder, spy):
    class Batch(TypedDict):
        done: Annotated[list, operator.add]

    builder = GraphBuilder(Batch).node("work", lambda item: {"done": [item]}, evaluators=[spy])
    builder.conditional_edge(START, lambda state: [Send("work", item) for item in "abc"])
    assert invoke(builder.compile(), {"done": []}) == {"done": ["a", "b", "c"]}
    assert sorted(each.input_text for each in spy.seen) == ["a", "b", "c"]
    assert len({each.target for each in recorder.reports}) == 3


@dataclass
class DataclassState:
    text: str


class ModelState(BaseModel):
    text: str


class DictState(TypedDict):
    text: str


@pytest.mark.parametrize("schema", [DictState, DataclassState, ModelState])
def test_the_input_is_the_state_from_before_a_node_changed_it_in_place(invoke, spy, schema):
    def rewrite(state):
        (operator.setitem if isinstance(state, dict) else setattr)(state, "text", "after")
        return state

    graph = single(rewrite, schema, evaluators=[spy], input_key="text", output_key="text").compile()
    assert invoke(graph, {"text": "before"}) == {"text": "after"}
    assert (spy.seen[0].input_text, spy.seen[0].output_text) == ("before", "after")


@pytest.mark.parametrize(("when", "scored"), [("always", ["", "sunny"]), ("final", ["sunny"])])
def test_a_tool_loop_is_scored_on_every_turn_or_only_the_last(invoke, spy, recorder, when, scored):
    @tool
    def weather(city: str) -> str:
        """Look up the weather."""
        return "sunny"

    def agent(state):
        if state["messages"][-1].type == "tool":
            return {"messages": [AIMessage(state["messages"][-1].content)]}
        call = {"name": "weather", "args": {"city": "Seoul"}, "id": "1"}
        return {"messages": [AIMessage("", tool_calls=[call])]}

    def build(**options):
        builder = GraphBuilder(MessagesState).node(agent, evaluators=[spy], when=when)
        builder.node(ToolNode([weather]), **options).edge(START, "agent").edge("tools", "agent")
        return builder.conditional_edge("agent", tools_condition).compile()

    graph = build(evaluators=[ready])
    assert invoke(graph, QUESTION)["messages"][-1].content == "sunny"
    assert [each.output_text for each in spy.seen] == scored
    assert [each.langgraph_node for each in recorder.reports].count("tools") == 1
    assert graph.get_graph().draw_mermaid() == build().get_graph().draw_mermaid()


def asks(state):
    return {"messages": [AIMessage(interrupt("approve?"))]}


@pytest.mark.parametrize("action", [asks, single(asks).compile()], ids=["function", "subgraph"])
def test_an_interrupted_node_is_scored_once_it_has_resumed(invoke, recorder, spy, action):
    graph = single(action, evaluators=[spy]).compile(checkpointer=InMemorySaver())
    assert invoke(graph, QUESTION, THREAD)["__interrupt__"][0].value == "approve?"
    assert spy.seen == []
    assert (graph.get_state(THREAD, subgraphs=True).tasks[0].state is None) == (action is asks)
    assert invoke(graph, Command(resume="yes"), THREAD)["messages"][-1].content == "yes"
    assert [each.output_text for each in spy.seen] == ["yes"]
    assert {each.error_type for each in recorder.observations} == {None}


def test_a_failed_try_is_not_scored_and_is_retried_as_before(invoke, recorder):
    failures = [ConnectionError("sk-secret")]

    def flaky(state):
        if failures:
            raise failures.pop()
        return answer(state)

    retry = RetryPolicy(initial_interval=0, jitter=False)
    invoke(single(flaky, evaluators=[ready], retry_policy=retry).compile(), QUESTION)
    visits = [each.error_type for each in recorder.observations if each.name == "answer"]
    assert visits == ["ConnectionError", None]
    assert len(recorder.reports) == 1


def test_a_subgraph_that_leaves_by_a_parent_command_has_no_output_to_score(invoke, recorder, spy):
    def leave(state):
        return Command(graph=Command.PARENT, goto="after", update=answer(state))

    builder = single(single(leave, evaluators=[spy]).compile(), evaluators=[ready])
    graph = builder.node("after", answer).compile()
    assert len(invoke(graph, QUESTION)["messages"]) == 3
    assert recorder.outcomes() == [("spy", "passed")]
    assert spy.seen[0].output_text == "a"


def test_a_cached_node_is_not_scored_again(invoke, spy):
    builder = single(lambda state: state, DictState, evaluators=[spy], cache_policy=CachePolicy())
    graph = builder.compile(cache=InMemoryCache())
    assert invoke(graph, {"text": "q"}) == invoke(graph, {"text": "q"})
    assert len(spy.seen) == 1


@pytest.mark.skipif(
    "timeout" not in inspect.signature(StateGraph.add_node).parameters,
    reason="added after LangGraph 1.0",
)
async def test_evaluator_time_counts_against_the_nodes_own_timeout():
    class Waits:
        name = "waits"

        async def evaluate(self, context):
            await asyncio.Event().wait()

    async def quick(state):
        return answer(state)

    with pytest.raises(Exception, match="timeout") as raised:
        await single(quick, evaluators=[Waits()], timeout=0.05).compile().ainvoke(QUESTION)
    assert type(raised.value).__name__ == "NodeTimeoutError"
