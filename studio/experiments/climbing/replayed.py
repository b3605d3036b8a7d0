"""What a replay shows for one policy: a paired comparison, with each request as one value."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

from studio.experiments.climbing.replay import Pair, Plan, Reply, Role
from studio.experiments.comparing.paired import Verdict, verdict_on
from studio.experiments.statistics import ALPHA, Interval
from studio.playground.records.figures import counted


@dataclass(frozen=True, slots=True, kw_only=True)
class Replayed:
    plan: Plan
    pairs: tuple[Pair, ...]
    scored: int
    """The pairs in which both replies count for or against their endpoint."""
    baseline_successes: int
    gained: int
    lost: int
    interval: Interval | None
    confidence: float
    p_value: float
    verdict: Verdict
    note: str

    @property
    def candidate_successes(self) -> int:
        return self.baseline_successes + self.gained - self.lost

    @property
    def delta(self) -> float | None:
        return (self.gained - self.lost) / self.scored if self.scored else None

    def replies(self, side: str) -> list[Reply]:
        return [getattr(pair, side) for pair in self.pairs]

    def errors(self, side: str) -> dict[str, int]:
        codes = Counter(it.code or "" for it in self.replies(side) if it.outcome == "error")
        return dict(sorted(codes.items()))


def compared(plans: Sequence[Plan], pairs: Sequence[Pair], role: Role) -> list[Replayed]:
    """`pairs` are those of all the plans, in order. The policies share the 5%."""
    alpha, rest = ALPHA / max(sum(bool(plan.requests) for plan in plans), 1), iter(pairs)
    return [_compared(it, tuple(islice(rest, len(it.requests))), role, alpha) for it in plans]


def _compared(plan: Plan, pairs: tuple[Pair, ...], role: Role, alpha: float) -> Replayed:
    results = [(_success(it, it.baseline, role), _success(it, it.candidate, role)) for it in pairs]
    scored = [(before, after) for before, after in results if None not in (before, after)]
    changes = [Fraction(bool(after) - bool(before)) for before, after in scored]
    at_worst = [Fraction(bool(after) - before) for before, after in results if before is not None]
    verdict, interval, p_value = verdict_on(changes, alpha)
    note = ""
    if not scored:
        verdict, note = "incomparable", _why_unscored(pairs, role)
    elif verdict == "better" and verdict_on(at_worst, alpha)[0] != "better":
        verdict = "inconclusive"
        note = "It is better only if the requests on which it gave no result are left out."
    elif dropped := len(at_worst) - len(scored):
        note = f"Only the baseline has a result on {counted(dropped, 'request')}."
    return Replayed(
        plan=plan,
        pairs=pairs,
        scored=len(scored),
        baseline_successes=sum(bool(before) for before, _ in scored),
        gained=changes.count(Fraction(1)),
        lost=changes.count(Fraction(-1)),
        interval=interval,
        confidence=1 - alpha,
        p_value=p_value,
        verdict=verdict,
        note=note,
    )


def _success(pair: Pair, reply: Reply, role: Role) -> bool | None:
    """`None` for what claims nothing about quality: an error, a question, or a lack of a label."""
    if reply.outcome in ("error", "asked"):
        return None
    if role == "orchestrator":
        return reply.outcome == "released"
    opinion = pair.request.calls[0].opinion
    return opinion.agrees_with(reply.outcome) if opinion else None


def _why_unscored(pairs: Sequence[Pair], role: Role) -> str:
    if not pairs:
        return "Nothing was sent."
    if role == "evaluator" and not any(pair.request.calls[0].opinion for pair in pairs):
        return "No request has a person's label, so nothing says which evaluator is right."
    return "No request got a result from both."
