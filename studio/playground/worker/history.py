"""Which of an earlier run's journal entries a new start inherits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeGuard

from studio.playground.protocol import Reply, Rerun, Start, VisitKey
from studio.playground.worker.code import RunProblem
from studio.playground.worker.journal import (
    TURN,
    Began,
    Entry,
    Remembered,
    Returned,
    Saved,
    Wrote,
    read_journal,
)
from studio.playground.worker.packing import Packed, unpack

_UNFINISHED = {"__error__", "__interrupt__"}
_INHERITED = "is of an earlier run"
_NO_TASK = "00000000-0000-0000-0000-000000000000"


@dataclass(frozen=True, slots=True)
class History:
    entries: Sequence[Entry] = ()
    target: Began | None = None
    """The visit that a re-run starts with."""
    request: Packed | None = None
    """In a re-run of a served agent, what its caller had said by then."""


def inherit(start: Start | None) -> History:
    if start is None:
        return History()
    entries = list(read_journal(start.journal))
    if isinstance(start, Reply):
        return History(_final_state(entries))
    if isinstance(start, Rerun):
        return _before_turn(entries, start.visit) or _before(entries, start.visit)
    return History(entries)


def _before_turn(entries: list[Entry], visit: VisitKey) -> History | None:
    """A served agent's whole task again, on the conversation as it was."""
    turns = [(i, e) for i, e in enumerate(entries) if isinstance(e, Began) and e.task_id == TURN]
    if not turns or turns[0][1].visit != visit:
        return None
    own = (turn.input for _, turn in turns if turn.input != _INHERITED)
    return History(entries[: turns[0][0]], turns[0][1], next(own, None))


def _before(entries: list[Entry], visit: VisitKey) -> History:
    """The run as it stood when `visit` began, and what the branches beside it went on to finish."""
    begun = [(index, entry) for index, entry in enumerate(entries) if isinstance(entry, Began)]
    visits = {entry.visit: entry for _, entry in begun}
    if visit not in visits:
        raise RunProblem("state_not_kept", f"The state before {visit[0]} wasn't kept.")
    target = visits[visit]
    # A task that was resumed or retried began more than once.
    position = next(index for index, entry in begun if entry.task_id == target.task_id)
    began_at = next(index for index, entry in begun if entry is target)
    line = [target]
    while line[-1].inside:
        line.append(visits[line[-1].inside])
    earlier, later = entries[:position], entries[position:]
    latest = {e.namespace: e.checkpoint["id"] for e in earlier if isinstance(e, Saved)}
    if target.namespace not in latest:
        around = "agent" if line[-1].task_id == TURN and len(line) == 2 else "subgraph"
        message = f"The {around} around {visit[0]} keeps no checkpoints. Re-run from the {around}."
        raise RunProblem("state_not_kept", message)
    open_steps = {(each.namespace, latest.get(each.namespace)) for each in line}
    again = {_NO_TASK, *(each.task_id for each in line)}
    beside = {entry.task_id for _, entry in begun} - again

    def is_open(entry: Entry) -> TypeGuard[Wrote]:
        return isinstance(entry, Wrote) and (entry.namespace, entry.checkpoint_id) in open_steps

    kept = [
        entry
        for entry in earlier
        if not isinstance(entry, Returned)
        and not (is_open(entry) and (entry.task_id in again or not is_finished(entry.writes)))
    ]
    # Not the results of `@task` calls, which are no visits and may be the target's own.
    done = [e for e in later if is_open(e) and e.task_id in beside and is_finished(e.writes)]
    tasks = {entry.task_id for entry in done}
    kept += [*(e for e in later if isinstance(e, Began) and e.task_id in tasks), *done]
    kept = [replace(e, input=_INHERITED) if isinstance(e, Began) else e for e in kept]
    requests = [e.input for index, e in begun if e.task_id == TURN and index < began_at]
    return History(kept, target, requests[-1] if requests else None)


def is_finished(writes: Iterable[tuple[str, object]]) -> bool:
    return _UNFINISHED.isdisjoint(channel for channel, _ in writes)


def _final_state(entries: list[Entry]) -> list[Entry]:
    """Only the last checkpoints, or each turn of a chat would carry all the steps before it."""
    stores = [entry for entry in entries if isinstance(entry, Remembered)][-1:]
    # A subgraph's namespace names a task, unless it keeps its state from one call to the next.
    lasting = [e for e in entries if isinstance(e, Saved | Wrote) and ":" not in e.namespace]
    last: dict[str, Saved] = {}
    for entry in lasting:
        if isinstance(entry, Saved):
            last[entry.namespace] = _folded(last.get(entry.namespace), entry)
    if any(map(_needs_its_past, last.values())):
        return [*lasting, *stores]
    return [*last.values(), *stores]


def _folded(earlier: Saved | None, later: Saved) -> Saved:
    values: dict[str, Packed] = earlier.values if earlier else {}
    kept = {name: value for name, value in values.items() if name not in later.versions}
    versions = later.checkpoint["channel_versions"]
    return replace(later, parent_id=None, versions=versions, values=kept | later.values)


def _needs_its_past(saved: Saved) -> bool:
    """LangGraph's delta and transcript channels store each step's part, and not the whole."""
    metadata = unpack("metadata", saved.metadata)
    kinds = {type(unpack(name, value)).__name__ for name, value in saved.values.items()}
    is_delta = isinstance(metadata, dict) and "counters_since_delta_snapshot" in metadata
    return is_delta or any(kind.startswith("_Transcript") for kind in kinds)
