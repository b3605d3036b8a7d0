"""How turns end, and which of them are scored."""

import asyncio
import sys

import httpx
import pytest

from studio.runtime.evaluation import (
    RuntimeOutput,
    background_stats,
    drain_background,
    evaluator,
)
from studio.runtime.serving import InputRequired, TurnFailed, agent_card
from studio.runtime.tracing import ObservationRef
from tests.runtime.serving.calling import Caller, on_loopback, parts, remark, state, text, until


def agent_with(method):
    def stream(self, request):
        yield from ("an ", "answer")

    body = stream if method == "stream" else lambda self, request: "an answer"
    return type("Agent", (), {method: body})()


def asks(request):
    if not request.resumed:
        return InputRequired("Where to?", state={"seats": 2})
    return f"{request.state['seats']} seats: {request.earlier[0].text} {request.text}"


@pytest.mark.parametrize("method", ["dispatch", "invoke", "stream"])
async def test_every_path_scores_its_answer_once_on_its_own_trace(
    serve, version, method, spy, recorder
):
    caller = await serve(agent_with(method), version, evaluators=[spy])
    task = await caller.send()
    assert (state(task), text(task), len(recorder.scores)) == ("completed", "an answer", 1)
    await caller.stream()
    assert [context.output_text for context in spy.seen] == ["an answer"] * 2
    traces = [each for each in recorder.observations if each.kind == "trace"]
    assert [score.target for score in recorder.scores] == [
        ObservationRef(each.trace_id) for each in traces
    ]
    assert traces[0].trace_id == task["metadata"]["traceId"] != traces[1].trace_id
    assert (traces[0].name, traces[0].metadata["taskId"]) == ("helper", task["id"])
    assert traces[0].input is traces[0].output is None


async def test_a_trace_holds_the_message_and_the_answer_only_on_request(serve, recorder):
    recorder.capture_content = True
    caller = await serve(lambda request: "fine", trace_metadata={"serviceRole": "desk"})
    await caller.send(data={"n": 1})
    turn = recorder.observation("helper")
    assert (turn.input, turn.output) == ({"text": "hi", "data": [{"n": 1}]}, "fine")
    assert turn.metadata["serviceRole"] == "desk"


async def test_a_question_is_not_scored_and_the_resumed_answer_is(serve, version, spy, recorder):
    caller = await serve(asks, version, evaluators=[spy])
    asked = await caller.send("to")
    assert (state(asked), remark(asked)[0], spy.seen) == ("input_required", "Where to?", [])
    assert "seats" not in str(asked)
    task = await caller.send("Busan", taskId=asked["id"])
    assert (text(task), len(recorder.scores)) == ("2 seats: to Busan", 1)
    assert [each["parts"][0]["text"] for each in task["history"]] == ["to", "Where to?", "Busan"]
    assert "completed" in (await caller.send("again", taskId=asked["id"]))["message"]


async def test_a_question_ends_a_0_3_stream_as_final(serve):
    last = (await (await serve(asks, "0.3")).stream())[-1]
    assert (state(last), last["final"]) == ("input_required", True)


async def test_an_agent_may_fail_with_words_for_its_caller(serve, spy):
    def refuses(request):
        yield "half"
        raise TurnFailed("No such order.", code="NO_ORDER")

    *_, taken_back, end = await (await serve(refuses, evaluators=[spy])).stream()
    assert taken_back["artifactUpdate"]["artifact"]["parts"] == [{"text": ""}]
    assert (remark(end["statusUpdate"]), spy.seen) == (("No such order.", "NO_ORDER"), [])


@pytest.mark.parametrize(("retryable", "said"), [(True, {"retryable": True}), (False, {})])
async def test_a_failure_says_when_it_may_be_retried(serve, version, retryable, said):
    def busy(request):
        raise TurnFailed("Busy.", code="BUSY", retryable=retryable)

    task = await (await serve(busy, version)).send()
    assert task["status"]["message"]["metadata"] == {"errorCode": "BUSY", **said}


async def test_an_agent_that_exits_or_cancels_itself_fails_only_its_task(serve):
    async def stops(request):
        if request.text == "exit":
            sys.exit("secret")
        raise asyncio.CancelledError

    caller = await serve(stops)
    assert [state(await caller.send(how)) for how in ("exit", "cancel")] == ["failed"] * 2


async def test_broken_evaluators_never_fail_the_answer(serve, recorder, release):
    @evaluator("raises")
    def raises(context):
        raise RuntimeError("secret")

    hangs = evaluator("hangs")(lambda context: release.wait())
    options = {"evaluators": [raises, hangs], "evaluator_timeout_seconds": 0.2}
    task = await (await serve(lambda request: "fine", **options)).send()
    assert text(task) == "fine"
    assert recorder.outcomes() == [("raises", "evaluator_raised"), ("hangs", "evaluator_timeout")]


async def test_a_task_completes_only_after_its_scores_and_cannot_be_cancelled_meanwhile(
    serve, recorder, release
):
    began = []
    slow = evaluator("slow")(lambda context: began.append(1) or release.wait())
    caller = await serve(lambda request: "fine", evaluators=[slow])
    task = await caller.send(wait=False, messageId="m")
    await until(lambda: began)
    meanwhile = await caller.get(task)
    assert (state(meanwhile), "artifacts" in meanwhile) == ("working", False)
    assert (await caller.rpc("CancelTask", id=task["id"]))["code"] == -32002
    release.set()
    assert (text(await caller.send(messageId="m")), len(recorder.scores)) == ("fine", 1)


async def test_background_scores_follow_the_answer_and_shutdown_waits_for_them(
    serve, recorder, release
):
    slow = evaluator("slow")(lambda context: release.wait())
    caller = await serve(lambda request: "fine", evaluators=[slow], evaluator_background=True)
    flushed = []
    recorder.flush = lambda timeout_seconds: flushed.append(len(recorder.scores)) or True
    async with caller.app.router.lifespan_context(caller.app):
        task = await caller.send()
        assert (text(task), recorder.scores, background_stats().pending) == ("fine", [], 1)
        asyncio.get_running_loop().call_soon(release.set)
    assert flushed[-1] == 1
    assert recorder.scores[0].target == ObservationRef(task["metadata"]["traceId"])


async def test_nothing_is_scored_at_rate_0_or_when_evaluation_is_off(
    serve, spy, recorder, monkeypatch
):
    sampled = await serve(lambda request: "fine", evaluators=[spy], evaluator_sample_rate=0)
    assert text(await sampled.send()) == "fine"
    monkeypatch.setenv("STUDIO_EVALUATION", "off")
    assert text(await (await serve(lambda request: "fine", evaluators=[spy])).send()) == "fine"
    assert drain_background()
    assert spy.seen == []


@pytest.mark.parametrize("elsewhere", [False, True])
async def test_a_cancelled_turn_stops_and_is_not_scored(serve, gate, spy, elsewhere):
    caller, other = [await serve(gate, evaluators=[spy]) for _ in range(2)]
    sending = asyncio.create_task(caller.send())
    await gate.entered.wait()
    task = await (other if elsewhere else caller).rpc("CancelTask", id=gate.requests[0].task_id)
    if elsewhere:
        gate.opened.set()
    assert state(task) == state(await sending) == state(await other.get(task)) == "canceled"
    assert (spy.seen, "artifacts" in await caller.get(task)) == ([], False)


async def test_a_repeated_message_joins_its_turn_on_any_worker(serve, gate, spy):
    callers = [await serve(gate, evaluators=[spy]) for _ in range(2)]
    sending = asyncio.gather(*(each.send(messageId="m") for each in callers * 2))
    await gate.entered.wait()
    gate.opened.set()
    tasks = [*await sending, await callers[0].send(messageId="m")]
    assert {(task["id"], text(task)) for task in tasks} == {(tasks[0]["id"], "half and half")}
    assert len(gate.requests) == len(spy.seen) == 1
    assert "messageId" in (await callers[0].send("other words", messageId="m"))["message"]


async def test_of_concurrent_resumes_on_two_workers_one_runs(serve, spy):
    callers = [await serve(asks, evaluators=[spy]) for _ in range(2)]
    asked = await callers[0].send()
    replies = await asyncio.gather(*(each.send("x", taskId=asked["id"]) for each in callers * 3))
    assert sorted(reply.get("code", 0) for reply in replies) == [-32004] * 5 + [0]
    assert len(spy.seen) == 1


async def test_a_caller_that_leaves_mid_stream_can_come_back_to_the_same_turn(
    serve, spy, recorder, release
):
    runs = []

    def halves(request):
        runs.append(request.task_id)
        yield "half"
        release.wait()
        yield " and half"

    caller = await serve(halves, evaluators=[spy])
    with on_loopback(caller.app) as url:
        async with httpx.AsyncClient(headers=caller.headers) as http:
            body = caller.body("SendStreamingMessage", message=caller.message())
            async with http.stream("POST", url, json=body) as response:
                async for line in (lines := response.aiter_lines()):
                    if "half" in line:
                        break
                await lines.aclose()
            heard, body = [], caller.body("SubscribeToTask", id=runs[0])
            async with http.stream("POST", url, json=body) as response:
                async for line in response.aiter_lines():
                    heard.append(line)
                    if '"half"' in line:
                        release.set()
    assert '"half and half"' in "".join(heard)
    assert "TASK_STATE_COMPLETED" in "".join(heard)
    assert len(runs) == len(spy.seen) == len(recorder.scores) == 1


@pytest.mark.parametrize(
    ("policy", "before"),
    [("replace", []), ("append", [{"data": {"from": "upstream"}}])],
)
async def test_upstream_parts_are_passed_on_only_under_append(serve, spy, policy, before):
    def answers(request):
        request.a2a_data[0]["from"] = "changed"
        return RuntimeOutput(data={"own": 1})

    caller = await serve(answers, evaluators=[spy], upstream_parts_policy=policy)
    task = await caller.send(data={"from": "upstream"})
    assert parts(task) == [*before, {"data": {"own": 1}}]
    assert (spy.seen[0].output_data, spy.seen[0].input["from"]) == (({"own": 1},), "upstream")


async def test_whole_numbers_stay_whole_both_ways(serve, version):
    def echoes(request):
        return RuntimeOutput(repr(request.data), request.data)

    data = {"b": [1, 2.5, True], "a": {"n": 3}}
    task = await (await serve(echoes, version)).send(data=data)
    assert text(task) == "({'a': {'n': 3}, 'b': [1, 2.5, True]},)"
    assert repr(parts(task)[1]["data"]) == "{'a': {'n': 3}, 'b': [1, 2.5, True]}"


async def test_an_agent_that_does_not_stream_says_so(serve):
    caller = await serve(lambda request: "fine", card=agent_card("a", streaming=False))
    assert "does not stream" in (await caller.stream())["message"]


def test_one_app_serves_on_one_event_loop_after_another(serve):
    caller = asyncio.run(serve(asks))
    asked = asyncio.run(caller.send("to"))
    assert state(asyncio.run(Caller(caller.app).send("x", taskId=asked["id"]))) == "completed"
