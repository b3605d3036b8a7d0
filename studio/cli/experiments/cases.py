"""`cases`: checking and formatting test cases, and the group that making them joins."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
from studio.cli.experiments import making_cases
from studio.cli.experiments.selecting import (
    CaseOption,
    DeviceOption,
    LocaleOption,
    RepetitionsOption,
    TagOption,
    population_words,
    selection_of,
)
from studio.cli.options import HERE, FileOption, GraphOption, JsonOption, ProjectOption
from studio.playground.records.figures import counted
from studio.workspace.survey import survey_project

if TYPE_CHECKING:
    from studio.experiments.cases.issues import Issue

app = typer.Typer(name="cases", help="Check, format and make test cases.", no_args_is_help=True)


@app.command()
def check(
    locale: LocaleOption = None,
    device: DeviceOption = None,
    tag: TagOption = None,
    case: CaseOption = None,
    repetitions: RepetitionsOption = 1,
    project: ProjectOption = HERE,
    graph: GraphOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Validate every case, and count those that a run would take. Nothing is run or changed."""
    from studio.experiments.cases.preflight import preflight, settings_mistake

    with output.opened(project, file, as_json) as opened:
        survey = survey_project(opened)
        if mistake := settings_mistake(survey):
            raise mistake
        flow = survey.flow(graph) if graph or len(survey.main_flows) == 1 else None
        found = preflight(
            opened, survey, flow, selection_of(locale, device, tag, case), repetitions
        )
    if as_json:
        stop = {"code": found.stop.code, "message": found.stop.message} if found.stop else None
        issues = list(map(asdict, found.issues))
        output.print_json(asdict(found.population) | {"issues": issues, "stop": stop})
    else:
        _print_issues(found.issues)
        output.say(population_words(found.population))
        if found.stop:
            # The rest of that message only leads to the issues above.
            reason = found.stop.message.partition(" `studio cases check`")[0]
            output.say(f"A run would stop. {reason} [{found.stop.code}]")
    if found.issues or found.stop:
        raise typer.Exit(output.FAILED)


@app.command("format")
def format_cases(
    only_check: Annotated[
        bool, typer.Option("--check", "--dry-run", help="Show the diff only, and fail on one.")
    ] = False,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rewrite cases in canonical form, and show the diff. No value changes."""
    from studio.experiments.cases.formatting import apply_formatting, plan_formatting

    with output.opened(project, file, as_json) as opened:
        plan = plan_formatting(opened)
        if not only_check:
            apply_formatting(opened, plan)
    changed, skipped = [edit.path for edit in plan.edits], {each.file for each in plan.issues}
    if as_json:
        saved, issues = bool(changed) and not only_check, list(map(asdict, plan.issues))
        output.print_json({"changed": changed, "saved": saved, "diff": plan.diff, "issues": issues})
    else:
        if plan.diff:
            output.say(plan.diff.removesuffix("\n"))
        _print_issues(plan.issues, to_stderr=True)
        verb = "Would rewrite" if only_check else "Rewrote"
        left = f" Left {counted(len(skipped), 'file')} with the errors above." if skipped else ""
        total = counted(plan.discovered, "case")
        output.say(f"{verb} {len(changed):,} of {total}.{left}", to_stderr=True)
    if skipped or (only_check and changed):
        raise typer.Exit(output.FAILED)


app.command("import")(making_cases.import_cases)
app.command("save")(making_cases.save)


@app.command()
def schema(project: ProjectOption = HERE, as_json: JsonOption = False) -> None:
    """Print the JSON Schema that defines a case."""
    from studio.experiments.cases.schema import SCHEMA_FILE, case_schema

    with output.refusals_reported(as_json):
        case_schema()
    sys.stdout.buffer.write(SCHEMA_FILE.read_bytes())


def _print_issues(issues: Iterable[Issue], *, to_stderr: bool = False) -> None:
    for each in issues:
        at = f" (at {each.pointer})" if each.pointer else ""
        line = f"{each.file}:{each.line}: {each.stage}: {each.reason}{at} [{each.code}]"
        output.say(line, to_stderr=to_stderr)
