import asyncio
import logging
import random
import threading

import pytest

from studio.runtime.evaluation import (
    AgentCallResult,
    EvaluationResult,
    Evaluator,
    ObservedAgentCallResult,
    OutputReadyEvaluator,
    evaluate,
    evaluator,
)
from studio.runtime.flow import evaluated
from studio.runtime.tracing import (
    ObservationRef,
    TraceBackend,
    observe,
    set_trace_backend,
    trace,
    use_trace_backend,
)

ready = OutputReadyEvaluator()


@evaluator("polite", threshold=0.8, version="tone-2")
def polite(context):
    return EvaluationResult(0.9, "says please", {"words": 2})


@evaluator("broken")
def broken(context):
    raise KeyError("sk-secret")


def score(output="x", using=(ready,), **arguments):
    return asyncio.run(evaluate(output, using=using, on_error="record", **arguments))


def test_each_value_is_recorded_in_its_place(recorder):
    with trace("request"), observe("draft", metadata={"stage": "writing"}) as draft:
        score("private answer", [polite], input="private question")
    evaluation = recorder.observation("evaluation:polite")
    policy = {"policyVariant": "tone-2", "threshold": 0.8}
    assert recorder.observation("draft").metadata == {"stage": "writing"}
    assert recorder.observation("draft").parent_id == recorder.observation("request").id
    assert (evaluation.kind, evaluation.parent_id) == ("evaluator", draft.observation_id)
    assert evaluation.metadata == {**policy, "evaluatedObservationId": draft.observation_id}
    assert evaluation.output == {
        "passStatus": True,
        "reason": "says please",
        "details": {"words": 2},
    }
    (recorded,) = recorder.scores
    assert (recorded.name, recorded.value, recorded.target) == ("polite", 0.9, draft)
    assert recorded.metadata == {**policy, "passStatus": True}
    assert {each.trace_id for each in recorder.observations} == {draft.trace_id}
    assert "private" not in repr(vars(recorder))


def test_the_five_outcomes_stay_apart_and_only_numbers_are_scores(recorder):
    class Unjudged(Evaluator):
        name = "unjudged"

        def evaluate(self, context):
            return 0.4

    with trace("request"):
        score("", [polite, ready, Unjudged(), evaluator("skips")(lambda context: None), broken])
    assert [(r.position, r.outcome, r.pass_status, r.error_code) for r in recorder.reports] == [
        (0, "passed", True, None),
        (1, "failed", False, None),
        (2, "unjudged", None, None),
        (3, "not_evaluated", None, None),
        (4, "errored", None, "evaluator_raised"),
    ]
    assert [each.name for each in recorder.scores] == ["polite", "output_ready", "unjudged"]
    assert recorder.observation("evaluation:skips").output["passStatus"] is None
    assert recorder.observation("evaluation:broken").output["errorCode"] == "evaluator_raised"


def test_a_failure_is_recorded_before_it_is_raised(recorder):
    with pytest.raises(KeyError), trace("request"):
        asyncio.run(evaluate("x", using=[broken]))
    assert recorder.outcomes() == [("broken", "evaluator_raised")]
    assert recorder.observation("request").error_type == "KeyError"
    assert "sk-secret" not in repr(vars(recorder))


@pytest.mark.parametrize("local", [True, False])
def test_only_a_local_backend_is_given_the_exception(recorder, local):
    recorder.local = local
    with trace("request"):
        score(using=[broken])
    assert type(recorder.reports[0].exception) is (KeyError if local else type(None))


def test_details_added_after_the_result_was_made_are_bounded_too(recorder):
    result = EvaluationResult(1.0)
    result.details["late"] = OSError("sk-secret")
    with trace("request"):
        score(using=[evaluator("e")(lambda context: result)])
    assert recorder.reports[0].details == {"late": "[OSError]"}


def test_the_score_target_is_the_first_of_named_observed_open_and_trace(recorder):
    with trace("request") as whole:
        with observe("named") as named, observe("child call") as call:
            observed = ObservedAgentCallResult(AgentCallResult("x"), call)
        with observe("open") as current:
            score(observed, observation=named)
            score(observed)
            score(ObservedAgentCallResult(AgentCallResult("x")))
        score()
    assert [each.target for each in recorder.scores] == [named, call, current, whole]
    assert whole.observation_id is None


def test_a_finished_target_keeps_its_score_and_the_evaluation_names_it(recorder):
    with trace("request"):
        with observe("child call") as call:
            pass
        score(observation=call)
    evaluation = recorder.observation("evaluation:output_ready")
    assert evaluation.parent_id == recorder.observation("child call").parent_id
    assert evaluation.metadata["evaluatedObservationId"] == call.observation_id


def test_with_no_target_results_are_returned_and_nothing_is_recorded(recorder):
    assert score()["output_ready"].score == 1.0
    assert recorder.observations == recorder.scores == recorder.reports == []


def test_the_host_applications_trace_is_joined(recorder):
    recorder.active_trace = lambda: ObservationRef("a" * 32, "b" * 16)
    score()
    with observe("step"):
        pass
    assert recorder.scores[0].target == ObservationRef("a" * 32)
    assert {(o.trace_id, o.parent_id) for o in recorder.observations} == {("a" * 32, "b" * 16)}


def test_an_evaluation_inside_an_evaluator_never_scores_the_evaluation(recorder):
    @evaluator("outer")
    async def outer(context):
        return (await evaluate(context.output, using=[ready]))["output_ready"]

    with observe("draft") as draft:
        score(using=[outer])
    assert [each.target for each in recorder.scores] == [draft, draft]


def test_the_process_backend_hears_every_thread_unless_a_block_overrides_it(recorder):
    def request():
        with trace("heard"):
            pass
        with use_trace_backend(None), trace("unheard"):
            pass

    everywhere = type(recorder)()
    set_trace_backend(everywhere)
    try:
        thread = threading.Thread(target=request)
        thread.start()
        thread.join()
        request()
    finally:
        set_trace_backend(None)
    assert [each.name for each in everywhere.observations] == ["heard"]
    assert [each.name for each in recorder.observations] == ["heard"]


def test_a_backend_must_be_an_instance():
    with pytest.raises(TypeError, match="instance of a TraceBackend"):
        set_trace_backend(TraceBackend)


def test_a_failing_backend_fails_no_answer_and_is_logged_once_without_its_text(caplog):
    class Down(TraceBackend):
        def fail(self, *arguments):
            raise ConnectionError("token sk-secret")

        active_trace = on_observation = on_score = on_evaluation = fail
        local = property(fail)

    node = evaluated(lambda state: "answer", evaluators=[ready])
    with use_trace_backend(Down()), caplog.at_level(logging.WARNING):
        assert [node({}), node({})] == ["answer", "answer"]
    assert len(caplog.records) == 4
    assert "sk-secret" not in caplog.text


def test_tracing_leaves_a_seeded_application_repeatable(recorder):
    state = random.getstate()
    with trace("request"):
        score()
    assert random.getstate() == state
