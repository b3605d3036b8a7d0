"""The inspector's form for a harness: the file's settings with a draft laid over them."""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from graph_ir import Clause, Harness, InCode
from graph_ir.harness import CRITERION, GATES, Setting, Settings, Shape, mistakes_in
from studio.web.forms.harness_drafts import (
    OWN,
    HarnessDraft,
    Row,
    field_id,
    keyed,
    offered_kinds,
    shown_json,
    texts_of,
)
from studio.workspace.errors import InvalidInput


@dataclass(frozen=True, slots=True)
class Field:
    id: str
    text: str
    default: str
    code: str
    """The source of a value that is kept in code, which has no control."""
    error: str


@dataclass(frozen=True, slots=True)
class Section:
    """The harness's own settings, a criterion or a gate."""

    key: str
    settings: Settings
    fields: dict[str, Field]
    is_new: bool

    @property
    def kinds(self) -> list[tuple[str, bool]]:
        """For `NoPersonalData`, each kind and whether it is chosen."""
        chosen = tuple(filter(None, self.fields["kinds"].text.split(", ")))
        return [(kind, kind in chosen) for kind in offered_kinds(chosen)]


class HarnessForm:
    def __init__(self, saved: Harness | None, draft: HarnessDraft) -> None:
        self.saved = saved
        self.is_on = saved is not None if draft.on is None else draft.on
        self._errors: dict[str, str] = {}
        present = keyed(saved)
        rows = {key: each for key, each in present.items() if key not in draft.removed}
        rows |= {key: Clause(row.kind) for key, row in draft.rows.items() if key not in present}
        typed = {key: draft.rows[key].typed if key in draft.rows else {} for key in rows}
        self._texts = {key: texts_of(each) | typed[key] for key, each in rows.items()}
        self._rows = {key: self._edited(key, each, typed[key]) for key, each in rows.items()}
        self._unreadable = next(iter(self._errors.values()), None)
        self._new = rows.keys() - present.keys()
        self._criteria = [key for key in rows if self._is_criterion(key)]
        self._gates = [key for key in rows if key != OWN and key not in self._criteria]
        self._harness = self._put_together()
        self._note_mistakes()

    def harness(self) -> Harness | None:
        if self.is_on and self._unreadable:
            raise InvalidInput(self._unreadable)
        return self._harness if self.is_on else None

    @property
    def own(self) -> Section:
        return self._section(OWN)

    @property
    def criteria(self) -> list[Section]:
        return list(map(self._section, self._criteria))

    @property
    def gates(self) -> list[Section]:
        return list(map(self._section, self._gates))

    @property
    def offered_gates(self) -> list[str]:
        return [kind for kind in GATES if all(each.kind != kind for each in self._harness.gates)]

    @property
    def shown(self) -> str:
        """What the fields are given, for the form to send back."""
        texts = self._texts.items()
        return shown_json({key: Row(kind=self._rows[key].kind, typed=each) for key, each in texts})

    def _is_criterion(self, key: str) -> bool:
        row = self._rows[key]
        unread = self.saved.criteria if self.saved and not row.kind else ()
        return row.kind == CRITERION or any(row is each for each in unread)

    def _clauses(self, keys: list[str]) -> Iterator[Clause]:
        return (row for key in keys if isinstance(row := self._rows[key], Clause))

    def _put_together(self) -> Harness:
        own = self._rows[OWN]
        assert isinstance(own, Harness)
        criteria, gates = tuple(self._clauses(self._criteria)), tuple(self._clauses(self._gates))
        return replace(own, criteria=criteria, gates=gates)

    def _edited(self, key: str, row: Settings, typed: dict[str, str]) -> Settings:
        changes = {}
        for name in typed.keys() & texts_of(row).keys():
            parameter = row.parameters[name]
            try:
                value = _read(parameter.shape, typed[name], keeps_space=name == "description")
                changes[name] = parameter.default if value is None else value
            except InvalidInput as error:
                self._errors[field_id(key, name)] = error.message
        return replace(row, stated={**row.stated, **changes}) if changes else row

    def _note_mistakes(self) -> None:
        for mistake in mistakes_in(self._harness):
            key = next((key for key, row in self._rows.items() if row is mistake.owner), OWN)
            parameter = mistake.owner.parameters.get(mistake.setting)
            is_own = parameter and not parameter.is_valid(mistake.owner.get(mistake.setting))
            message = f"Give {parameter.expected}." if parameter and is_own else mistake.message
            self._errors.setdefault(field_id(key, mistake.setting), message)

    def _section(self, key: str) -> Section:
        row = self._rows[key]
        defaults, fields = texts_of(Settings(row.kind)), {}
        for name in row.parameters:
            value, id = row.get(name), field_id(key, name)
            code = value.code if isinstance(value, InCode) else ""
            text = self._texts[key].get(name, "")
            fields[name] = Field(id, text, defaults.get(name, ""), code, self._errors.get(id, ""))
        return Section(key, row, fields, key in self._new)


def _read(shape: Shape, typed: str, *, keeps_space: bool) -> Setting:
    """`None` for a blank field. What isn't of the shape stays text, which then fails its check."""
    text = typed.strip()
    if shape == "flag":
        return bool(text)
    if shape == "names":
        return tuple(dict.fromkeys(filter(None, (name.strip() for name in text.split(",")))))
    if not text:
        return None
    if shape == "number":
        return _number(text)
    if shape == "schema":
        return _schema(text)
    return typed if keeps_space else text


def _number(text: str) -> Setting:
    if re.fullmatch(r"[+-]?[0-9]{1,18}", text):
        return int(text)
    try:
        return float(text) if math.isfinite(float(text)) else text
    except ValueError:
        return text


def _schema(text: str) -> str:
    from jsonschema import SchemaError
    from jsonschema.validators import validator_for

    try:
        schema = json.loads(text)
        if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
            raise InvalidInput('The schema must be a JSON object, such as {"type": "object"}.')
        validator_for(schema).check_schema(schema)
        return json.dumps(schema, ensure_ascii=False, indent=2, allow_nan=False)
    except SchemaError as error:
        raise InvalidInput(f"This is no JSON Schema: {error.message[:200]}.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The schema is not JSON: {error}.") from None
