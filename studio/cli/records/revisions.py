"""`verification revisions`, `rate` and `unrate`: was a revised answer better than the first?"""

from __future__ import annotations

from dataclasses import asdict
from enum import StrEnum
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from studio.cli import output
from studio.cli.options import HERE, FileOption, JsonOption, ProjectOption, Source, SourceOption
from studio.playground.records.figures import exact_time
from studio.runtime.bounded_json import bounded_text

if TYPE_CHECKING:
    from studio.playground.records import sources
    from studio.playground.records.verification.ratings import Rating, Revision
    from studio.workspace.project import Project

MAX_LISTED = 1_000
_SHOWN_CHARACTERS = 2_000


class Says(StrEnum):
    better = "better"
    same = "same"
    worse = "worse"


TurnArgument = Annotated[str, typer.Argument(metavar="TURN", help="An id from `revisions`.")]
TurnSourceOption = Annotated[
    Source | None, typer.Option("--source", help="Default: the one that has the turn.")
]


def revisions(
    rated: Annotated[bool, typer.Option("--rated", help="List all ratings instead.")] = False,
    count: Annotated[int, typer.Option("--count", min=1, max=MAX_LISTED, help="How many.")] = 5,
    source: SourceOption = Source.playground,
    policy: Annotated[str | None, typer.Option("--policy", metavar="ID")] = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the newest revised turns that have no rating, each with its two answers."""
    from studio.playground.records.verification.ratings import list_ratings, unrated

    with output.opened(project, file, as_json) as opened:
        ratings = list_ratings(opened, source.value, policy) if rated else []
        left = [] if rated else list(islice(unrated(opened, source.value, policy), count))
    if as_json and rated:
        output.print_json({"ratings": list(map(_rating_json, ratings))})
    elif as_json:
        output.print_json({"revisions": list(map(_revision_json, left))})
    elif ratings:
        for each in ratings:
            _print(each.revision, {"Rated": each.says, "Comment": each.comment})
    elif left:
        for revision in left:
            _print(revision, {})
        output.say("Rate one with: studio verification rate TURN better|same|worse")
    else:
        output.say(f"No {source} revision {'has a rating' if rated else 'is left to rate'}.")


def rate(
    turn: TurnArgument,
    says: Annotated[Says, typer.Argument(help="The revised answer, against the first.")],
    comment: Annotated[
        str | None, typer.Option("--comment", metavar="TEXT", help="Default: the one that it has.")
    ] = None,
    source: TurnSourceOption = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether a turn's revised answer was better than its first, or change that rating."""
    from studio.playground.records.verification.ratings import set_rating

    with output.opened(project, file, as_json) as opened:
        rating = set_rating(opened, _source(opened, turn, source), turn, says.value, comment)
    if as_json:
        output.print_json({"rating": _rating_json(rating)})
    else:
        output.say(f"Rated the revision of {turn}: {says.value}.")


def unrate(
    turn: TurnArgument,
    source: TurnSourceOption = None,
    project: ProjectOption = HERE,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Remove a rating, with its copy of the two answers."""
    from studio.playground.records.verification.ratings import remove_rating

    with output.opened(project, file, as_json) as opened:
        removed = remove_rating(opened, _source(opened, turn, source), turn)
    if as_json:
        output.print_json({"removed": _rating_json(removed)})
    else:
        output.say(f"Removed the rating of {turn}.")


def _source(project: Project, turn_id: str, named: Source | None) -> sources.Source:
    from studio.playground.records.verification.ratings import read_rating
    from studio.playground.records.verification.turns import read_turn

    if named:
        return named.value
    is_local = read_turn(project, "playground", turn_id) or read_rating(
        project, "playground", turn_id
    )
    return "playground" if is_local else "production"


def _revision_json(revision: Revision) -> dict[str, object]:
    return asdict(revision) | {"recorded_at": exact_time(revision.recorded_at)}


def _rating_json(rating: Rating) -> dict[str, object]:
    times = {"rated_at": exact_time(rating.rated_at), "revision": _revision_json(rating.revision)}
    return asdict(rating) | times


def _print(revision: Revision, more: dict[str, str]) -> None:
    output.say(f"{revision.turn_id}  {revision.policy_id}, route {revision.route}")
    texts = {"Request": revision.request, "First": revision.first, "Revised": revision.revised}
    for title, text in {**texts, **more}.items():
        if text != "":
            shown = "(not recorded)" if text is None else bounded_text(text, _SHOWN_CHARACTERS)
            output.say(f"  {title:<9}" + shown.replace("\n", "\n" + " " * 11))
    output.say("")
