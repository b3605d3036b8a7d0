"""Which of an earlier run's journal entries a new start inherits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from studio.playground.protocol import Reply, Rerun, Start, VisitKey
from studio.playground.worker.code import RunProblem
from studio.playground.worker.journal import (
    Began,
    Entry,
    Remembered,
    Returned,
    Saved,
    Wrote,
    read_journal,
)
from studio.playground.worker.packing import Packed, unpack

UNFINISHED = {"__error__", "__interrupt__"}
_NO_TASK = "00000000-0000-0000-0000-000000000000"


@dataclass(frozen=True, slots=True)
class History:
    entries: Sequence[Entry] = ()
    target: Began | None = None
    """The visit that a re-run starts with."""

    @property
    def visits(self) -> list[Began]:
        return [entry for entry in self.entries if isinstance(entry, Began)]


def inherit(start: Start | None) -> History:
    if start is None:
        return History()
    entries = list(read_journal(start.journal))
    if isinstance(start, Reply):
        return History(_final_state(entries))
    if isinstance(start, Rerun):
        return _before(entries, start.visit)
    return History(entries)


def is_call(visit: Began) -> bool:
    """Whether it is a `@task`, which its caller starts and no checkpoint schedules."""
    return visit.task_path[-1:] == (True,) and len(visit.task_path) > 2


def _before(entries: list[Entry], visit: VisitKey) -> History:
    """The run as it stood when `visit` began, and what the branches beside it went on to finish."""
    starts = {e.visit: (index, e) for index, e in enumerate(entries) if isinstance(e, Began)}
    if visit not in starts:
        raise RunProblem("state_not_kept", f"The state before {visit[0]} wasn't kept.")
    position, target = starts[visit]
    line = [target]
    while line[-1].inside:
        line.append(starts[line[-1].inside][1])
    earlier, later = entries[:position], entries[position:]
    latest = {e.namespace: e.checkpoint["id"] for e in earlier if isinstance(e, Saved)}
    if target.namespace not in latest:
        message = f"The subgraph around {visit[0]} keeps no checkpoints. Re-run from the subgraph."
        raise RunProblem("state_not_kept", message)
    open_steps = {(each.namespace, latest.get(each.namespace)) for each in line}
    again = {_NO_TASK, *(each.task_id for each in line)}

    def stands(entry: Entry, *, is_later: bool) -> bool:
        if isinstance(entry, Saved | Wrote | Began) and target.task_id in entry.namespace:
            return False
        if isinstance(entry, Wrote) and (entry.namespace, entry.checkpoint_id) in open_steps:
            finished = UNFINISHED.isdisjoint(channel for channel, _ in entry.writes)
            return finished and entry.task_id not in again and not (is_later and is_call(target))
        return not is_later and not isinstance(entry, Returned)

    kept = [e for e in earlier if stands(e, is_later=False)]
    kept += [e for e in later if stands(e, is_later=True)]
    kept = [replace(e, input="is of an earlier run") if isinstance(e, Began) else e for e in kept]
    return History(kept, target)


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
