"""`labels`: saying whether a score or a verdict was right."""

from __future__ import annotations

from dataclasses import asdict, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
from studio.cli.options import HERE, FileOption, JsonOption, ProjectOption, Source
from studio.playground.records.figures import counted, exact_time, shown_score
from studio.runtime.bounded_json import bounded_text
from studio.workspace.live import LiveSurvey

if TYPE_CHECKING:
    from studio.playground.records.labels.copies import Item
    from studio.playground.records.labels.label import Judged, Labelled
    from studio.playground.records.labels.policies import Policy
    from studio.playground.records.labels.targets import HeldAttempt, Target
    from studio.workspace.project import Project

app = typer.Typer(name="labels", help="Label scores and verdicts.", no_args_is_help=True)

MAX_SAMPLE = 1_000
_CELL_CHARACTERS = 48
_SHOWN_CHARACTERS = 2_000


class Says(StrEnum):
    right = "right"
    wrong = "wrong"


class Among(StrEnum):
    passes = "passes"
    failures = "failures"
    all = "all"


_POLICY = typer.Argument(metavar="POLICY", help="A policy id, its start, or a score's name.")
TargetArgument = Annotated[
    str,
    typer.Argument(
        metavar="ID", help="From `sample`, `run` or `list`, or REVIEW_ID:ATTEMPT for a held answer."
    ),
]
DatabaseOption = Annotated[
    str | None,
    typer.Option("--database", metavar="URL|PATH", help="A served app's store, for a review."),
]


@app.command()
def policies(
    project: ProjectOption = HERE, file: FileOption = None, as_json: JsonOption = False
) -> None:
    """Count the labels of each policy that has scores or labels."""
    from studio.playground.records.labels.policies import list_policies

    with output.opened(project, file, as_json) as opened:
        found = list_policies(opened, LiveSurvey(opened))
    if as_json:
        output.print_json({"policies": list(map(_policy_json, found))})
    elif found:
        headings = ["Policy", "Name", "Node", "Labels", "Sampled", "Wrong passes", "Wrong failures"]
        output.print_table(headings, map(_policy_row, found))
    else:
        output.say("Nothing to label yet. Run a flow that has an evaluator with `studio run`.")


@app.command()
def sample(
    policy: Annotated[str, _POLICY],
    among: Annotated[Among, typer.Option("--of", help="What to draw from.")] = Among.passes,
    count: Annotated[int, typer.Option("--count", min=1, max=MAX_SAMPLE, help="How many.")] = 5,
    source: Annotated[
        Source | None, typer.Option("--source", help="Default: the one that has its scores.")
    ] = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draw scores that have no label, at random. Asking again gives the same ones."""
    from studio.playground.records.labels import queues

    with output.opened(project, file, as_json) as opened:
        chosen = _policy(opened, policy)
        whose = source.value if source else chosen.usual_source
        population = queues.Population(chosen.id, whose, among.value)
        items = queues.sample(opened, population, count)
        size = queues.queue_sizes(opened, chosen.id, whose)[among.value]
    if as_json:
        about = {"policy_id": chosen.id, "source": whose, "of": among, "population": size}
        output.print_json(about | {"scores": list(map(_item_json, items))})
    elif items:
        _print_items(items)
    else:
        what = "scores" if among is Among.all else among.value
        output.say(f"The policy {chosen.id} has no {whose} {what} left to label.")


@app.command()
def run(
    run_id: Annotated[str, typer.Argument(metavar="RUN", help="As `studio run` prints it.")],
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the scores and verdicts of one run that can be labelled, with their ids."""
    from studio.playground.records.labels.queues import items_of_run

    with output.opened(project, file, as_json) as opened:
        items = items_of_run(opened, run_id)
    if as_json:
        output.print_json({"scores": list(map(_item_json, items))})
    elif items:
        _print_items(items)
    else:
        output.say("That run has no score or verdict to label.")


@app.command("set")
def set_(
    target: TargetArgument,
    says: Annotated[Says, typer.Argument(help="Whether the score or verdict was right.")],
    comment: Annotated[
        str | None, typer.Option("--comment", metavar="TEXT", help="Default: the one that it has.")
    ] = None,
    database: DatabaseOption = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Label a score or a verdict, or change its label. The score stays as it is."""
    from studio.playground.records.labels.labelling import set_label

    with output.opened(project, file, as_json) as opened:
        labelled = set_label(opened, _target(target, database), says is Says.right, comment)
    if as_json:
        output.print_json({"label": _label_json(labelled)})
    else:
        output.say(f"Labelled {says.value}: {_verdict(labelled.judged)}.")


@app.command()
def remove(
    target: TargetArgument,
    database: DatabaseOption = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove a label, with its copy of what was judged."""
    from studio.playground.records.labels.labelling import remove_label

    with output.opened(project, file, as_json) as opened:
        removed = remove_label(opened, _target(target, database))
    if as_json:
        output.print_json({"removed": _label_json(removed)})
    else:
        output.say(f"Removed the label of {_verdict(removed.judged)}.")


@app.command("list")
def list_(
    policy: Annotated[str | None, _POLICY] = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the labels, the last changed first. The JSON has each one's copy of what was judged."""
    from studio.playground.records.labels.stored import list_labels

    with output.opened(project, file, as_json) as opened:
        found = list_labels(opened, None if policy is None else _policy(opened, policy).id)
    if as_json:
        output.print_json({"labels": list(map(_label_json, found))})
    elif found:
        headings = ["Id", "Label", "Score", "Policy", "Chosen", "By", "Answer", "Comment"]
        output.print_table(headings, map(_label_row, found))
    else:
        output.say("No labels yet. `studio labels sample POLICY` draws scores to label.")


def _policy(project: Project, typed: str) -> Policy:
    from studio.playground.records.labels.policies import list_policies, named_policy

    return named_policy(list_policies(project, LiveSurvey(project)), typed)


def _target(typed: str, database: str | None) -> Target | HeldAttempt:
    from studio.playground.records.labels.targets import HeldAttempt, read_target

    target = read_target(typed)
    return replace(target, database=database) if isinstance(target, HeldAttempt) else target


def _judged_json(judged: Judged) -> dict[str, object]:
    return asdict(judged) | {"recorded_at": exact_time(judged.recorded_at)}


def _item_json(item: Item) -> dict[str, object]:
    return {"id": str(item.target), "judged": _judged_json(item.judged)}


def _label_json(labelled: Labelled) -> dict[str, object]:
    return asdict(labelled.label) | {
        "labelled_at": exact_time(labelled.label.labelled_at),
        "policy_id": labelled.judged.policy_id,
        "should_pass": labelled.should_pass,
        "judged": _judged_json(labelled.judged),
    }


def _policy_json(policy: Policy) -> dict[str, object]:
    counts = policy.labels
    return {
        "policy_id": policy.id,
        "name": policy.name,
        "node": policy.node or None,
        "is_earlier": policy.is_earlier,
        "sources": policy.sources,
        "labels": counts.of(),
        "sampled": counts.sampled,
        **{
            outcome: {"right": counts.of(outcome, True), "wrong": counts.of(outcome, False)}
            for outcome in ("passed", "failed", "unjudged")
        },
    }


def _policy_row(policy: Policy) -> list[str]:
    counts = policy.labels
    return [
        policy.id,
        policy.name + " (earlier)" * policy.is_earlier,
        policy.node,
        f"{counts.of():,}",
        f"{counts.sampled:,}",
        *(f"{counts.of(each, False):,} of {counts.of(each):,}" for each in ("passed", "failed")),
    ]


def _label_row(labelled: Labelled) -> list[str]:
    label, judged = labelled.label, labelled.judged
    return [
        label.id,
        "right" if label.is_right else "wrong",
        _verdict(judged),
        judged.policy_id,
        label.chosen,
        label.labelled_by,
        *(bounded_text(text, _CELL_CHARACTERS) for text in (judged.answer or "", label.comment)),
    ]


def _verdict(judged: Judged) -> str:
    figure = "" if judged.score is None else shown_score(judged.score, judged.threshold)
    attempt = f"at attempt {judged.attempt}" if judged.attempt else ""
    outcome = "scored" if judged.outcome == "unjudged" else judged.outcome
    return " ".join(filter(None, (judged.name, outcome, figure, attempt)))


def _print_items(items: list[Item]) -> None:
    for item in items:
        judged = item.judged
        output.say(f"{item.target}  {_verdict(judged)}")
        missed = ", ".join(each.name for each in judged.criteria if each.passed is False)
        texts = {"Request": judged.request, "Answer": judged.answer, "Reason": judged.reason}
        for title, text in (texts | {"Missed": missed}).items():
            if text != "":
                shown = "(not recorded)" if text is None else bounded_text(text, _SHOWN_CHARACTERS)
                output.say(f"  {title:<9}" + shown.replace("\n", "\n" + " " * 11))
        output.say("")
    output.say(f"{counted(len(items), 'score')}. Label one with: studio labels set ID right|wrong")
