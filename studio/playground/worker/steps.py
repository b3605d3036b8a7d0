"""What the checkpointer hears of each step: which node led to which, and how the state changed."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from typing import Any

from langgraph.constants import END, START
from langgraph.types import Send as SendToNode

from studio.playground.protocol import Change, Changed, Routed, VisitKey
from studio.playground.worker.channel import Send
from studio.playground.worker.history import is_finished
from studio.playground.worker.values import Allowance, is_same
from studio.playground.worker.visits import Visits

_ABSENT = object()
_CONTAINERS = (list, dict, set)


class Steps:
    def __init__(self, visits: Visits, send: Send) -> None:
        self._visits = visits
        self._send = send
        self._to_json = Allowance().to_json
        self._lock = threading.Lock()
        self._routes: set[Routed] = set()
        self._steps: dict[str, str] = {}
        self._states: dict[str, dict[str, object]] = defaultdict(dict)
        self._written: dict[str, dict[VisitKey, dict[str, object]]] = defaultdict(dict)
        self.last_written: dict[str, object] = {}
        """By the flow's last visit that wrote any field."""

    def wrote(
        self, namespace: str, task_id: str, task_path: str, writes: Sequence[tuple[str, Any]]
    ) -> None:
        scope = self._visits.path(namespace)
        prefix = f"{scope}/" if scope else ""
        visit = self._visits.of_task(task_id)
        source = visit[0] if visit else prefix + START if task_path.endswith(START) else None
        if source is None or not is_finished(writes):
            return
        with self._lock:
            if visit:
                fields = self._written[namespace][visit] = {n: v for n, v in writes if _is_field(n)}
                self.last_written = fields if fields and not namespace else self.last_written
            for target in list(_targets(writes)) or [END]:
                if (route := Routed(source, prefix + target)) not in self._routes:
                    self._routes.add(route)
                    self._send(route)

    def inherit(self, namespace: str, task_id: str, writes: Sequence[tuple[str, Any]]) -> None:
        """A write of an earlier run, which may be to the step that this one goes on with."""
        visit = self._visits.of_earlier_task(task_id)
        if visit and is_finished(writes):
            self._written[namespace][visit] = {n: v for n, v in writes if _is_field(n)}

    def saved(
        self,
        namespace: str,
        step: str,
        values: Mapping[str, Any],
        new: Iterable[str],
        *,
        tell: bool,
    ) -> None:
        """`step` is the checkpoint's id. The same one again is an edit, and ends no step."""
        with self._lock:
            state, looked_at = self._states[namespace], set(filter(_is_field, new))
            if self._steps.get(namespace) != step:
                written = self._written.pop(namespace, {})
                if tell:
                    self._tell(state, values, written)
                looked_at |= state.keys() & values.keys()
            self._steps[namespace] = step
            for name in looked_at:
                value = values.get(name, _ABSENT)
                # A node may change the very list that it was given.
                state[name] = copy(value) if type(value) in _CONTAINERS else value

    def _tell(
        self,
        state: Mapping[str, object],
        values: Mapping[str, Any],
        written: Mapping[VisitKey, Mapping[str, object]],
    ) -> None:
        writers = Counter(name for fields in written.values() for name in fields)
        for visit, fields in written.items():
            changes = [
                self._change(name, state.get(name, _ABSENT), values[name])
                if _is_whole(values, name) and writers[name] == 1
                else Change(name, "merged", None, self._to_json(value))
                for name, value in fields.items()
            ]
            # What changed though nobody wrote it is the doing of the step's only visit.
            for name in state.keys() - writers.keys() if len(written) == 1 else ():
                if type(values.get(name)) in _CONTAINERS:
                    changes.append(self._change(name, state[name], values[name]))
            self._send(Changed(visit, tuple(filter(None, changes))))

    def _change(self, name: str, before: object, after: object) -> Change | None:
        if before is _ABSENT:
            return Change(name, "added", None, self._to_json(after))
        # A node may have changed an object in place, which would then equal itself.
        if before is after and not isinstance(after, str | int | float | tuple | None):
            return Change(name, "merged", None, self._to_json(after))
        if is_same(before, after):
            return None
        match before, after:
            case list(old), list(new) if is_same(old, new[: len(old)]):
                return Change(name, "appended", None, self._to_json(new[len(old) :]))
        return Change(name, "replaced", self._to_json(before), self._to_json(after))


def _is_field(channel: str) -> bool:
    return channel == "__root__" or not channel.startswith(("__", "branch:", "join:"))


def _is_whole(values: Mapping[str, Any], name: str) -> bool:
    """Some channels keep no value in a checkpoint, or a record of LangGraph's own."""
    return name in values and not type(values[name]).__module__.startswith("langgraph.checkpoint")


def _targets(writes: Sequence[tuple[str, Any]]) -> Iterator[str]:
    for channel, value in writes:
        if channel.startswith(("branch:to:", "join:")):
            yield channel.rpartition(":")[2]
        elif isinstance(value, SendToNode):
            yield value.node
