"""Grouping one policy's calls by what went wrong. The same calls give the same groups."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias, get_args

from studio.experiments.climbing.call import Call, digest

Kind: TypeAlias = Literal[
    "false_pass",
    "missed_review",
    "needless_review",
    "needless_revise",
    "failed_revision",
    "review",
    "revise",
    "revised",
    "partly_seen",
    "error",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""The gravest first."""
DISAGREEMENTS = KINDS[:4]


class Key(NamedTuple):
    kind: Kind
    program: str
    route: str
    criteria: tuple[str, ...]
    """Those that failed. For `revised`, those that had failed before."""
    error_code: str


@dataclass(frozen=True, slots=True)
class Cluster:
    id: str
    key: Key
    calls: tuple[Call, ...]
    """Those that have the most to show come first."""


@dataclass(frozen=True, slots=True)
class Findings:
    policy_id: str
    calls: tuple[Call, ...]
    clusters: tuple[Cluster, ...]

    @property
    def decisions(self) -> Counter[str]:
        return Counter(call.decision for call in self.calls)

    @property
    def verdicts(self) -> int:
        return sum(call.decision != "error" for call in self.calls)

    @property
    def labelled(self) -> int:
        return sum(call.opinion is not None for call in self.calls)

    @property
    def failed_criteria(self) -> dict[str, int]:
        counts = Counter(id for call in self.calls for id in call.failed)
        return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))

    def count(self, *kinds: Kind) -> int:
        return sum(len(each.calls) for each in self.clusters if each.key.kind in kinds)


def findings_of(calls: Iterable[Call]) -> list[Findings]:
    """By policy: the one with the latest event first or, without times, with the most events."""
    by_policy = defaultdict(list)
    for call in sorted(calls, key=lambda call: call.id):
        by_policy[call.policy_id].append(call)
    found = [Findings(id, tuple(own), _clusters(own)) for id, own in by_policy.items()]
    return sorted(found, key=lambda it: (-_latest(it.calls), -len(it.calls), it.policy_id))


def kind_of(call: Call) -> Kind | None:
    """`None` for an answer that passed at once, with no person saying otherwise."""
    if call.decision == "error":
        return "error"
    if call.opinion and not call.opinion.agrees_with(call.decision):
        if call.decision == "pass":
            return "false_pass"
        if call.decision == "review":
            return "needless_review"
        return "needless_revise" if call.opinion.should_pass else "missed_review"
    if call.decision != "pass":
        return "failed_revision" if call.is_revision else call.decision
    if call.is_unseen:
        return "partly_seen"
    return "revised" if call.is_revision else None


def _latest(calls: Sequence[Call]) -> float:
    return max(call.recorded_at or 0.0 for call in calls)


def _clusters(calls: Sequence[Call]) -> tuple[Cluster, ...]:
    sent_back = {
        call.turn_id: call.failed
        for call in calls
        if call.turn_id and call.decision == "revise" and not call.is_revision
    }
    groups = defaultdict(list)
    for call in calls:
        if kind := kind_of(call):
            criteria = sent_back.get(call.turn_id or "", ()) if kind == "revised" else call.failed
            groups[Key(kind, call.program, call.route, criteria, call.error_code or "")].append(
                call
            )
    clusters = (
        Cluster(digest([own[0].policy_id, *key])[:8], key, tuple(sorted(own, key=_bareness)))
        for key, own in groups.items()
    )
    return tuple(
        sorted(clusters, key=lambda it: (KINDS.index(it.key.kind), -len(it.calls), it.key))
    )


def _bareness(call: Call) -> tuple[bool, bool]:
    return not call.packed_request, not (call.opinion and call.opinion.comment)
