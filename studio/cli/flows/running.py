"""`run`."""

from __future__ import annotations

import json
import sys
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
from studio.cli.interrupts import on_interrupt
from studio.cli.options import (
    HERE,
    FileOption,
    GraphOption,
    JsonOption,
    ProjectOption,
    PythonOption,
)
from studio.playground.records.figures import shown_score
from studio.workspace.errors import Refused
from studio.workspace.survey import survey_project

if TYPE_CHECKING:
    from studio.playground.launch import Launch
    from studio.playground.protocol import Failure, Question, Score
    from studio.playground.records.runs import Run
    from studio.playground.records.verification.turns import Attempt
    from studio.runtime.verification.review.records import Review
    from studio.workspace.project import Project

_EXIT_CODES = {"completed": 0, "interrupted": output.WAITING, "held": output.WAITING}


def run(
    typed: Annotated[
        str,
        typer.Option(
            "--input", metavar="JSON_OR_TEXT", help="Text or a JSON object; - reads standard input."
        ),
    ],
    project: ProjectOption = HERE,
    graph: GraphOption = None,
    file: FileOption = None,
    python: PythonOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a flow or an agent once, in a child process, and record its output and scores."""
    from studio.playground.interpreter import named_interpreter
    from studio.playground.launch import MAX_INPUT_BYTES, prepare_launch
    from studio.playground.records.runs import read_run

    if typed == "-":
        typed = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1).decode(errors="surrogateescape")
    with output.opened(project, file, as_json) as opened:
        survey = survey_project(opened)
        interpreter = named_interpreter(python) if python else None
        flow = survey.flow(graph)
        if graph is None and flow.graph.entry is None:
            # A graph that is built on the way to its server can be reached only through that.
            flow = survey.server_of(flow) or flow
        launch = prepare_launch(opened, survey.settings, flow, typed, interpreter)
        see_through(opened, launch)
        record = read_run(opened, launch.request.run_id)
        if record.log:
            output.say(record.log.removesuffix("\n"), to_stderr=True)
        if as_json:
            output.print_json(run_json(opened, record))
        else:
            print_run(opened, record)
    raise typer.Exit(exit_status(record))


def see_through(project: Project, launch: Launch) -> None:
    """Ctrl+C cancels the run."""
    from studio.playground.running import ActiveRun

    active = ActiveRun(project, launch)
    with on_interrupt(active.cancel):
        active.wait()


def exit_status(run: Run) -> int:
    return _EXIT_CODES.get(run.status, output.FAILED)


def run_json(project: Project, run: Run) -> dict[str, object]:
    from studio.playground.records.verification.turns import attempts_of_run

    reviews = _awaited_reviews(project, run)
    return {
        "run_id": run.id,
        "graph": run.graph,
        "status": run.status,
        "output": run.output,
        "error": _failure_json(run.failure),
        "error_code": run.failure.code if run.failure else None,
        "retryable": bool(run.failure and run.failure.retryable),
        "questions": [_question_json(question) for question in run.questions],
        "reviews": [{"id": each.id, "reason": each.held.reason} for each in reviews],
        "scores": [_score_json(run.graph, score) for score in run.scores],
        "visits": [
            {"node": v.node, "visit": v.visit, "status": v.status, "duration_seconds": v.seconds}
            for v in run.visits
        ],
        "digests": run.digests,
        "verification": [attempt.event.to_dict() for attempt in attempts_of_run(project, run.id)],
    }


def _question_json(question: Question) -> dict[str, object]:
    held = {"review_id": question.review_id} if question.review_id else {}
    return {"node": question.node, "value": question.value, **held}


def _awaited_reviews(project: Project, run: Run) -> list[Review]:
    from studio.playground.reviews.held_runs import reviews_of_run

    if awaited := {question.review_id for question in run.questions} - {None}:
        with suppress(Refused):
            return [each for each in reviews_of_run(project, run.id) if each.id in awaited]
    return []


def _score_json(graph: str, score: Score) -> dict[str, object]:
    fields = asdict(score)
    for internal in ("position", "definition_digest", "failure", "judge_calls"):
        del fields[internal]
    return fields | {"graph": graph, "error": _failure_json(score.failure)}


def _failure_json(failure: Failure | None) -> dict[str, object] | None:
    if failure is None:
        return None
    place = asdict(failure.place) if failure.place else {"file": None, "line": None}
    return {"code": failure.code, "message": failure.message, **place}


def print_run(project: Project, run: Run) -> None:
    from studio.playground.records.verification.turns import attempts_of_run

    # A judge's summary may quote the candidate, and a state so far could pass for the answer.
    is_holding = any(question.review_id for question in run.questions)
    attempts = [] if is_holding else attempts_of_run(project, run.id)
    if (run.answer or run.output is not None) and not is_holding:
        output.say((run.answer or json.dumps(run.output, ensure_ascii=False, indent=2)) + "\n")
    if run.scores:
        output.print_table(
            ["Node", "Evaluator", "Score", "Outcome", "Reason"],
            (
                [s.node, _named(s), shown_score(s.score, s.threshold), s.outcome, reason_of(s)]
                for s in run.scores
            ),
        )
        output.say("")
    if attempts:
        headings = ["Attempt", "Policy", "Mode", "Decision", "Action", "Under enforce", "Summary"]
        output.print_table(headings, map(_attempt_row, attempts))
        output.say("")
    for review in _awaited_reviews(project, run):
        if review.status == "pending":
            _print_hold(review)
    for question in (each for each in run.questions if each.id and not each.review_id):
        value = question.value
        words = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        output.say(f"{question.node} asks: {words}\nAnswer it in `studio open`.", to_stderr=True)
    if failure := run.failure:
        # A workflow's log, with the cause and any traceback, is printed above.
        traceback = "" if run.is_workflow else failure.traceback
        advice = "\nRetry it in `studio open`." * (run.is_workflow and failure.retryable)
        output.say(f"{traceback}{_located(failure)} [{failure.code}]{advice}", to_stderr=True)
    output.say(f"Run {run.id} {run.status}.")


def _named(score: Score) -> str:
    from studio.playground.records.attempts import attempted

    attempt = attempted(score.details)
    return f"{score.name}, attempt {attempt.number}" if attempt else score.name


def _print_hold(review: Review) -> None:
    held = review.held
    what = "a tool call" if held.kind == "tool_call" else "its answer"
    output.say(f"{held.place} holds {what} for review {review.id}: {held.reason}.")
    for verb in ("show", "approve", "reject"):
        output.say(f"  studio review {verb} {review.id}")
    output.say("")


def _attempt_row(attempt: Attempt) -> list[str]:
    event = attempt.event
    words = [event.policy_id, event.mode, event.decision, event.action, event.enforce_action]
    return [str(event.attempt), *words, event.error_code or event.summary]


def reason_of(score: Score) -> str:
    return _located(score.failure) if score.failure else score.reason or score.error_code or ""


def _located(failure: Failure) -> str:
    place = failure.place
    return f"{place.file}:{place.line}: {failure.message}" if place else failure.message
