"""Whatever an evaluator does, the node's answer and its stream stay as they were."""

import asyncio
import dataclasses
import logging
import sys
import threading
from collections import UserDict
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_stream_writer
from langgraph.graph import MessagesState
from langgraph.types import interrupt

from studio.runtime.evaluation import OutputReadyEvaluator, evaluate, evaluator
from studio.runtime.flow import START, GraphBuilder, evaluated

QUESTION = {"messages": [("user", "q")]}
ready = OutputReadyEvaluator()


def answer(state):
    return {"messages": [AIMessage("a")]}


def graph_of(*evaluators, action=answer, checkpointer=None, **options):
    builder = GraphBuilder(MessagesState).node("answer", action, evaluators=evaluators, **options)
    return builder.edge(START, "answer").compile(checkpointer=checkpointer)


def texts(state):
    return [message.content for message in state["messages"]]


@pytest.fixture(params=["sync", "async"])
def as_evaluator(request):
    """Make a blocking function into an evaluator of each kind, with workers of its own."""

    def make(function):
        async def on_loop(context):
            return function(context)

        name = request.node.name[-150:]
        return evaluator(name)(on_loop if request.param == "async" else function)

    return make


def throw(error):
    raise error


@pytest.mark.parametrize(
    ("misbehave", "code"),
    [
        (lambda context: 1 / 0, "evaluator_raised"),
        (lambda context: sys.exit(1), "evaluator_raised"),
        (lambda context: throw(KeyboardInterrupt()), "evaluator_raised"),
        (lambda context: throw(asyncio.CancelledError()), "evaluator_raised"),
        (lambda context: next(iter([])), "evaluator_raised"),
        (lambda context: interrupt("pause"), "evaluator_raised"),
        (lambda context: get_stream_writer()("noise"), "evaluator_raised"),
        (lambda context: 7, "invalid_result"),
    ],
    ids=["raise", "exit", "ctrl-c", "cancel", "stop", "interrupt", "write", "return"],
)
def test_an_evaluator_that_fails_is_an_error_beside_the_answer(
    invoke, recorder, as_evaluator, misbehave, code
):
    assert texts(invoke(graph_of(as_evaluator(misbehave), ready), QUESTION)) == ["q", "a"]
    assert [outcome for _, outcome in recorder.outcomes()] == [code, "passed"]


def test_with_no_backend_a_failure_is_logged_without_its_text(caplog):
    broken = evaluator("broken")(lambda context: throw(KeyError("sk-secret")))
    with caplog.at_level(logging.WARNING):
        graph_of(broken).invoke(QUESTION)
    assert caplog.messages == [
        "Evaluator 'broken' gave no score on node 'answer': evaluator_raised (KeyError)."
    ]


def test_an_evaluator_that_blocks_for_ever_is_cut_off_at_its_timeout(
    invoke, recorder, as_evaluator, release
):
    graph = graph_of(as_evaluator(lambda context: release.wait()), evaluator_timeout_seconds=0.05)
    assert texts(invoke(graph, QUESTION)) == ["q", "a"]
    assert [outcome for _, outcome in recorder.outcomes()] == ["evaluator_timeout"]


def test_a_blocking_evaluator_holds_up_no_other_evaluator(invoke, recorder, as_evaluator, release):
    blocking = threading.Event()

    def blocks(context):
        blocking.set()
        return release.wait(30)

    @evaluator("frees")
    async def frees(context):
        await asyncio.to_thread(blocking.wait, 30)
        release.set()
        return True

    invoke(graph_of(frees, as_evaluator(blocks)), QUESTION)
    assert [outcome for _, outcome in recorder.outcomes()] == ["passed", "passed"]


async def test_waiting_nodes_hold_neither_the_loop_nor_its_threads(recorder, as_evaluator, release):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    blocking = threading.Event()

    def blocks(context):
        blocking.set()
        return release.wait(30)

    slow = graph_of(as_evaluator(blocks))
    waiting = asyncio.gather(*(slow.ainvoke(QUESTION) for _ in range(4)))
    while not blocking.is_set():
        await asyncio.sleep(0.001)
    assert texts(await graph_of(ready).ainvoke(QUESTION)) == ["q", "a"]
    assert recorder.outcomes() == [("output_ready", "passed")]
    release.set()
    await waiting


async def test_cancelling_a_run_cancels_its_evaluators(recorder):
    started, cancelled = threading.Event(), threading.Event()

    @evaluator("waits")
    async def waits(context):
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    run = asyncio.create_task(graph_of(waits).ainvoke(QUESTION))
    await asyncio.to_thread(started.wait, 30)
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert await asyncio.to_thread(cancelled.wait, 30)
    assert recorder.reports == []


async def test_using_the_applications_async_objects_is_an_error_that_says_so(recorder):
    connection = asyncio.get_running_loop().create_future()

    @evaluator("borrows")
    async def borrows(context):
        await connection

    assert texts(await graph_of(borrows).ainvoke(QUESTION)) == ["q", "a"]
    assert recorder.outcomes() == [("borrows", "wrong_event_loop")]


async def test_a_sync_graph_can_be_run_from_inside_an_event_loop(recorder):
    assert texts(graph_of(ready).invoke(QUESTION)) == ["q", "a"]
    assert recorder.outcomes() == [("output_ready", "passed")]


def test_an_evaluator_changes_only_its_own_copy(invoke, recorder, as_evaluator, spy):
    def calls_tool(state):
        call = {"name": "find", "args": {"q": "x"}, "id": "1"}
        return {"messages": [AIMessage("a", tool_calls=[call])]}

    def vandal(context):
        context.output["messages"][0].content = "changed"
        context.output_data[0]["args"].clear()
        context.input["messages"][0].content = "changed"
        context.input["messages"].append("extra")
        return context.output["messages"][0].content == "changed"

    state = invoke(graph_of(as_evaluator(vandal), spy, action=calls_tool), QUESTION)
    assert recorder.reports[0].outcome == "passed"
    assert texts(state) == ["q", "a"]
    assert state["messages"][1].tool_calls[0]["args"] == {"q": "x"}
    assert texts(spy.seen[0].input) + texts(spy.seen[0].output) == ["q", "a"]


def test_what_cannot_be_copied_is_shared_and_all_around_it_is_copied(recorder):
    @dataclasses.dataclass(frozen=True)
    class Job:
        lock: object
        notes: list

    lock = threading.Lock()
    output = {"jobs": [(Job(lock, ["kept"]),)]}
    output["itself"] = output

    @evaluator("vandal")
    def vandal(context):
        job = context.output["itself"]["jobs"].pop()[0]
        job.notes.clear()
        return job.lock is lock

    assert evaluated(lambda state: output, evaluators=[vandal])({}) is output
    assert output["jobs"] == [(Job(lock, ["kept"]),)]
    assert recorder.outcomes() == [("vandal", "passed")]


def test_state_that_no_evaluator_reads_is_not_copied(spy):
    copies = []

    class Index:
        def __deepcopy__(self, memo):
            copies.append(self)

    evaluated(answer, evaluators=[spy])({"index": Index()})
    assert copies == []
    assert dataclasses.replace(spy.seen[0], output_text="b").output_text == "b"
    assert len(copies) == 1


def test_an_output_that_cannot_be_read_is_an_error_beside_the_answer(recorder, spy):
    class Unreadable(UserDict):
        def get(self, key, default=None):
            raise OSError("closed")

    output = Unreadable()
    assert evaluated(lambda state: output, evaluators=[spy, ready])({}) is output
    assert [outcome for _, outcome in recorder.outcomes()] == ["projection_failed"] * 2


def speaks(state):
    return {"messages": [FakeListChatModel(responses=["node"]).invoke("q")]}


def asks_model(context):
    return FakeListChatModel(responses=["JUDGE"]).invoke("q").content == "JUDGE"


def test_an_evaluators_model_call_stays_out_of_the_stream(recorder, as_evaluator):
    graph = graph_of(as_evaluator(asks_model), action=speaks)
    chunks = graph.stream(QUESTION, stream_mode="messages")
    assert "".join(chunk.content for chunk, _ in chunks) == "node"
    assert recorder.reports[0].outcome == "passed"


@pytest.mark.parametrize("direct", [False, True], ids=["attached", "called in the node"])
async def test_an_evaluators_model_call_stays_out_of_the_events(as_evaluator, direct):
    judge = as_evaluator(asks_model)

    async def evaluates(state):
        await evaluate("draft", using=[judge])
        return speaks(state)

    graph = graph_of(action=evaluates) if direct else graph_of(judge, action=speaks)
    events = [event async for event in graph.astream_events(QUESTION)]
    assert [event["event"] for event in events].count("on_chat_model_start") == 1
    assert "JUDGE" not in repr(events)


def test_a_graph_that_an_evaluator_runs_writes_no_checkpoint_of_the_nodes(invoke, as_evaluator):
    saver, other = InMemorySaver(), graph_of()
    judge = as_evaluator(lambda context: bool(other.invoke(QUESTION)))
    invoke(graph_of(judge, checkpointer=saver), QUESTION, {"configurable": {"thread_id": "1"}})
    assert {saved.config["configurable"]["checkpoint_ns"] for saved in saver.list(None)} == {""}
