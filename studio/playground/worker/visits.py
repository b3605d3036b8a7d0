"""Hearing each node start and end."""

import threading
import time
from collections import Counter
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.constants import START
from langgraph.errors import GraphInterrupt, ParentCommand

from studio.playground.protocol import Visited, VisitStatus
from studio.playground.worker.channel import Send


def node_path(namespace: str) -> str:
    """`outer:<task>|inner:<task>` is `outer/inner`. A bare number counts calls, and is no node."""
    return "/".join(part.partition(":")[0] for part in namespace.split("|") if ":" in part)


class Visits(BaseCallbackHandler):
    """A callback, not a stream, so that a node lights up even if it then blocks the event loop."""

    run_inline = True

    def __init__(self, send: Send) -> None:
        self._send = send
        self._lock = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._open: dict[UUID, tuple[str, int]] = {}
        self._by_task: dict[str, tuple[str, int]] = {}

    def of_task(self, task_id: str) -> tuple[str, int] | None:
        """The node and the number of the visit that a LangGraph task is."""
        return self._by_task.get(task_id)

    def on_chain_start(
        self,
        serialized: dict[str, Any],
        inputs: dict[str, Any],
        *,
        run_id: UUID,
        tags: list[str] | None = None,
        metadata: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        name = (metadata or {}).get("langgraph_node")
        is_step = any(tag.startswith("graph:step:") for tag in tags or ())
        if not (metadata and is_step and name == kwargs.get("name")) or name == START:
            return
        namespace = metadata["langgraph_checkpoint_ns"]
        node = node_path(namespace)
        with self._lock:
            self._counts[node] += 1
            visit = (node, self._counts[node])
            self._open[run_id] = self._by_task[namespace.rpartition(":")[2]] = visit
        self._send(Visited(*visit, "running", time.time()))

    def on_chain_end(self, outputs: dict[str, Any], *, run_id: UUID, **kwargs: Any) -> None:
        self._end(run_id, "completed")

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        self._end(run_id, _status(error))

    def _end(self, run_id: UUID, status: VisitStatus) -> None:
        if visit := self._open.pop(run_id, None):
            self._send(Visited(*visit, status, time.time()))


def _status(error: BaseException) -> VisitStatus:
    if isinstance(error, GraphInterrupt):
        return "interrupted"
    if isinstance(error, ParentCommand):
        return "completed"
    return "failed" if isinstance(error, Exception | SystemExit) else "stopped"
