"""Two runs side by side. `a` is the baseline."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from pydantic import TypeAdapter
from sqlalchemy import Text, type_coerce
from sqlmodel import select

from studio.playground.protocol import Change, Score, VisitKey
from studio.playground.records.attempts import GATE, HARNESS, attempted
from studio.playground.records.differences import Differ, StateDifference, TextDifference, preview
from studio.playground.records.runs import Run, Visit
from studio.store.tables import RunRow, VisitRow
from studio.workspace.project import Project

SHOWN_VISITS = 200
SHOWN_VALUES = 100
SHOWN_CHANGES = 6
COMPARED_CHANGE_CHARACTERS = 1_000_000

_Key = TypeVar("_Key")
_CHANGES: TypeAdapter[tuple[Change, ...] | None] = TypeAdapter(tuple[Change, ...] | None)
_VERDICTS = {"passed", "failed"}


@dataclass(frozen=True, slots=True)
class ScorePair:
    name: str
    a: Score | None
    b: Score | None

    @property
    def policy_change(self) -> str | None:
        """Why the two can't be compared, if they belong to different policies."""
        a, b = self.a, self.b
        if a is None or b is None or a.policy_id == b.policy_id:
            return None
        if a.threshold != b.threshold:
            old, new = ("none" if each.threshold is None else each.threshold for each in (a, b))
            return f"its threshold is {old} in A and {new} in B"
        if a.version != b.version:
            return f"its version is {a.version} in A and {b.version} in B"
        return "its code or arguments differ"

    @property
    def delta(self) -> float | None:
        if self.a is None or self.b is None or self.policy_change:
            return None
        return None if self.a.score is None or self.b.score is None else self.b.score - self.a.score

    @property
    def flipped_to(self) -> str | None:
        """The new verdict, where one policy passed one run and failed the other."""
        if self.a is None or self.b is None or self.policy_change:
            return None
        return self.b.outcome if {self.a.outcome, self.b.outcome} == _VERDICTS else None

    @property
    def differs(self) -> bool:
        a, b = self.a, self.b
        return not (a and b and a.outcome == b.outcome) or bool(self.delta or self.policy_change)


@dataclass(frozen=True, slots=True)
class VisitPair:
    node: str
    visit: int
    a: Visit | None
    b: Visit | None
    scores: Sequence[ScorePair]

    @property
    def differs(self) -> bool:
        alike = self.a and self.b and self.a.status == self.b.status
        return not alike or any(pair.differs for pair in self.scores)


@dataclass(frozen=True, slots=True)
class ChangePair:
    """What each visit wrote to the state, a line for a field. `None` where that isn't known."""

    a: Sequence[str] | None
    b: Sequence[str] | None
    difference: StateDifference | None


@dataclass(frozen=True, slots=True)
class Comparison:
    a: Run
    b: Run
    input: TextDifference
    answer: TextDifference
    changed_files: Sequence[str]
    only_in_a: Sequence[str]
    """Files that the other run never imported, so nothing is known of how they differ."""
    only_in_b: Sequence[str]
    visits: Sequence[VisitPair]
    changes: Mapping[VisitKey, ChangePair]
    not_repeated: Collection[VisitKey]
    """When one run is a re-run of the other, the visits that it took as they were."""
    unshown_visits: int
    flips: Counter[str | None]
    compared: int
    other_policy: int
    state: StateDifference | None
    """`None` unless both runs have a final state."""
    coarse: bool


def compare(project: Project, a: Run, b: Run) -> Comparison:
    differ = Differ()
    answer, typed = differ.texts(a.answer, b.answer), differ.texts(a.input, b.input)
    has_states = a.output is not None and b.output is not None
    state = differ.states(a.output, b.output, SHOWN_VALUES) if has_states else None
    visits = _visit_pairs(a, b)
    scores = [pair for visit in visits for pair in visit.scores]
    # Of too many visits, those that differ are the ones to keep.
    kept = sorted(range(len(visits)), key=lambda index: not visits[index].differs)[:SHOWN_VISITS]
    shown = [visits[index] for index in sorted(kept)]
    keys = dict.fromkeys((pair.node, pair.visit) for pair in shown)
    in_a, in_b = (_read_changes(project, run, keys) for run in (a, b))
    shared = sorted(a.digests.keys() & b.digests.keys())
    return Comparison(
        a,
        b,
        typed,
        answer,
        changed_files=[file for file in shared if a.digests[file] != b.digests[file]],
        only_in_a=sorted(a.digests.keys() - b.digests.keys()),
        only_in_b=sorted(b.digests.keys() - a.digests.keys()),
        visits=shown,
        changes={key: _change_pair(differ, in_a.get(key), in_b.get(key)) for key in keys},
        not_repeated=_before_rerun(a, b) | _before_rerun(b, a),
        unshown_visits=len(visits) - len(kept),
        flips=Counter(pair.flipped_to for pair in scores),
        compared=sum(bool(pair.a and pair.b and not pair.policy_change) for pair in scores),
        other_policy=sum(pair.policy_change is not None for pair in scores),
        state=state,
        coarse=differ.coarse,
    )


def _before_rerun(origin: Run, rerun: Run) -> set[VisitKey]:
    start = origin.find(rerun.rerun_from) if rerun.rerun_of == origin.id else None
    if start is None:
        return set()
    step = (start.step, start.inside)
    before = (v for v in origin.visits if v.offset < start.offset or (v.step, v.inside) == step)
    return {visit.key for visit in before} - {visit.key for visit in rerun.visits}


def _read_changes(
    project: Project, run: Run, keys: Collection[VisitKey]
) -> dict[VisitKey, tuple[Change, ...] | None]:
    """As many as there is room for, since each visit may have written a whole state."""
    query = select(VisitRow.node, VisitRow.visit, type_coerce(VisitRow.changes, Text)).join(RunRow)
    changes, room = {}, COMPARED_CHANGE_CHARACTERS
    with project.database.session() as session:
        for node, visit, text in session.exec(query.where(RunRow.id == run.id)):
            if (node, visit) in keys and len(text) <= room:
                changes[node, visit] = _CHANGES.validate_json(text)
                room -= len(text)
    return changes


def _change_pair(
    differ: Differ, a: Sequence[Change] | None, b: Sequence[Change] | None
) -> ChangePair:
    if a is None or b is None:
        return ChangePair(_lines(a), _lines(b), None)
    old, new = (
        {f"{'new ' * (change.how == 'appended')}{change.field}": change.after for change in side}
        for side in (a, b)
    )
    return ChangePair(_lines(a), _lines(b), differ.states(old, new, SHOWN_CHANGES))


def _lines(changes: Sequence[Change] | None) -> list[str] | None:
    if changes is None:
        return None
    lines = [
        f"{change.field} {'+=' if change.how == 'appended' else '='} {preview(change.after)}"
        for change in changes[:SHOWN_CHANGES]
    ]
    return lines + ["…"] * (len(changes) > SHOWN_CHANGES)


def _visit_pairs(a: Run, b: Run) -> list[VisitPair]:
    in_a, in_b = ({visit.key: visit for visit in run.visits} for run in (a, b))
    keys = _aligned(in_a, in_b)
    # A gate's attempts are visits of their own, so the two last verdicts meet in the later row.
    last_a, last_b = _gate_verdicts(a), _gate_verdicts(b)
    rows = {node: (node, n) for node, n in keys if node in last_a or node in last_b}
    pairs = []
    for key in keys:
        scores = _score_pairs(in_a.get(key), in_b.get(key))
        if rows.get(node := key[0]) == key:
            scores.append(ScorePair(GATE, last_a.get(node), last_b.get(node)))
        pairs.append(VisitPair(*key, in_a.get(key), in_b.get(key), scores))
    return pairs


def _gate_verdicts(run: Run) -> dict[str, Score]:
    """A completion gate's last, by node."""
    scores = (score for visit in run.visits for score in visit.scores)
    return {score.node: score for score in scores if _is_attempt(score, GATE)}


def _is_attempt(score: Score, name: str) -> bool:
    return score.name == name and attempted(score.details) is not None


def _score_pairs(a: Visit | None, b: Visit | None) -> list[ScorePair]:
    in_a, in_b = _by_name(a), _by_name(b)
    return [ScorePair(key[0], in_a.get(key), in_b.get(key)) for key in _aligned(in_a, in_b)]


def _by_name(visit: Visit | None) -> dict[tuple[str, int], Score]:
    """A node that calls `evaluate()` itself may give one name several scores.

    A harness's attempt takes the place of the one before it.
    """
    seen: Counter[str] = Counter()
    scores = {}
    for score in visit.scores if visit else ():
        if _is_attempt(score, GATE):
            continue
        attempt = attempted(score.details) if score.name == HARNESS else None
        seen[score.name] += attempt is None or attempt.number == 1
        scores[score.name, seen[score.name]] = score
    return scores


def _aligned(a: Iterable[_Key], b: Iterable[_Key]) -> list[_Key]:
    """In `a`'s order, with what only `b` has put before the next key that they share."""
    keys = dict.fromkeys(a)
    before: dict[_Key, list[_Key]] = defaultdict(list)
    waiting: list[_Key] = []
    for key in b:
        if key in keys:
            before[key], waiting = waiting, []
        else:
            waiting.append(key)
    return [each for key in keys for each in (*before[key], key)] + waiting
