"""Each change to a task, as one transaction. That is what keeps a turn from running twice."""

import hashlib
import logging
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from pydantic import TypeAdapter

from studio.runtime.durable.errors import Fenced
from studio.runtime.durable.outbox import OutboxRows
from studio.runtime.durable.reviews import ReviewRows
from studio.runtime.durable.store import Session
from studio.runtime.durable.tables import now
from studio.runtime.durable.tasks import Receipt, TaskQuery, TaskRow, TaskRows
from studio.runtime.serving.parts import Content
from studio.runtime.serving.tasks.refusals import InvalidMessage, NotCancelable, NotNow, UnknownTask
from studio.runtime.serving.tasks.task import FINISHED, Said, Task, new_id
from studio.runtime.serving.turns import TurnFailed

logger = logging.getLogger("studio.runtime.serving")

PRUNED_AT_ONCE = 200
MAX_RECOVERIES = 3
"""A turn that kills its process must not kill every later one."""
INTERRUPTED = TurnFailed(
    "The server stopped during this turn, and some of its work may have been done.",
    code="TURN_INTERRUPTED",
)

_TASK = TypeAdapter(Task)
_CONTENT = TypeAdapter(Content)


class Arrival(NamedTuple):
    message: Said
    task_id: str = ""
    context_id: str = ""


class Sweep(NamedTuple):
    unattended: list[str]
    """The tasks whose turn nothing runs any more, or whose review has been decided."""
    cancelled: list[str]
    """Those that still run here, though they were cancelled."""


def thread_prefix(agent: str) -> str:
    """Agents may share a store, and callers choose their own context ids."""
    return f"{hashlib.sha256(agent.encode()).hexdigest()[:12]}:"


class Ledger:
    """One worker's view. Every method blocks.

    Locks are taken in one order: a message or pruning, then conversations, then rows.
    """

    def __init__(self, session: Session, agent: str, *, has_threads: bool, recovers: bool) -> None:
        self._session = session
        self._recovers = recovers
        self._agent = agent
        self._prefix = thread_prefix(agent)
        self._has_threads = has_threads
        self._active: dict[str, Task] = {}
        """Each task whose turn runs here, as it was when that began."""

    def admit(self, arrival: Arrival) -> tuple[Task, bool]:
        """The message's task, and whether it is now this worker's to run."""
        message = arrival.message
        digest = hashlib.sha256(_CONTENT.dump_json(message.content)).hexdigest()
        with self._session.writing() as connection:
            rows = TaskRows(connection, self._agent)
            self._session.lock(connection, f"message {self._prefix}{message.id}")
            if arrival.context_id:
                self._session.lock(connection, self._thread(arrival.context_id))
            # A task that was pruned just now took its receipt with it.
            if (receipt := rows.receipt(message.id)) and (first := rows.get(receipt.task_id)):
                return self._repeated(rows, first, arrival, digest == receipt.digest), False
            waiting = self._addressed(rows, arrival)
            if waiting and _only_asks_after(ReviewRows(connection), waiting):
                rows.add_receipt(message.id, Receipt(waiting.id, digest))
                task, is_ours = self._attended(rows, waiting, wakes=True, is_heard=True)
            else:
                task = (waiting or Task(new_id(), arrival.context_id or new_id())).given(message)
                row = self._row(task, running=True)
                (rows.save if waiting else rows.add)(row)
                rows.add_receipt(message.id, Receipt(task.id, digest))
                task, is_ours = _task(row), True
        if is_ours:
            self._active[task.id] = task
        return task, is_ours

    def look(self, task_id: str, *, adopting: bool, for_caller: bool = True) -> tuple[Task, bool]:
        """The task, and whether its turn is now this worker's: its own is gone, or it was woken."""
        with self._session.reading() as connection:
            row = _existing(TaskRows(connection, self._agent).peek(task_id))
            task = _task(row)
            # A turn that left its decision untouched would be woken for ever.
            decided = _decided_review(ReviewRows(connection), task)
            wakes = adopting and decided not in (None, task.woken_by)
        is_heard = for_caller and task.is_unheard and task.state == "input_required"
        if wakes or is_heard:
            with self._session.writing() as connection:
                rows = TaskRows(connection, self._agent)
                task = _task(_existing(rows.get(task_id)))
                task, is_ours = self._attended(rows, task, wakes=wakes, is_heard=is_heard)
            if is_ours:
                self._active[task_id] = task
            return task, is_ours
        if not self._is_orphan(row.id, row.worker):
            return task, False
        with self._session.writing() as connection:
            rows = TaskRows(connection, self._agent)
            row = _existing(rows.get(task_id))
            if not self._is_orphan(row.id, row.worker):
                return _task(row), False
            task = self._present(rows, row)
            if task.state != "working" or not (adopting and self._may_adopt(task)):
                return task, False
            task = self._save(rows, task.recovered(), running=True)
        logger.warning("Task %s of %r was cut off, and goes on here.", task_id, self._agent)
        self._active[task_id] = task
        return task, True

    def answer(self, task_id: str, answer: Content, subject: bytes | None, *, done: bool) -> Task:
        """Store the answer and, with it or not at all, the debt of scoring `subject`."""
        with self._session.writing() as connection:
            rows = TaskRows(connection, self._agent)
            task = _task(row := _existing(rows.get(task_id)))
            if row.worker != self._session.worker:
                raise Fenced("Another worker has taken the task over.")
            if task.state != "working":
                return self._save(rows, task)
            if subject is not None:
                outbox = OutboxRows(connection, self._agent, self._session.worker)
                outbox.add(task_id, task.trace_id, subject)
            task = task.answered(answer)
            return self._save(rows, task.completed() if done else task, running=not done)

    def end(self, task_id: str, step: Callable[[Task], Task] | None = None) -> Task:
        """End a turn. `step` applies only to a task that is neither answered nor cancelled."""
        with self._session.writing() as connection:
            rows = TaskRows(connection, self._agent)
            row = _existing(rows.get(task_id))
            is_ours = row.worker == self._session.worker
            return self._ended(rows, row, step) if is_ours else _task(row)

    def let_go(self, task: Task) -> None:
        """Nothing runs this turn any more. If it wasn't ended, the next to look at it does that."""
        if self._active.get(task.id) is task:
            del self._active[task.id]

    def page(self, query: TaskQuery) -> tuple[list[Task], int]:
        with self._session.reading() as connection:
            rows, total = TaskRows(connection, self._agent).page(query)
        return list(map(_task, rows)), total

    def cancel(self, task_id: str) -> Task:
        with self._session.writing() as connection:
            rows = TaskRows(connection, self._agent)
            held = _existing(rows.get(task_id))
            task = self._present(rows, held)
            if task.state == "canceled":
                return task
            if task.state not in ("working", "input_required"):
                raise NotCancelable("The task has already ended, or has its answer.")
            # Its worker keeps the conversation until the turn has really stopped.
            row = self._row(task.canceled(), running=False)
            rows.save(replace(row, worker=held.worker, holds=held.holds if held.worker else None))
            ReviewRows(connection).withdraw(task_id=task_id)
            return _task(row)

    def sweep(self) -> Sweep:
        with self._session.reading() as connection:
            running = TaskRows(connection, self._agent).running()
            decided = ReviewRows(connection).tasks_to_wake(self._agent)
        own = self._session.worker
        dead = {each for each in {row[2] for row in running} if not self._session.is_alive(each)}
        return Sweep(
            [
                task_id
                for task_id, _, worker in running
                if worker in dead or (worker == own and task_id not in self._active)
            ]
            + decided,
            [each for each, state, _ in running if state == "canceled" and each in self._active],
        )

    def prune(self, before: int) -> bool:
        """Delete some tasks that finished before then, and say whether there may be more."""
        with self._session.writing() as connection:
            rows = TaskRows(connection, self._agent)
            self._session.lock(connection, f"pruning {self._prefix}")
            old = rows.old(FINISHED, before, PRUNED_AT_ONCE)
            # A conversation that is getting a new task must keep its checkpoints.
            self._session.lock(connection, *map(self._thread, set(old.values())))
            for context_id in rows.delete(old):
                self._session.delete_checkpoints(connection, self._thread(context_id))
            ReviewRows(connection).delete(task_ids=old)
            OutboxRows(connection, self._agent, self._session.worker).delete_old(before)
        return len(old) == PRUNED_AT_ONCE

    def _attended(
        self, rows: TaskRows, task: Task, *, wakes: bool, is_heard: bool
    ) -> tuple[Task, bool]:
        """Wake a task whose review is decided, and note that its caller has had news of it."""
        decided = _decided_review(ReviewRows(rows.connection), task) if wakes else None
        task = task.woken(decided) if decided else task
        was_unheard, task = task.is_unheard, task.heard() if is_heard else task
        if decided:
            return self._save(rows, task, running=True), True
        if was_unheard and is_heard and (row := rows.get(task.id)):
            rows.save(replace(row, document=_TASK.dump_json(task).decode()))
        return task, False

    def _repeated(self, rows: TaskRows, row: TaskRow, arrival: Arrival, is_same: bool) -> Task:
        task = self._present(rows, row)
        if (
            not is_same
            or arrival.task_id not in ("", task.id)
            or arrival.context_id not in ("", task.context_id)
        ):
            raise InvalidMessage("Another message had this messageId. Give each a new one.")
        return task

    def _addressed(self, rows: TaskRows, arrival: Arrival) -> Task | None:
        """The task that the message resumes, or asks after. None if it starts one."""
        if arrival.task_id:
            task = self._present(rows, _existing(rows.get(arrival.task_id)))
            if arrival.context_id not in ("", task.context_id):
                raise InvalidMessage("The task belongs to another contextId.")
            if task.woken_by:
                return task
            if task.state in FINISHED:
                raise NotNow(f"The task is {task.state}. Send a message with no taskId.")
        else:
            thread = self._thread(arrival.context_id)
            if not arrival.context_id or (holder := rows.holding(thread)) is None:
                return None
            task = self._present(rows, holder)
            if rows.holding(thread) is None:
                return None
        if task.state != "input_required":
            raise NotNow(f"Task {task.id} is still working. Send this when it has ended or asked.")
        return task

    def _present(self, rows: TaskRows, row: TaskRow) -> Task:
        """The task as it stands, once a cut-off turn that can't be taken again has been ended."""
        task = _task(row)
        if not self._is_orphan(row.id, row.worker):
            return task
        if task.state == "working":
            if self._recovers and task.recoveries < MAX_RECOVERIES:
                return task
            logger.warning("Task %s of %r was cut off, and has failed.", row.id, self._agent)
        return self._ended(rows, row, None)

    def _may_adopt(self, task: Task) -> bool:
        """Last chances are taken one by one, or a deadly turn would use up its neighbours' too."""
        is_taking_one = any(it.recoveries == MAX_RECOVERIES for it in list(self._active.values()))
        return task.recoveries < MAX_RECOVERIES - 1 or not is_taking_one

    def _ended(self, rows: TaskRows, row: TaskRow, step: Callable[[Task], Task] | None) -> Task:
        task = _task(row)
        if task.state == "scoring":
            task = task.completed()
        elif task.state == "working":
            task = step(task) if step else task.failed(INTERRUPTED)
        return self._save(rows, task)

    def _is_orphan(self, task_id: str, worker: str | None) -> bool:
        if worker == self._session.worker:
            return task_id not in self._active
        return worker is not None and not self._session.is_alive(worker)

    def _save(self, rows: TaskRows, task: Task, *, running: bool = False) -> Task:
        row = self._row(task, running=running)
        rows.save(row)
        if task.state in FINISHED:
            ReviewRows(rows.connection).withdraw(task_id=task.id)
        return replace(task, updated_at=row.updated_at)

    def _row(self, task: Task, *, running: bool) -> TaskRow:
        task = replace(task, updated_at=now())
        holds = self._has_threads and (running or task.state == "input_required")
        return TaskRow(
            task.id,
            task.context_id,
            task.state,
            self._session.worker if running else None,
            self._thread(task.context_id) if holds else None,
            task.updated_at,
            _TASK.dump_json(task).decode(),
        )

    def _thread(self, context_id: str) -> str:
        return self._prefix + context_id


def _only_asks_after(reviews: ReviewRows, task: Task) -> bool:
    """Whether a message to it starts nothing. So no caller can release their own held answer."""
    if task.woken_by and (task.is_unheard or task.state != "input_required"):
        return True
    return _review_status(reviews, task) is not None


def _decided_review(reviews: ReviewRows, task: Task) -> str | None:
    """Parallel branches may each wait for one, of which the caller is shown only the first."""
    if (status := _review_status(reviews, task)) == "pending":
        return reviews.first_to_act_on(task.id)
    return task.awaited_review if status in ("approved", "rejected") else None


def _review_status(reviews: ReviewRows, task: Task) -> str | None:
    """None also if the task only passes on the notice of a child's review."""
    review_id = task.awaited_review
    return reviews.status(review_id, task.id) if review_id else None


def _existing(row: TaskRow | None) -> TaskRow:
    if row is None:
        raise UnknownTask
    return row


def _task(row: TaskRow) -> Task:
    return _TASK.validate_json(row.document)
