"""Hearing each node start and end."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.constants import START
from langgraph.errors import GraphInterrupt, ParentCommand

from studio.playground.protocol import Failure, Visited, VisitKey, VisitStatus
from studio.playground.worker.channel import Send
from studio.playground.worker.code import ProjectCode
from studio.playground.worker.history import History
from studio.playground.worker.journal import TURN, Began, Journal, Returned
from studio.playground.worker.values import Allowance
from studio.runtime.langchain_run import node_path

_TURN_RUN = UUID(int=0)


@dataclass(slots=True)
class _Visit:
    key: VisitKey
    inside: _Visit | None
    ended: bool = False
    printed: int = 0
    given: Any = None
    """The input of a workflow's step."""
    last_step: int = 0
    """Of the visits inside it."""
    earlier_steps: dict[UUID | None, int] = field(default_factory=dict)
    """For each run of a graph inside it, the steps that came before that run."""


_latest: ContextVar[_Visit | None] = ContextVar("visit", default=None)


def current_visit() -> VisitKey | None:
    """The visit that the calling code is part of. A node's evaluators are part of its visit."""
    visit = _innermost_open()
    return visit.key if visit else None


def count_printed(characters: int) -> tuple[VisitKey | None, int]:
    """The calling code's visit, and how much it had printed before these."""
    if (visit := _innermost_open()) is None:
        return None, 0
    visit.printed += characters
    return visit.key, visit.printed - characters


def _innermost_open() -> _Visit | None:
    # A visit's end is heard in another context than its start, so the variable can't be reset.
    visit = _latest.get()
    while visit and visit.ended:
        visit = visit.inside
    return visit


class Visits(BaseCallbackHandler):
    """A callback, not a stream, so that a node lights up even if it then blocks the event loop."""

    run_inline = True

    def __init__(self, history: History, journal: Journal, code: ProjectCode, send: Send) -> None:
        self._journal = journal
        self._code = code
        self._send = send
        self._to_json = Allowance().to_json
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._open: dict[UUID, _Visit] = {}
        self._by_task: dict[str, VisitKey] = {}
        self._continued: dict[str, VisitKey] = {}
        self.scope = ""
        """The served agent's node, which every other is inside. Empty for a flow."""
        self.tell: Callable[[str, Any, Any], tuple[str, Failure | None]] | None = None
        """For a workflow: from a step's name, input and output, what it did and how it failed."""
        self.askers: dict[str, str] = {}
        """The node that raised each interrupt, by the interrupt's id."""
        # New visits are numbered after the earlier ones, and a task that goes on keeps its number.
        for entry in history.entries:
            if isinstance(entry, Began):
                node, number = self._continued[entry.task_id] = entry.visit
                self._counts[node] = max(self._counts[node], number)
        if target := history.target:
            self._continued[target.task_id] = target.visit

    def path(self, namespace: str) -> str:
        return "/".join(filter(None, (self.scope, node_path(namespace))))

    def path_in(self, inside: VisitKey | None, namespace: str) -> str:
        """A graph that a workflow's step runs is no subgraph, so its namespace lacks the step."""
        if self.tell and inside and inside[0] != self.scope:
            step = inside[0].split("/")[1]
            return "/".join(filter(None, (self.scope, step, node_path(namespace))))
        return self.path(namespace)

    def of_task(self, task_id: str) -> VisitKey | None:
        """The node and the number of the visit that a LangGraph task is."""
        return self._by_task.get(task_id)

    def of_earlier_task(self, task_id: str) -> VisitKey | None:
        return self._continued.get(task_id)

    def on_chain_start(
        self,
        serialized: dict[str, Any],
        inputs: dict[str, Any],
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        tags: list[str] | None = None,
        metadata: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        name = (metadata or {}).get("langgraph_node")
        is_step = any(tag.startswith("graph:step:") for tag in tags or ())
        if not (metadata and is_step and name == kwargs.get("name")) or name == START:
            return
        own = metadata["langgraph_checkpoint_ns"]
        task_id, inside = own.rpartition(":")[2], current_visit()
        step = self._step(parent_run_id, metadata["langgraph_step"])
        key = self._begin(run_id, self.path_in(inside, own), task_id)
        self._journal.add(
            Began(
                key,
                inside,
                own.rpartition("|")[0],
                task_id,
                tuple(metadata["langgraph_path"]),
                tuple(metadata["langgraph_triggers"]),
                self._journal.pack(inputs),
            )
        )
        shown = self._to_json(inputs)
        note = None
        if self.tell and key[0] == f"{self.scope}/{name}":
            self._open[run_id].given, note = inputs, ""
        self._send(Visited(*key, "running", time.time(), step, inside, shown, note=note))

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> None:
        given = visit.given if (visit := self._open.get(run_id)) else None
        if key := self._close(run_id):
            now, note, failure = time.time(), None, None
            self._journal.add(Returned(key, self._journal.pack(outputs)))
            if self.tell and given is not None:
                note, failure = self.tell(key[0].rpartition("/")[2], given, outputs)
            status: VisitStatus = "failed" if failure else "completed"
            shown = self._to_json(outputs)
            self._send(Visited(*key, status, now, output=shown, failure=failure, note=note))

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        key, now = self._close(run_id), time.time()
        if key is None:
            return
        if isinstance(error, GraphInterrupt):
            for interrupt in error.args[0] if error.args else ():
                self.askers.setdefault(interrupt.id, key[0])
            self._send(Visited(*key, "interrupted", now))
        elif isinstance(error, ParentCommand):
            self._send(Visited(*key, "completed", now, output=self._to_json(error.args[0])))
        elif isinstance(error, Exception | SystemExit):
            self._send(Visited(*key, "failed", now, failure=self._code.failure(error)))
        else:
            self._send(Visited(*key, "stopped", now))

    def begin_turn(self, kept: object, shown: object) -> VisitKey:
        """A served agent's visit is told of, and not heard. `kept` is what its evaluators get."""
        key = self._begin(_TURN_RUN, self.scope, TURN)
        self._journal.add(Began(key, None, "", TURN, (), (), self._journal.pack(kept)))
        self._send(Visited(*key, "running", time.time(), 1, None, self._to_json(shown)))
        return key

    def end_turn(self, kept: object, shown: object) -> None:
        if key := self._close(_TURN_RUN):
            self._journal.add(Returned(key, self._journal.pack(kept)))
            self._send(Visited(*key, "completed", time.time(), output=self._to_json(shown)))

    def pause_turn(self, kept: object) -> None:
        if key := self._close(_TURN_RUN):
            self._journal.add(Returned(key, self._journal.pack(kept)))
            self._send(Visited(*key, "interrupted", time.time()))

    def refuse_turn(self, kept: object, failure: Failure) -> None:
        """A workflow has failed the task. `kept` is what a retry needs."""
        if key := self._close(_TURN_RUN):
            self._journal.add(Returned(key, self._journal.pack(kept)))
            self._send(Visited(*key, "failed", time.time(), failure=failure))

    def fail_turn(self, error: BaseException) -> None:
        self.on_chain_error(error, run_id=_TURN_RUN)

    def _step(self, graph_run: UUID | None, step: int) -> int:
        """Each run of a graph counts from 1, which would put two runs in a row side by side."""
        if (around := _innermost_open()) is None:
            return step
        with self._lock:
            if graph_run not in around.earlier_steps:
                is_beside = any(each.inside is around for each in list(self._open.values()))
                beside = max(around.earlier_steps.values(), default=0)
                around.earlier_steps[graph_run] = beside if is_beside else around.last_step
            step += around.earlier_steps[graph_run]
            around.last_step = max(around.last_step, step)
        return step

    def _begin(self, run_id: UUID, node: str, task_id: str) -> VisitKey:
        with self._lock:
            key = self._continued.pop(task_id, None) or (node, self._counts[node] + 1)
            self._counts[node] = max(self._counts[node], key[1])
            self._by_task[task_id] = key
        self._open[run_id] = _Visit(key, _innermost_open())
        _latest.set(self._open[run_id])
        return key

    def _close(self, run_id: UUID) -> VisitKey | None:
        visit = self._open.pop(run_id, None)
        if visit is None:
            return None
        visit.ended = True
        return visit.key
