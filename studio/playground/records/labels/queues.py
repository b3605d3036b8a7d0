"""A policy's scores in a fixed random order. Any start of it is a uniform sample.

The order is that of an index, so a step costs the same among a million scores as among ten.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from heapq import merge
from itertools import chain, islice
from operator import itemgetter
from typing import get_args

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, func, select

from studio.playground.records.labels.copies import Item, read_item
from studio.playground.records.labels.label import Queue
from studio.playground.records.labels.pools import Pool, pools_of, targets_in_run
from studio.playground.records.labels.targets import Target
from studio.playground.records.sources import Source
from studio.store.tables import LabelRow, RunRow
from studio.workspace.errors import NotFound
from studio.workspace.project import Project

_FIRST_BATCH, _LARGEST_BATCH = 16, 1_024

_Drawn = tuple[int, Target]


@dataclass(frozen=True, slots=True)
class Population:
    policy_id: str
    source: Source
    queue: Queue


@dataclass(frozen=True, slots=True)
class Position:
    """A place in a queue. Its neighbours are given by their draws."""

    item: Item | None = None
    before: int | None = None
    """The one just before, with a label or without."""
    after: int | None = None
    """The next that has no label. From the end, it goes round to those that were skipped."""


def queue_sizes(project: Project, policy_id: str, source: Source) -> dict[Queue, int]:
    """With the scores that have a label."""
    sizes: dict[Queue, int] = dict.fromkeys(get_args(Queue), 0)
    with project.database.session() as session:
        for pool, own in pools_of(source):
            every = select(func.count()).where(*own, col(pool.table.policy_id) == policy_id)
            for verdict in pool.verdicts["all"]:
                count = session.exec(every.where(pool.verdict == verdict)).one()
                for queue in sizes:
                    sizes[queue] += count if verdict in pool.verdicts[queue] else 0
    return sizes


def sample(project: Project, of: Population, size: int) -> list[Item]:
    """The first that have no label yet."""
    if not project.has_records:
        return []
    with project.database.session() as session:
        drawn = list(islice(_unlabelled(session, of, -1), size))
    return [item for _, target in drawn if (item := read_item(project, target))]


def position(project: Project, of: Population, at: int | None) -> Position:
    """At that draw if a score still has it, else at the first that has no label."""
    if not project.has_records:
        return Position()
    with project.database.session() as session:
        here = None if at is None else next(_drawn(session, of, at - 1), None)
        if here is None or here[0] != at:
            here = next(_unlabelled(session, of, -1), None)
        if here is None:
            return Position()
        draw, target = here
        onward = chain(_unlabelled(session, of, draw), _unlabelled(session, of, -1))
        after = next((d for d, each in onward if each.label_id != target.label_id), None)
        earlier = (
            session.exec(
                select(func.max(p.draw)).select_from(p.table).where(*w, p.draw < draw)
            ).one()
            for p, w in _parts(of)
        )
        before = max((each for each in earlier if each is not None), default=None)
    return Position(read_item(project, target), before, after)


def items_of_run(project: Project, run_id: str) -> list[Item]:
    """For a person to pick from."""
    if project.has_records:
        with project.database.session() as session:
            if session.exec(select(RunRow.id).where(RunRow.id == run_id)).first():
                found = (read_item(project, t) for _, t in targets_in_run(session, run_id))
                return list(filter(None, found))
    raise NotFound(f"There is no run {run_id!r}.")


def _parts(of: Population) -> Iterator[tuple[Pool, list[ColumnElement[bool]]]]:
    """Each is one stretch of an index."""
    for pool, own in pools_of(of.source):
        for verdict in pool.verdicts[of.queue]:
            yield pool, [*own, col(pool.table.policy_id) == of.policy_id, pool.verdict == verdict]


def _unlabelled(session: Session, of: Population, after: int) -> Iterator[_Drawn]:
    seen = set(session.exec(select(LabelRow.id).where(LabelRow.policy_id == of.policy_id)))
    for draw, target in _drawn(session, of, after):
        if target.label_id not in seen:
            seen.add(target.label_id)
            yield draw, target


def _drawn(session: Session, of: Population, after: int) -> Iterator[_Drawn]:
    parts = (_in_order(session, pool, which, after) for pool, which in _parts(of))
    for draw, target in merge(*parts, key=itemgetter(0)):
        yield draw, replace(target, chosen=of.queue)


def _in_order(
    session: Session, pool: Pool, which: list[ColumnElement[bool]], after: int
) -> Iterator[_Drawn]:
    size = _FIRST_BATCH
    query = pool.naming.where(*which).order_by(pool.draw)
    while batch := list(pool.targets(session, query.where(pool.draw > after).limit(size))):
        yield from batch
        after, size = batch[-1][0], min(4 * size, _LARGEST_BATCH)
