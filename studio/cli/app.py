"""The list of commands."""

from typing import Annotated

import typer

from studio.cli import database, new, serving
from studio.cli.experiments import cases, dataset_runs, hillclimb
from studio.cli.flows import history, looking, running, wiring
from studio.cli.records import labels, review, scores, verification

app = typer.Typer(
    name="studio",
    help="Flow Eval Studio: see a LangGraph flow, attach evaluators, run it and read the scores.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("demo")(serving.demo)
app.command("new")(new.new)
app.command("open")(serving.open_project)
app.command("graph")(looking.graph)
app.command("catalog")(looking.catalog)
app.command("check")(looking.check)
app.command("wire")(wiring.wire)
app.command("run")(running.run)
app.command("hillclimb")(hillclimb.hillclimb)
app.add_typer(cases.app)
app.add_typer(dataset_runs.app)
app.add_typer(scores.app)
app.add_typer(verification.app)
app.add_typer(review.app)
app.add_typer(labels.app)
app.add_typer(history.app)
app.add_typer(database.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("flow-eval-studio"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    app(prog_name="studio")
