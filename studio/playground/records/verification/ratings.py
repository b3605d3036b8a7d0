"""Ratings: a person's word on whether a turn's revised answer was better than its first."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias, cast, get_args

from pydantic import TypeAdapter
from sqlalchemy.dialects.sqlite import insert
from sqlmodel import col, delete, func, select, update

from studio.playground.records.labels.labelling import checked_comment
from studio.playground.records.labels.texts import MAX_TEXT_CHARACTERS
from studio.playground.records.sources import Source
from studio.playground.records.verification.turns import VerifiedTurn, find_revised, read_turn
from studio.playground.reviews.queue import default_reviewer
from studio.runtime.bounded_json import bounded_text
from studio.runtime.serving.parts import sendable_text
from studio.store.tables import RatingRow
from studio.workspace.errors import InvalidInput, NotFound
from studio.workspace.project import Project

Says: TypeAlias = Literal["better", "same", "worse"]
SAYS: tuple[Says, ...] = get_args(Says)


@dataclass(frozen=True, slots=True, kw_only=True)
class Revision:
    """A copy of the two answers. `None` is what wasn't recorded."""

    version: Literal[1] = 1
    source: Source
    turn_id: str
    policy_id: str
    route: str
    recorded_at: float
    verdict: str
    """The evaluator's, on the revised answer."""
    request: str | None
    first: str | None
    revised: str | None


@dataclass(frozen=True, slots=True)
class Rating:
    says: Says
    comment: str
    rated_by: str
    rated_at: float
    revision: Revision


_REVISION = TypeAdapter(Revision)


def set_rating(
    project: Project, source: Source, turn_id: str, says: Says, comment: str | None = None
) -> Rating:
    """Without `comment`, it keeps the one that it has. Its turn may be gone once it is rated."""
    changes: dict[str, Any] = {"says": says, "rated_at": time.time()}
    changes["rated_by"] = sendable_text(default_reviewer())
    changes |= {} if comment is None else {"comment": checked_comment(comment)}
    if turn := read_turn(project, source, turn_id):
        copy = asdict(_revision_of(turn, source))
        row = {name: copy[name] for name in ("source", "turn_id", "policy_id")}
        new = insert(RatingRow).values(row | {"comment": "", "revision": copy} | changes)
        with project.database.session() as session:
            session.exec(new.on_conflict_do_update(["source", "turn_id"], set_=changes))
    elif project.has_records:
        with project.database.session() as session:
            session.exec(update(RatingRow).where(*_named(source, turn_id)).values(changes))
    if (rating := read_rating(project, source, turn_id)) is None:
        raise NotFound(
            f"There is no turn {turn_id[:80]!r}, so nothing was rated. "
            "See `studio verification revisions`."
        )
    return rating


def remove_rating(project: Project, source: Source, turn_id: str) -> Rating:
    """Return what was removed."""
    if (removed := read_rating(project, source, turn_id)) is None:
        raise NotFound("That turn has no rating, so nothing was removed.")
    with project.database.session() as session:
        session.exec(delete(RatingRow).where(*_named(source, turn_id)))
    return removed


def read_rating(project: Project, source: Source, turn_id: str) -> Rating | None:
    return next(iter(_ratings(project, _named(source, turn_id))), None)


def list_ratings(project: Project, source: Source, policy_id: str | None = None) -> list[Rating]:
    """The last changed first."""
    which = [col(RatingRow.policy_id) == policy_id] if policy_id else []
    return _ratings(project, [col(RatingRow.source) == source, *which])


def unrated(project: Project, source: Source, policy_id: str | None = None) -> Iterator[Revision]:
    """Newest first."""
    if project.has_records:
        with project.database.session() as session:
            rated = set(session.exec(select(RatingRow.turn_id).where(RatingRow.source == source)))
        for turn in find_revised(project, source, policy_id, but=rated):
            yield _revision_of(turn, source)


def count_ratings(project: Project, source: Source, policy_id: str) -> Counter[Says]:
    query = select(RatingRow.says, func.count()).group_by(RatingRow.says)
    query = query.where(RatingRow.source == source, RatingRow.policy_id == policy_id)
    with project.database.session() as session:
        return Counter({cast(Says, says): count for says, count in session.exec(query)})


def _revision_of(turn: VerifiedTurn, source: Source) -> Revision:
    if turn.revision is None:
        raise InvalidInput("That turn has no first and revised answer to compare.")
    first, revised = turn.revision
    return Revision(
        source=source,
        turn_id=turn.id,
        policy_id=revised.event.policy_id,
        route=revised.event.route_decision,
        recorded_at=revised.recorded_at,
        verdict=revised.event.decision,
        request=_cut(first.request),
        first=_cut(first.candidate),
        revised=_cut(revised.candidate),
    )


def _named(source: Source, turn_id: str) -> list[Any]:
    return [col(RatingRow.source) == source, col(RatingRow.turn_id) == turn_id]


def _ratings(project: Project, which: list[Any]) -> list[Rating]:
    if not project.has_records:
        return []
    query = select(RatingRow).where(*which).order_by(col(RatingRow.rated_at).desc())
    with project.database.session() as session:
        return list(map(_rating_of, session.exec(query)))


def _rating_of(row: RatingRow) -> Rating:
    revision = _REVISION.validate_python(row.revision)
    return Rating(cast(Says, row.says), row.comment, row.rated_by, row.rated_at, revision)


def _cut(text: str | None) -> str | None:
    return text and bounded_text(text, MAX_TEXT_CHARACTERS)
