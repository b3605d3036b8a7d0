"""Matching the calls that a flow made to the steps of a path."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from studio.experiments.cases.pointers import resolve
from studio.experiments.runs.values import is_equal, quoted, readings
from studio.playground.protocol import Calling

Step: TypeAlias = Mapping[str, Any]
Outputs: TypeAlias = Mapping[str, Any]
"""By their steps' ids."""

# Many alike calls in parallel could be paired with their steps in more ways than can be tried.
_MAX_TRIES = 5_000


@dataclass(frozen=True, slots=True)
class Calls:
    made: Sequence[Calling]
    """In the order in which they began."""
    returned: Mapping[int, Any]
    """By a call's number."""

    def are_parallel(self, first: Calling, second: Calling) -> bool:
        return (
            first.number in second.beside
            or second.number in first.beside
            or any(second.lanes.get(key, lane) != lane for key, lane in first.lanes.items())
        )

    def next_after(self, taken: Sequence[Calling]) -> Iterator[Calling]:
        """Those of the others that no other came before."""
        numbers = {call.number for call in taken}
        left = [call for call in self.made if call.number not in numbers]
        for index, call in enumerate(left):
            if all(self.are_parallel(earlier, call) for earlier in left[:index]):
                yield call

    def outputs(self, steps: Sequence[Step], taken: Sequence[Calling]) -> Outputs:
        return {
            step["id"]: self.returned[call.number]
            for step, call in zip(steps, taken, strict=False)
            if "id" in step and call.number in self.returned
        }

    def follow(self, steps: Sequence[Step], *, by_name: bool = False) -> list[Calling]:
        """A call for each step, for as many of the first steps as can have one."""
        best: list[Calling] = []
        ways: list[list[Calling]] = [[]]
        for _ in range(_MAX_TRIES):
            if not ways or len(best) == min(len(steps), len(self.made)):
                break
            taken = ways.pop()
            best = max(best, taken, key=len)
            if len(taken) < len(steps):
                step, outputs = steps[len(taken)], self.outputs(steps, taken)
                named = (call for call in self.next_after(taken) if call.tool == step["tool"])
                fitting = [it for it in named if by_name or not misfit(step, it, outputs)]
                ways += [[*taken, call] for call in reversed(fitting[:1] if by_name else fitting)]
        return best


def misfit(step: Step, call: Calling, outputs: Outputs) -> str:
    """How the call's parameters differ from the step's. Empty if they don't."""
    for name, wanted in step.get("parameters", {}).items():
        if name not in call.parameters:
            return f"{call.tool} was called without {name}."
        if not _fits(wanted, given := call.parameters[name], outputs):
            found = referred_to(wanted, outputs) if _is_reference(wanted) else []
            wanted_words = quoted(found[0] if found else wanted)
            return f"{call.tool} was called with {name} {quoted(given)}, not {wanted_words}."
    return ""


def referred_to(reference: Mapping[str, Any], outputs: Outputs) -> list[Any]:
    """What it may stand for. Empty if the step has returned nothing there."""
    found = []
    for reading in readings(outputs[name]) if (name := reference["$step"]) in outputs else ():
        with suppress(LookupError):
            found.append(resolve(reading, reference.get("pointer", "")))
    return found


def _is_reference(value: object) -> bool:
    return isinstance(value, dict) and "$step" in value


def _fits(wanted: Any, given: Any, outputs: Outputs) -> bool:
    if _is_reference(wanted):
        return any(is_equal(each, given) for each in referred_to(wanted, outputs))
    if isinstance(wanted, dict) and isinstance(given, dict) and wanted.keys() == given.keys():
        return all(_fits(item, given[key], outputs) for key, item in wanted.items())
    if isinstance(wanted, list) and isinstance(given, list) and len(wanted) == len(given):
        return all(_fits(*pair, outputs) for pair in zip(wanted, given, strict=True))
    return is_equal(wanted, given)
