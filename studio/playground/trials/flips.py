"""What a trial found: for each evaluator, the recorded verdicts beside the draft's."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from studio.playground.protocol import Score, Tried
from studio.playground.trials.trial_plan import Recorded


@dataclass(frozen=True, slots=True)
class Pair:
    recorded: Recorded
    before: Score | None
    """`None` if the run has no score of this name for the visit."""
    after: Score

    @property
    def flips(self) -> bool:
        return self.before is not None and self.before.outcome != self.after.outcome

    @property
    def differs(self) -> bool:
        return self.before is None or self.flips or self.before.score != self.after.score


@dataclass(frozen=True, slots=True)
class Finding:
    name: str
    pairs: tuple[Pair, ...]

    @property
    def before(self) -> Counter[str]:
        return Counter(pair.before.outcome for pair in self.pairs if pair.before)

    @property
    def after(self) -> Counter[str]:
        return Counter(pair.after.outcome for pair in self.pairs)

    @property
    def flips(self) -> int:
        return sum(pair.flips for pair in self.pairs)

    @property
    def is_same_policy(self) -> bool:
        return all(p.before and p.before.policy_id == p.after.policy_id for p in self.pairs)

    @property
    def differences(self) -> list[Pair]:
        """Flips first, and what doesn't pass before what does."""
        differing = (pair for pair in self.pairs if pair.differs)
        return sorted(differing, key=lambda pair: (not pair.flips, pair.after.outcome == "passed"))


def findings(recorded: Sequence[Recorded], tried: Sequence[Tried]) -> list[Finding]:
    """Those with the most flips first, then those that were edited."""
    pairs = defaultdict(list)
    for result in sorted(tried, key=lambda result: result.sample):
        visit = recorded[result.sample]
        for score in result.scores:
            pairs[score.name].append(Pair(visit, visit.scores.get(score.name), score))
    found = [Finding(name, tuple(each)) for name, each in pairs.items()]
    return sorted(found, key=lambda each: (-each.flips, each.is_same_policy, each.name))
