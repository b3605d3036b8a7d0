"""`scores` and `scores export`. The commands about imported files are in `imports`."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
from studio.cli.exports import send_export
from studio.cli.flows.running import reason_of
from studio.cli.options import (
    HERE,
    FileOption,
    GraphOption,
    JsonOption,
    ProjectOption,
    Source,
    SourceOption,
)
from studio.cli.records import imports
from studio.playground.records.figures import counted, shown_score
from studio.workspace.survey import survey_project

if TYPE_CHECKING:
    from studio.playground.records.production.recorded import RecordedSummary
    from studio.playground.records.scores import PolicySummary
    from studio.playground.records.verification.rollout import Rollout
    from studio.workspace.project import Project

app = typer.Typer(name="scores", subcommand_metavar="[COMMAND]")
app.add_typer(imports.app)


class Format(StrEnum):
    csv = "csv"
    jsonl = "jsonl"


_HEADINGS = ["Evaluator", "Policy", "Threshold", "Samples", "Mean", "Latest", "Passed", "Failed"]
_HEADINGS += ["No verdict", "Errors", "Node", "Latest reason"]


@app.callback(invoke_without_command=True)
def scores(
    context: typer.Context,
    source: SourceOption = Source.playground,
    project: ProjectOption = HERE,
    graph: GraphOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Summarise the scores of recent runs, one row per policy."""
    if context.invoked_subcommand:
        # An option before the subcommand's name means what it would after it.
        given = {"project": project, "graph": graph, "file": file, "as_json": as_json}
        context.default_map = {context.invoked_subcommand: given | {"source": source.value}}
        return

    from studio.playground.records.scores import RECENT_RUNS, summarise
    from studio.playground.records.verification.rollout import rollouts

    _check_flow_applies(source, graph)
    with output.opened(project, file, as_json) as opened:
        verified = rollouts(opened, source.value)
        if source is Source.production:
            _report_imported(opened, verified, as_json)
            return
        rows = summarise(opened, graph)
        if graph and not rows:
            survey_project(opened).flow(graph)  # A misspelt name is not a flow without scores.
        earlier = set() if as_json else _earlier_policies(opened, rows)
    if as_json:
        evaluators = [_summary_json(row) for row in rows]
        document = {"evaluators": evaluators, "recent_runs": RECENT_RUNS, "source": source}
        output.print_json(document | {"verification": list(map(_verified_json, verified))})
        return
    if rows:
        marked = (_summary_row(row, row.latest.policy_id in earlier) for row in rows)
        output.print_table(_HEADINGS, marked)
    elif not verified:
        output.say("No scores yet. Attach an evaluator with `studio wire`, then `studio run`.")
    _print_verified(verified, after_others=bool(rows))


@app.command()
def export(
    form: Annotated[
        Format | None,
        typer.Option("--format", help="Default: jsonl if FILE ends in .jsonl, else csv."),
    ] = None,
    target: Annotated[
        Path | None,
        typer.Option("--output", metavar="FILE", help="Default: standard output.", readable=False),
    ] = None,
    name: Annotated[
        str | None, typer.Option("--evaluator", metavar="NAME", help="Only scores of this name.")
    ] = None,
    source: SourceOption = Source.playground,
    project: ProjectOption = HERE,
    graph: GraphOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write all the recorded or imported scores, as CSV for a spreadsheet or as JSON Lines."""
    from studio.playground.records.exporting import export_scores

    if as_json and target is None:
        raise typer.BadParameter(
            "It needs --output. For the scores as JSON, use --format jsonl.", param_hint="--json"
        )
    _check_flow_applies(source, graph)
    form = form or (Format.jsonl if target and target.suffix == ".jsonl" else Format.csv)
    with output.opened(project, file, as_json) as opened:
        found = export_scores(opened, form.value, graph, name, source.value)
        if graph and not found.scores:
            survey_project(opened).flow(graph)
        send_export(target, found.chunks)
    if as_json:
        output.print_json({"file": str(target), "format": form.value, "scores": found.scores})
    elif target or not found.scores:
        count = counted(found.scores, "score")
        output.say(f"Wrote {count} to {target or 'standard output'}.", to_stderr=True)


def _check_flow_applies(source: Source, graph: str | None) -> None:
    if graph and source is Source.production:
        raise typer.BadParameter(
            "Production scores name no flow. Leave it out.", param_hint="--graph"
        )


def _earlier_policies(project: Project, rows: list[PolicySummary]) -> set[str]:
    """Each is judged within the flow that last used it."""
    from studio.playground.records.runs import read_run
    from studio.playground.records.standing import EARLIER, standing, with_replaced
    from studio.workspace.live import LiveSurvey

    survey, earlier = LiveSurvey(project), set()
    graphs = {run: read_run(project, run).graph for run in {row.latest_run for row in rows}}
    for graph in set(graphs.values()):
        flow = survey.current().find(graph)
        own = [row for row in rows if graphs[row.latest_run] == graph]
        found = with_replaced(
            (row.latest, standing(project, survey, flow, row.latest, row.latest_run)) for row in own
        )
        pairs = zip(own, found, strict=True)
        earlier |= {row.latest.policy_id for row, each in pairs if each in EARLIER}
    return earlier


def _report_imported(project: Project, verified: list[Rollout], as_json: bool) -> None:
    from studio.playground.records.production.recorded import summarise_recorded
    from studio.playground.records.scores import summarise
    from studio.playground.records.standing import EARLIER, imported_standing
    from studio.workspace.live import LiveSurvey

    survey = LiveSurvey(project)
    rows = []
    for row in summarise(project, source="production"):
        standing = imported_standing(survey, row.latest)
        rows.append((row, "earlier" if standing in EARLIER else standing))
    recorded = summarise_recorded(project)
    if as_json:
        evaluators = [
            _summary_json(row) | {"standing": standing, "latest_trace_id": row.latest_run}
            for row, standing in rows
        ]
        document: dict[str, object] = {"evaluators": evaluators, "recent_runs": None}
        document["source"] = "production"
        document["recorded"] = list(map(_recorded_json, recorded))
        output.print_json(document | {"verification": list(map(_verified_json, verified))})
        return
    if rows:
        table = [(_HEADINGS, "Standing"), *((_summary_row(row), each) for row, each in rows)]
        headings, *cells = [[*row[:2], standing, *row[2:]] for row, standing in table]
        output.print_table(headings, cells)
    if rows and recorded:
        output.say("")
    if recorded:
        output.print_table(
            ["From record_score()", "Type", "Samples", "Values"],
            ([each.name, each.data_type, str(each.samples), each.shown] for each in recorded),
        )
    _print_verified(verified, after_others=bool(rows or recorded))
    if not rows and not recorded and not verified:
        output.say(f"No production scores yet. {imports.HOW}")


def _verified_json(row: Rollout) -> dict[str, object]:
    counts = {"samples": row.samples, "passed": row.passed, "failed": row.failed}
    named = {"name": "verification_passed", "policy_id": row.policy_id}
    return {**named, **counts, "errors": row.no_verdict}


def _print_verified(rows: list[Rollout], *, after_others: bool) -> None:
    if rows and after_others:
        output.say("")
    if rows:
        cells = (list(map(str, _verified_json(row).values())) for row in rows)
        output.print_table(["Score", "Policy", "Samples", "Passed", "Failed", "Errors"], cells)


def _recorded_json(row: RecordedSummary) -> dict[str, object]:
    return {
        "name": row.name,
        "data_type": row.data_type,
        "samples": row.samples,
        "mean": row.mean,
        "counts": row.counts,
        "latest": row.latest.value,
        "latest_trace_id": row.latest.traced.trace_id,
    }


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


def _summary_row(row: PolicySummary, is_earlier: bool = False) -> list[str]:
    latest = row.latest
    return [
        latest.name + " (earlier)" * is_earlier,
        latest.policy_id[:8],
        "-" if latest.threshold is None else f"{latest.threshold:g}",
        str(row.samples),
        shown_score(row.mean),
        shown_score(latest.score, latest.threshold),
        *map(str, (row.passed, row.failed, row.no_verdict, row.errors)),
        latest.node,
        reason_of(latest),
    ]
