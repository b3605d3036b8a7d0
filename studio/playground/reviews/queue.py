"""Listing, finding and deciding the reviews of several stores, any of which may be out of order."""

import getpass
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from studio.playground.records.paging import Paging
from studio.playground.reviews.sources import Source, Unusable
from studio.runtime.durable.inbox import Inbox
from studio.runtime.serving.parts import sendable_text
from studio.runtime.verification.review import errors
from studio.runtime.verification.review.records import Decision, Review, Status
from studio.workspace.errors import InvalidInput, NotFound, Refused

PAGE_SIZE = 50
PENDING: tuple[Status, ...] = ("pending",)
CLOSED: tuple[Status, ...] = ("approved", "rejected", "withdrawn")


class AlreadyDecided(Refused):
    code = "already_decided"


@dataclass(frozen=True, slots=True)
class Entry:
    source: Source
    review: Review

    @property
    def run_id(self) -> str | None:
        """Of this project's Playground. Another project's file may hold that project's runs."""
        return self.review.owner.run_id if self.source.key == "project" else None


@dataclass(frozen=True, slots=True)
class Queue:
    entries: Sequence[Entry]
    paging: Paging
    problems: Sequence[str]


def read_queue(
    sources: Sequence[Source], statuses: Sequence[Status], page: int = 1, size: int = PAGE_SIZE
) -> Queue:
    """One store's reviews follow another's, so a page costs the same however far in it is."""
    counts, problems = [], []
    for source in sources:
        try:
            counts.append((source, source.read(partial(Inbox.count, statuses=statuses))))
        except Unusable as error:
            problems.append(error.message)
    paging = Paging(sum(count for _, count in counts), size, page)
    entries: list[Entry] = []
    start, end = paging.first - 1, paging.last
    for source, count in counts:
        offset = max(start, 0)
        if (limit := min(end, count) - offset) > 0:
            try:
                found = source.read(
                    partial(Inbox.page, statuses=statuses, limit=limit, offset=offset)
                )
                entries += [Entry(source, review) for review in found]
            except Unusable as error:
                problems.append(error.message)
        start, end = start - count, end - count
    return Queue(entries, paging, problems)


def find_review(sources: Sequence[Source], digits: str) -> Entry:
    """By its id, or by a start that no other id has."""
    digits = sendable_text(digits).strip()
    if not digits:
        raise InvalidInput("The review's id is empty. `studio review list` shows the ids.")
    found: list[Entry] = []
    problems = []
    for source in sources:
        try:
            reviews = source.read(partial(Inbox.starting_with, digits=digits))
            found += [Entry(source, review) for review in reviews]
        except Unusable as error:
            problems.append(error.message)
    found = [entry for entry in found if entry.review.id == digits] or found
    ids = sorted({entry.review.id for entry in found})
    if len(ids) > 1:
        raise InvalidInput(
            f"{ids[0]} and {ids[1]} both start with {digits!r}. Give more of the id."
        )
    if len(found) > 1 and found[-1].source.key != "named":
        places = " and in ".join(entry.source.name for entry in found)
        raise InvalidInput(
            f"The review {ids[0]} is in {places}. Name the second with --database, or unset "
            "STUDIO_DATABASE_URL for the first."
        )
    if found:
        return found[-1]
    if problems:
        raise Unusable(f"The review {digits[:40]!r} was not found. {' '.join(problems)}")
    raise NotFound(f"There is no review {digits[:40]!r}. Its run or task may have been deleted.")


def decide(entry: Entry, decision: Decision) -> Entry:
    try:
        with entry.source.opened() as inbox:
            return Entry(entry.source, inbox.decide(entry.review.id, decision))
    except errors.AlreadyDecided as error:
        raise AlreadyDecided(str(error)) from None
    except errors.UnknownReview as error:
        raise NotFound(str(error)) from None
    except errors.InvalidDecision as error:
        raise InvalidInput(str(error)) from None


def default_reviewer() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return ""
