"""How a harness's attempts went in one run, as its card and its visit show it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from graph_ir.harness import SCORE_NAME
from studio.playground.protocol import Score
from studio.playground.records.attempts import attempted
from studio.playground.records.footprints import Spot
from studio.runtime.flow.harness.record import HarnessRecord

# A mark and words, by the status in the harness's record, else by that of the visit.
_ENDS = {
    "passed": ("passed", "Passed"),
    "bypassed": ("errored", "Released with no verdict"),
    "approved": ("completed", "Approved by a person"),
    "edited": ("completed", "Edited and approved"),
    "tools_requested": ("completed", "Asked for tools"),
    "held": ("held", "Held for review"),
    "exhausted": ("failed", "No retry left"),
    "blocked": ("failed", "Blocked by a gate"),
    "rejected": ("failed", "Rejected by a person"),
    "failed": ("failed", "Nothing released"),
}
_VISITS = {
    "running": ("running", "Running"),
    "interrupted": ("interrupted", "Waiting for a person"),
    "completed": ("completed", "No verdict recorded"),
    "failed": ("crashed", "Ended with an error"),
}


@dataclass(frozen=True, slots=True)
class Attempts:
    scores: tuple[Score, ...]
    mark: str
    words: str


@dataclass(frozen=True, slots=True)
class RunAttempts:
    """What a run recorded of its harnesses."""

    scores: Mapping[Spot, Sequence[Score]] = field(default_factory=dict)
    ends: Mapping[tuple[str, int], str] = field(default_factory=dict)

    def at(self, path: str, visits: Mapping[int, str], chosen: int | None) -> Attempts | None:
        """Of the chosen visit, else the last. `visits` gives each one's status."""
        if not visits:
            return None
        visit = max(visits) if chosen is None else chosen
        scores = tuple(s for s in self.scores.get((path, SCORE_NAME), ()) if s.visit == visit)
        status, end = visits[visit], self.ends.get((path, visit), "")
        # The record still says `held` while the run goes on, and once it has been cancelled.
        is_past = (end == "held") != (status == "interrupted") or status == "running"
        known = None if is_past else _ENDS.get(end)
        return Attempts(scores, *(known or _VISITS.get(status, ("stopped", "Stopped"))))


def attempt_scores(record: HarnessRecord | None, scores: Sequence[Score]) -> dict[int, int]:
    """By an attempt's number, the place of its score among the visit's."""
    places = {
        (score.policy_id, attempt.number, attempt.candidate_digest): place
        for place, score in enumerate(scores)
        if score.name == SCORE_NAME and (attempt := attempted(score.details))
    }
    return {
        each.attempt: places[key]
        for each in (record.attempts if record else ())
        if (key := (each.policy_id, each.attempt, each.candidate_digest)) in places
    }
