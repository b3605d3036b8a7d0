"""Which recorded output a call gets, if any."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from studio.experiments.runs.steps import Calls, Step, misfit
from studio.experiments.runs.values import is_equal
from studio.playground.protocol import Calling


@dataclass(frozen=True, slots=True)
class _Way:
    """A path that every call so far has kept to."""

    steps: Sequence[Step]
    taken: Mapping[int, Calling] = field(default_factory=dict)
    """By the step's place."""

    def places_for(self, call: Calling, calls: Calls) -> Iterator[int]:
        done = (self.steps[place] for place in self.taken)
        outputs = {step["id"]: step["output"]["value"] for step in done if "id" in step}
        for place, step in enumerate(self.steps):
            later = (other for at, other in self.taken.items() if at > place)
            if (
                place not in self.taken
                and step["tool"] == call.tool
                and not misfit(step, call, outputs)
                and all(calls.are_parallel(other, call) for other in later)
            ):
                yield place

    def is_next(self, place: int) -> bool:
        return all(earlier in self.taken for earlier in range(place))

    def output(self, place: int) -> Any:
        return self.steps[place]["output"]["value"]


class Replay:
    def __init__(self, paths: Sequence[Mapping[str, Any]]) -> None:
        self._ways = [_Way(path.get("tools", ())) for path in paths]

    def has_step_for(self, call: Calling, calls: Calls) -> bool:
        """Now, or once the steps before it have had their calls."""
        return bool(self._fitting(call, calls))

    def take(self, call: Calling, calls: Calls, *, may_skip: bool) -> list[Any]:
        """The output alone in a list, or an empty one. `may_skip` passes over untaken steps."""
        fitting = self._fitting(call, calls)
        chosen = [(way, place) for way, place in fitting if may_skip or way.is_next(place)]
        if not chosen:
            return []
        output = chosen[0][0].output(chosen[0][1])
        # A path that recorded another output describes a run that this one no longer is.
        self._ways = [
            _Way(way.steps, {**way.taken, place: call})
            for way, place in fitting
            if is_equal(way.output(place), output)
        ]
        return [output]

    def _fitting(self, call: Calling, calls: Calls) -> list[tuple[_Way, int]]:
        firsts = ((way, next(way.places_for(call, calls), None)) for way in self._ways)
        return [(way, place) for way, place in firsts if place is not None]
