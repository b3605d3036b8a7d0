"""`cases`: checking, formatting, importing and saving test cases."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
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
from studio.workspace.errors import InvalidInput, NameTaken
from studio.workspace.survey import survey_project

if TYPE_CHECKING:
    from studio.experiments.cases.drafting import Draft
    from studio.experiments.cases.issues import Issue

app = typer.Typer(name="cases", help="Check, format and make test cases.", no_args_is_help=True)


class Match(StrEnum):
    contains = "contains"
    equals = "equals"


class Labeller(StrEnum):
    person = "person"
    model = "model"


class Mode(StrEnum):
    live = "live"
    replay = "replay"


def _column_option(field: str) -> object:
    return typer.Option(f"--{field}-column", metavar="NAME", help=f"In the place of `{field}`.")


MatchOption = Annotated[
    Match, typer.Option(case_sensitive=False, help="How an answer must fit the expected text.")
]
ReviewerOption = Annotated[
    str | None, typer.Option("--reviewed-by", metavar="NAME", help="Who has checked it.")
]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace a different case that has the same id.")
]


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


@app.command("import")
def import_cases(
    path: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, TSV, xlsx or JSON Lines.", readable=False)
    ],
    id_column: Annotated[str | None, _column_option("id")] = None,
    input_column: Annotated[str | None, _column_option("input")] = None,
    expected_column: Annotated[str | None, _column_option("expected")] = None,
    locale_column: Annotated[str | None, _column_option("locale")] = None,
    tags_column: Annotated[str | None, _column_option("tags")] = None,
    device_column: Annotated[str | None, _column_option("device")] = None,
    description_column: Annotated[str | None, _column_option("description")] = None,
    locale: Annotated[
        str | None,
        typer.Option("--locale", metavar="LOCALE", help="Of rows that state none. Default: en."),
    ] = None,
    match: MatchOption = Match.contains,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet.")] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Unless it is UTF-8, UTF-16 or CP949.")
    ] = None,
    labelled_by: Annotated[
        Labeller | None, typer.Option(case_sensitive=False, help="Who decided what is expected.")
    ] = None,
    reviewed_by: ReviewerOption = None,
    overwrite: OverwriteOption = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Write nothing.")] = False,
    project: ProjectOption = HERE,
    graph: Annotated[
        str | None, typer.Option("--graph", metavar="NAME", help="Tie the cases to this flow.")
    ] = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make a case of each row of a file. If any row is bad, nothing is written."""
    from studio.experiments.cases.importing.documents import Defaults
    from studio.experiments.cases.importing.importer import Source, apply_import, plan_import
    from studio.experiments.cases.importing.rows import Columns

    mapped = {
        "id": id_column,
        "input": input_column,
        "expected": expected_column,
        "locale": locale_column,
        "tags": tags_column,
        "device": device_column,
        "description": description_column,
    }
    columns = Columns({field: name for field, name in mapped.items() if name})
    source = Source(path=path, columns=columns, sheet=sheet, encoding=encoding)
    with output.opened(project, file, as_json) as opened:
        survey = survey_project(opened)
        defaults = Defaults(
            locale=None if locale is None else _locale(locale),
            match=match.value,
            graph=survey.flow(graph).name if graph else None,
            labelled_by=labelled_by.value if labelled_by else None,
            reviewed_by=(reviewed_by or "").strip() or None,
        )
        plan = plan_import(opened, survey, source, defaults, overwrite=overwrite)
        if not dry_run:
            apply_import(opened, plan)
    outcomes = Counter(each.outcome for each in plan.cases)
    counts = {name: outcomes[name] for name in ("added", "replaced", "unchanged")}
    if as_json:
        cases = [{"file": each.edit.path, "outcome": each.outcome} for each in plan.cases]
        output.print_json({**counts, "saved": not dry_run, "cases": cases, "notes": plan.notes})
        return
    for note in plan.notes:
        output.say(f"note: {note}", to_stderr=True)
    folders = ", ".join(sorted({each.edit.path.rpartition("/")[0] + "/" for each in plan.cases}))
    told = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    output.say(f"{plan.name}: {told}, in {folders}." + " Nothing was written." * dry_run)


@app.command()
def save(
    run: Annotated[str, typer.Argument(metavar="RUN", help="The id of a Playground run.")],
    case_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="Default: from the input.")
    ] = None,
    locale: Annotated[
        str | None,
        typer.Option("--locale", metavar="LOCALE", help="Default: ko for Hangul, or en."),
    ] = None,
    given: Annotated[
        str | None, typer.Option("--input", metavar="JSON_OR_TEXT", help="In the run's place.")
    ] = None,
    expect: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="In the place of the answer. May be repeated; '' is any."
        ),
    ] = None,
    match: MatchOption = Match.contains,
    action: Annotated[
        list[str] | None,
        typer.Option(metavar="NODE", help="In the place of the nodes. May be repeated; '' is any."),
    ] = None,
    mode: Annotated[
        Mode | None, typer.Option(help="Default: replay, if the tools' outputs were recorded.")
    ] = None,
    no_tools: Annotated[bool, typer.Option("--no-tools", help="Leave tool calls out.")] = False,
    tag: Annotated[
        list[str] | None, typer.Option("--tag", metavar="TAG", help="May be repeated.")
    ] = None,
    reviewed_by: ReviewerOption = None,
    overwrite: OverwriteOption = False,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the case that a run suggests. With --reviewed-by, save it."""
    from studio.experiments.cases.adding import checked_edit, personal_data_of
    from studio.experiments.cases.canonical import canonical
    from studio.experiments.cases.drafting import document_of, draft_of, save_case
    from studio.experiments.cases.topology import topology_of
    from studio.playground.launch import read_input
    from studio.playground.records.runs import read_run

    with output.opened(project, file, as_json) as opened:
        survey = survey_project(opened)
        recorded = read_run(opened, run)
        draft = draft_of(opened, recorded, survey)
        draft = replace(
            draft,
            id=draft.id if case_id is None else case_id,
            locale=_locale(locale or draft.locale),
            input=draft.input if given is None else read_input(given),
            answer=_answer(draft, expect, match),
            actions=draft.actions if action is None else tuple(filter(None, action)),
            steps=() if no_tools else draft.steps,
            mode=mode.value if mode else "live" if no_tools else draft.mode,
            tags=tuple(tag or ()),
            reviewed_by=(reviewed_by or "").strip(),
        )
        document, placed = document_of(draft), None
        topology = topology_of(opened, survey, survey.find(recorded.graph))
        if not draft.reviewed_by:
            checked_edit(document_of(replace(draft, reviewed_by="someone")), topology)
        else:
            try:
                placed = save_case(opened, topology, document, overwrite=overwrite)
            except NameTaken as taken:
                raise NameTaken(f"{taken.message} Give another --id, or --overwrite.") from None
    personal = personal_data_of(document)
    warnings = [*draft.cautions, *[f"It may hold personal data: {personal}."] * bool(personal)]
    path, outcome = (placed.edit.path, placed.outcome) if placed else (None, "draft")
    if as_json:
        output.print_json(
            {"outcome": outcome, "file": path, "case": document, "warnings": warnings}
        )
    else:
        output.say(f"{path}: {outcome}." if placed else canonical(document).rstrip())
        for warning in warnings:
            output.say(f"warning: {warning}", to_stderr=True)
    if placed is None:
        output.say(
            "Nothing was saved. This is what the run did: check that it is right, correct it with "
            "--expect, --action or --input, and add --reviewed-by NAME.",
            to_stderr=True,
        )
        raise typer.Exit(output.WAITING)


@app.command()
def schema(project: ProjectOption = HERE, as_json: JsonOption = False) -> None:
    """Print the JSON Schema that defines a case."""
    from studio.experiments.cases.schema import SCHEMA_FILE, case_schema

    with output.refusals_reported(as_json):
        case_schema()
    sys.stdout.buffer.write(SCHEMA_FILE.read_bytes())


def _locale(written: str) -> str:
    from studio.experiments.cases.names import as_locale
    from studio.experiments.cases.schema import case_schema, validator

    locale, rule = (
        as_locale(written),
        case_schema()["properties"]["context"]["properties"]["locale"],
    )
    if not validator().evolve(schema=rule).is_valid(locale):
        reason = f"{written!r} is no language tag, such as en, ko or pt-BR."
        raise typer.BadParameter(reason, param_hint="--locale")
    return locale


def _answer(draft: Draft, expect: list[str] | None, match: Match) -> dict[str, object]:
    texts = list(filter(None, draft.answer.get("contains", ()) if expect is None else expect))
    if match is Match.equals and expect and len(texts) > 1:
        raise InvalidInput("An answer can equal only one text. Give --expect once.")
    return {match.value: "\n".join(texts) if match is Match.equals else texts} if texts else {}


def _print_issues(issues: Iterable[Issue], *, to_stderr: bool = False) -> None:
    for each in issues:
        at = f" (at {each.pointer})" if each.pointer else ""
        line = f"{each.file}:{each.line}: {each.stage}: {each.reason}{at} [{each.code}]"
        output.say(line, to_stderr=to_stderr)
