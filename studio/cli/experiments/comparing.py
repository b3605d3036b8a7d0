"""`eval compare`, `eval gate` and `eval export`."""

from pathlib import Path
from typing import Annotated

import typer

from studio.cli import output
from studio.cli.experiments import gating
from studio.cli.exports import send_export
from studio.cli.options import HERE, FileOption, JsonOption, ProjectOption


def compare(
    baseline: Annotated[str, typer.Argument(help="A run's name or id, or an exported file.")],
    candidate: Annotated[str, typer.Argument(help="The same, for the run after the change.")],
    min_pass_rate: gating.MinPassRateOption = None,
    min_scored_share: gating.MinScoredShareOption = None,
    margin: gating.MarginOption = None,
    junit: gating.JunitOption = None,
    markdown: gating.MarkdownOption = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether a change helped: better, worse, inconclusive or incomparable."""
    from studio.experiments.runs.records import find_run

    flags = (min_pass_rate, min_scored_share, margin, junit, markdown)
    wanted = gating.asked(*flags, has_baseline=True)
    with output.opened(project, file, as_json) as opened:
        before, after = find_run(opened, baseline), find_run(opened, candidate)
        if not gating.report(after, before, wanted, as_json, leads_with_run=False):
            raise typer.Exit(output.FAILED)


def gate(
    run: gating.RunArgument,
    baseline: gating.BaselineOption = None,
    min_pass_rate: gating.MinPassRateOption = None,
    min_scored_share: gating.MinScoredShareOption = None,
    margin: gating.MarginOption = None,
    junit: gating.JunitOption = None,
    markdown: gating.MarkdownOption = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Hold a recorded run to a release's conditions."""
    from studio.experiments.runs.records import find_run

    flags = (min_pass_rate, min_scored_share, margin, junit, markdown)
    wanted = gating.asked(*flags, has_baseline=baseline is not None, is_gate=True)
    with output.opened(project, file, as_json) as opened:
        before = None if baseline is None else find_run(opened, baseline)
        if not gating.report(find_run(opened, run), before, wanted, as_json):
            raise typer.Exit(output.FAILED)


def export(
    run: gating.RunArgument,
    target: Annotated[
        Path | None,
        typer.Option("--output", metavar="FILE", help="Default: standard output.", readable=False),
    ] = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a run as one file, which can be a baseline on any machine."""
    from studio.experiments.exchange import exported
    from studio.experiments.runs.records import find_run

    with output.opened(project, file, as_json) as opened:
        found = find_run(opened, run)
        send_export(target, [exported(found).encode(errors="replace")])
    if target is None:
        return None
    if as_json:
        return output.print_json({"id": found.id, "name": found.name, "file": str(target)})
    return output.say(f"Wrote {found.name} to {target}. It holds the cases' inputs and answers.")
