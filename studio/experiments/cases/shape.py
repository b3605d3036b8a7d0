"""Where a document departs from the schema, in plain words."""

import json
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any

from studio.experiments.cases.issues import Fault
from studio.experiments.cases.pointers import pointer_to, resolve
from studio.experiments.cases.schema import validator

MAX_FAULTS = 50

_TYPES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "null",
    "number": "a number",
    "object": "an object",
    "string": "text",
}
_ID = "letters, digits, _, - and . only, starting with a letter, a digit or _"
_FORMS = {
    "id": _ID,
    "$step": _ID,
    "locale": "a language tag, such as en, ko or pt-BR",
    "time": "a time with its offset, such as 2026-03-01T09:30:00+09:00",
    "created_at": "a date, such as 2026-03-01",
    "pointer": "a JSON Pointer, such as /items/0/id, with ~0 for ~ and ~1 for /",
}
_WHY_NEEDED = {
    "output": " In a replay no tool runs, so the case holds what each one returns.",
    "expected": " A replay needs the path to replay.",
    "reviewed_by": " A run or a trace becomes a case only once someone has reviewed it.",
}
_IN_EPISODE = "An episode has invariants in the place of an expected path."
_WHY_BARRED = {
    "output": 'Only a "replay" holds tool outputs: in a "live" case the tools give their own.',
    "episode": 'Only a case whose mode is "episode" has one.',
    "expected": _IN_EPISODE,
    "alternatives": _IN_EPISODE,
    "value": '"present", "absent" and "unchanged" take none.',
}


def shape_faults(value: Any, definition: str = "", at: str = "") -> list[Fault]:
    """Of a case or, with `definition`, of such a part of one that is found `at` a pointer."""
    if not definition and isinstance(value, dict) and _is_newer(version := value.get("version")):
        reason = f"This is a case of version {version}. Upgrade Flow Eval Studio to read it."
        return [Fault("newer_version", "/version", reason)]
    errors = islice(validator(definition).iter_errors(value), MAX_FAULTS)
    faults = (fault for error in errors for fault in _faults(error, value))
    placed = (Fault(fault.code, at + fault.pointer, fault.reason) for fault in faults)
    return list(dict.fromkeys(placed))[:MAX_FAULTS]


def quoted(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 110 else f"{text[:100]}…"


def hint(wrong: str, known: Iterable[str]) -> str:
    """The nearest of the known names, or else a list of them."""
    names = list(known)
    if near := get_close_matches(wrong[:200], names, 1, 0.7):
        return f"Did you mean {quoted(near[0])}?"
    return f"Known: {', '.join(names[:20])}{', …' * (len(names) > 20)}." if names else ""


def _is_newer(version: object) -> bool:
    return type(version) is int and version > 1


def _faults(error: Any, whole: Any) -> Iterator[Fault]:
    path, rule, value = list(error.absolute_path), error.validator_value, error.instance
    at, name = pointer_to(path), _named(path)
    match error.validator:
        case "additionalProperties":
            known = error.schema["properties"]
            for key in islice((key for key in value if key not in known), MAX_FAULTS):
                reason = f"{name} has no field {quoted(key)}. {hint(key, known)}"
                yield Fault("unknown_field", at + pointer_to([key]), reason)
        case "required":
            for key in (key for key in rule if key not in value):
                reason = f'{name} needs "{key}".{_WHY_NEEDED.get(key, "")}'
                yield Fault("missing_field", at, reason)
        case "dependentRequired":
            reason = 'There are "alternatives", but no "expected" for them to be alternatives to.'
            yield Fault("missing_field", "/alternatives", reason)
        case None:
            # For a `false` schema, jsonschema's path may stop at the object that has the field.
            holder = resolve(whole, at)
            if holder is not value:
                path.append(next(k for k in _WHY_BARRED if k in holder and holder[k] is value))
            reason = f'Remove "{path[-1]}". {_WHY_BARRED[path[-1]]}'
            yield Fault("barred_field", pointer_to(path), reason)
        case "type":
            wanted = " or ".join(_TYPES[t] for t in ([rule] if isinstance(rule, str) else rule))
            yield Fault("wrong_type", at, f"{name} must be {wanted}, not {_described(value)}.")
        case _:
            yield Fault("bad_value", at, f"{name} {_demand(error, path)}.")


def _demand(error: Any, path: Sequence[str | int]) -> str:
    rule, value = error.validator_value, error.instance
    match error.validator:
        case "const":
            return f"must be {quoted(rule)}, not {_described(value)}"
        case "enum":
            return f"must be one of {', '.join(map(quoted, rule))}, not {_described(value)}"
        case "pattern" if path and path[-1] in _FORMS:
            return f"must be {_FORMS[str(path[-1])]}, not {quoted(value)}"
        case "pattern" if rule == r"\S":
            return "can't be blank"
        case "minItems" | "minProperties":
            return "can't be empty"
        case "maxLength":
            return f"has {len(value):,} characters, and the limit is {rule:,}"
        case "maxItems":
            return f"has {len(value):,} items, and the limit is {rule:,}"
        case "minimum" | "maximum":
            return f"must be at {'least' if error.validator == 'minimum' else 'most'} {rule}"
    return f"breaks the schema's rule {error.validator}: {quoted(rule)}"


def _named(path: Sequence[str | int]) -> str:
    if not path:
        return "This"
    if isinstance(path[-1], int):
        return f"Item {path[-1] + 1} of {_named(path[:-1])}"
    return quoted(path[-1])


def _described(value: object) -> str:
    if isinstance(value, dict | list):
        return _TYPES["object" if isinstance(value, dict) else "array"]
    return quoted(value)
