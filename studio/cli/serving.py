"""`open` and `demo`: serve the editor."""

import os
from pathlib import Path
from typing import Annotated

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
from studio.playground.importing import lasting_imports

DEMO_FOLDER = Path("studio-demo")

PortOption = Annotated[
    int | None,
    typer.Option(min=0, max=65535, help="Default: 8321, or the next free one. 0 takes any."),
]
NoBrowserOption = Annotated[bool, typer.Option("--no-browser", help="Only print the address.")]


def open_project(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The same as --project.")
    ] = None,
    project: ProjectOption = HERE,
    graph: GraphOption = None,
    file: FileOption = None,
    port: PortOption = None,
    no_browser: NoBrowserOption = False,
    python: PythonOption = None,
    as_json: JsonOption = False,
) -> None:
    """Open a project in the editor."""
    with lasting_imports():
        from studio.playground.interpreter import named_interpreter
        from studio.web.server import serve
        from studio.workspace.survey import survey_project

    def announce(address: str) -> None:
        if as_json:
            output.print_json({"url": address, "project": str(opened.root)})
        else:
            output.say(f"Flow Eval Studio is open on {opened.root}. Ctrl+C stops it.\n{address}")
        if not no_browser:
            from studio.web.browser import open_browser

            open_browser(address)

    with output.opened(folder or project, file, as_json) as opened:
        flow = survey_project(opened).flow(graph).name if graph else None
        serve(opened, port, flow, named_interpreter(python) if python else None, announce)


def demo(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="Where to keep it. Default: ./studio-demo."),
    ] = None,
    project: Annotated[
        Path, typer.Option("--project", metavar="DIR", help="The same as DIR.", show_default=False)
    ] = DEMO_FOLDER,
    port: PortOption = None,
    no_browser: NoBrowserOption = False,
    python: PythonOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a demo project that needs no model or network, and open it."""
    from studio.starters.writing import write_demo

    folder = Path(os.path.expanduser(folder or project))  # noqa: PTH111 - never raises
    with output.refusals_reported(as_json):
        written = write_demo(folder)
    note = "Wrote the demo to" if written else "Keeping the project that is already in"
    output.say(f"{note} {folder}.", to_stderr=True)
    open_project(folder, port=port, no_browser=no_browser, python=python, as_json=as_json)
