import asyncio
import socket
import threading
import time
from email.utils import formatdate

import pytest

from studio.runtime.config import LLMConfig, resolve_env_override
from studio.runtime.evaluation import evaluate
from studio.runtime.evaluation.judging import judge as judging
from studio.runtime.flow import evaluated
from studio.runtime.models import complete
from studio.runtime.models.retrying import pause_before_retry
from studio.runtime.testing import ScriptedJudge, ScriptedReply
from studio.runtime.tracing import trace

KEY = "key-for-this-endpoint"


def busy(status, wait=None):
    return ScriptedReply("Busy.", status, {"Retry-After": wait} if wait else {})


async def test_a_retry_waits_as_long_as_it_was_asked_to(judge, asking, result_of):
    times = []

    def noting(reply):
        return lambda request: times.append(time.monotonic()) or reply

    judge.script(noting(busy(429, "0.2")), noting(busy(503)), 0.5)
    assert (await result_of(asking(judge.config()))).score == 0.5
    assert times[1] - times[0] >= 0.2


def test_retry_after_is_seconds_or_a_date_and_nonsense_is_ignored():
    def pause(value):
        return pause_before_retry(1, {"retry-after": value}, float("inf"))

    assert 100 < pause(formatdate(time.time() + 200, usegmt=True)) <= 200
    assert (pause("12"), pause(formatdate(0, usegmt=True)), pause("86400")) == (12, 0, None)
    assert all(0 < pause(value) < 1 for value in ("soon", "nan", "-1", "inf"))


@pytest.mark.parametrize(
    ("reply", "code", "requests"),
    [
        (busy(429, "120"), "judge_rate_limited", 1),
        (busy(429), "judge_rate_limited", 4),
        (busy(502), "judge_request_failed", 4),
        (busy(401), "judge_unauthorized", 1),
        (busy(404), "judge_request_failed", 1),
        (busy(400), "judge_request_failed", 3),
        (ScriptedReply("content_filter", 400), "judge_refused", 1),
        (ScriptedReply("Over the maximum context length.", 400), "judge_context_exceeded", 1),
        (ScriptedReply(""), "judge_reply_invalid", 3),
        (ScriptedReply(1.0, headers={"content-length": "99999"}), "judge_unreachable", 4),
        (ScriptedReply(1.0, headers={"content-length": "9"}), "judge_reply_invalid", 1),
        (ScriptedReply("x" * 2**20), "judge_reply_invalid", 1),
        (ScriptedReply("x" * 2**21, 401), "judge_unauthorized", 1),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_failing_endpoint_is_named_after_a_bounded_number_of_requests(
    reply, code, requests, judge, asking, result_of
):
    judge.script(reply)
    result = await result_of(asking(judge.config()))
    assert (result.error_code, len(judge.requests)) == (code, requests)


async def test_calls_share_a_connection_which_a_stopped_judge_no_longer_answers(asking, result_of):
    served_by = []
    with ScriptedJudge(lambda _: served_by.append(threading.current_thread()) or 1.0) as judge:
        asks = asking(judge.config())
        assert [(await result_of(asks)).score for _ in range(2)] == [1.0, 1.0]
    assert served_by[0] is served_by[1]
    served_by[0].join(30)
    assert (await result_of(asks)).error_code == "judge_unreachable"


async def test_an_address_that_leads_nowhere_is_unreachable(asking, result_of):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{closed.getsockname()[1]}"
        for url in (f"http://{place}/v1", place, "http://[", "http://127.0.0.1:port"):
            result = await result_of(asking(LLMConfig(model="m", base_url=url)))
            assert result.error_code == "judge_unreachable"


@pytest.mark.parametrize(
    ("formats", "tried"),
    [
        (["json_object"], ["json_schema", "json_object", "json_object"]),
        ([], ["json_schema", "json_object", None, None]),
    ],
)
async def test_an_endpoint_without_schemas_works_and_is_not_asked_twice(
    formats, tried, judge, asking, result_of
):
    judge.formats = formats
    assert [(await result_of(asking(judge.config()))).score for _ in "ab"] == [1.0, 1.0]
    assert [each.body.get("response_format", {}).get("type") for each in judge.requests] == tried


@pytest.mark.parametrize(("first", "later"), [(busy(400), "json_schema"), ("", "json_object")])
async def test_only_a_fault_of_the_format_is_remembered(first, later, judge, asking, result_of):
    judge.script(first, 1.0)
    assert [(await result_of(asking(judge.config()))).score for _ in "ab"] == [1.0, 1.0]
    assert judge.requests[2].body["response_format"]["type"] == later


async def test_a_prompt_that_the_endpoint_cut_gives_no_score(judge, asking, result_of):
    judge.script(ScriptedReply(1.0, input_tokens=2048), ScriptedReply(1.0, input_tokens=9), 1.0)
    results = [await result_of(asking(judge.config()), "word " * 4000) for _ in range(3)]
    assert [each.error_code for each in results] == ["judge_context_exceeded", None, None]


def test_one_endpoint_takes_a_bounded_number_of_calls_from_all_loops(judge, asking, recorder):
    three, inside, most = threading.Barrier(3, timeout=20), set(), []

    def slow(request):
        inside.add(id(request))
        most.append(len(inside))
        three.wait()
        inside.discard(id(request))
        return 1.0

    judge.script(slow)
    checks = [asking(judge.config(max_concurrency=3), f"check {n}") for n in range(12)]
    evaluated(lambda state: "Hello.", evaluators=checks)({})
    assert ([score.value for score in recorder.scores], max(most)) == ([1.0] * 12, 3)


async def test_a_timeout_frees_its_place_and_keeps_what_was_sent(
    judge, asking, result_of, recorder, release
):
    check = asking(judge.config(max_concurrency=1))
    await result_of(check)
    judge.script(lambda request: release.wait(30) * 1.0)
    with trace("turn"):
        assert (await result_of(check, timeout_seconds=0.3)).error_code == "evaluator_timeout"
    (call,) = recorder.reports[0].judge_calls
    assert (call.reply, "Five days." in call.messages[1]["content"]) == (None, True)
    judge.script(0.5)
    assert (await result_of(check)).score == 0.5


async def test_only_a_local_backend_hears_the_exchange_and_never_the_key(
    judge, asking, result_of, recorder
):
    judge.script(ScriptedReply(f"Bad key {KEY}", 503), 0.5, ScriptedReply(f"Bad key {KEY}", 401))
    check = asking(judge.config(api_key=KEY))
    with trace("turn"):
        await result_of(check), await result_of(check)
        recorder.local = False
        await result_of(check)
    (scored,), (refused,), hidden = (report.judge_calls for report in recorder.reports)
    assert list(scored.messages) == judge.requests[0].body["messages"]
    assert (scored.requests, scored.output_tokens, '"score": 0.5' in scored.reply) == (2, 6, True)
    assert (refused.http_status, "Bad key [key]" in refused.reply, hidden) == (401, True, ())
    assert "Five days." not in repr([recorder.observations, recorder.scores])
    assert KEY not in repr([scored, refused, check.judge_llm, recorder.reports[1].exception])


async def test_with_no_judge_set_the_score_says_how_to_set_one(
    judge, asking, result_of, monkeypatch
):
    check = asking(LLMConfig.from_env(temperature=0.0))
    result = await result_of(check)
    assert (result.error_code, "JUDGE_MODEL" in result.reason) == ("judge_not_configured", True)
    judge.api_key = KEY
    for name, value in judge.environment().items():
        monkeypatch.setenv(name, f" {value} ")
    assert (await result_of(check)).score == 1.0


async def test_a_key_goes_only_to_the_endpoint_that_it_was_set_for(
    judge, asking, result_of, monkeypatch, tmp_path
):
    with ScriptedJudge(1.0, api_key=KEY) as own:
        ambient = {"OPENAI_API_KEY": KEY, "OPENAI_ORG_ID": KEY, "OPENAI_BASE_URL": own.base_url}
        ambient["OPENAI_CUSTOM_HEADERS"] = f"X-Key: {KEY}\nAuthorization: {KEY}"
        for name, value in (own.environment() | ambient).items():
            monkeypatch.setenv(name, value)
        configs = [judge.config(), LLMConfig.from_env(base_url=judge.base_url)]
        assert (await result_of(asking(LLMConfig.from_env()))).score == 1.0

        own.script(ScriptedReply(status=307, headers={"location": f"{judge.base_url}/elsewhere"}))
        assert (await result_of(asking(own.config()))).error_code == "judge_request_failed"
        homeless = await result_of(asking(LLMConfig(model="m", api_key="another-key")))
        assert (homeless.error_code, len(own.requests)) == ("judge_not_configured", 2)

        (tmp_path / ".env").write_text(f"JUDGE_BASE_URL={own.base_url}\nJUDGE_API_KEY={KEY}\n")
        monkeypatch.setenv("JUDGE_BASE_URL", judge.base_url)
        configs.append(LLMConfig.from_env())
    assert [(await result_of(asking(each))).score for each in configs] == [1.0] * 3
    assert len(judge.requests) == 3
    assert not any(KEY in repr(r.headers) or "authorization" in r.headers for r in judge.requests)


async def test_a_base_url_works_as_people_paste_it(judge):
    judge.script("Hello.")
    login = judge.base_url.replace("//", "//user:p%40ss@")
    for url in (f"{judge.base_url}/", f"{judge.base_url}/chat/completions", f"{login}?version=2"):
        reply = await complete(judge.config(base_url=url), [{"role": "user", "content": "Hi"}])
        assert (reply.text, reply.input_tokens) == ("Hello.", 1)
    assert judge.requests[2].path == "/v1/chat/completions?version=2"
    assert judge.requests[2].headers["authorization"] == "Basic dXNlcjpwQHNz"


def test_the_environment_wins_over_the_projects_file_and_that_over_the_default(
    tmp_path, monkeypatch
):
    (tmp_path / ".env").write_bytes(b"\xef\xbb\xbfJUDGE_MODEL_ID = 'saved'\r\n")
    here = tmp_path / "app" / "config.py"
    assert resolve_env_override("JUDGE_MODEL_ID", "default") == "default"
    assert LLMConfig.from_env(source_file=here).id == "saved"
    for value, expected in (("shell", "shell"), (" ", "default")):
        monkeypatch.setenv("JUDGE_MODEL_ID", value)
        assert resolve_env_override("JUDGE_MODEL_ID", "default", source_file=here) == expected


@pytest.mark.parametrize(
    "fields",
    [
        {"id": "a", "api_key": "k"},
        {"temperature": True},
        {"max_concurrency": 0},
        {"model": 3},
        {"provider_extra": {"stream": True}},
        {"provider_extra": {"x": object()}},
    ],
)
def test_a_wrong_config_is_refused_by_its_fields_name(fields):
    with pytest.raises((TypeError, ValueError), match=next(iter(fields))):
        LLMConfig(**fields)


def test_a_judge_that_nobody_hears_warns_once(judge, asking, caplog, monkeypatch):
    monkeypatch.setattr(judging, "_warned_unheard", False)
    for _ in range(2):
        asyncio.run(evaluate("Hello.", using=[asking(judge.config())]))
    assert caplog.text.count("no trace backend") == 1


async def test_an_endpoints_cookie_is_not_sent_back(judge, asking, result_of):
    judge.script(ScriptedReply(1.0, headers={"set-cookie": "sid=abc"}))
    for _ in range(2):
        await result_of(asking(judge.config()))
    assert [request.headers.get("cookie") for request in judge.requests] == [None, None]
