"""`run` and `scores`."""

from __future__ import annotations

import json
import signal
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
from studio.cli.options import (
    HERE,
    FileOption,
    GraphOption,
    JsonOption,
    ProjectOption,
    PythonOption,
)
from studio.playground.figures import shown_score
from studio.workspace.survey import survey_project

if TYPE_CHECKING:
    from studio.playground.protocol import Failure, Score
    from studio.playground.runs import Run
    from studio.playground.scores import PolicySummary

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
    """Run a flow once, in a child process, and record its output and scores."""
    from studio.playground.interpreter import named_interpreter
    from studio.playground.launch import MAX_INPUT_BYTES, prepare_launch
    from studio.playground.running import ActiveRun
    from studio.playground.runs import read_run

    if typed == "-":
        typed = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1).decode(errors="surrogateescape")
    with output.opened(project, file, as_json) as opened:
        survey = survey_project(opened)
        interpreter = named_interpreter(python) if python else None
        launch = prepare_launch(opened, survey.settings, survey.flow(graph), typed, interpreter)
        active = ActiveRun(opened, launch)
        stops = (signal.SIGINT, signal.SIGTERM)
        handlers = {stop: signal.signal(stop, lambda *_: active.cancel()) for stop in stops}
        try:
            active.wait()
        finally:
            for stop, handler in handlers.items():
                signal.signal(stop, handler)
        record = read_run(opened, active.id)
    if record.log:
        output.say(record.log.removesuffix("\n"), to_stderr=True)
    if as_json:
        output.print_json(_run_json(record))
    else:
        _print_run(record)
    raise typer.Exit(_EXIT_CODES.get(record.status, output.FAILED))


def scores(
    project: ProjectOption = HERE,
    graph: GraphOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Summarise the scores of recent runs, one row per policy."""
    from studio.playground.scores import RECENT_RUNS, summarise

    with output.opened(project, file, as_json) as opened:
        rows = summarise(opened, graph)
        if graph and not rows:
            survey_project(opened).flow(graph)  # A misspelt name is not a flow without scores.
    if as_json:
        evaluators = [_summary_json(row) for row in rows]
        output.print_json({"evaluators": evaluators, "recent_runs": RECENT_RUNS})
    elif rows:
        headings = ["Evaluator", "Policy", "Threshold", "Samples", "Mean", "Latest", "Passed"]
        headings += ["Failed", "No verdict", "Errors", "Node", "Latest reason"]
        output.print_table(headings, map(_summary_row, rows))
    else:
        output.say("No scores yet. Attach an evaluator with `studio wire`, then `studio run`.")


def _run_json(run: Run) -> dict[str, object]:
    return {
        "run_id": run.id,
        "graph": run.graph,
        "status": run.status,
        "output": run.output,
        "error": _failure_json(run.failure),
        "scores": [_score_json(run.graph, score) for score in run.scores],
        "visits": [
            {"node": v.node, "visit": v.visit, "status": v.status, "duration_seconds": v.seconds}
            for v in run.visits
        ],
        "digests": run.digests,
    }


def _score_json(graph: str, score: Score) -> dict[str, object]:
    fields = asdict(score)
    for internal in ("position", "definition_digest", "failure"):
        del fields[internal]
    return fields | {"graph": graph, "error": _failure_json(score.failure)}


def _failure_json(failure: Failure | None) -> dict[str, object] | None:
    if failure is None:
        return None
    place = asdict(failure.place) if failure.place else {"file": None, "line": None}
    return {"code": failure.code, "message": failure.message, **place}


def _print_run(run: Run) -> None:
    if run.answer or run.output is not None:
        output.say((run.answer or json.dumps(run.output, ensure_ascii=False, indent=2)) + "\n")
    if run.scores:
        output.print_table(
            ["Node", "Evaluator", "Score", "Outcome", "Reason"],
            (
                [s.node, s.name, shown_score(s.score, s.threshold), s.outcome, _reason(s)]
                for s in run.scores
            ),
        )
        output.say("")
    if run.failure:
        output.say(run.failure.traceback + _located(run.failure), to_stderr=True)
    output.say(f"Run {run.id} {run.status}.")


def _reason(score: Score) -> str:
    return _located(score.failure) if score.failure else score.reason or score.error_code or ""


def _located(failure: Failure) -> str:
    place = failure.place
    return f"{place.file}:{place.line}: {failure.message}" if place else failure.message


def _summary_json(row: PolicySummary) -> dict[str, object]:
    return {
        "name": row.latest.name,
        "policy_id": row.latest.policy_id,
        "version": row.latest.version,
        "threshold": row.latest.threshold,
        "samples": row.samples,
        "mean": row.mean,
        "latest": row.latest.score,
        "passed": row.passed,
        "failed": row.failed,
        "no_verdict": row.no_verdict,
        "errors": row.errors,
        "trend": row.trend,
        "latest_node": row.latest.node,
        "latest_duration_seconds": row.latest.duration_seconds,
        "latest_reason": row.latest.reason,
    }


def _summary_row(row: PolicySummary) -> list[str]:
    latest = row.latest
    return [
        latest.name,
        latest.policy_id[:8],
        "-" if latest.threshold is None else f"{latest.threshold:g}",
        str(row.samples),
        shown_score(row.mean),
        shown_score(latest.score, latest.threshold),
        *map(str, (row.passed, row.failed, row.no_verdict, row.errors)),
        latest.node,
        _reason(latest),
    ]
