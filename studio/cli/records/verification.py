"""`verification summary` and `export`, and the group that ratings join."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
from studio.cli.exports import send_export
from studio.cli.options import HERE, FileOption, JsonOption, ProjectOption, Source, SourceOption
from studio.cli.records import imports, revisions
from studio.playground.records.figures import counted, shown_share
from studio.workspace.errors import NotFound

if TYPE_CHECKING:
    from studio.experiments.calibration.rollout import LabelledRollout
    from studio.playground.records.verification.rollout import Rollout, TurnTally
    from studio.playground.records.verification.rows import Outcome
    from studio.workspace.project import Project

app = typer.Typer(
    name="verification",
    help="Read the verdicts on an orchestrator's answers.",
    no_args_is_help=True,
)

PolicyOption = Annotated[
    str | None, typer.Option("--policy", metavar="ID", help="Only the events of this policy id.")
]


@app.command()
def summary(
    source: SourceOption = Source.playground,
    policy: PolicyOption = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """For each policy: what enforce did or would do, errors, latency, labels and ratings."""
    from studio.experiments.calibration.documents import rollout_json
    from studio.experiments.calibration.rollout import labelled_rollout

    with output.opened(project, file, as_json) as opened:
        found = [
            (each, labelled_rollout(opened, source.value, each.policy_id))
            for each in _rollouts(opened, source, policy)
        ]
    if as_json:
        policies = [_rollout_json(each) | rollout_json(labelled) for each, labelled in found]
        output.print_json({"source": source, "policies": policies})
    elif found:
        output.say("\n\n".join(_rollout_text(*each) for each in found))
    elif source is Source.production:
        output.say(f"No verification events from production yet. {imports.HOW}")
    else:
        output.say("No verification events yet. Run an orchestrator that has a policy.")


@app.command()
def export(
    target: Annotated[
        Path | None,
        typer.Option("--output", metavar="FILE", help="Default: standard output.", readable=False),
    ] = None,
    source: SourceOption = Source.playground,
    policy: PolicyOption = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the events as JSON Lines, one VerificationEvent v1 a line."""
    from studio.playground.records.verification.exporting import export_events

    if as_json and target is None:
        raise typer.BadParameter("It needs --output. The events are JSON.", param_hint="--json")
    with output.opened(project, file, as_json) as opened:
        _rollouts(opened, source, policy)
        found = export_events(opened, source.value, policy)
        send_export(target, found.chunks)
    if as_json:
        output.print_json({"file": str(target), "events": found.events})
    elif target or not found.events:
        count = counted(found.events, "event")
        output.say(f"Wrote {count} to {target or 'standard output'}.", to_stderr=True)


for _command in (revisions.revisions, revisions.rate, revisions.unrate):
    app.command()(_command)


def _rollouts(project: Project, source: Source, policy: str | None) -> list[Rollout]:
    """A misspelt id is not a policy without events."""
    from studio.playground.records.verification.rollout import rollouts

    every = rollouts(project, source.value)
    found = [each for each in every if policy in (None, each.policy_id)]
    if policy is not None and not found:
        known = ", ".join(each.policy_id for each in every[:10]) or "none"
        raise NotFound(f"No {source} event has the policy {policy!r}. The policies: {known}.")
    return found


def _rollout_json(rollout: Rollout) -> dict[str, object]:
    return {
        "policy_id": rollout.policy_id,
        "observe": _tally_json(rollout.observe, "revise"),
        "enforce": _tally_json(rollout.enforce, "revised"),
        "calls": rollout.samples,
        "errors": rollout.no_verdict,
        "errors_by_reason": rollout.errors,
        "error_rate": rollout.no_verdict / rollout.samples,
        "p95_latency_seconds": rollout.p95_seconds,
    }


def _tally_json(tally: TurnTally, revision: Outcome) -> dict[str, object]:
    revised, stopped, judged = tally.outcomes[revision], tally.outcomes["stopped"], tally.judged
    return {
        "turns": tally.turns,
        "judged": judged,
        "errored": tally.outcomes["errored"],
        "passed": tally.outcomes["passed"],
        "revised": revised,
        "stopped": stopped,
        "stopped_by_reason": tally.stops,
        "revised_share": revised / judged if judged else None,
        "stopped_share": stopped / judged if judged else None,
    }


def _rollout_text(rollout: Rollout, labelled: LabelledRollout) -> str:
    rows = []
    for tally, turns, revised, stopped in (
        (rollout.observe, "Turns observed", "Enforce would revise", "Enforce would stop"),
        (rollout.enforce, "Turns enforced", "Passed once revised", "Stopped"),
    ):
        if not tally.turns:
            continue
        revision: Outcome = "revise" if tally is rollout.observe else "revised"
        rows += [
            (turns, f"{tally.turns:,} ({tally.judged:,} with a verdict)"),
            (revised, _share(tally.outcomes[revision], tally.judged, "")),
            (stopped, _share(tally.outcomes["stopped"], tally.judged, _reasons(tally.stops))),
        ]
    errors = _share(rollout.no_verdict, rollout.samples, _reasons(rollout.errors), " calls")
    latency = f"{rollout.p95_seconds:.3f} s, of {counted(rollout.samples, 'call')}"
    rows += [("Evaluator errors", errors), ("p95 latency", latency), *_labelled_rows(labelled)]
    return "\n".join([rollout.policy_id, *(f"  {name:<23}{value}" for name, value in rows)])


def _labelled_rows(found: LabelledRollout) -> list[tuple[str, str]]:
    from studio.experiments.calibration import words

    whole, ratings = found.whole, found.ratings
    by_hand = f", {found.hand_picked:,} picked by hand" * bool(found.hand_picked)
    routes = (
        f"{each.name or '(not recorded)'}: {counted(each.labels, 'label')}, "
        f"{counted(each.turns, 'turn')}"
        for each in found.routes
    )
    rated = f"{ratings.total():,} of {found.revised_turns:,}"
    if ratings:
        rated += f": {ratings['better']:,} better, {ratings['same']:,} the same, "
        rated += f"{ratings['worse']:,} worse"
    return [
        ("Needless revise", words.rate(whole.needless_revise, "labelled revise verdicts")),
        ("Needless review", words.rate(whole.needless_review, "labelled review verdicts")),
        ("Wrong passes", words.rate(whole.wrong_passes, "labelled passes")),
        ("Revisions rated", rated),
        ("Labels", f"{whole.labels:,}{by_hand}. {words.guide(found)}"),
        *(("  By route" * (number == 0), text) for number, text in enumerate(routes)),
    ]


def _share(part: int, whole: int, note: str, unit: str = "") -> str:
    if not whole:
        return "unknown: no turn has a verdict"
    return f"{shown_share(part, whole)}, {part:,} of {whole:,}{unit}" + f" ({note})" * bool(note)


def _reasons(counts: Counter[str]) -> str:
    from studio.playground.records.verification.rows import in_words

    return ", ".join(f"{in_words(reason)}: {count:,}" for reason, count in counts.most_common())
