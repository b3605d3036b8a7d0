"""The options that commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

HERE = Path()

ProjectOption = Annotated[
    Path, Option("--project", metavar="DIR", help="The project's folder.", show_default=False)
]
GraphOption = Annotated[
    str | None, Option("--graph", metavar="NAME", help="The flow, when the project has several.")
]
FileOption = Annotated[
    Path | None, Option("--file", metavar="PATH", help="The graph file, named outright.")
]
JsonOption = Annotated[bool, Option("--json", help="Print one JSON document.")]
PythonOption = Annotated[
    str | None,
    Option(
        "--python",
        metavar="PATH",
        help="The Python that runs flows. Default: the project's .venv, else Studio's own.",
    ),
]


class Source(StrEnum):
    playground = "playground"
    production = "production"


SourceOption = Annotated[
    Source,
    Option(
        "--source",
        case_sensitive=False,
        help="The Playground's runs, or what `scores import` brought from production.",
    ),
]
