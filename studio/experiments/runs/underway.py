"""One run of one case while it lasts: what it is supplied with, and when it is over."""

import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

from studio.experiments.cases.case import Case
from studio.experiments.runs.conduct import Conduct
from studio.experiments.runs.episodes import User
from studio.experiments.runs.paths import paths_of
from studio.experiments.runs.replay import Replay
from studio.playground.protocol import (
    Begin,
    Calling,
    CaseEvent,
    Ended,
    Failure,
    Step,
    Supply,
    Turned,
)

PARALLEL_SECONDS = 1.0
"""How long a call that comes before its turn waits for the ones that may be on their way."""


class Job(NamedTuple):
    case: Case
    repetition: int


class Underway:
    """Begins at once."""

    def __init__(self, job: Job, send: Callable[[Step], None]) -> None:
        document = job.case.document
        episode, replays = document.get("episode"), document["mode"] == "replay"
        self.job, self.id = job, secrets.token_hex(6)
        self.conduct = Conduct()
        self.started_at = time.time()
        self.began = time.monotonic()
        self.is_over = False
        self.needs_stopping = False
        """Whether the worker's side of it goes on, though it is over."""
        self.log = ""
        self._send = send
        self._replay = Replay(paths_of(document)) if replays else None
        self._user = User(episode["user_policy"]) if episode else None
        self._early: list[tuple[Calling, float]] = []
        world = episode["initial_state"] if episode else None
        send(Begin(self.id, document["input"], document["context"], replays, world))

    def hear(self, event: CaseEvent) -> None:
        self.conduct.hear(event)
        if isinstance(event, Calling) and self._replay:
            self._early.append((event, time.monotonic() + PARALLEL_SECONDS))
            self.supply_calls()
        elif isinstance(event, Turned):
            waits = self._user is not None and event.ended.status in ("completed", "interrupted")
            if self._user and waits and (said := self._user.reply(self.conduct)):
                self._send(Supply(self.id, None, said[0]))
            else:
                self.is_over, self.needs_stopping = True, waits

    def supply_calls(self) -> None:
        """Give each waiting call its output if it is due one, or end as diverged."""
        while self._replay and not self.is_over and self._supply_one(self._replay):
            pass

    def fail(self, failure: Failure) -> None:
        self.conduct.last, self.is_over = Turned(Ended("failed", failure=failure)), True

    def _supply_one(self, replay: Replay) -> bool:
        calls = self.conduct.calls
        for call, until in self._early:
            is_overdue = time.monotonic() > until
            if output := replay.take(call, calls, may_skip=is_overdue and self._has_company(call)):
                self._early = [each for each in self._early if each[0] is not call]
                self.conduct.returned[call.number] = output[0]
                self._send(Supply(self.id, call.number, output[0]))
                return True
            if is_overdue or not replay.has_step_for(call, calls):
                self.conduct.diverged_at = call
                self.is_over = self.needs_stopping = True
                break
        return False

    def _has_company(self, call: Calling) -> bool:
        """Whether another branch is running, which may yet make the calls that come before it."""
        own, key = set(), call.visit
        while key and (visit := self.conduct.visits.get(key)):
            own.add(key)
            key = visit.start.inside
        return any(visit.key not in own for visit in self.conduct.open_visits)
