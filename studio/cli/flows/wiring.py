"""`wire`: set the evaluators of a node."""

from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer

from studio.cli import output
from studio.cli.options import HERE, FileOption, GraphOption, JsonOption, ProjectOption
from studio.workspace.errors import InvalidInput


class When(StrEnum):
    always = "always"
    final = "final"


def _key_option(name: str, side: str) -> object:
    return typer.Option(
        name, metavar="FIELD", help=f"The state field that is the {side} text; '' for automatic."
    )


def wire(
    node: Annotated[
        str,
        typer.Argument(
            help="The node; outer/inner in a subgraph; agent or orchestrator for a final output."
        ),
    ],
    refs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[REF]...", help="The whole list, in order. None detaches all."),
    ] = None,
    timeout: Annotated[
        str | None, typer.Option(metavar="SECONDS|none", help="The limit for each evaluator.")
    ] = None,
    when: Annotated[
        When | None, typer.Option(case_sensitive=False, help="final skips tool-call turns.")
    ] = None,
    input_key: Annotated[str | None, _key_option("--input-key", "input")] = None,
    output_key: Annotated[str | None, _key_option("--output-key", "output")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the diff only.")] = False,
    project: ProjectOption = HERE,
    graph: GraphOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set a node's evaluators, as a small patch to its file. Settings left out are kept."""
    from studio.workspace.writing.diffs import unified
    from studio.workspace.writing.editing import FlowEdit, apply, read_timeout

    if not refs and any(setting is not None for setting in (timeout, when, input_key, output_key)):
        raise typer.BadParameter(
            "Settings need the node's evaluators: without a REF, all are detached."
        )
    try:
        seconds = None if timeout is None else read_timeout(timeout)
    except InvalidInput as error:
        raise typer.BadParameter(error.message, param_hint="--timeout") from None
    with output.opened(project, file, as_json) as opened:
        edit = FlowEdit(opened, graph, node=node)
        current = edit.node(node).wiring
        wanted = replace(
            current,
            evaluators=tuple(refs or ()),
            timeout_seconds=current.timeout_seconds if timeout is None else seconds,
            when=when.value if when else current.when,
            input_key=current.input_key if input_key is None else input_key or None,
            output_key=current.output_key if output_key is None else output_key or None,
        )
        plan = edit.wire(node, wanted)
        saved = plan.changes and not dry_run
        if saved:
            apply(opened, plan)
        around = edit.graph_of(node)
    fields = [field.name for field in around.state_fields]
    if refs and around.needs_output_key and not wanted.output_key:
        output.say(
            "Note: the state has no `messages`, so evaluators will see no output text. Name the "
            f"field that holds it with --output-key: {', '.join(fields)}.",
            to_stderr=True,
        )
    for key in filter(None, (input_key, output_key)):
        if fields and key not in fields:
            output.say(
                f"Note: the state has no field {key!r}, so that text may be empty.", to_stderr=True
            )
    patch = plan.patch
    diff = "".join(unified(p.file, p.before, p.after) for p in (plan.new_policy, patch) if p)
    if as_json:
        output.print_json(
            {"file": patch.file, "changed": plan.changes, "saved": saved, "diff": diff}
        )
    elif plan.changes:
        output.say(diff.removesuffix("\n"))
        output.say(f"Saved {patch.file}." if saved else "Nothing was saved.", to_stderr=True)
    else:
        output.say(f"No change: {node} already has these settings.")
