"""`history list`, `show` and `restore`."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
from studio.cli.options import HERE, FileOption, JsonOption, ProjectOption

if TYPE_CHECKING:
    from studio.workspace.writing.history import Version

app = typer.Typer(name="history", help="Earlier versions of files.", no_args_is_help=True)

VersionArgument = Annotated[int, typer.Argument(metavar="ID", help="From `studio history list`.")]


@app.command("list")
def list_versions(
    path: Annotated[Path | None, typer.Argument(help="Only this file's versions.")] = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """List every earlier version, newest first."""
    from studio.workspace.writing import history

    with output.opened(project, file, as_json) as opened:
        versions = history.list_versions(opened, opened.relative(path) if path else None)
    if as_json:
        output.print_json({"versions": [_version_json(version) for version in versions]})
    elif versions:
        output.print_table(
            ["ID", "File", "Time", "As it was before"],
            (
                [str(v.id), v.path, f"{_time(v):%Y-%m-%d %H:%M:%S}", v.replaced_by.words]
                for v in versions
            ),
        )
    else:
        output.say("No earlier versions. Each save in Studio keeps the one that it replaces.")


@app.command()
def show(
    version_id: VersionArgument,
    text: Annotated[bool, typer.Option("--text", help="Print the version, not a diff.")] = False,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what restoring a version would change."""
    from studio.workspace.writing import history
    from studio.workspace.writing.diffs import unified

    with output.opened(project, file, as_json) as opened:
        version, old, current = history.compare_version(opened, version_id)
        diff = unified(version.path, current.text if current else "", old.text)
    if as_json:
        output.print_json(_version_json(version) | {"text": old.text, "diff": diff})
    elif text or diff:
        output.say((old.text if text else diff).removesuffix("\n"))
    else:
        output.say(f"Version {version_id} has the same text as {version.path} has now.")


@app.command()
def restore(
    version_id: VersionArgument,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Bring a version back. What it replaces goes into history."""
    from studio.workspace.writing import history, saving

    with output.opened(project, file, as_json) as opened:
        version, _, current = history.compare_version(opened, version_id)
        saved = saving.restore(opened, version_id, current.checksum if current else None)
    if as_json:
        output.print_json(_version_json(version) | {"changed": saved.changed})
    elif saved.changed:
        output.say(f"Restored {version.path} to version {version_id}.")
    else:
        output.say(f"No change: {version.path} is already as in version {version_id}.")


def _version_json(version: Version) -> dict[str, object]:
    return {
        "id": version.id,
        "file": version.path,
        "checksum": version.checksum,
        "time": _time(version).isoformat(timespec="seconds"),
        "replaced_by": version.replaced_by.words,
    }


def _time(version: Version) -> datetime:
    return datetime.fromtimestamp(version.time).astimezone()
