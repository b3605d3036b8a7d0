"""What has been typed over a node's harness and not yet saved.

A draft holds only the differences from the file, so what changes on disk meanwhile is kept.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping
from itertools import count
from typing import Self

from pydantic import BaseModel, ConfigDict, TypeAdapter
from starlette.datastructures import FormData

from graph_ir import Clause, Harness, InCode
from graph_ir.harness import CRITERION, GATES, HARNESSED, PERSONAL_DATA, Settings

OWN = "own"
"""The key of the row that holds the harness's own settings."""
_NEW = "new"
_FIRST_CRITERION = {"name": "relevant", "description": "It answers what was asked."}


class Row(BaseModel):
    """Fields of the harness, a criterion or a gate, as text."""

    model_config = ConfigDict(frozen=True)

    kind: str
    typed: dict[str, str] = {}


_SHOWN = TypeAdapter(dict[str, Row])


class HarnessDraft(BaseModel):
    model_config = ConfigDict(frozen=True)

    base: str = ""
    """A digest of what the file said when the editing began."""
    on: bool | None = None
    """Whether the node is to have a harness, if that is to change."""
    rows: dict[str, Row] = {}
    """By key. One that the file doesn't have is added."""
    removed: tuple[str, ...] = ()

    def after(self, form: FormData) -> Self:
        """With the fields that differ from what the form was given, and its button's action."""
        rows = dict(self.rows)
        for key, shown in _SHOWN.validate_json(str(form.get("harness_shown", "{}"))).items():
            sent = {name: form.getlist(field_id(key, name)) for name in shown.typed}
            texts = {n: ", ".join(filter(None, map(str, got))) for n, got in sent.items() if got}
            changed = {
                name: text.replace("\r\n", "\n")
                for name, text in texts.items()
                if _as_a_field_has_it(text) != _as_a_field_has_it(shown.typed[name])
            }
            if changed:
                typed = rows[key].typed if key in rows else {}
                rows[key] = Row(kind=shown.kind, typed=typed | changed)
        fresh = next(key for key in (f"{_NEW}{n}" for n in count(1)) if key not in rows)
        on, removed = self.on, self.removed
        match str(form.get("action", "")).split(":"):
            case ["harness", "on"]:
                if on is None:
                    rows[fresh] = Row(kind=CRITERION, typed=_FIRST_CRITERION)
                on = True
            case ["harness", "off"]:
                on = False
            case ["harness", "add", kind] if kind in (CRITERION, *GATES):
                rows[fresh] = Row(kind=kind)
            case ["harness", "remove", key]:
                rows.pop(key, None)
                removed += (key,)
        return self.model_copy(update={"on": on, "rows": rows, "removed": removed})

    def against(self, saved: Harness | None) -> Self:
        """Without whatever the file says too. With nothing left, it equals an empty draft."""
        if saved is None and not self.on:
            return type(self)()
        present, rows = keyed(saved), dict[str, Row]()
        for key, row in self.rows.items():
            if key in present:
                texts = texts_of(present[key])
                typed = {
                    name: text for name, text in row.typed.items() if texts.get(name, text) != text
                }
                rows |= {key: Row(kind=row.kind, typed=typed)} if typed else {}
            elif not (self.is_behind(saved) and _is_among(row, present)):
                rows[key] = row
        on = None if self.on == (saved is not None) else self.on
        removed = tuple(key for key in dict.fromkeys(self.removed) if key in present)
        if on is None and not rows and not removed:
            return type(self)()
        return type(self)(
            base=self.base or _digest(_stated(saved)), on=on, rows=rows, removed=removed
        )

    def is_behind(self, saved: Harness | None) -> bool:
        """Whether the harness changed on disk since the editing began."""
        return self.base not in ("", _digest(_stated(saved)))


def field_id(key: str, name: str) -> str:
    return f"harness-{key}-{name}"


def keyed(harness: Harness | None) -> dict[str, Settings]:
    """The harness and its clauses, by keys that last when others are added or removed on disk."""
    harness = harness or Harness()
    found: dict[str, Settings] = {OWN: harness}
    seen: Counter[object] = Counter()
    for clause in (*harness.criteria, *harness.gates):
        identity = clause.kind, clause.code, clause.stated.get("name")
        seen[identity] += 1
        found[_digest((identity, seen[identity]))] = clause
    return found


def texts_of(owner: Settings) -> dict[str, str]:
    """Each setting that isn't kept in code, as its field shows it."""
    texts = {}
    for name, parameter in owner.parameters.items():
        value = owner.get(name)
        if isinstance(value, InCode) or parameter.shape == "code":
            continue
        if isinstance(value, tuple):
            texts[name] = ", ".join(offered_kinds(value, value) if name == "kinds" else value)
        elif isinstance(value, bool) or value is None:
            texts[name] = "on" if value else ""
        else:
            texts[name] = str(value).removesuffix(".0" if isinstance(value, float) else "")
    return texts


def offered_kinds(chosen: tuple[str, ...], among: tuple[str, ...] = PERSONAL_DATA) -> list[str]:
    """In the order of their boxes. A misspelt one gets a box too, so that it can be cleared."""
    kinds = dict.fromkeys((*PERSONAL_DATA, *chosen))
    return [kind for kind in kinds if kind in among or kind in chosen]


def shown_json(rows: Mapping[str, Row]) -> str:
    return _SHOWN.dump_json(dict(rows)).decode()


def _is_among(row: Row, present: Mapping[str, Settings]) -> bool:
    """Whether an added row has since been saved, as from another tab."""
    texts = texts_of(Clause(row.kind)) | row.typed
    kept = (each for each in present.values() if each.kind == row.kind != HARNESSED)
    return any(texts_of(each) == texts for each in kept)


def _as_a_field_has_it(text: str) -> str:
    """Browsers drop or rewrite these, which must not count as typing."""
    return text.replace("\r", "").replace("\0", "\ufffd")


def _stated(harness: Harness | None) -> object:
    return harness and [(key, each.stated) for key, each in keyed(harness).items()]


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:10]
