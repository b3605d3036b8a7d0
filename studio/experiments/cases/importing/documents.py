"""The case that a row stands for."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from studio.experiments.cases.names import as_id, as_locale, derived_id
from studio.experiments.cases.parsing import Unparsed, parse
from studio.experiments.cases.shape import quoted
from studio.runtime.verification.personal_data import texts_in
from studio.workspace.errors import InvalidInput

_PATH_FIELDS = {"answer", "actions", "tools"}
_MEANT_AS_OBJECT = re.compile(r"""\{\s*["'“”‘’][^\n:]+["'“”‘’]\s*:.*\}""", re.DOTALL)


@dataclass(frozen=True, slots=True, kw_only=True)
class Defaults:
    """What the rows don't say."""

    locale: str | None = None
    """Without one, `en`."""
    match: Literal["contains", "equals"] = "contains"
    graph: str | None = None
    labelled_by: str | None = None
    reviewed_by: str | None = None


def needs_review(values: Mapping[str, Any]) -> bool:
    stated = values.get("provenance")
    source = stated.get("source") if isinstance(stated, dict) else stated
    return isinstance(source, str) and source.strip().lower() in ("run", "trace")


def document_of(values: Mapping[str, Any], origin: str, defaults: Defaults) -> dict[str, Any]:
    """It is yet to be validated. `origin` is the row's file and place."""
    if "input" not in values:
        raise InvalidInput("It has no input.")
    given = _input(values["input"])
    context = {"locale": defaults.locale or "en"} | _stated(values, "context")
    context |= {name: _text(values[name]) for name in ("locale", "device") if name in values}
    context["locale"] = as_locale(str(context["locale"]))
    document = {
        "version": 1,
        "id": _id(values.get("id"), given, context),
        "mode": "live",
        "description": _text(values.get("description")),
        "tags": _tags(values.get("tags")) or None,
        "graph": defaults.graph,
        "context": context,
        "input": given,
        "expected": _expected(values["expected"], defaults.match) if "expected" in values else None,
        "provenance": _provenance(values, origin, defaults),
    }
    return _without_nulls(document)


def _input(value: Any) -> Any:
    """As for `studio run`, the text of a JSON object gives the flow's fields."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            return parse(value)
        except Unparsed as error:
            if _MEANT_AS_OBJECT.fullmatch(value):
                raise InvalidInput(f"Its input looks like an object. {error}") from None
    return _text(value)


def _id(written: Any, given: Any, context: Mapping[str, Any]) -> Any:
    if written is None:
        words = texts_in(list(given.values()) if isinstance(given, dict) else given)
        circumstances = [context.get("device"), context.get("time")]
        return derived_id(words, json.dumps([given, *circumstances], sort_keys=True))
    if not isinstance(text := _text(written), str):
        raise InvalidInput("The id must be text or a number.")
    if not (valid := as_id(text)):
        raise InvalidInput(f"The id {quoted(text)} has no letter or digit.")
    return valid


def _tags(value: Any) -> Any:
    if isinstance(value := _text(value), str):
        return list(dict.fromkeys(filter(None, map(str.strip, re.split("[,;|\n]", value)))))
    return list(map(_text, value)) if isinstance(value, list) else value


def _expected(value: Any, match: str) -> Any:
    if isinstance(value, dict) and value and value.keys() <= _PATH_FIELDS:
        return value
    if match == "equals" or isinstance(value, dict):
        return {"answer": {"equals": _text(value)}}
    return {"answer": {"contains": list(map(_text, value if isinstance(value, list) else [value]))}}


def _provenance(values: Mapping[str, Any], origin: str, defaults: Defaults) -> dict[str, Any]:
    stated = values["provenance"] if isinstance(values.get("provenance"), dict) else {}
    made = {
        "source": "import",
        "reference": origin,
        "labelled_by": defaults.labelled_by or stated.get("labelled_by"),
        "reviewed_by": defaults.reviewed_by,
    }
    if needs_review(values):
        made["source"] = "run" if stated.get("source") == "run" else "trace"
        made["reference"] = stated.get("reference") or origin
        made["note"] = f"Imported from {origin}. {stated.get('note') or ''}".rstrip()
    return _without_nulls(made)


def _stated(values: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Other data sets keep passages under `context`, which is then nothing of ours."""
    value = values.get(name)
    own = ("locale", "time", "device")
    return {key: value[key] for key in own if value.get(key)} if isinstance(value, dict) else {}


def _text(value: Any) -> Any:
    """A number stands for its text. What is neither is left for the schema to name."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value) if isinstance(value, int | float) else value


def _without_nulls(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
