import asyncio
import contextvars
import gc
import math
import threading
import time
import weakref

import pytest

from studio.runtime.evaluation import (
    EvaluationBatchError,
    EvaluationResult,
    OutputReadyEvaluator,
    evaluate,
    evaluator,
)
from studio.runtime.tracing import trace


def raising(name, error):
    @evaluator(name)
    async def fails(context):
        raise error

    return fails


async def test_evaluators_run_side_by_side_and_results_keep_their_order():
    both_threads = threading.Barrier(2)
    last_ran = asyncio.Event()

    @evaluator("first")
    async def first(context):
        return await last_ran.wait()

    @evaluator("last")
    async def last(context):
        last_ran.set()

    meeting = [evaluator(name)(lambda context: both_threads.wait(30) >= 0) for name in "ba"]
    results = await evaluate("x", using=[first, *meeting, last])
    assert [(name, result.score) for name, result in results.items()] == [
        ("first", 1.0),
        ("b", 1.0),
        ("a", 1.0),
        ("last", None),
    ]


async def test_no_evaluators_give_no_results():
    assert await evaluate("x", using=[]) == {}


async def test_evaluators_see_the_original_objects(spy):
    question, answer = object(), object()
    await evaluate(answer, input=question, using=[spy])
    assert spy.seen[0].input is question
    assert spy.seen[0].output is answer


async def test_a_sync_evaluator_sees_the_callers_context_variables():
    tenant = contextvars.ContextVar("tenant")
    tenant.set("acme")
    same = evaluator("same")(lambda context: tenant.get() == "acme")
    assert (await evaluate("x", using=[same]))["same"].score == 1.0


async def test_duplicate_names_are_refused_before_anything_runs(spy, recorder):
    with trace("request"), pytest.raises(ValueError, match="Duplicate evaluator name 'spy'"):
        await evaluate("x", using=[spy, OutputReadyEvaluator("spy")], on_error="record")
    assert spy.seen == []
    assert [each.name for each in recorder.observations] == ["request"]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"on_error": "ignore"}, ValueError, "on_error"),
        ({"timeout_seconds": 0}, ValueError, "positive"),
        ({"timeout_seconds": math.nan}, ValueError, "positive"),
        ({"timeout_seconds": True}, TypeError, "timeout_seconds"),
        ({"observation": "abc"}, TypeError, "ObservationRef"),
        ({"using": OutputReadyEvaluator()}, TypeError, "as a list"),
        ({"using": [OutputReadyEvaluator]}, TypeError, "is a class"),
        ({"using": [lambda context: 1.0]}, TypeError, "Decorate a function"),
    ],
)
async def test_misuse_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        await evaluate("x", **{"using": [], **arguments})


async def test_one_failure_is_raised_as_it_was_after_the_others_finish():
    error, finished = KeyError("gone"), []

    @evaluator("slow")
    async def slow(context):
        await asyncio.sleep(0.01)
        finished.append(True)

    with pytest.raises(KeyError) as raised:
        await evaluate("x", using=[raising("bad", error), slow])
    assert raised.value is error
    assert finished


async def test_several_failures_are_raised_together_in_list_order():
    early, late = KeyError("sk-1"), OSError("sk-2")

    @evaluator("late")
    async def fails_late(context):
        await asyncio.sleep(0.01)
        raise late

    with pytest.raises(EvaluationBatchError) as raised:
        await evaluate("x", using=[fails_late, OutputReadyEvaluator(), raising("early", early)])
    assert raised.value.failures == (("late", late), ("early", early))
    assert "sk-" not in str(raised.value)


@pytest.mark.parametrize("error", [KeyError("sk-1"), TimeoutError("sk-1"), SystemExit("sk-1")])
async def test_recording_turns_a_failure_into_a_result_without_its_text(error):
    using = [raising("bad", error), OutputReadyEvaluator()]
    assert await evaluate("x", using=using, on_error="record") == {
        "bad": EvaluationResult(
            None,
            "The evaluator raised an exception.",
            {"errorType": type(error).__name__},
            error_code="evaluator_raised",
        ),
        "output_ready": EvaluationResult(1.0),
    }


async def test_an_evaluators_own_cancellation_does_not_cancel_the_caller():
    with pytest.raises(Exception, match="'bad' was cancelled"):
        await evaluate("x", using=[raising("bad", asyncio.CancelledError())])


async def test_a_timeout_cancels_only_the_evaluator_that_overran():
    cancelled = []

    @evaluator("hangs")
    async def hangs(context):
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(True)

    using = [hangs, OutputReadyEvaluator()]
    results = await evaluate("x", using=using, on_error="record", timeout_seconds=0.2)
    assert [result.error_code for result in results.values()] == ["evaluator_timeout", None]
    assert cancelled


async def test_a_hung_sync_evaluator_raises_a_timeout_error(release):
    hangs = evaluator("hangs")(lambda context: release.wait())
    with pytest.raises(TimeoutError, match=r"'hangs' did not finish within 0\.1 s"):
        await evaluate("x", using=[hangs], timeout_seconds=0.1)


async def test_a_late_result_is_an_error_and_costs_the_next_evaluator_nothing():
    @evaluator("blocks")
    async def blocks(context):
        time.sleep(0.25)
        return 1.0

    using = [blocks, OutputReadyEvaluator()]
    results = await evaluate("x", using=using, on_error="record", timeout_seconds=0.2)
    assert [result.error_code for result in results.values()] == ["evaluator_timeout", None]


async def test_an_evaluator_that_ignores_its_cancellation_is_left_behind():
    stop = asyncio.Event()

    @evaluator("stubborn")
    async def stubborn(context):
        try:
            await stop.wait()
        except asyncio.CancelledError:
            await stop.wait()
        return 1.0

    results = await evaluate("x", using=[stubborn], on_error="record", timeout_seconds=0.02)
    stop.set()
    await asyncio.sleep(0)
    assert results["stubborn"].error_code == "evaluator_timeout"


@pytest.mark.parametrize("seconds", [None, 1e300])
async def test_the_timeout_can_be_lifted(spy, seconds):
    assert (await evaluate("x", using=[spy], timeout_seconds=seconds))["spy"].score == 1.0


async def test_cancelling_the_caller_reaps_its_evaluators_and_records_nothing(recorder, release):
    started, cleaned = asyncio.Event(), []

    @evaluator("waits")
    async def waits(context):
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.01)
            cleaned.append(True)

    using = [waits, evaluator("hangs")(lambda context: release.wait())]
    with trace("request"):
        task = asyncio.create_task(evaluate("x", using=using, on_error="record"))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert cleaned
    assert asyncio.all_tasks() == {asyncio.current_task()}
    assert recorder.reports == []


async def test_an_output_is_freed_once_scored_without_waiting_for_the_collector():
    class Output:
        pass

    @evaluator("quick")
    async def quick(context):
        return True

    output = Output()
    alive = weakref.ref(output)
    gc.disable()
    try:
        await evaluate(output, using=[quick])
        del output
        await asyncio.sleep(0)
        assert alive() is None
    finally:
        gc.enable()
