"""Printing results, and turning refusals into messages and exit codes."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import typer

from graph_ir import Diagnostic
from studio.store.errors import StoreError
from studio.workspace.errors import Refused, diagnose
from studio.workspace.project import Project

FAILED = 1
WAITING = 3
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_LEFT_BY_JSON = re.compile(r"[\x7f-\x9f]")


@contextmanager
def opened(folder: Path, file: Path | None, as_json: bool) -> Iterator[Project]:
    with refusals_reported(as_json), Project(folder, file) as project:
        yield project


@contextmanager
def refusals_reported(as_json: bool) -> Iterator[None]:
    try:
        yield
    except (Refused, StoreError) as error:
        found = diagnose(error)
        if as_json:
            summary = {"code": found.code, "message": found.message}
            print_json({"error": summary, "diagnostics": diagnostics_json([found])})
        print_diagnostics([found], to_stderr=True)
        raise typer.Exit(FAILED) from None


def print_json(document: object) -> None:
    text = json.dumps(document, ensure_ascii=False, indent=2)
    text = _LEFT_BY_JSON.sub(lambda control: f"\\u{ord(control[0]):04x}", text)
    sys.stdout.buffer.write(text.encode(errors="replace") + b"\n")
    sys.stdout.buffer.flush()


def say(text: str, *, to_stderr: bool = False) -> None:
    typer.echo(inert(text), err=to_stderr)


def inert(text: str) -> str:
    """A project's or a model's text must not steer the terminal."""
    return _CONTROLS.sub("\ufffd", text)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.cells import cell_len

    table = [[" ".join(inert(cell).split()) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for row in table:
        cells = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        say("  ".join(cells).rstrip())


def diagnostics_json(diagnostics: Iterable[Diagnostic]) -> list[dict[str, object]]:
    return [asdict(found) for found in diagnostics]


def print_diagnostics(diagnostics: Iterable[Diagnostic], *, to_stderr: bool) -> None:
    for found in diagnostics:
        place = f"{found.file}:{found.line}: " if found.file else ""
        say(f"{place}{found.severity}: {found.message} [{found.code}]", to_stderr=to_stderr)
