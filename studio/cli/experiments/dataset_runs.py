"""`eval`: running cases, and reading the runs."""

from __future__ import annotations

from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
from studio.cli.experiments import calibration, comparing, gating, selecting
from studio.cli.experiments.progress import see_through
from studio.cli.options import (
    HERE,
    FileOption,
    GraphOption,
    JsonOption,
    ProjectOption,
    PythonOption,
)
from studio.playground.records.figures import counted
from studio.workspace.survey import survey_project

if TYPE_CHECKING:
    from studio.experiments.results import DatasetRun, Repeat

_LISTED_ISSUES = 10
_CELL_CHARACTERS = 100

app = typer.Typer(
    name="eval",
    help="Run a flow on its cases, compare two runs, and gate a release.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

OwnRunArgument = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's name or id.", show_default=False)
]
ConcurrencyOption = Annotated[
    int | None,
    typer.Option(
        "--concurrency", metavar="N", min=1, max=64, help="How many run at once. A new run's is 4."
    ),
]


@app.command("run")
def run(
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="To compare it by. Default: run-1, run-2, …"),
    ] = None,
    locale: selecting.LocaleOption = None,
    device: selecting.DeviceOption = None,
    tag: selecting.TagOption = None,
    case: selecting.CaseOption = None,
    repetitions: selecting.RepetitionsOption = 1,
    concurrency: ConcurrencyOption = None,
    timeout: Annotated[
        float | None,
        typer.Option(
            "--timeout", metavar="SECONDS", help="For one run of a case. Default: as for any run."
        ),
    ] = None,
    baseline: gating.BaselineOption = None,
    min_pass_rate: gating.MinPassRateOption = None,
    min_scored_share: gating.MinScoredShareOption = None,
    margin: gating.MarginOption = None,
    junit: gating.JunitOption = None,
    markdown: gating.MarkdownOption = None,
    project: ProjectOption = HERE,
    graph: GraphOption = None,
    file: FileOption = None,
    python: PythonOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the selected cases through a flow and its evaluators."""
    from studio.experiments.cases.preflight import preflight
    from studio.experiments.runs.records import find_run, run_names
    from studio.experiments.runs.running import (
        DEFAULT_CONCURRENCY,
        ActiveDatasetRun,
        checked_name,
        runnable_flow,
    )
    from studio.playground.interpreter import named_interpreter

    flags = (min_pass_rate, min_scored_share, margin, junit, markdown)
    wanted = gating.asked(*flags, has_baseline=baseline is not None)
    if timeout is not None and not 0 < timeout < float("inf"):
        raise typer.BadParameter("It must be a positive number.", param_hint="--timeout")
    with output.opened(project, file, as_json) as opened:
        is_taken = name is not None and checked_name(name) in run_names(opened)
        before = None if baseline is None else find_run(opened, baseline)
        survey, selection = (
            survey_project(opened),
            selecting.selection_of(locale, device, tag, case),
        )
        flow = runnable_flow(survey, graph)
        checked = preflight(opened, survey, flow, selection, repetitions)
        output.say(selecting.population_words(checked.population), to_stderr=True)
        for issue in () if checked.stop else checked.issues[:_LISTED_ISSUES]:
            output.say(f"Left out: {issue.file}:{issue.line}: {issue.reason}", to_stderr=True)
        ended = see_through(
            lambda shown: ActiveDatasetRun.start(
                opened,
                survey,
                flow,
                checked,
                selection,
                name=name,
                concurrency=concurrency or DEFAULT_CONCURRENCY,
                timeout_seconds=timeout,
                python=named_interpreter(python) if python else None,
                on_progress=shown,
            )
        )
        if is_taken:
            said = f"The name {ended.name} now means this run. An earlier one keeps its id."
            output.say(said, to_stderr=True)
        _report(ended, before, wanted, as_json)


@app.command("resume")
def resume(
    run: OwnRunArgument,
    concurrency: ConcurrencyOption = None,
    baseline: gating.BaselineOption = None,
    min_pass_rate: gating.MinPassRateOption = None,
    min_scored_share: gating.MinScoredShareOption = None,
    margin: gating.MarginOption = None,
    junit: gating.JunitOption = None,
    markdown: gating.MarkdownOption = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    python: PythonOption = None,
    as_json: JsonOption = False,
) -> None:
    """Finish a run that was cancelled or cut off, keeping the results that it has."""
    from studio.experiments.runs.records import find_run
    from studio.experiments.runs.running import ActiveDatasetRun
    from studio.playground.interpreter import named_interpreter

    flags = (min_pass_rate, min_scored_share, margin, junit, markdown)
    wanted = gating.asked(*flags, has_baseline=baseline is not None)
    with output.opened(project, file, as_json) as opened:
        before = None if baseline is None else find_run(opened, baseline)
        ended = see_through(
            lambda shown: ActiveDatasetRun.resume(
                opened,
                survey_project(opened),
                run,
                concurrency=concurrency,
                python=named_interpreter(python) if python else None,
                on_progress=shown,
            )
        )
        _report(ended, before, wanted, as_json)


@app.command("list")
def list_runs(
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10**6, help="How many.")] = 20,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the dataset runs, newest first."""
    from studio.experiments.comparing.documents import run_json
    from studio.experiments.runs import records

    with output.opened(project, file, as_json) as opened:
        runs = records.list_runs(opened, limit)
    if as_json:
        output.print_json({"runs": list(map(run_json, runs))})
    elif runs:
        headings = ["Name", "Id", "Flow", "Started", "Status", "Results", "Pass rate", "Interval"]
        output.print_table(headings, map(_run_row, runs))
    else:
        output.say("There are no dataset runs yet. Start one with `studio eval run`.")


@app.command("show")
def show(
    run: gating.RunArgument,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a run's figures, and the results of each case."""
    from studio.experiments.comparing.documents import run_json
    from studio.experiments.comparing.tables import checks_table
    from studio.experiments.runs.records import find_run
    from studio.experiments.summary import result_of

    with output.opened(project, file, as_json) as opened:
        found = find_run(opened, run)
    if as_json:
        repeats = [asdict(each) | {"result": result_of(each)} for each in found.repeats]
        return output.print_json(run_json(found) | {"repeats": repeats})
    done = f"{len(found.repeats):,} of {counted(found.planned, 'result')}"
    output.say(f"{found.name} ({found.id}): {found.status}, with {done}. {found.failure}".rstrip())
    digests = (f"{it} {getattr(found, f'{it}_digest')}" for it in ("cases", "code", "policies"))
    output.say(f"Digests: {', '.join(digests)}.\n")
    output.print_table(*checks_table(found))
    if found.repeats:
        output.say("")
        headings = ["Case", "Repeat", "Result", "Status", "Run", "First failing node", "Why"]
        output.print_table(headings, map(_repeat_row, found.repeats))
    return None


@app.command("delete")
def delete(
    run: OwnRunArgument,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete a run, with the records of its cases' runs. Labels stay."""
    from studio.experiments.runs.records import delete_run

    with output.opened(project, file, as_json) as opened:
        gone = delete_run(opened, run)
    if as_json:
        output.print_json({"id": gone.id, "name": gone.name, "results": len(gone.repeats)})
    else:
        output.say(f"Deleted {gone.name} ({gone.id}), with {counted(len(gone.repeats), 'result')}.")


app.command("compare")(comparing.compare)
app.command("gate")(comparing.gate)
app.command("export")(comparing.export)
app.command("calibrate")(calibration.calibrate)


def _report(
    ended: DatasetRun, baseline: DatasetRun | None, wanted: gating.Asked, as_json: bool
) -> None:
    is_good = gating.report(ended, baseline, wanted, as_json)
    if ended.status != "completed":
        output.say(f"To go on with it: studio eval resume {ended.id}", to_stderr=True)
    if not is_good or ended.status != "completed":
        raise typer.Exit(output.FAILED)


def _run_row(run: DatasetRun) -> list[str]:
    from studio.experiments.comparing.words import percent, rate_span
    from studio.experiments.summary import overall

    whole, started = overall(run), datetime.fromtimestamp(run.started_at).astimezone()
    return [
        *(run.name, run.id, run.graph, f"{started:%Y-%m-%d %H:%M}", run.status),
        *(f"{len(run.repeats):,} of {run.planned:,}", percent(whole.pass_rate)),
        rate_span(whole.interval),
    ]


def _repeat_row(repeat: Repeat) -> list[str]:
    from studio.experiments.summary import faults_of, result_of
    from studio.runtime.bounded_json import bounded_text

    faults = (f"{name}: {bounded_text(why, _CELL_CHARACTERS)}" for name, why in faults_of(repeat))
    return [
        *(repeat.case, str(repeat.repetition), result_of(repeat).replace("_", " "), repeat.status),
        *(repeat.run_id or "–", repeat.first_failing_node or "–", " ".join(faults)),
    ]
