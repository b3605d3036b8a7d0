"""The list of commands. Running one loads no other."""

import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

from studio.playground.importing import lasting_imports

COMMANDS = {
    "demo": ("serving", "demo"),
    "new": ("new", "new"),
    "open": ("serving", "open_project"),
    "graph": ("flows.looking", "graph"),
    "catalog": ("flows.looking", "catalog"),
    "check": ("flows.looking", "check"),
    "wire": ("flows.wiring", "wire"),
    "run": ("flows.running", "run"),
    "hillclimb": ("experiments.hillclimb", "hillclimb"),
    "cases": ("experiments.cases", "app"),
    "eval": ("experiments.dataset_runs", "app"),
    "scores": ("records.scores", "app"),
    "verification": ("records.verification", "app"),
    "review": ("records.review", "app"),
    "labels": ("records.labels", "app"),
    "history": ("flows.history", "app"),
    "db": ("database", "app"),
}
"""Each one's module, and the function or the group of commands in it."""


def with_commands(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(
        name="studio",
        help=(
            "Flow Eval Studio: see a LangGraph flow, attach evaluators, run it and read the scores."
        ),
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in names:
        module, attribute = COMMANDS[name]
        command = getattr(import_module(f"{__package__}.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command)
        else:
            app.command(name)(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("flow-eval-studio"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    with lasting_imports():
        app = with_commands([name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS)
        command = typer.main.get_command(app)
    command(prog_name="studio")
