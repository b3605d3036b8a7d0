import asyncio
from functools import partial

import httpx
import pytest

from studio.experiments.climbing.outputs import NAMES
from studio.runtime import VerificationEvaluatorAdapter, create_server
from studio.runtime.evaluation import AgentCallResult
from studio.runtime.serving import AgentClient, agent_card, client
from studio.runtime.serving.call_errors import AgentFailedError, AgentTimeoutError
from studio.runtime.verification import VerificationCriterion, VerificationDecision
from tests.experiments.climbs import OUT, climb, flat, full, working_folder, written  # noqa: F401
from tests.support.commands import run_studio

URLS = ("--baseline-url=http://127.0.0.1/old", "--candidate-url=http://127.0.0.1/new")
ANSWER = AgentCallResult("On Friday.")
STOPPED = AgentFailedError("Not released.", code="VERIFICATION_EXHAUSTED")
BROKEN = AgentFailedError("No verdict.", code="VERIFICATION_EVALUATOR_FAILED")


@pytest.fixture
def replayed(monkeypatch):
    """Each side gives its replies in the order of the orders' numbers."""
    under_way = []

    def replayed(old, new, *flags, events=None):
        async def call(self, text, **message):
            under_way.append(text)
            replayed.most = max(replayed.most, len(under_way))
            replayed.sent.append((self.target[-3:], text))
            await asyncio.sleep(0)
            under_way.pop()
            reply = (old if self.target.endswith("old") else new)[int(text[6:-1])]
            if isinstance(reply, Exception):
                raise reply
            return reply

        replayed.most, replayed.sent = 0, []
        monkeypatch.setattr(AgentClient, "call", call)
        metrics = climb(events or [full(turn) for turn in range(len(old))], *URLS, *flags)
        return metrics["replay"]["policies"][0]

    return replayed


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ([STOPPED] * 6, [ANSWER] * 6, "better"),
        ([ANSWER] * 6, [STOPPED] * 6, "worse"),
        ([STOPPED] + [ANSWER] * 19, [ANSWER] * 20, "inconclusive"),
        ([STOPPED] * 6 + [ANSWER] * 4, [ANSWER] * 6 + [BROKEN] * 4, "inconclusive"),
        ([AgentTimeoutError("Slow.")] * 6, [ANSWER] * 6, "incomparable"),
    ],
)
def test_neither_noise_nor_errors_are_called_a_gain(replayed, old, new, verdict):
    result = replayed(old, new)
    assert result["verdict"] == verdict
    assert result["candidate"]["errors"] == ({BROKEN.code: 4} if BROKEN in new else {})
    assert f"### p1: {verdict}" in written("proposal.md")


def test_a_candidate_that_breaks_on_some_requests_is_said_to(replayed):
    result = replayed([ANSWER] * 3, [ANSWER, BROKEN, BROKEN])
    assert result["note"] == "Only the baseline has a result on 2 requests."


def test_both_get_the_same_requests_once_and_within_the_limits(replayed):
    with_file = full(9)
    with_file["replayRequest"]["request"]["files"] = [{"source": "inline"}]
    events = [*(full(turn, "pass") for turn in range(6)), full(7, asked="Order 0?"), flat(8)]
    limits = ("--replay-limit=4", "--concurrency=3")
    result = replayed([ANSWER] * 6, [ANSWER] * 6, *limits, events=[*events, with_file])
    old, new = ([text for to, text in replayed.sent if to == side] for side in ("old", "new"))
    assert (old, len(set(old)), replayed.most) == (new, 4, 3)
    assert result["left_out"] == {"no_request": 1, "needs_files": 1, "repeated": 1, "over_limit": 2}


def test_an_answer_that_a_person_failed_is_no_success_and_a_question_is_no_result(replayed):
    wrong = "See https://example.com/late now."
    events = [full(0, "pass", answer=wrong, human_label="fail"), full(1), full(2)]
    held = AgentCallResult("Wait.", ({"code": "REVIEW_PENDING"},), input_required=True)
    old = [AgentCallResult(wrong), held, AgentCallResult("Which?", input_required=True)]
    result = replayed(old, [ANSWER] * 3, events=events)
    assert result["baseline"]["outcomes"] == {"asked": 1, "rejected_again": 1, "stopped": 1}
    assert (result["scored"], result["gained"]) == (2, 2)


def test_a_token_that_an_endpoint_repeats_is_in_no_output(replayed, monkeypatch):
    monkeypatch.setenv("STUDIO_BASELINE_TOKEN", "s3cret")
    replayed([AgentFailedError("Bad s3cret.", code="s3cret")], [AgentCallResult("Got s3cret.")])
    assert "Got \\[token\\]" in written("proposal.md")
    assert not any("s3cret" in written(name) for name in NAMES)


def test_evaluators_are_held_to_the_labels_over_a2a(monkeypatch, tmp_path):
    def judge(verdict, request):
        criterion = VerificationCriterion("grounded", verdict == "pass")
        return VerificationDecision(verdict, "Scripted.", (criterion,))

    async def serve(verdict):
        agent = VerificationEvaluatorAdapter(partial(judge, verdict))
        card, database = agent_card("judge"), tmp_path / f"{verdict}.db"
        return await create_server(card=card, agent=agent, token=verdict, database=database)

    def local(url, **settings):
        app = asyncio.run(serve("revise" if url.endswith("old") else "pass"))
        return AgentClient("http://127.0.0.1", transport=httpx.ASGITransport(app), **settings)

    monkeypatch.setattr(client, "AgentClient", local)
    monkeypatch.setenv("STUDIO_BASELINE_TOKEN", "revise")
    monkeypatch.setenv("STUDIO_CANDIDATE_TOKEN", "pass")
    events = [full(1, human_label="pass"), full(2)]
    (result,) = climb(events, *URLS, "--replay-as=evaluator")["replay"]["policies"]
    assert (result["sent"], result["scored"], result["gained"]) == (2, 1, 1)
    monkeypatch.setenv("STUDIO_CANDIDATE_TOKEN", "another")
    said = run_studio("hillclimb", "--input=events.jsonl", *URLS, "--replay-limit=1")
    for part in ("real calls", "Add --replay-as evaluator", "Check its token", "incomparable"):
        assert part in said


@pytest.mark.parametrize(
    "flags",
    [
        URLS[:1],
        (URLS[0], "--candidate-url=registry:judge"),
        (URLS[0], "--candidate-url=http://me:s3cret@127.0.0.1/new"),
        (*URLS, "--timeout=nan"),
        ("--source=production",),
    ],
)
def test_wrong_usage_sends_and_writes_nothing(flags):
    assert "s3cret" not in run_studio("hillclimb", "--input=events.jsonl", *flags, status=2)
    assert not OUT.exists()
