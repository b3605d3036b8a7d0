"""Every kind of node, run with and without evaluators: nothing but the scores may differ."""

import asyncio
import functools
from dataclasses import dataclass
from typing import Literal, TypedDict

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.runnables.utils import AddableDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, StreamWriter
from pydantic import BaseModel

from studio.runtime.flow import evaluated


class State(TypedDict, total=False):
    question: str
    other: str
    answer: str


class Narrow(TypedDict):
    question: str


class NarrowModel(BaseModel):
    question: str


@dataclass
class Update:
    answer: str


def plain(state):
    return {"answer": state["question"]}


async def plain_async(state):
    return plain(state)


def injected(state, config: RunnableConfig, *, store: BaseStore, writer: StreamWriter, runtime):
    writer("progress")
    parts = [config["configurable"]["thread_id"], type(store).__name__, runtime.context["user"]]
    return {"answer": " ".join(parts)}


async def injected_async(
    state, config: "RunnableConfig", store: BaseStore, writer: StreamWriter, runtime: Runtime
):
    return injected(state, config, store=store, writer=writer, runtime=runtime)


def narrow(state: Narrow):
    return {"answer": ",".join(state)}


async def narrow_model(state: "NarrowModel"):
    return Update(type(state).__name__)


def commands(state: Narrow) -> Command[Literal["after"]]:
    return Command(update={"answer": ",".join(state)}, goto="after")


async def commands_async(state) -> "Command[Literal['after']]":
    return commands(state)


def with_suffix(state: Narrow, suffix, config: RunnableConfig):
    return {"answer": ",".join(state) + suffix + config["configurable"]["thread_id"]}


async def with_suffix_async(state: Narrow, suffix, config: RunnableConfig):
    return with_suffix(state, suffix, config)


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def logged_async(function):
    @functools.wraps(function)
    async def wrapper(*args, **kwargs):
        return await function(*args, **kwargs)

    return wrapper


class Logged:
    def __init__(self, function):
        functools.update_wrapper(self, function)

    def __call__(self, *args, **kwargs):
        return self.__wrapped__(*args, **kwargs)


class Agent:
    def __call__(self, state: "Narrow", config: RunnableConfig) -> Command[Literal["after"]]:
        return Command(update=with_suffix(state, "!", config), goto="after")

    def method(self, state: Narrow, config: RunnableConfig):
        return with_suffix(state, "?", config)

    @logged_async
    async def decorated_method(self, state: Narrow, config: RunnableConfig):
        return with_suffix(state, "?", config)


class AsyncAgent:
    async def __call__(self, state: "Narrow", config: RunnableConfig) -> Command[Literal["after"]]:
        return Agent()(state, config)


def generator(state: Narrow):
    yield {"answer": "first"}
    yield {"answer": ",".join(state)}


async def generator_async(state, config):
    yield AddableDict(answer="thread ")
    yield AddableDict(answer=config["configurable"]["thread_id"])


def calls_model(state):
    return {"answer": FakeListChatModel(responses=["ok"]).invoke(state["question"]).content}


subgraph = StateGraph(State).add_node(plain).add_edge(START, "plain").compile(name="inner")


@logged
def calls_subgraph(state):
    return subgraph.invoke(state)


@logged_async
async def calls_subgraph_async(state):
    return await subgraph.ainvoke(state)


async def returns_runnable_async(state):
    return RunnableLambda(plain)


SYNC = {
    "function": plain,
    "lambda": lambda state: plain(state),
    "injected": injected,
    "input schema": narrow,
    "Command": commands,
    "decorated": logged(commands),
    "decorated by a class": Logged(commands),
    "partial": functools.partial(with_suffix, suffix="!"),
    "method": Agent().method,
    "callable object": Agent(),
    "generator": generator,
    "model call": calls_model,
    "returns a Runnable": lambda state: RunnableLambda(plain),
    "RunnableLambda": RunnableLambda(plain),
    "chain": RunnableLambda(plain) | (lambda update: update),
    "dict": {"answer": lambda state: state["question"]},
    "subgraph": subgraph,
    "calls a subgraph": calls_subgraph,
}
ASYNC = {
    "async function": plain_async,
    "async injected": injected_async,
    "async model schema": narrow_model,
    "async Command": commands_async,
    "async partial": functools.partial(with_suffix_async, suffix="!"),
    "async decorated method": Agent().decorated_method,
    "async callable object": AsyncAgent(),
    "async generator": generator_async,
    "async returns a Runnable": returns_runnable_async,
    "async RunnableLambda": RunnableLambda(plain_async),
    "async calls a subgraph": calls_subgraph_async,
}
KINDS = SYNC | ASYNC
INPUT = {"question": "q", "other": "o"}
OPTIONS = {"config": {"configurable": {"thread_id": "7"}}, "context": {"user": "kim"}}
STREAMED = {"stream_mode": ["updates", "values", "custom", "messages"], "subgraphs": True}


def build(action):
    builder = StateGraph(State).add_node("node", action).add_edge(START, "node")
    builder.add_node("after", lambda state: {"other": "after"})
    return builder.compile(checkpointer=InMemorySaver(), store=InMemoryStore())


def without_ids(chunks):
    return [
        ([part.split(":")[0] for part in path], data[0].content if mode == "messages" else data)
        for path, mode, data in chunks
    ]


async def collect(stream):
    return [item async for item in stream]


def events(graph):
    found = asyncio.run(collect(graph.astream_events(INPUT, **OPTIONS)))
    return sorted((event["event"], event["name"]) for event in found)


RUNS = {
    "invoke": lambda graph: graph.invoke(INPUT, **OPTIONS),
    "stream": lambda graph: without_ids(graph.stream(INPUT, **OPTIONS, **STREAMED)),
    "ainvoke": lambda graph: asyncio.run(graph.ainvoke(INPUT, **OPTIONS)),
    "astream": lambda graph: without_ids(
        asyncio.run(collect(graph.astream(INPUT, **OPTIONS, **STREAMED)))
    ),
    "astream_events": events,
}


@pytest.mark.parametrize(
    ("kind", "how"),
    [
        (kind, how)
        for kind in KINDS
        for how in RUNS
        # LangGraph itself can't stream events from a sync generator.
        if (kind in SYNC or how.startswith("a")) and (kind, how) != ("generator", "astream_events")
    ],
)
def test_a_scored_node_runs_as_before_and_is_scored_once(kind, how, spy, recorder):
    scored = build(evaluated(KINDS[kind], evaluators=[spy], output_key="answer"))
    assert RUNS[how](scored) == RUNS[how](build(KINDS[kind]))
    answer = scored.get_state(OPTIONS["config"]).values["answer"]
    assert [context.output_text for context in spy.seen] == [answer]
    assert [(each.langgraph_node, each.outcome) for each in recorder.reports] == [
        ("node", "passed")
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_scored_node_is_built_and_drawn_as_before(kind, spy):
    def shape(action):
        graph = build(action)
        node = graph.builder.nodes["node"]
        subgraphs = [name for name, _ in graph.get_subgraphs()]
        return node.ends, node.input_schema, subgraphs, graph.get_graph(xray=True).draw_mermaid()

    assert shape(evaluated(KINDS[kind], evaluators=[spy])) == shape(KINDS[kind])


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "dict"])
def test_a_scored_node_keeps_its_default_name(kind, spy):
    def names(action):
        alone, in_sequence = StateGraph(State), StateGraph(State)
        return [*alone.add_node(action).nodes, *in_sequence.add_sequence([action]).nodes]

    assert names(evaluated(KINDS[kind], evaluators=[spy])) == names(KINDS[kind])


@pytest.mark.parametrize("kind", KINDS)
def test_a_node_timeout_is_accepted_or_refused_as_before(kind, spy):
    def accepted(action):
        try:
            StateGraph(State).add_node("n", action, timeout=5).add_edge(START, "n").compile()
        except ValueError:
            return False
        return True

    assert accepted(evaluated(KINDS[kind], evaluators=[spy])) == accepted(KINDS[kind])


@pytest.mark.parametrize("kind", ["async function", "async generator", "async RunnableLambda"])
def test_an_async_node_still_refuses_a_sync_run(kind, spy):
    with pytest.raises(TypeError, match="synchronous"):
        RUNS["invoke"](build(evaluated(KINDS[kind], evaluators=[spy])))
