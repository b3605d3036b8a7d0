"""Naming what can be labelled.

A label's id is the same wherever its score is shown. A target adds where to find the score, and
how it was chosen. SQLite reuses the numbers of deleted rows, so the id also checks the row.
"""

import hashlib
import re
from dataclasses import dataclass
from typing import Literal, TypeAlias, cast, get_args

from pydantic import JsonValue

from studio.playground.records.attempts import attempted
from studio.playground.records.labels.label import Chosen, Labellable
from studio.runtime.verification.judgements import Judgement
from studio.runtime.verification.review.records import Review
from studio.workspace.errors import InvalidInput

Table: TypeAlias = Literal["s", "p", "v"]
"""The Playground's scores, production's scores, or verification events."""

OUTCOMES: dict[str, Labellable] = {
    **dict.fromkeys(("passed", "pass"), "passed"),
    **dict.fromkeys(("failed", "revise", "review"), "failed"),
    "unjudged": "unjudged",
}
"""Of each outcome, verdict and decision that can be labelled."""

_TARGET = re.compile(r"(?:(?:(passes|failures|all)\.)?([spv])([0-9]{1,18})\.)?([0-9a-f]{16})")
_ATTEMPT = re.compile(r"([^\s:]{1,200}):([0-9]{1,9})")


@dataclass(frozen=True, slots=True)
class Target:
    label_id: str
    row: tuple[Table, int] | None = None
    """Without one, it names only a label that exists."""
    chosen: Chosen = "hand"

    def __str__(self) -> str:
        queue = "" if self.chosen == "hand" else f"{self.chosen}."
        return f"{queue}{self.row[0]}{self.row[1]}.{self.label_id}" if self.row else self.label_id


@dataclass(frozen=True, slots=True)
class HeldAttempt:
    review_id: str
    attempt: int
    database: str | None = None
    """A store to look in, beside the project's own and the configured one."""

    def __str__(self) -> str:
        return f"{self.review_id}:{self.attempt}"


def read_target(text: str) -> Target | HeldAttempt:
    if found := _TARGET.fullmatch(text):
        queue, table, number, label_id = found.groups()
        row = (cast(Table, table), int(number)) if table else None
        return Target(label_id, row, cast(Chosen, queue or "hand"))
    if found := _ATTEMPT.fullmatch(text):
        return HeldAttempt(found[1], int(found[2]))
    raise InvalidInput(
        f"{text[:60]!r} names no score. Give an id from `studio labels sample`, `run` or `list`, "
        "or a held answer's attempt as REVIEW_ID:ATTEMPT."
    )


def score_target(
    number: int, run_id: str, policy_id: str, outcome: str, score: float | None, details: JsonValue
) -> Target | None:
    """Of a row of the Playground's scores. Like the others, `None` if it can't be labelled."""
    if outcome not in get_args(Labellable):
        return None
    if found := attempted(details):
        label_id = _attempt_id(
            policy_id, run_id, found.number, found.candidate_digest, outcome, score
        )
        return Target(label_id, ("s", number))
    return Target(_digest(policy_id, "score", run_id, number), ("s", number))


def imported_target(
    number: int, trace_id: str, record_id: str, policy_id: str | None, outcome: str | None
) -> Target | None:
    if policy_id is None or outcome not in get_args(Labellable):
        return None
    return Target(_digest(policy_id, "imported", trace_id, record_id), ("p", number))


def event_target(
    number: int,
    run_id: str | None,
    event_id: str,
    policy_id: str,
    revisions: int,
    candidate_digest: str,
    decision: str,
) -> Target | None:
    if (outcome := OUTCOMES.get(decision)) is None:
        return None
    # A review numbers its candidates, where an event numbers the calls, with those that failed.
    owner, attempt = run_id or event_id, revisions + 1
    label_id = _attempt_id(policy_id, owner, attempt, candidate_digest, outcome, None)
    return Target(label_id, ("v", number))


def held_label_id(review: Review, judgement: Judgement) -> str | None:
    policy_id = judgement.policy_id or review.held.policy_id
    if not policy_id or (outcome := OUTCOMES.get(judgement.verdict)) is None:
        return None
    owner, digest = review.owner.run_id or review.id, judgement.candidate_digest
    return _attempt_id(policy_id, owner, judgement.attempt, digest, outcome, judgement.score)


def _attempt_id(
    policy_id: str, owner: str, attempt: int, digest: str, outcome: str, score: float | None
) -> str:
    """From what a run's record and its review both have, so that they share one label."""
    figure = None if score is None else float(score)
    return _digest(policy_id, "attempt", owner, attempt, digest, outcome, figure)


def _digest(*parts: object) -> str:
    # Stored labels are found by it, so it must never change.
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
