import pytest

from studio.runtime.evaluation import evaluator
from studio.runtime.flow import (
    CostLimit,
    Criterion,
    EvaluationStrategy,
    ForbiddenTools,
    HarnessStopped,
    JsonSchema,
    NoPersonalData,
    harnessed,
)
from studio.runtime.testing import ScriptedJudge, ScriptedReply
from studio.runtime.tracing import use_trace_backend
from tests.runtime.conftest import Recorder
from tests.runtime.flow.harness.flows import ASKED, CLEAR, DAY, Writer, flow, marks


@pytest.fixture
def judged_by():
    judges = []

    def start(*lines):
        judges.append(ScriptedJudge(*lines).__enter__())
        return judges[-1], {"judge_provider": judges[-1].base_url, "judge_model": "big"}

    yield start
    for judge in judges:
        judge.__exit__(None, None, None)


def stopped(graph):
    with pytest.raises(HarnessStopped) as raised:
        graph.invoke(ASKED)
    return raised.value


def test_a_failed_criterion_is_added_to_the_request_and_the_judge_sees_no_history(
    judged_by, invoke
):
    judge, settings = judged_by(marks(clear=0.2), marks(clear=0.9))
    writer = Writer("FIRST, on Friday", "On Friday.")
    graph = flow(writer, criteria=[CLEAR, DAY], evidence_key="passages", **settings)
    state = invoke(graph, {**ASKED, "passages": ["Ships Friday."], "secret": "UNCHOSEN"})
    assert (state["question"], state["answer"]) == (ASKED["question"], "On Friday.")
    assert writer.states[1]["question"] == (
        "When does it come?\n\nCorrections for this attempt:\n"
        "- clear: Wanted: It is easy to follow. Found: Why clear."
    )
    assert judge.requests[1].criteria == {"clear": "It is easy to follow."}
    assert judge.requests[1].material == {
        "input": {"text": "When does it come?"},
        "output": {"text": "On Friday."},
        "evidence": {"e1": "Ships Friday."},
    }
    record = state["record"]
    assert " ".join(record["transitions"]) == (
        "candidate structure gates judge revise structure gates judge accept"
    )
    assert [(each["verdict"], each["score"]) for each in record["attempts"]] == [
        ("failed", 0.6),
        ("passed", 0.95),
    ]
    assert len({each["candidate_digest"] for each in record["attempts"]}) == 2
    assert "FIRST" not in str(state)
    assert "Why" not in str(state)


@pytest.mark.parametrize(
    ("scores", "verdict", "total"),
    [
        ({"a": 0.7, "b": 0.9, "must": 0.8}, "passed", 0.8),
        ({"a": 1.0, "b": 1.0, "must": 0.79}, "failed", 0.99),
        ({"a": 0.5, "b": 1.0, "must": 1.0}, "failed", 16 / 21),
    ],
)
def test_code_adds_up_and_no_strength_offsets_a_required_criterion(
    judged_by, scores, verdict, total
):
    _, settings = judged_by({**marks(**scores), "verdict": "pass", "total": 1})
    criteria = [
        Criterion("a", "A.", 10),
        Criterion("b", "B.", 10),
        Criterion("must", "M.", 1, True),
    ]
    graph = flow(Writer("x"), criteria=criteria, max_retries=0, **settings)
    record = graph.invoke(ASKED)["record"] if verdict == "passed" else stopped(graph).record
    assert (record["attempts"][0]["verdict"], record["attempts"][0]["score"]) == (verdict, total)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("It is fine.", "judge_reply_invalid"),
        (marks(other=1), "judge_ids_extra"),
        (marks(clear=7), "judge_score_out_of_range"),
        (ScriptedReply(status=401), "judge_unauthorized"),
    ],
)
def test_an_unusable_judge_gives_no_score_and_no_retry(judged_by, line, code):
    _, settings = judged_by(line)
    writer = Writer("On Friday.")
    failure = stopped(flow(writer, criteria=[CLEAR, DAY], **settings))
    (attempt,) = failure.record["attempts"]
    assert (attempt["verdict"], attempt["code"], attempt["score"]) == ("bypassed", code, None)
    assert (failure.code, len(writer.states)) == ("HARNESS_NOT_JUDGED", 1)


def test_passing_through_is_for_a_missing_judge_and_not_for_a_failed_or_broken_rule():
    settings = {"criteria": [CLEAR, DAY], "on_bypassed": "pass"}
    record = flow(Writer("On Friday."), **settings).invoke(ASKED)["record"]
    assert (record["status"], record["reason"]) == ("bypassed", "judge_not_configured")
    assert stopped(flow(Writer("Soon."), **settings)).code == "HARNESS_RETRIES_EXHAUSTED"

    class Broken(EvaluationStrategy):
        def evaluate(self, context):
            raise KeyError

    broken = Criterion("broken", "Never scored.", strategy=Broken())
    graph = flow(Writer("On Friday."), criteria=[broken], on_bypassed="pass")
    assert stopped(graph).record["reason"] == "rule_failed"


@pytest.mark.parametrize(("generator", "is_same"), [("BIG", True), ("small", False), (None, None)])
def test_a_record_names_its_terms(judged_by, recorder, generator, is_same):
    _, settings = judged_by(0.9)
    settings |= {"criteria_version": "v7", "threshold": 0.5, "generator_model": generator}
    (attempt,) = flow(Writer("x"), criteria=[CLEAR], **settings).invoke(ASKED)["record"]["attempts"]
    terms = ("judge_model", "criteria_version", "threshold", "self_judged")
    assert [attempt[name] for name in terms] == ["big", "v7", 0.5, is_same]
    (report,) = recorder.reports
    assert (report.name, report.score, report.policy_id) == ("harness", 0.9, attempt["policy_id"])
    assert (report.langgraph_node, len(report.judge_calls)) == ("write", 1)


@pytest.mark.parametrize(("ids", "shown"), [("ab", ["a", "b"]), ("aa", ["e1", "e2"])])
def test_passages_keep_their_own_ids_if_those_tell_them_apart(judged_by, ids, shown):
    judge, settings = judged_by(1.0)
    passages = [{"id": each, "text": "Ships Friday."} for each in ids]
    graph = flow(Writer("x"), criteria=[CLEAR], evidence_key="passages", **settings)
    graph.invoke({**ASKED, "passages": passages})
    assert list(judge.requests[0].material["evidence"]) == shown


def test_the_policy_id_follows_what_a_score_means():
    def policy_id(**settings):
        return flow(Writer("Friday"), **settings).invoke(ASKED)["record"]["attempts"][0][
            "policy_id"
        ]

    lenient = evaluator("names_a_day", threshold=0.5)(lambda context: True)
    others = [
        policy_id(threshold=0.7),
        policy_id(criteria_version="v2"),
        policy_id(criteria=[Criterion("day", "It names a day.", required=True, strategy=lenient)]),
    ]
    assert len({policy_id(), policy_id(max_retries=0, gates=[NoPersonalData()]), *others}) == 4


def test_a_backend_that_takes_no_content_gets_no_candidate_or_reason(judged_by):
    _, settings = judged_by(marks(clear=0.1))
    backend = Recorder()
    backend.local = False
    with use_trace_backend(backend):
        stopped(flow(Writer("DRAFT"), criteria=[CLEAR], **settings))
    heard = str([backend.observations, backend.scores, backend.reports])
    assert ("DRAFT" in heard, "Why" in heard) == (False, False)
    assert backend.observation("harness").output["status"] == "exhausted"


def test_an_empty_answer_is_retried_without_the_judge_and_a_missing_field_is_named():
    record = flow(Writer(" ", "Friday")).invoke(ASKED)["record"]
    assert record["transitions"][:3] == ["candidate", "structure", "revise"]
    assert "output_key" in stopped(flow(Writer("Friday", key="secret"))).message
    assert "input_key" in stopped(flow(Writer("Friday"), input_key="qeustion")).message


@pytest.mark.parametrize(
    "make",
    [
        lambda: harnessed(str, criteria=[]),
        lambda: harnessed(str, criteria=["clear"]),
        lambda: harnessed(str, criteria=[CLEAR, CLEAR]),
        lambda: harnessed(str, criteria=[Criterion("a", "A.", 0)]),
        lambda: harnessed(str, criteria=[CLEAR], threshold=80),
        lambda: harnessed(str, criteria=[CLEAR], max_retries=True),
        lambda: harnessed(str, criteria=[CLEAR], on_exhausted="pass"),
        lambda: harnessed(str, criteria=[CLEAR], gates=[NoPersonalData]),
        lambda: harnessed(str, criteria=[CLEAR], judge_provider=None),
        lambda: Criterion("a", " "),
        lambda: Criterion("a", "A.", float("nan")),
        lambda: Criterion("a", "A.", strategy=None),
        lambda: Criterion("a", "A.", strategy="names_a_day"),
        lambda: ForbiddenTools("delete"),
        lambda: NoPersonalData(["name"]),
        lambda: CostLimit(1, input_price=-1, output_price=1),
        lambda: JsonSchema({"type": "text"}),
    ],
)
def test_a_missing_or_wrong_setting_is_an_error_and_never_a_default(make):
    with pytest.raises((TypeError, ValueError)):
        make()
