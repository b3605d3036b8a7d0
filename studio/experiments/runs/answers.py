"""Checking the answer that a path expects."""

from collections.abc import Iterator, Mapping
from typing import Any

from studio.experiments.runs.conduct import Conduct
from studio.experiments.runs.findings import Finding, undecided, why_unanswered
from studio.experiments.runs.patterns import Patterns
from studio.experiments.runs.steps import Outputs, referred_to
from studio.experiments.runs.texts import contains, is_same_text
from studio.experiments.runs.values import as_text, is_equal, is_number, quoted, readings


def check_answer(
    wanted: Mapping[str, Any], conduct: Conduct, outputs: Outputs, patterns: Patterns
) -> Finding:
    if conduct.status == "failed":
        return undecided("answer")
    if why := why_unanswered(conduct):
        return Finding("answer", "failed", why)
    faults = list(_faults(wanted, conduct, outputs))
    is_found = patterns.is_found(wanted["matches"], conduct.answer) if "matches" in wanted else True
    if is_found is False:
        faults.append(f"Nothing in the answer matches {quoted(wanted['matches'])}.")
    if faults:
        return Finding("answer", "failed", " ".join(faults), progress=-len(faults))
    if is_found is None:
        reason = f"Searching for {quoted(wanted['matches'])} took too long. Make it simpler."
        return Finding("answer", "errored", reason, error_code="pattern_timed_out")
    return Finding("answer")


def answer_values(conduct: Conduct) -> list[Any]:
    """What may be meant by the answer's data: its parts, its one part, or its text as JSON."""
    data = list(conduct.last.data)
    found: list[Any] = readings(conduct.last.ended.answer)[1:]
    if len(data) == 1:
        is_wrapped = isinstance(part := data[0], dict) and part.keys() == {"value"}
        found += [part["value"], part] if isinstance(part, dict) and is_wrapped else [part]
    return [*found, data] if data else found


def is_answer(wanted: Any, conduct: Conduct) -> bool:
    if isinstance(wanted, str):
        return is_same_text(wanted, conduct.answer)
    return any(is_equal(wanted, each, is_same_text) for each in answer_values(conduct))


def states(text: str, value: Any) -> bool:
    """Of a list or an object, every value. A number may have separators, or two decimals."""
    if isinstance(value, dict | list):
        return all(
            states(text, it) for it in (value.values() if isinstance(value, dict) else value)
        )
    if not is_number(value):
        return value == "" or contains(text, as_text(value))
    number = int(value) if isinstance(value, float) and value.is_integer() else value
    forms = [str(value), str(number), f"{number:,}"]
    if abs(value) < 2**53 and round(value, 2) == value:
        forms += [f"{value:.2f}", f"{value:,.2f}", str(float(value))]
    return any(contains(text, form) for form in forms)


def _faults(wanted: Mapping[str, Any], conduct: Conduct, outputs: Outputs) -> Iterator[str]:
    text = conduct.answer
    if "equals" in wanted and not is_answer(wanted["equals"], conduct):
        yield f"The answer is {quoted(text)}, not {quoted(wanted['equals'])}."
    if lacked := [it for it in wanted.get("contains", ()) if not contains(text, it)]:
        yield f"The answer lacks {', '.join(map(quoted, lacked))}."
    if held := [it for it in wanted.get("excludes", ()) if contains(text, it)]:
        yield f"The answer has {', '.join(map(quoted, held))}, which it must not."
    for reference in wanted.get("quotes", ()):
        step, pointer = reference["$step"], reference.get("pointer", "")
        if not (values := referred_to(reference, outputs)):
            yield f"The step {step} returned nothing{f' at {pointer}' * bool(pointer)} to quote."
        elif not any(states(text, value) for value in values):
            yield f"The answer lacks {quoted(values[0])}, from the step {step}."
