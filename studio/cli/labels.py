"""`labels`: saying whether a score or a verdict was right."""

import typer

app = typer.Typer(name="labels", help="Label scores and verdicts.", no_args_is_help=True)
