"""Runs and verdicts that have something to label."""

from dataclasses import asdict

from studio.runtime.serving.parts import Content
from studio.runtime.verification.evidence import content_digest
from studio.runtime.verification.judgements import Judgement
from tests.support.records import record, score, visit


def answered(project, asked, answer, *scores, **fields):
    given = {"messages": [{"type": "human", "content": asked}]}
    gave = {"messages": [{"type": "ai", "content": answer}]}
    visits = [visit("answer", step=1, input=given, output=gave)]
    return record(project, asked, *scores, visits=visits, **fields)


def judgement(attempt, text, verdict="failed", **fields):
    usual = {"candidate": Content(text), "candidate_digest": content_digest(Content(text))}
    return Judgement(attempt=attempt, verdict=verdict, **usual | {"policy_id": "h1"} | fields)


def attempt_score(judged, name="harness"):
    """A passed or failed judgement, as the Playground records it."""
    named = ("attempt", "verdict", "code", "candidate_digest", "judge_model", "criteria")
    details = {field: value for field, value in asdict(judged).items() if field in named}
    shown = {"policy_id": judged.policy_id, "reason": judged.reason, "details": details}
    return score(judged.verdict, name, threshold=judged.threshold, score=judged.score, **shown)
