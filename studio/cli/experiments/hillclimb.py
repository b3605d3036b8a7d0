"""`hillclimb`."""

from __future__ import annotations

import math
import os
import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from studio.cli import output
from studio.cli.options import HERE, JsonOption, ProjectOption, Source
from studio.cli.records.verification import PolicyOption
from studio.playground.records.figures import counted
from studio.workspace.errors import NotRunnable

if TYPE_CHECKING:
    from studio.experiments.climbing.replay import Endpoints
    from studio.experiments.climbing.round import Round
    from studio.runtime.serving.client import AgentClient

_PRINTED_CLUSTERS = 10
_PRINTED_POLICIES = 5


class Role(StrEnum):
    orchestrator = "orchestrator"
    evaluator = "evaluator"


def hillclimb(
    inputs: Annotated[
        list[Path] | None,
        Option(
            "--input",
            metavar="FILE",
            help="Events as JSON or JSON Lines; - is standard input. Default: the project's own.",
            readable=False,
        ),
    ] = None,
    output_dir: Annotated[
        Path, Option(metavar="DIR", help="For the four files.", readable=False)
    ] = Path("verification-proposal"),
    target_agent: Annotated[
        str | None, Option(metavar="NAME", help="The evaluator that the proposal is for.")
    ] = None,
    current_version: Annotated[
        str | None, Option(metavar="VERSION", help="The version of its prompt.")
    ] = None,
    current_prompt: Annotated[
        Path | None,
        Option(metavar="FILE", help="Its prompt. Default: the patch makes a file.", readable=False),
    ] = None,
    policy: PolicyOption = None,
    source: Annotated[
        Source | None,
        Option(case_sensitive=False, help="Without --input: only these. Default: both."),
    ] = None,
    skip_damaged: Annotated[
        bool, Option("--skip-damaged", help="Leave out the records that can't be read.")
    ] = False,
    baseline_url: Annotated[
        str | None,
        Option(metavar="URL", help="Replay here, with real calls. Token: STUDIO_BASELINE_TOKEN."),
    ] = None,
    candidate_url: Annotated[
        str | None, Option(metavar="URL", help="And here. Token: STUDIO_CANDIDATE_TOKEN.")
    ] = None,
    replay_as: Annotated[
        Role, Option(case_sensitive=False, help="What the two endpoints are.")
    ] = Role.orchestrator,
    replay_limit: Annotated[
        int, Option(metavar="N", min=1, max=10_000, help="The most requests to send to each.")
    ] = 50,
    concurrency: Annotated[
        int, Option(metavar="N", min=1, max=64, help="The most calls under way at once.")
    ] = 4,
    timeout: Annotated[float, Option(metavar="SECONDS", help="For each call.")] = 120,
    project: ProjectOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Cluster an evaluator's failures, and propose a patch to its prompt. Nothing is applied."""
    from studio.experiments.climbing import outputs, reading
    from studio.experiments.climbing.metrics import metrics_of
    from studio.experiments.climbing.patch import read_prompt
    from studio.experiments.climbing.round import round_of
    from studio.experiments.climbing.writing import write_round

    if inputs and source:
        raise typer.BadParameter("It is for the project's own events.", param_hint="--source")
    urls = {"baseline": baseline_url, "candidate": candidate_url}
    endpoints = _endpoints(urls, replay_as, replay_limit, concurrency, timeout)
    with output.opened(project, None, as_json) as opened:
        prompt = read_prompt(current_prompt, opened.root)
        outputs.require_room(output_dir, [*(inputs or ()), prompt.path])
        if inputs:
            read = reading.read_files(opened, inputs, policy, skip_damaged)
        else:
            read = reading.read_store(opened, source.value if source else None, policy)
        folder = Path(os.path.realpath(output_dir))
        round = round_of(read, prompt, folder, target_agent, current_version)
        if endpoints:
            round = _replayed(round, endpoints)
        write_round(round)
    for warning in round.warnings:
        output.say(f"warning: {' '.join(warning.split())}", to_stderr=True)
    if as_json:
        files = [str(folder / name) for name in outputs.NAMES]
        output.print_json({**metrics_of(round), "files": files, "warnings": round.warnings})
    else:
        _print(round, output_dir)


def _endpoints(
    urls: dict[str, str | None], role: Role, limit: int, concurrency: int, timeout: float
) -> Endpoints | None:
    from studio.experiments.climbing.replay import Endpoints

    given = {side: url for side, url in urls.items() if url is not None}
    if not given:
        return None
    if len(given) == 1:
        raise typer.BadParameter("A replay needs both --baseline-url and --candidate-url.")
    if not 0 < timeout < math.inf:
        raise typer.BadParameter("It is a number of seconds above 0.", param_hint="--timeout")
    tokens = {side: os.environ.get(_token_variable(side), "").strip() for side in given}
    baseline, candidate = (_client(side, url, tokens[side], timeout) for side, url in given.items())
    return Endpoints(
        baseline=baseline,
        candidate=candidate,
        role=role.value,
        limit=limit,
        concurrency=concurrency,
        secrets=tuple(filter(None, tokens.values())),
    )


def _client(side: str, url: str, token: str, timeout: float) -> AgentClient:
    """No message quotes the URL or the token."""
    from studio.runtime.credentials import is_web_address
    from studio.runtime.serving.client import AgentClient
    from studio.runtime.serving.settings import checked_token

    flag, variable = f"--{side}-url", _token_variable(side)
    if not is_web_address(url.strip()):
        raise typer.BadParameter("It is a URL, such as http://127.0.0.1:8100.", param_hint=flag)
    try:
        checked_token(token or None)
    except ValueError:
        raise typer.BadParameter("A token is ASCII with no spaces.", param_hint=variable) from None
    try:
        return AgentClient(url, token=token or None, timeout_seconds=timeout)
    except ValueError as error:
        raise typer.BadParameter(f"{error} Set it in {variable}.", param_hint=flag) from None


def _token_variable(side: str) -> str:
    return f"STUDIO_{side.upper()}_TOKEN"


def _replayed(round: Round, endpoints: Endpoints) -> Round:
    from rich.console import Console
    from rich.progress import Progress

    from studio.experiments.climbing.replay import plans_for, replay
    from studio.experiments.climbing.replayed import compared
    from studio.runtime.serving.sdk import require_sdk

    try:
        require_sdk()
    except ImportError as error:
        raise NotRunnable(str(error)) from None
    plans = plans_for(round.policies, endpoints.role, endpoints.limit)
    requests = [request for plan in plans for request in plan.requests]
    if requests:
        output.say(
            f"warning: Sending {counted(len(requests), 'recorded request')} to each endpoint. "
            "These are real calls: models are paid for, and tools run with their side effects.",
            to_stderr=True,
        )
    is_hidden = not sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, disable=is_hidden) as progress:
        task = progress.add_task("Replaying", total=2 * len(requests))
        pairs = replay(requests, endpoints, lambda: progress.advance(task))
    return replace(round, endpoints=endpoints, replays=compared(plans, pairs, endpoints.role))


def _print(round: Round, folder: Path) -> None:
    from studio.experiments.climbing import outputs, words

    output.say(words.reading_text(round.reading))
    for number, findings in enumerate(round.policies[:_PRINTED_POLICIES]):
        events, clusters = len(findings.calls), len(findings.clusters)
        counts = f"{counted(events, 'event')}, {findings.labelled:,} labelled"
        output.say(f"\n{findings.policy_id}: {counts}, {counted(clusters, 'cluster')}")
        if findings.clusters:
            table = words.clusters_table(findings)
            output.print_table(table.headings, table.rows[:_PRINTED_CLUSTERS])
        if round.endpoints:
            result = round.replays[number]
            output.say(
                f"Replay: {result.verdict}. {words.replay_text(result, round.endpoints.role)}"
            )
    notes = f"adds {counted(len(round.notes), 'note')} to {round.prompt.name}"
    output.say(f"\n{words.cases_text(round.regressions)}")
    output.say(f"The patch {notes}." if round.notes else "Nothing to propose for the prompt.")
    output.say(f"Wrote {', '.join(outputs.NAMES)} to {folder}. Nothing was applied.")
    if round.notes:
        output.say(f"To apply the patch, in {round.prompt.folder}: {round.apply_command}")
