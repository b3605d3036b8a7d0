"""An episode's user, and what must hold at its end."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from studio.experiments.cases.pointers import resolve
from studio.experiments.runs.answers import answer_values, is_answer, states
from studio.experiments.runs.conduct import Conduct
from studio.experiments.runs.findings import Finding, undecided, why_unanswered
from studio.experiments.runs.texts import contains
from studio.experiments.runs.values import is_equal, is_exact_text, is_number, quoted

_WANTED = {
    "equal": "{}",
    "not_equal": "other than {}",
    "at_least": "at least {}",
    "at_most": "at most {}",
    "containing": "something that contains {}",
    "present": "present",
    "absent": "absent",
    "unchanged": "unchanged",
}


class User:
    def __init__(self, policy: Mapping[str, Any]) -> None:
        self._unused = list(policy["replies"])
        self._turns_left = policy.get("max_turns", len(self._unused) + 1) - 1

    def reply(self, conduct: Conduct) -> list[Any]:
        """What they say to the last turn, alone in a list. An empty one ends the episode."""
        asked = conduct.last.ended.questions[:1]
        heard = "\n".join(_texts(asked[0].value)) if asked else conduct.answer
        for reply in self._unused if self._turns_left > 0 else ():
            if "when" not in reply or contains(heard, reply["when"]):
                self._unused = [other for other in self._unused if other is not reply]
                self._turns_left -= 1
                return [reply["say"]]
        return []


def check_invariants(episode: Mapping[str, Any], conduct: Conduct) -> Finding:
    if conduct.status == "failed":
        return undecided("invariants")
    faults = [_fault(each, episode["initial_state"], conduct) for each in episode["invariants"]]
    if any(faults):
        return Finding("invariants", "failed", " ".join(filter(None, faults)))
    return Finding("invariants")


def _fault(invariant: Mapping[str, Any], initial: Any, conduct: Conduct) -> str:
    on, pointer = invariant.get("on", "world"), invariant.get("pointer", "")
    test, wanted = invariant["is"], invariant.get("value")
    about = f"{invariant['description'].rstrip('.')}: " if "description" in invariant else ""
    if on == "answer" and (why := why_unanswered(conduct)):
        return about + why
    if on == "answer":
        found = _in_answer(conduct, pointer, test)
    else:
        found = _at(conduct.last.world if on == "world" else conduct.last.state, pointer)
    if test == "unchanged":
        holds = is_equal(found, _at(initial if on == "world" else _first_state(conduct), pointer))
    elif on == "answer" and not pointer and test in ("equal", "not_equal"):
        holds = is_answer(wanted, conduct) == (test == "equal")
    elif test in ("present", "absent"):
        holds = bool(found) == (test == "present")
    else:
        holds = bool(found) and _holds(test, found[0], wanted)
    if holds:
        return ""
    place = f"The {on}" + (f" at {pointer}" if pointer else "")
    should = _WANTED[test].format(quoted(wanted))
    return f"{about}{place} is {quoted(found[0]) if found else 'absent'}, and must be {should}."


def _holds(test: str, found: Any, wanted: Any) -> bool:
    if test in ("equal", "not_equal"):
        return is_equal(found, wanted) == (test == "equal")
    if test in ("at_least", "at_most"):
        return is_number(found) and bool(found >= wanted if test == "at_least" else found <= wanted)
    if isinstance(found, str):
        return states(found, wanted)
    if isinstance(found, list):
        return any(is_equal(item, wanted) or _has_fields(item, wanted) for item in found)
    is_key = isinstance(found, dict) and isinstance(wanted, str)
    return (
        any(is_exact_text(key, wanted) for key in found) if is_key else _has_fields(found, wanted)
    )


def _has_fields(found: Any, wanted: Any) -> bool:
    return (
        isinstance(found, dict)
        and isinstance(wanted, dict)
        and all(key in found and is_equal(found[key], item) for key, item in wanted.items())
    )


def _at(value: Any, pointer: str) -> list[Any]:
    with suppress(LookupError):
        return [resolve(value, pointer)]
    return []


def _in_answer(conduct: Conduct, pointer: str, test: str) -> list[Any]:
    if pointer or test in ("at_least", "at_most"):
        return [found for each in answer_values(conduct) for found in _at(each, pointer)][:1]
    return [conduct.answer] if conduct.answer else []


def _first_state(conduct: Conduct) -> Any:
    """As the flow's first node was given it."""
    visits = list(conduct.visits.values())
    inner = (visit for visit in visits[1:2] if visits[0].start.node in ("agent", "orchestrator"))
    first = next((it for it in inner if it.start.inside == visits[0].key), next(iter(visits), None))
    return first.start.input if first else {}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)
