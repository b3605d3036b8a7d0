import asyncio
import os
import threading

import pytest

from studio.runtime.evaluation import EvaluationContext, evaluate, evaluator, workers
from studio.runtime.evaluation.batch import run_blocking
from studio.runtime.evaluation.spec import read_specs


def error_code(one, timeout=30.0, text=""):
    context = EvaluationContext(output_text=text)
    (attempt,) = run_blocking(read_specs([one]), context, timeout=timeout)
    return attempt.result.error_code


async def test_more_calls_than_threads_wait_their_turn(spy):
    calls = [evaluate("x", using=[spy]) for _ in range(workers.MAX_THREADS * 3)]
    assert {results["spy"].score for results in await asyncio.gather(*calls)} == {1.0}


async def test_an_evaluator_whose_threads_are_all_hung_is_refused_and_no_other(spy, release):
    hangs = evaluator("fills")(lambda context: release.wait())

    async def codes(timeout):
        results = await evaluate("x", using=[hangs], on_error="record", timeout_seconds=timeout)
        return results["fills"].error_code

    overflowing = await asyncio.gather(*(codes(0.2) for _ in range(workers.MAX_THREADS + 1)))
    assert set(overflowing) <= {"evaluator_timeout", "pool_full"}
    # A slow machine may have timed some out before their threads took them.
    async with asyncio.timeout(30):
        while await codes(0.2) != "pool_full":
            pass
        assert await codes(None) == "pool_full"
    assert (await evaluate("x", using=[spy]))["spy"].score == 1.0
    release.set()
    async with asyncio.timeout(30):
        while await codes(30) is not None:
            await asyncio.sleep(0.01)


def test_an_async_evaluator_keeps_one_loop_so_that_its_clients_stay_usable():
    loops = set()

    @evaluator("keeps_loop")
    async def keeps_loop(context):
        loops.add(asyncio.get_running_loop())

    assert [error_code(keeps_loop) for _ in range(3)] == [None] * 3
    assert len(loops) == 1


def test_a_blocked_loop_is_bypassed_until_too_many_are_blocked(release):
    @evaluator("blocks")
    async def blocks(context):
        return release.wait() if context.output_text == "block" else True

    assert error_code(blocks, 0.1, "block") == "evaluator_timeout"
    assert error_code(blocks) is None
    codes = (error_code(blocks, 0.05, "block") for _ in range(100))
    assert next(code for code in codes if code != "evaluator_timeout") == "pool_full"


def test_an_evaluator_that_stops_its_loop_can_be_called_again():
    @evaluator("stops")
    async def stops(context):
        asyncio.get_running_loop().stop()

    assert [error_code(stops), error_code(stops)] == [None, None]


def test_workers_of_evaluators_long_unused_are_closed(monkeypatch):
    # The real limit would take more file descriptors than macOS allows by default.
    monkeypatch.setattr(workers, "MAX_IDLE_LANES", 4)
    threads = []

    async def note_thread(context):
        threads.append(threading.current_thread())

    for number in range(workers.MAX_IDLE_LANES + 2):
        assert error_code(evaluator(f"passing_{number}")(note_thread)) is None
    threads[0].join(30)
    assert not threads[0].is_alive()
    assert threads[-1].is_alive()


def test_hung_evaluators_do_not_hold_up_the_exit_of_the_process(python):
    printed = python("""
        import asyncio, threading
        from studio.runtime.evaluation import evaluate, evaluator
        from studio.runtime.flow import evaluated

        forever = threading.Event().wait
        in_thread = evaluator("in_thread")(lambda context: forever())

        @evaluator("on_loop")
        async def on_loop(context):
            forever()

        @evaluator("in_executor")
        async def in_executor(context):
            await asyncio.to_thread(forever)

        asyncio.run(evaluate("x", using=[in_thread], on_error="record", timeout_seconds=0.05))
        hung = [in_thread, on_loop, in_executor]
        print(evaluated(lambda state: "done", evaluators=hung, evaluator_timeout_seconds=0.1)({}))
    """)
    assert printed == "done\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_server_worker_starts_its_own_threads(python):
    printed = python("""
        import asyncio, os
        from studio.runtime.evaluation import evaluate, evaluator

        ok = evaluator("ok")(lambda context: True)
        asyncio.run(evaluate("x", using=[ok]))
        if os.fork():
            os.wait()
        else:
            print(asyncio.run(evaluate("x", using=[ok], timeout_seconds=10))["ok"].score)
    """)
    assert printed == "1.0\n"
