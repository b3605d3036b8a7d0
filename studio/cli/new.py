"""`new`: write a starter project."""

import os
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from studio.cli import output
from studio.cli.options import HERE, JsonOption
from studio.starters.choices import (
    AGENTIC,
    EVALUATOR,
    EXAMPLES,
    HARNESS,
    KINDS,
    RUNTIME_SOURCES,
    TEMPLATES,
    Child,
    Starter,
    WrongChoice,
    agents_of,
    checked_name,
    checked_setting,
    offered,
    one_of,
    read_children,
    require_fitting,
    variables_to_configure,
)

_T = TypeVar("_T")

KindArgument = Annotated[str | None, typer.Argument(metavar="|".join(KINDS), show_default=False)]
NameArgument = Annotated[
    str | None,
    typer.Argument(metavar="NAME", help="A new or empty folder, whose name the project takes."),
]
TemplateOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help=f"For an agent: {', '.join(TEMPLATES['agent'])}. For a flow: "
        f"{', '.join(TEMPLATES['flow'])}. Default: the first.",
    ),
]
WorkflowOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help=f"For orch: {', '.join(TEMPLATES['orch'])}. Default: the first."
    ),
]
AgentOption = Annotated[
    list[str] | None,
    typer.Option(
        "--agent",
        metavar="ALIAS=PORT",
        help="For orch: a child agent, at a port, a URL or registry:ID. May be repeated.",
    ),
]
ExampleOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help=f"Evaluators: {', '.join(EXAMPLES)}. Default: none."),
]
SourceOption = Annotated[
    str | None,
    typer.Option(metavar="|".join(RUNTIME_SOURCES), help="Where models are set. Default: local."),
]
MemoryOption = Annotated[
    str | None, typer.Option(metavar="off", help="For an agent, which remembers no earlier task.")
]
ConfigureOption = Annotated[
    bool,
    typer.Option(
        "--configure-env",
        help=f"For {EVALUATOR}: write .env, from answers or from the environment.",
    ),
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing, and take defaults.")]
ParentOption = Annotated[
    Path,
    typer.Option("--project", metavar="DIR", help="The folder to put NAME in.", show_default=False),
]


def new(
    kind: KindArgument = None,
    name: NameArgument = None,
    template: TemplateOption = None,
    workflow: WorkflowOption = None,
    agents: AgentOption = None,
    example: ExampleOption = None,
    runtime_source: SourceOption = None,
    yes: YesOption = False,
    project: ParentOption = HERE,
    as_json: JsonOption = False,
    memory: MemoryOption = None,
    configure_env: ConfigureOption = False,
) -> None:
    """Write a new agent, flow or orchestrator, whose tests need no model or network."""
    from studio.starters.rendering import render_starter
    from studio.starters.writing import require_vacant, write_project
    from studio.workspace.installation import our_origin

    asking = not (yes or as_json) and _has_terminal()
    with output.refusals_reported(as_json):
        try:
            # All that was given is checked before anything more is asked.
            example = _given(EXAMPLES, example, "--example")
            runtime_source = _given(RUNTIME_SOURCES, runtime_source, "--runtime-source")
            children = read_children(agents or ())
            if kind is None and not asking:
                raise WrongChoice(f"Say what to make: studio new {'|'.join(KINDS)} NAME.")
            kind = _given(KINDS, kind, "The kind") or _choose(KINDS, "Kind", asking)
            template = _given_template(kind, template, workflow, children)
            require_fitting(
                kind, template, example=example, memory=memory, configures=configure_env
            )
            if name is None and not asking:
                raise WrongChoice(f"Give the project a name: studio new {kind} NAME.")
            folder, title = (
                _ask("Name", lambda typed: _place(project, typed))
                if name is None
                else _place(project, name)
            )
            require_vacant(folder)
            menu = "Workflow" if kind == "orch" else "Template"
            template = template or _choose(offered(kind), menu, asking)
            require_fitting(kind, template, example=example, memory=None, configures=False)
            takes_example = template not in (EVALUATOR, HARNESS)
            example = example or _choose(EXAMPLES, "Example", asking and takes_example)
            runtime_source = runtime_source or _choose(RUNTIME_SOURCES, "Runtime source", asking)
            if asking and kind == "orch" and not children:
                children = _ask_children(template)
            else:
                children = agents_of(template, children)
            settings = _settings(runtime_source, asking) if configure_env else {}
        except WrongChoice as error:
            raise typer.BadParameter(output.inert(str(error))) from None
        starter = Starter(title, kind, template, example, runtime_source, children, settings)
        files = render_starter(starter, our_origin())
        write_project(folder, files)
    if as_json:
        output.print_json(_document(starter, folder) | {"files": list(files)})
    else:
        _say_what_is_next(starter, folder)


def _has_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))


def _given(choices: Mapping[str, str], typed: str | None, what: str) -> str | None:
    return None if typed is None else one_of(choices, typed, what)


def _given_template(
    kind: str, template: str | None, workflow: str | None, children: tuple[Child, ...]
) -> str | None:
    choices = ", ".join(TEMPLATES[kind])
    if kind == "orch":
        if template is not None:
            raise WrongChoice(f"orch takes no --template. Choose a --workflow from: {choices}.")
        return _given(TEMPLATES[kind], workflow, "--workflow")
    if workflow is not None or children:
        flag = "--agent" if children else "--workflow"
        raise WrongChoice(f"{flag} is for orch. For {kind}, choose a --template from: {choices}.")
    return _given(TEMPLATES[kind], template, f"--template for {kind}")


def _place(parent: Path, typed: str) -> tuple[Path, str]:
    """The project's folder and its name."""
    if not typed.strip():
        raise WrongChoice("NAME is empty. For the current folder, give a dot.")
    # These never raise, as Path's own methods do for an unknown user or a loop of links.
    folder = Path(*map(os.path.expanduser, (str(parent), typed.strip())))
    return folder, checked_name(Path(os.path.abspath(folder)).name)  # noqa: PTH100


def _choose(choices: Mapping[str, str], question: str, asking: bool) -> str:
    default = next(iter(choices))
    if not asking or len(choices) == 1:
        return default
    width = max(map(len, choices))
    listed = "".join(f"\n  {choice:{width}}  {about}" for choice, about in choices.items())
    output.say(listed, to_stderr=True)
    return _ask(question, lambda typed: one_of(choices, typed, question), default)


def _ask_children(template: str) -> tuple[Child, ...]:
    def read(typed: str) -> tuple[Child, ...]:
        return agents_of(template, read_children(typed.replace(",", " ").split()))

    question = "Child agents, such as billing=8101 search=8102 (Enter for none)"
    return _ask(question, read, "")


def _settings(runtime_source: str, asking: bool) -> dict[str, str]:
    """The environment's values, which a terminal is offered as defaults. A key is never taken."""
    settings = {}
    for variable in variables_to_configure(runtime_source):
        read = partial(checked_setting, variable)
        given = read(os.environ.get(variable, ""))
        question = variable if given else f"{variable} (Enter to set it later)"
        settings[variable] = _ask(question, read, given) if asking else given
    if not asking and not any(settings.values()):
        raise WrongChoice(
            f"--configure-env has nobody to ask. Set {' or '.join(settings)} in the environment, "
            "or run it on a terminal without --yes."
        )
    return settings


def _ask(question: str, read: Callable[[str], _T], default: str | None = None) -> _T:
    while True:
        try:
            return read(typer.prompt(question, default, show_default=bool(default), err=True))
        except WrongChoice as error:
            output.say(str(error), to_stderr=True)


def _document(starter: Starter, folder: Path) -> dict[str, object]:
    from studio.starters.rendering import port_of

    leads = starter.kind == "orch"
    return {
        "project": str(folder.resolve()),
        "name": starter.name,
        "kind": starter.kind,
        "template": None if leads else starter.template,
        "workflow": starter.template if leads else None,
        "example": None if starter.example == "none" else starter.example,
        "runtime_source": starter.runtime_source,
        "agents": [asdict(child) for child in starter.children],
        "port": port_of(starter),
    }


def _say_what_is_next(starter: Starter, folder: Path) -> None:
    from studio.starters.rendering import sample_inputs

    is_plain = ".." not in folder.parts and not str(folder).startswith("-")
    place = str(folder if is_plain else folder.resolve())
    first = "Start its child agents, and try it" if starter.children else "Try it"
    given = shlex.quote(sample_inputs(starter)[0])
    if starter.template == EVALUATOR:
        first, given = "Give it a model, and try it", "- < sample.json"
    elif starter.template == AGENTIC:
        first = "Give it a model, start its evaluator, and try it"
    commands = [f"studio run --input {given}", "studio open"]
    if starter.template == HARNESS:
        first = "Until it has a judge, each answer is held for you to review. Try it"
        commands.insert(1, "studio review list")
    output.say(f"Wrote {starter.name} to {folder.resolve()}. {first}:\n")
    for command in commands if folder == HERE else [f"cd {shlex.quote(place)}", *commands]:
        output.say(f"  {command}")
    output.say("\nIts README.md says how to install, test and serve it.")
