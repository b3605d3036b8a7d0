"""Gathering the calls of files or of the local store: each once, with its label."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from studio.experiments.climbing.call import Call, Opinion, call_of
from studio.experiments.climbing.documents import BadLine, Document, documents_in, name_of
from studio.experiments.climbing.unwrapping import call_in, records_in
from studio.playground.records.figures import counted
from studio.runtime.bounded_json import bounded_text
from studio.runtime.verification.errors import VerificationContractError
from studio.runtime.verification.event import VerificationEvent
from studio.workspace.errors import InvalidInput, NotFound, TooLarge
from studio.workspace.project import Project

MAX_EVENTS = 250_000
MAX_CONTENT_BYTES = 512 * 2**20
LISTED_DAMAGE = 100

StoreSource = Literal["playground", "production"]


@dataclass(frozen=True, slots=True)
class Damage:
    file: str
    line: int
    reason: str


@dataclass(slots=True)
class Reading:
    sources: list[str]
    calls: list[Call] = field(default_factory=list)
    duplicates: int = 0
    skipped: int = 0
    """Records that are no verification event."""
    other_policies: Counter[str] = field(default_factory=Counter)
    damaged: int = 0
    first_damage: list[Damage] = field(default_factory=list)


def read_files(
    project: Project, paths: Sequence[Path], policy_id: str | None, skip_damaged: bool
) -> Reading:
    """The project only lends its labels, if it has any."""
    gathering = _Gathering([bounded_text(name_of(path)) for path in paths], policy_id, skip_damaged)
    for path, name in zip(paths, gathering.reading.sources, strict=True):
        for found in documents_in(path):
            gathering.take(found, name)
    return gathering.finished(project, f"in {', '.join(gathering.reading.sources)}")


def read_store(project: Project, source: StoreSource | None, policy_id: str | None) -> Reading:
    from studio.playground.records.verification.exporting import export_events

    sources: list[StoreSource] = [source] if source else ["playground", "production"]
    gathering = _Gathering([f"the store ({', '.join(sources)})"], policy_id, False)
    for each in sources:
        for chunk in export_events(project, each).chunks:
            for line in chunk.splitlines():
                gathering.add(call_of(VerificationEvent.from_dict(json.loads(line))))
    advice = " Give a file with --input, run an orchestrator, or use `studio scores import`."
    return gathering.finished(project, f"on record in {project.root}", advice)


class _Gathering:
    def __init__(self, sources: list[str], policy_id: str | None, skip_damaged: bool) -> None:
        self.reading = Reading(sources)
        self._policy_id = policy_id
        self._skip_damaged = skip_damaged
        self._calls: dict[tuple[str, str], Call] = {}
        self._content_bytes = 0

    def take(self, found: Document | BadLine, file: str) -> None:
        if isinstance(found, BadLine):
            is_live = found.is_unfinished and found.line > 1
            return self._note(Damage(file, found.line, found.reason), is_live)
        for place, record in records_in(found.value):
            try:
                call = call_in(record)
            except VerificationContractError as error:
                reason = f"The event{f' at {place}' if place else ''} can't be read: {error}"
                self._note(Damage(file, found.line, reason))
                continue
            if call:
                self.add(call)
            else:
                self.reading.skipped += 1
        return None

    def add(self, call: Call) -> None:
        if self._policy_id not in (None, call.policy_id):
            self.reading.other_policies[call.policy_id] += 1
            return
        key = call.policy_id, call.id
        if earlier := self._calls.get(key):
            self.reading.duplicates += 1
            self._content_bytes -= len(earlier.packed_request)
            call = _merged(earlier, call)
        self._calls[key] = call
        self._content_bytes += len(call.packed_request)
        if len(self._calls) > MAX_EVENTS or self._content_bytes > MAX_CONTENT_BYTES:
            raise TooLarge(
                f"One proposal draws on at most {MAX_EVENTS:,} events, with "
                f"{MAX_CONTENT_BYTES >> 20} MiB of replay requests. Choose a policy with --policy, "
                "or export a shorter period."
            )

    def finished(self, project: Project, where: str, advice: str = "") -> Reading:
        reading = self.reading
        if not self._calls and reading.other_policies:
            known = ", ".join(sorted(reading.other_policies)[:10])
            raise NotFound(f"No event has the policy {self._policy_id!r}. The policies: {known}.")
        if not self._calls:
            counts = (("unrelated record", reading.skipped), ("damaged record", reading.damaged))
            others = " and ".join(counted(count, noun) for noun, count in counts if count)
            rest = f", only {others}" if others else ""
            raise NotFound(f"There is no verification event {where}{rest}.{advice}")
        calls = _without_flat_copies(self._calls.values())
        reading.duplicates += len(self._calls) - len(calls)
        stored = _stored_opinions(project, self._policy_id)
        reading.calls = [
            replace(call, opinion=stored[call.id])
            if call.id in stored and not call.opinion
            else call
            for call in calls
        ]
        return reading

    def _note(self, damage: Damage, is_forgiven: bool = False) -> None:
        if not (self._skip_damaged or is_forgiven):
            message = f"{damage.reason} To go on without it, add --skip-damaged."
            raise InvalidInput(message, file=damage.file, line=damage.line)
        self.reading.damaged += 1
        if len(self.reading.first_damage) < LISTED_DAMAGE:
            self.reading.first_damage.append(damage)


def _merged(earlier: Call, later: Call) -> Call:
    """The later one, unless it is only a poorer copy: a redacted one, or a turn's span."""
    is_copy = (earlier.decision, earlier.candidate_digest) == (
        later.decision,
        later.candidate_digest,
    )
    kept = max(later, earlier, key=_detail) if is_copy else later
    opinion = later.opinion or (earlier.opinion if is_copy else None)
    return replace(kept, opinion=opinion, trace_id=later.trace_id or earlier.trace_id)


def _detail(call: Call) -> tuple[bool, bool, bool, int]:
    return bool(call.packed_request), bool(call.summary), bool(call.error_code), len(call.criteria)


def _without_flat_copies(calls: Iterable[Call]) -> list[Call]:
    """A full event stands for one flattened one that says the same, unless their traces differ."""
    listed = list(calls)
    full: dict[tuple[object, ...], dict[str | None, list[int]]] = defaultdict(dict)
    for number, call in enumerate(listed):
        if not call.is_flattened:
            full[_gist(call)].setdefault(call.trace_id, []).append(number)
    copies = set()
    for number, call in enumerate(listed):
        if not call.is_flattened or not (twins := full.get(_gist(call))):
            continue
        traces = (call.trace_id, None) if call.trace_id else twins
        for trace_id in traces:
            if twins.get(trace_id):
                twin = twins[trace_id].pop()
                listed[twin] = replace(listed[twin], opinion=listed[twin].opinion or call.opinion)
                copies.add(number)
                break
    return [call for number, call in enumerate(listed) if number not in copies]


def _gist(call: Call) -> tuple[object, ...]:
    return call.policy_id, call.attempt, call.candidate_digest, call.decision, call.is_revision


def _stored_opinions(project: Project, policy_id: str | None) -> dict[str, Opinion]:
    if not project.has_records:
        return {}
    from studio.playground.records.labels.by_event import labels_by_event

    return {
        event_id: Opinion(bool(each.should_pass), comment=each.label.comment)
        for event_id, each in labels_by_event(project, policy_id=policy_id).items()
    }
