"""Reviews as text and as JSON."""

from __future__ import annotations

import json
import re
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

from studio.cli import output
from studio.playground.records.figures import shown_score

if TYPE_CHECKING:
    from studio.playground.reviews.queue import Entry, Queue
    from studio.runtime.serving.parts import Content
    from studio.runtime.verification.judgements import CriterionScore, Judgement
    from studio.runtime.verification.review.records import Review

_REQUEST_CHARACTERS = 60
_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")


def brief_json(entry: Entry) -> dict[str, object]:
    review, held = entry.review, entry.review.held
    return {
        "id": review.id,
        "reason": held.reason,
        "explanation": held.explanation,
        "status": review.status,
        "kind": held.kind,
        "source": held.source,
        "place": held.place,
        "policy_id": held.policy_id,
        "database": entry.source.name,
        **asdict(review.owner),
        "task_state": review.task_state,
        "held_at": _stamp(review.held_at),
        "decided_at": _stamp(review.decided_at),
        "taken_at": _stamp(review.taken_at),
    }


def review_json(entry: Entry, standing: str) -> dict[str, object]:
    held, decision = entry.review.held, entry.review.decision
    return brief_json(entry) | {
        "request": asdict(held.request),
        "pending_text": held.pending_text,
        "pending": asdict(held.pending),
        "is_editable": held.is_editable,
        "attempts": [asdict(attempt) for attempt in held.attempts],
        "evidence": [asdict(each) for each in held.evidence],
        "reasons": _reasons(entry.review),
        "decision": decision and asdict(decision),
        "outlook": standing,
    }


def queue_json(queue: Queue, page: int) -> dict[str, object]:
    return {
        "reviews": [brief_json(entry) for entry in queue.entries],
        "total": queue.paging.total,
        "page": page,
        "pages": queue.paging.pages,
        "problems": list(queue.problems),
    }


def print_queue(queue: Queue, page: int, status: str) -> None:
    paging = queue.paging
    if queue.entries:
        headings = ["ID", "Held", "Status", "From", "Place", "Reason", "Request"]
        output.print_table(headings, (_row(entry.review) for entry in queue.entries))
    if page > paging.pages:
        output.say(f"There is no page {page}. The last is {paging.pages}.")
    elif paging.pages > 1:
        more = f" For more: --page {page + 1}" * (page < paging.pages)
        output.say(f"\n{paging.first:,} to {paging.last:,} of {paging.total:,}.{more}")
    elif not (queue.entries or queue.problems):
        nothing = {"pending": "Nothing waits for a review.", "all": "There are no reviews."}
        output.say(nothing.get(status, f"No review was {status}."))


def print_review(entry: Entry, standing: str) -> None:
    review, held = entry.review, entry.review.held
    owner = review.owner
    facts = {
        "Review": f"{review.id}, {review.status}",
        "Held": f"{_clock(review.held_at)} at {held.place}, by {held.source}",
        "Why": f"{held.explanation} [{held.reason}]",
        "Policy": held.policy_id,
        "Run": owner.run_id,
        "Task": owner.task_id and f"{owner.task_id} of {owner.agent}",
        "Thread": owner.thread_id,
        "Database": entry.source.name,
    }
    for name, value in facts.items():
        if value:
            output.say(f"{name:<10}{_line(value)}")
    _section("Request", _in_words(held.request))
    if held.kind == "tool_call":
        for call in held.pending.data:
            _section(
                f"Held call: {call.get('name')}", json.dumps(call.get("args"), ensure_ascii=False)
            )
    else:
        _section("Held answer", _in_words(held.pending))
    for attempt in held.attempts:
        _print_attempt(attempt)
    for each in held.evidence:
        _section(f"Evidence {each.id}", each.text)
    if review.decision:
        output.say(f"\n{_line(_decided(review))} on {_clock(review.decided_at or 0)}")
        if review.decision.comment:
            _quote(review.decision.comment)
        if review.decision.text is not None:
            _section("Approved in its place", review.decision.text)
    output.say(f"\n{standing}")


def decided_line(review: Review, is_new: bool) -> str:
    if is_new:
        return f"Review {review.id}: {_line(_decided(review))}."
    return f"Review {review.id} is {review.status} already. Continuing its run."


def _decided(review: Review) -> str:
    assert review.decision, "it is decided"
    what = review.status.capitalize() if review.decision.text is None else "Edited and approved"
    return f"{what} by {review.decision.reviewer}" if review.decision.reviewer else what


def _reasons(review: Review) -> list[str]:
    """Why it is held, then what was found against the last candidate."""
    reasons = [review.held.explanation]
    for last in review.held.attempts[-1:]:
        failed = (each for each in last.criteria if each.passed is False)
        reasons += [last.reason, *(f"{each.name}: {each.reason or 'failed'}" for each in failed)]
    return list(dict.fromkeys(filter(None, reasons)))


def _row(review: Review) -> list[str]:
    from studio.playground.reviews.outlook import owner_name

    held = review.held
    request = _line(_in_words(held.request)[: 10 * _REQUEST_CHARACTERS])
    if len(request) > _REQUEST_CHARACTERS:
        request = request[: _REQUEST_CHARACTERS - 1] + "…"
    words = [review.status, owner_name(review), held.place, held.reason, request]
    return [review.id, _clock(review.held_at), *words]


def _print_attempt(attempt: Judgement) -> None:
    heading = [attempt.verdict, attempt.code]
    if attempt.score is not None:
        heading.append(f"score {shown_score(attempt.score, attempt.threshold)}")
    if attempt.threshold is not None:
        heading.append(f"needs {attempt.threshold:g}")
    output.say(f"\nAttempt {attempt.attempt}: {_line(', '.join(filter(None, heading)))}")
    if attempt.candidate is not None:
        _quote(_in_words(attempt.candidate))
    own = {True: " (judged its own answer)", None: " (generating model not known)", False: ""}
    lines = [
        attempt.reason,
        *map(_criterion, attempt.criteria),
        *(f"Correction: {correction}" for correction in attempt.corrections),
        attempt.judge_model and f"Judge: {attempt.judge_model}{own[attempt.self_judged]}",
        attempt.criteria_version and f"Criteria: {attempt.criteria_version}",
        f"Digest: {attempt.candidate_digest}",
    ]
    for line in filter(None, lines):
        output.say(f"  {_line(line)}")


def _criterion(criterion: CriterionScore) -> str:
    facts = [
        {True: "passed", False: "failed", None: "not scored"}[criterion.passed],
        "" if criterion.score is None else shown_score(criterion.score),
        "required" * criterion.required,
        "" if criterion.weight in (None, 1) else f"weight {criterion.weight:g}",
        "by rule" * criterion.is_rule,
    ]
    return f"{criterion.name}: {', '.join(filter(None, facts))}. {criterion.reason}"


def _in_words(content: Content) -> str:
    data = (json.dumps(part, ensure_ascii=False) for part in content.data)
    named = ("filename", "media_type", "url")
    files = (" ".join(["File:", *(f[key] for key in named if key in f)]) for f in content.files)
    return "\n".join(filter(None, [content.text, *data, *files]))


def _section(title: str, text: str) -> None:
    output.say(f"\n{_line(title)}")
    _quote(text)


def _quote(text: str) -> None:
    """Behind a bar, so that no line of it can pass for one of ours."""
    lines = _REORDERING.sub("\ufffd", text).splitlines() or [""]
    output.say("\n".join(f"  │ {line}".rstrip() for line in lines))


def _line(text: str) -> str:
    return " ".join(_REORDERING.sub("\ufffd", text).split())


def _stamp(moment: float | None) -> str | None:
    if moment is None:
        return None
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


def _clock(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M}"
