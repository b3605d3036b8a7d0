import pytest
from langgraph.graph import MessagesState

from studio.runtime.evaluation import (
    background,
    background_stats,
    drain_background,
    evaluate,
    evaluator,
)
from studio.runtime.flow import START, GraphBuilder, evaluated
from studio.runtime.tracing import trace

ASKED = {"messages": [("user", "Hi")]}


def greet(state):
    return {"messages": [("ai", "Hello.")]}


def flow(check, *later, **keywords):
    builder = GraphBuilder(MessagesState).node(greet, evaluators=[check], **keywords)
    for node in later:
        builder.node("later", node).edge("greet", "later")
    return builder.edge(START, "greet").compile()


def test_a_background_score_comes_after_the_answer_and_sees_the_values_of_then(
    invoke, recorder, release
):
    @evaluator("slow")
    def slow(context):
        release.wait(30)
        return context.input["messages"][0].content == "Hi"

    def tamper(state):
        state["messages"][0].content = "changed"

    with trace("turn"):
        invoke(flow(slow, tamper, evaluator_background=True), ASKED)
    assert (recorder.scores, background_stats().pending) == ([], 1)
    assert not drain_background(0)
    release.set()
    assert drain_background()
    node = recorder.observation("greet")
    assert [(s.value, s.target.observation_id) for s in recorder.scores] == [(1.0, node.id)]
    assert recorder.observation("evaluation:slow").parent_id == node.id
    assert recorder.reports[0].langgraph_node == "greet"


def test_a_full_queue_drops_counts_and_says_so(recorder, release, monkeypatch, caplog):
    monkeypatch.setattr(background, "MAX_PENDING", 2)
    node = evaluated(
        greet, evaluators=[evaluator("slow")(lambda _: release.wait(30))], evaluator_background=True
    )
    before = background_stats()
    assert [node(ASKED) for _ in range(5)] == [greet(ASKED)] * 5
    release.set()
    drain_background()
    assert background_stats() == (0, before.completed + 2, before.dropped + 3)
    assert len(recorder.scores) == 2
    assert caplog.text.count("has dropped 1 outputs") == 1


def test_what_is_pending_is_scored_before_the_process_ends(python):
    printed = python("""
        import threading, time
        from concurrent.futures import ThreadPoolExecutor
        from studio.runtime.evaluation import evaluator
        from studio.runtime.evaluation.automatic import checked_scoring, score_output_blocking
        from studio.runtime.tracing import TraceBackend, set_trace_backend, trace

        class Printing(TraceBackend):
            def on_score(self, score):
                print(score.name + " ", end="")

        @evaluator("late")
        def late(context):
            while not threading._SHUTTING_DOWN:
                time.sleep(0.001)
            with ThreadPoolExecutor() as pool:
                return pool.submit(bool, 1).result()

        set_trace_backend(Printing())
        with trace("turn"):
            for _ in range(40):
                scoring = checked_scoring([late], 9, background=True)
                score_output_blocking(scoring, "Hello.", "Hi", place="here")
    """)
    assert printed == "late " * 40


def test_a_sample_is_about_its_rate_and_takes_whole_traces(recorder, spy):
    node = evaluated(greet, evaluators=[spy], evaluator_sample_rate=0.25)
    for _ in range(600):
        with trace("turn"):
            node(ASKED), node(ASKED)
    traces = {score.target.trace_id for score in recorder.scores}
    assert len(recorder.scores) == 2 * len(traces)
    assert 85 < len(traces) < 215  # Six standard deviations either side.
    evaluated(greet, evaluators=[spy], evaluator_sample_rate=0)(ASKED)
    assert len(spy.seen) == 2 * len(traces)


@pytest.mark.parametrize("value", ["off", " OFF ", "false", "0"])
async def test_the_switch_stops_automatic_scoring_and_not_a_direct_call(
    value, monkeypatch, recorder, spy
):
    monkeypatch.setenv("STUDIO_EVALUATION", value)
    assert (await flow(spy).ainvoke(ASKED))["messages"][-1].content == "Hello."
    assert (spy.seen, [each.name for each in recorder.observations]) == ([], ["greet"])
    assert (await evaluate("Hello.", using=[spy]))["spy"].score == 1.0


@pytest.mark.parametrize(
    "keyword",
    [
        {"evaluator_background": "yes"},
        *({"evaluator_sample_rate": rate} for rate in (True, "0.5", 1.5, -0.1, float("nan"))),
    ],
)
def test_a_wrong_setting_is_refused_when_the_graph_is_built(keyword, spy):
    with pytest.raises((TypeError, ValueError), match=next(iter(keyword))):
        flow(spy, **keyword)
