"""`scores import`, `scores imports` and `scores remove`."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
from studio.cli.options import HERE, FileOption, JsonOption, ProjectOption
from studio.playground.records.figures import counted

if TYPE_CHECKING:
    from studio.playground.records.production.importing import TraceFile
    from studio.playground.records.production.staging import Merged
    from studio.store.tables import ImportRow

HOW = "Run your app with TRACE_BACKEND=jsonl, then `studio scores import .studio/traces.jsonl`."

app = typer.Typer()


@app.command("import")
def import_files(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Trace files. - is standard input.", readable=False),
    ],
    skip_torn: Annotated[
        bool, typer.Option("--skip-torn", help="Skip records that a killed app left half written.")
    ] = False,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Bring in the scores and verification events that TRACE_BACKEND=jsonl wrote."""
    from studio.playground.records.production.importing import import_scores

    with output.opened(project, file, as_json) as opened:
        done = import_scores(opened, paths, skip_torn=skip_torn)
    added = sum(merged.added for _, merged in done)
    events = sum(merged.added_events for _, merged in done)
    if as_json:
        files = [_imported_json(*each) for each in done]
        output.print_json({"files": files, "added": added, "added_events": events})
        return
    for read, merged in done:
        output.say(f"{read.name}: {_outcome(merged)}")
        notes = dict.fromkeys(read.torn_lines, "Skipped a record that is cut short or damaged.")
        if read.unfinished_line:
            notes[read.unfinished_line] = "Skipped the last line, which isn't fully written yet."
        for line, note in notes.items():
            output.say(f"{read.name}:{line}: note: {note}", to_stderr=True)
    if added:
        output.say("See them with `studio scores --source production`, or in Recent scores.")
    if events:
        output.say(
            "See the events with `studio verification summary --source production`, "
            "or on the Verification page."
        )


@app.command("imports")
def list_files(
    project: ProjectOption = HERE, file: FileOption = None, as_json: JsonOption = False
) -> None:
    """List what was imported, newest first."""
    from studio.playground.records.production.imports import list_imports

    with output.opened(project, file, as_json) as opened:
        found = list_imports(opened)
    if as_json:
        output.print_json({"imports": list(map(_import_json, found))})
    elif found:
        headings = ["ID", "Imported", "Scores", "Events", "From", "To", "File"]
        output.print_table(headings, map(_row, found))
    else:
        output.say(f"Nothing has been imported. {HOW}")


@app.command()
def remove(
    ids: Annotated[
        list[int] | None, typer.Argument(metavar="[ID]...", help="From `scores imports`.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every import.")] = False,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove the scores and events that an import added. The file and the Playground's stay."""
    from studio.playground.records.production.imports import remove_imports

    if bool(ids) == everything:
        raise typer.BadParameter("Give either the ids that `studio scores imports` lists or --all.")
    with output.opened(project, file, as_json) as opened:
        removed = remove_imports(opened, ids or None)
    scores = sum(each.scores for each in removed)
    events = sum(each.events for each in removed)
    if as_json:
        listed = list(map(_import_json, removed))
        output.print_json({"removed": listed, "scores": scores, "events": events})
    else:
        output.say(f"Removed {counted(len(removed), 'import')} and {_amount(scores, events)}.")


def _amount(scores: int, events: int) -> str:
    amounts = [counted(scores, "score")] if scores or not events else []
    return " and ".join(amounts + [counted(events, "verification event")] * bool(events))


def _outcome(done: Merged) -> str:
    already = done.known + done.known_events
    known = f" Already there: {already:,}." if already else ""
    if done.id:
        return f"Added {_amount(done.added, done.added_events)}, as import {done.id}.{known}"
    return f"Nothing new.{known}" if known else "It holds no scores."


def _imported_json(read: TraceFile, merged: Merged) -> dict[str, object]:
    return {
        "file": read.name,
        "id": merged.id,
        "added": merged.added,
        "already_imported": merged.known,
        "added_events": merged.added_events,
        "already_imported_events": merged.known_events,
        "unfinished_line": read.unfinished_line,
        "torn_lines": read.torn_lines,
    }


def _import_json(row: ImportRow) -> dict[str, object]:
    times = {"time": row.imported_at, "first": row.first_at, "last": row.last_at}
    stamps = {name: datetime.fromtimestamp(at or 0, UTC).isoformat() for name, at in times.items()}
    return {"id": row.id, "file": row.file, "scores": row.scores, "events": row.events} | stamps


def _row(row: ImportRow) -> list[str]:
    imported, first, last = (
        f"{datetime.fromtimestamp(at or 0):%Y-%m-%d %H:%M}"
        for at in (row.imported_at, row.first_at, row.last_at)
    )
    return [str(row.id), imported, str(row.scores), str(row.events), first, last, row.file]
