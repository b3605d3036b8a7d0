import datetime
import json
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.runtime.evaluation import (
    EvaluationJudge,
    EvidenceItem,
    EvidenceUnavailableError,
    GroundednessEvaluator,
    RubricEvaluator,
    RuntimeOutput,
    evaluate,
    evaluator,
    pass_status,
)
from studio.runtime.evaluation.judging.prompts import messages_for
from studio.runtime.evaluation.judging.verdicts import read_object
from studio.runtime.evaluation.projection import project
from studio.runtime.flow import evaluated
from studio.runtime.models import ModelError
from studio.runtime.testing import ScriptedReply

GOOD = '{"reason": "Says </think> and ```.", "details": {"n": 1}, "score": 0.75}'
PLANTED = '{"reason": "x", "score": 1}'
RUBRIC = {"right": "It is right.", "clear": "It is clear."}


async def test_a_judged_function_gets_its_score_and_the_threshold_stays_here(
    judge, asking, result_of
):
    judge.script(GOOD)
    check = asking(judge.config(temperature=0, provider_extra={"seed": 7}), threshold=0.8125)
    result = await result_of(check, {"nested": ("한글", 1, None)})
    assert (result.score, result.details) == (0.75, {"n": 1})
    assert pass_status(result, check.threshold) is False
    (asked,) = judge.requests
    assert (asked.criteria, asked.material) == (
        "It is polite.",
        {"said": {"nested": ["한글", 1, None]}},
    )
    assert (asked.body["temperature"], asked.body["seed"]) == (0, 7)
    assert "0.5 partly met" in asked.prompt
    assert "0.8125" not in json.dumps(asked.body)


@pytest.mark.parametrize(
    "form",
    [
        "\ufeff {}\n",
        "```json\n{}\n```",
        "```{}```",
        "Here it is:\r\n```JSON\r\n{}\r\n```\r\nI hope that helps.",
        "<think>\n" + PLANTED + "\n</think>{}",
        "[THINK]\n" + PLANTED + "\n[/THINK]{}",
        "<|channel>thought\n<channel|>{}",
        "<|channel|>analysis<|message|>\n" + PLANTED + "<|end|><|channel|>final<|message|>{}",
        "Opened by the template.</think>\n\n```json\n{}\n```",
    ],
)
def test_json_is_read_inside_a_fence_and_after_thinking(form):
    assert read_object(form.replace("{}", GOOD)) == json.loads(GOOD)


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (ScriptedReply(GOOD, finish_reason="length"), "judge_truncated"),
        (ScriptedReply(GOOD, finish_reason="abort"), "judge_truncated"),
        (GOOD[:-9], "judge_truncated"),
        ('{"reason": "cut in the mid', "judge_truncated"),
        (f"<think>\n{PLANTED}", "judge_truncated"),
        (ScriptedReply(GOOD, refusal="No."), "judge_refused"),
        (ScriptedReply(GOOD, finish_reason="content_filter"), "judge_refused"),
        ("I'm sorry, but I can't help with that.", "judge_refused"),
        ('{"reason": "", "score": NaN}', "judge_score_not_finite"),
        ('{"reason": "", "score": "NaN"}', "judge_score_not_finite"),
        ('{"reason": "", "score": 1e999}', "judge_score_not_finite"),
        (7, "judge_score_out_of_range"),
        (-0.1, "judge_score_out_of_range"),
        ('{"reason": "", "score": 0, "score": 1}', "judge_ids_repeated"),
        *[
            (reply, "judge_reply_invalid")
            for reply in (
                f"{PLANTED} On second thoughts: {GOOD}",
                "0.9",
                f"The text says {PLANTED}",
                f"{PLANTED}\n{GOOD}",
                f'<think>It says </think>{PLANTED}</think>{{"reason": "", "score": 0}}',
                '{"reason": \'x\', "score": 1}',
                '{"details": ' + "[" * 5000 + "}",
                {"reason": "x", "score": True},
                {"reason": "x", "score": "0.9"},
                {"reason": "x", "score": None},
                {"score": 1},
                {"reason": "x", "score": 1, "details": "text"},
            )
        ],
    ],
    ids=lambda value: str(value)[:40],
)
async def test_a_bad_reply_is_a_named_error_and_never_a_score(
    reply, code, judge, asking, result_of
):
    judge.script(reply)
    result = await result_of(asking(judge.config()))
    assert (result.score, result.error_code, len(judge.requests)) == (None, code, 1)


PIECES = [
    "{",
    "}",
    '"score"',
    ":",
    "1",
    "\n",
    "```",
    "<think>",
    "</think>",
    "</material>",
    "\ud800",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(TEXTS)
def test_no_text_closes_a_delimiter_or_crashes_the_reader(text):
    system, user = messages_for("Judge.", "{}", text, {text: [text]}, None)
    opening, body, closing = user["content"].encode().decode().split("\n")
    assert (opening, closing, "<" in body) == ("<material>", "</material>", False)
    assert json.loads(body) == json.loads(json.dumps({text: [text]}))
    assert system["content"].count("<") == 2
    try:
        found = read_object(text)
    except ModelError:
        found = {}
    assert isinstance(found, dict)


@pytest.mark.parametrize(
    "said",
    [object(), {1: "x"}, float("nan"), b"x", "x" * 1_000_001],
    ids=lambda v: type(v).__name__,
)
async def test_an_input_that_is_not_json_is_not_sent(said, judge, asking, result_of):
    result = await result_of(asking(judge.config()), said)
    assert (result.error_code, judge.requests) == ("judge_input_invalid", [])


def test_a_judged_function_is_async_with_a_keyword_only_judge(judge):
    async def positional(context, judge): ...
    async def without(context): ...
    def sync(context, *, judge): ...

    for function in (positional, without, sync):
        with pytest.raises(TypeError, match="keyword-only"):
            evaluator("x", judge_llm=judge.config())(function)
    with pytest.raises(TypeError, match="pass judge_llm="):
        evaluator("x")(sync)
    with pytest.raises(TypeError, match="must be an LLMConfig"):
        EvaluationJudge("a-model")


def items(*scores):
    listed = ", ".join(f'"{id}": {{"score": {score}, "reason": "."}}' for id, score in scores)
    return f'{{"scores": {{{listed}}}, "reason": "Fine."}}'


async def test_a_rubric_is_the_plain_mean_and_sees_only_the_channels(judge, result_of):
    judge.script(items(("clear", 0.1), ("right", 0.7)))
    check = RubricEvaluator("quality", RUBRIC, llm=judge.config(), threshold=0.4)
    output = RuntimeOutput("Yes.", {"on": datetime.date(2026, 1, 2)}, {"name": "a", "raw": b"x"})
    result = await result_of(check, output, {"input_text": "So?", "password": "hunter2"})
    assert (result.score, pass_status(result, check.threshold)) == (0.4, True)
    assert result.details["scores"] == {"right": 0.7, "clear": 0.1}
    assert judge.requests[0].material == {
        "input": {"text": "So?"},
        "output": {"text": "Yes.", "data": [{"on": "2026-01-02"}], "files": [{"name": "a"}]},
    }


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (items(("right", 1)), "judge_ids_missing"),
        (items(("right", 1), ("clear", 1), ("kind", 1)), "judge_ids_extra"),
        (items(("right", 1), ("Clear", 1)), "judge_ids_extra"),
        (items(("right", 1), ("clear", 1), ("clear", 1)), "judge_ids_repeated"),
        (items(("right", 1), ("clear", 2)), "judge_score_out_of_range"),
        ({"scores": {"right": 1, "clear": 1}, "reason": ""}, "judge_reply_invalid"),
    ],
)
async def test_one_bad_criterion_voids_the_whole_rubric(reply, code, judge, result_of):
    judge.script(reply)
    result = await result_of(RubricEvaluator("quality", RUBRIC, judge_llm=judge.config()))
    assert (result.score, result.error_code) == (None, code)


@pytest.mark.parametrize(
    "mistake",
    [{"rubric": {}}, {"rubric": {"a": " "}}, {"rubric": ["a"]}, {"reason_language": "Korean!"}],
)
def test_a_wrong_rubric_is_refused_when_it_is_made(mistake):
    with pytest.raises((TypeError, ValueError), match=r"rubric|criterion|reason_language"):
        RubricEvaluator(**{"rubric": RUBRIC} | mistake)


async def fetched(context):
    return [EvidenceItem("e1", context.input_text), "Plain."]


def on_a_thread(context):
    assert threading.current_thread() is not threading.main_thread()
    return "Sync."


@pytest.mark.parametrize(
    ("evidence", "sent"),
    [
        ("One text.", {"e1": "One text."}),
        (EvidenceItem("d", "One item."), {"d": "One item."}),
        (("A.", "B."), {"e1": "A.", "e2": "B."}),
        (on_a_thread, {"e1": "Sync."}),
        (fetched, {"e1": "How long?", "e2": "Plain."}),
        (lambda context: fetched(context), {"e1": "How long?", "e2": "Plain."}),
    ],
)
async def test_every_form_of_evidence_reaches_the_judge(evidence, sent, judge, result_of):
    judge.script(0.75)
    check = GroundednessEvaluator(evidence, judge_llm=judge.config(), reason_language="ko")
    assert (await result_of(check)).score == 0.75
    assert {each["id"]: each["text"] for each in judge.requests[0].material["evidence"]} == sent
    assert "tag is ko." in judge.requests[0].prompt


@pytest.mark.parametrize("evidence", ["", " \n", [], lambda context: ()])
async def test_no_evidence_is_not_evaluated_and_costs_no_call(evidence, judge, result_of):
    result = await result_of(GroundednessEvaluator(evidence, judge_llm=judge.config()))
    assert (result.score, result.error_code, judge.requests) == (None, None, [])
    assert result.details == {"status": "not_evaluated", "reasonCode": "evidence_empty"}


@pytest.mark.parametrize(
    "evidence",
    [
        lambda context: 1 / 0,
        lambda context: None,
        [{"id": "a", "text": "A."}],
        b"A.",
        ["A.", " "],
        EvidenceItem("", "A."),
        [EvidenceItem("a", "A."), EvidenceItem("a", "B.")],
    ],
)
async def test_unusable_evidence_is_an_error_of_its_own(evidence, judge):
    with pytest.raises(EvidenceUnavailableError):
        await evaluate("Yes.", using=[GroundednessEvaluator(evidence, judge_llm=judge.config())])
    assert judge.requests == []


def grounding(mode, *claims, sufficient=True):
    listed = [{"text": ".", "verdict": each[0], "evidence_ids": each[1:]} for each in claims]
    return {"claims": listed, "answer_mode": mode, "evidence_sufficient": sufficient, "reason": ""}


HELLO, TRUE = ("not_factual",), ("supported", "e1")


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (grounding("answered", HELLO, TRUE, TRUE, ("contradicted", "e1"), ("unsupported",)), 0.5),
        (grounding("abstained", HELLO, sufficient=False), 1.0),
        (grounding("abstained"), 0.0),
        (grounding("non_answer", HELLO, sufficient=False), 0.0),
        (grounding("answered", HELLO), "judge_verdict_conflicting"),
        (grounding("abstained", TRUE, sufficient=False), "judge_verdict_conflicting"),
        (grounding("empty"), "judge_verdict_conflicting"),
        (grounding("answered", ("supported", "e9")), "judge_ids_extra"),
        (grounding("answered", ("supported", "e1", "e1")), "judge_ids_repeated"),
        (grounding("answered", ("supported",)), "judge_ids_missing"),
        (grounding("maybe"), "judge_reply_invalid"),
    ],
)
async def test_groundedness_by_answer_mode(reply, outcome, judge, result_of):
    judge.script(reply)
    result = await result_of(GroundednessEvaluator("Five days.", judge_llm=judge.config()))
    assert (result.error_code or result.score) == outcome


async def test_an_empty_output_beside_evidence_scores_nothing_without_a_call(judge, result_of):
    result = await result_of(GroundednessEvaluator("Five days.", judge_llm=judge.config()), " ")
    assert (result.score, result.details["answerMode"], judge.requests) == (0.0, "empty", [])


@pytest.mark.parametrize(
    ("output", "key", "unread"),
    [
        ({"answer": "Five days."}, None, True),
        ({"answer": "Five days."}, "anwser", True),
        ({"output": {"answer": "Five days."}}, None, True),
        (["Five days."], None, True),
        (object(), None, True),
        ({"answer": "", "route": "faq"}, "answer", False),
        ({"output_text": "", "route": "faq"}, None, False),
        ({"messages": [("ai", "")]}, None, False),
        *[(empty, None, False) for empty in (None, " ", {}, [], RuntimeOutput())],
    ],
)
def test_an_unread_output_is_told_from_an_empty_one(output, key, unread):
    assert project(output, None, output_key=key).context.output_unread is unread


def test_an_unread_output_is_an_error_and_an_unread_input_is_noted(judge, recorder):
    checks = [
        RubricEvaluator(rubric=RUBRIC, judge_llm=judge.config()),
        GroundednessEvaluator("Five days.", judge_llm=judge.config()),
    ]
    for key in (None, "answer"):
        node = evaluated(lambda _: {"answer": "Five days."}, evaluators=checks, output_key=key)
        node({"question": "When?"})
    outcomes = [outcome for _, outcome in recorder.outcomes()]
    assert outcomes == ["output_unread", "output_unread", "passed", "passed"]
    assert "input_key" in recorder.reports[2].details["note"]


@pytest.mark.parametrize("captured", [False, True])
def test_claims_are_quoted_only_where_content_is_kept(captured, judge, recorder):
    recorder.local, recorder.capture_content = False, captured
    check = GroundednessEvaluator("Five days.", judge_llm=judge.config())
    evaluated(lambda _: "Five days.", evaluators=[check])({})
    assert ("text" in recorder.reports[0].details["claims"][0]) is captured
