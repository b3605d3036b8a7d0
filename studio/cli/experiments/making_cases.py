"""`cases import` and `cases save`."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
from studio.cli.options import HERE, FileOption, JsonOption, ProjectOption
from studio.workspace.errors import InvalidInput, NameTaken
from studio.workspace.survey import survey_project

if TYPE_CHECKING:
    from studio.experiments.cases.drafting import Draft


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
