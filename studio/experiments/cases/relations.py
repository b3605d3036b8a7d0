"""The rules between the fields of one case that fits the schema."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from studio.experiments.cases.issues import Fault
from studio.experiments.cases.pointers import references_in, resolve
from studio.experiments.cases.shape import quoted, shape_faults
from studio.workspace.writing.syntax import without_warnings

_Steps = dict[str, Mapping[str, Any]]


def allowed_paths(document: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """The expected path and its alternatives, each after the pointer to it."""
    if "expected" in document:
        yield "/expected", document["expected"]
    for index, path in enumerate(document.get("alternatives", ())):
        yield f"/alternatives/{index}", path


def relation_faults(document: Mapping[str, Any]) -> Iterator[Fault]:
    # In Python, the `$` of the schema's pattern lets a final line break through.
    if document["id"].endswith("\n"):
        yield Fault("bad_value", "/id", "The id ends in a line break.")
    for group, field in (("context", "time"), ("provenance", "created_at")):
        if (written := document[group].get(field)) and not _is_real(written):
            reason = f"{quoted(written)} is no real date or time."
            yield Fault("bad_date", f"/{group}/{field}", reason)
    for at, path in allowed_paths(document):
        yield from _path_faults(at, path)
    if "episode" in document:
        yield from _invariant_faults(document["episode"])


def _invariant_faults(episode: Mapping[str, Any]) -> Iterator[Fault]:
    for index, invariant in enumerate(episode["invariants"]):
        at, test = f"/episode/invariants/{index}", invariant["is"]
        if test in ("at_least", "at_most") and not _is_number(invariant["value"]):
            reason = f'"{test}" needs a number, not {quoted(invariant["value"])}.'
            yield Fault("wrong_type", f"{at}/value", reason)
        if test == "unchanged" and invariant.get("on", "world") == "world":
            # With a misspelt pointer it would hold whatever the flow did.
            try:
                resolve(episode["initial_state"], pointer := invariant.get("pointer", ""))
            except LookupError:
                reason = (
                    f'"initial_state" has nothing at {quoted(pointer)}. '
                    'For what must not appear, use "absent".'
                )
                yield Fault("unresolved_pointer", f"{at}/pointer", reason)


def _path_faults(at: str, path: Mapping[str, Any]) -> Iterator[Fault]:
    steps = path.get("tools", ())
    named = {step["id"] for step in steps if "id" in step}
    completed: _Steps = {}
    for index, step in enumerate(steps):
        here = f"{at}/tools/{index}"
        for place, reference in references_in(step.get("parameters"), f"{here}/parameters"):
            malformed = shape_faults(reference, "reference", place)
            yield from malformed or _reference_faults(place, reference, completed, named)
        if step.get("id") in completed:
            reason = f"An earlier step has the id {quoted(step['id'])} too."
            yield Fault("duplicate_step", f"{here}/id", reason)
        elif "id" in step:
            completed[step["id"]] = step
    answer = path.get("answer", {})
    for index, reference in enumerate(answer.get("quotes", ())):
        yield from _reference_faults(f"{at}/answer/quotes/{index}", reference, completed, named)
    if "matches" in answer:
        try:
            with without_warnings():
                re.compile(answer["matches"])
        except (re.error, OverflowError, RecursionError, ValueError) as error:
            reason = f"This is no regular expression: {error}."
            yield Fault("bad_regex", f"{at}/answer/matches", reason)


def _reference_faults(
    at: str, reference: Mapping[str, Any], completed: _Steps, named: set[str]
) -> Iterator[Fault]:
    name, pointer = reference["$step"], reference.get("pointer", "")
    if name not in named:
        yield Fault("unknown_step", f"{at}/$step", f"This path has no step {quoted(name)}.")
    elif name not in completed:
        reason = f"The step {quoted(name)} isn't completed yet here. Refer to an earlier one."
        yield Fault("step_not_completed", f"{at}/$step", reason)
    elif "output" in completed[name]:
        try:
            resolve(completed[name]["output"]["value"], pointer)
        except LookupError:
            reason = f"The output of the step {quoted(name)} has nothing at {quoted(pointer)}."
            yield Fault("unresolved_pointer", f"{at}/pointer", reason)


def _is_real(written: str) -> bool:
    try:
        datetime.fromisoformat(written)
    except ValueError:
        return False
    return True


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
