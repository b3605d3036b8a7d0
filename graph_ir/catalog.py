"""The evaluators that the policy file declares. Only literal settings are taken as known."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from graph_ir import policy_rules
from graph_ir.model import Catalog, CatalogEntry, Diagnostic
from graph_ir.sources import Sources
from graph_ir.static.machine import Machine
from graph_ir.static.values import ANY, MISSING, Class, Function, Scope, Symbol, Thing, Value

_Def = ast.FunctionDef | ast.AsyncFunctionDef
_FIELDS = ("name", "threshold", "version", "uses_judge")


@dataclass(frozen=True, slots=True)
class _Kind:
    positional: tuple[str, ...] = ()
    defaults: Mapping[str, Value] = field(default_factory=dict)


_DECORATOR = "studio.evaluator"
_JUDGED: Mapping[str, Value] = {"threshold": 0.8, "version": "v1", "uses_judge": True}
_BUILT_IN = {
    _DECORATOR: _Kind(("name",), {"threshold": 0.5, "version": "v1", "uses_judge": False}),
    "studio.Evaluator": _Kind(("name",), {"threshold": None, "version": "v1"}),
    "studio.OutputReadyEvaluator": _Kind(
        ("name", "threshold"),
        {"name": "output_ready", "threshold": 1.0, "version": "v1", "uses_judge": False},
    ),
    "studio.RubricEvaluator": _Kind(("name", "rubric"), {"name": "rubric", **_JUDGED}),
    "studio.GroundednessEvaluator": _Kind(("evidence",), {"name": "groundedness", **_JUDGED}),
}


def read_catalog(sources: Sources) -> Catalog:
    """The policy file's catalog, which is empty if there is no such file.

    Raises `SourceError` if the file doesn't parse.
    """
    path = sources.policy_file
    if sources.text(path) is None:
        return Catalog(path)
    machine = Machine(sources, {})
    with machine.within_limits(path):
        return _Reader(machine, machine.modules.load(path)).read()


class _Reader:
    def __init__(self, machine: Machine, module: Scope) -> None:
        self._m = machine
        self._module = module
        self._entries: dict[str, CatalogEntry] = {}
        self._problems: list[Diagnostic] = []

    def read(self) -> Catalog:
        body = self._module.source.tree.body
        certain = set(body)
        for statement in self._top_level(body):
            entries = self._declared(statement)
            for name in _bound_names(statement):
                earlier = self._entries.pop(name, None)
                entry = entries.get(name)
                if earlier and statement not in certain:
                    entry = _common(earlier, entry) if entry else earlier
                if entry:
                    self._entries[name] = entry
        evaluators = tuple(self._entries.values())
        problems = (*self._problems, *policy_rules.shared_names(evaluators))
        return Catalog(self._module.source.path, evaluators, problems)

    def _top_level(self, block: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
        for statement in block:
            yield statement
            if isinstance(statement, ast.If):
                script_only = "__name__" in self._module.source.segment(statement.test)
                yield from self._top_level([] if script_only else statement.body)
                yield from self._top_level(statement.orelse)
            elif isinstance(statement, ast.With):
                yield from self._top_level(statement.body)
            elif isinstance(statement, ast.Try):
                handlers = [inner for handler in statement.handlers for inner in handler.body]
                yield from self._top_level([*statement.body, *statement.orelse, *handlers])

    def _declared(self, statement: ast.stmt) -> dict[str, CatalogEntry]:
        if isinstance(statement, _Def):
            for mark in statement.decorator_list:
                if self._is_decorator(mark.func if isinstance(mark, ast.Call) else mark):
                    return self._function(statement, mark, statement)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            call = statement.value
            if isinstance(call, ast.Call):
                if isinstance(call.func, ast.Call) and self._is_decorator(call.func.func):
                    return self._function(statement, call.func, None)
                return self._object(statement, call)
        return {}

    def _is_decorator(self, code: ast.expr) -> bool:
        value = self._m.evaluate(code, self._module)
        return isinstance(value, Symbol) and value.known == _DECORATOR

    def _function(
        self, statement: ast.stmt, mark: ast.expr, function: _Def | None
    ) -> dict[str, CatalogEntry]:
        at = self._module.source.at(mark)
        if not isinstance(mark, ast.Call):
            self._problems.append(policy_rules.unnamed(at))
            return self._entry(statement, "function", {})
        fields = _stated(mark, _BUILT_IN[_DECORATOR])
        self._problems += policy_rules.decorator_mistakes(mark, at)
        self._problems += policy_rules.field_mistakes(fields, at, threshold_required=True)
        if function:
            where = self._module.source.at(function)
            self._problems += policy_rules.function_mistakes(function, fields["uses_judge"], where)
        return self._entry(statement, "function", fields)

    def _object(self, statement: ast.stmt, call: ast.Call) -> dict[str, CatalogEntry]:
        callee, at = self._m.evaluate(call.func, self._module), self._module.source.at(call)
        name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
        kind = _Kind()
        if isinstance(callee, Class):
            name, kind = callee.node.name, _own_kind(callee)
        elif isinstance(callee, Symbol) and callee.parts:
            name, kind = callee.parts[-1], _BUILT_IN.get(callee.known, kind)
        derived = isinstance(callee, Class) and callee.foreign_bases & _BUILT_IN.keys()
        if not (name.endswith("Evaluator") or derived):
            return {}
        fields = _stated(call, kind)
        if isinstance(callee, Class) and isinstance(callee.find("__init__"), Function):
            fields = _after_initializer(callee, call, kind)
        self._problems += policy_rules.field_mistakes(fields, at, threshold_required=False)
        if isinstance(callee, Symbol) and kind.defaults.get("uses_judge"):
            self._problems += policy_rules.judged_mistakes(name, kind.positional, call, at)
        return self._entry(statement, name, fields)

    def _entry(
        self, statement: ast.stmt, kind: str, fields: Mapping[str, Value]
    ) -> dict[str, CatalogEntry]:
        known: dict[str, Any] = {
            name: float(value) if name == "threshold" and value is not None else value  # type: ignore[arg-type]
            for name, value in fields.items()
            if policy_rules.is_acceptable(name, value)
        }
        unknown = tuple(name for name in _FIELDS if name not in known)
        at, values = self._module.source.at(statement), dict.fromkeys(unknown) | known
        return {
            ref: CatalogEntry(ref, kind, location=at, unknown=unknown, **values)
            for ref in _bound_names(statement)
        }


def _literal(code: ast.expr) -> Value:
    if isinstance(code, ast.UnaryOp) and isinstance(code.op, ast.USub):
        number = _literal(code.operand)
        return -number if isinstance(number, int | float) else ANY
    if isinstance(code, ast.Constant) and isinstance(code.value, str | int | float | None):
        return code.value
    return ANY


def _passed(call: ast.Call, positional: Sequence[str]) -> tuple[dict[str, Value], bool]:
    """The call's arguments by parameter, and whether a `*` or `**` may pass more."""
    spread = any(isinstance(code, ast.Starred) for code in call.args)
    passed = {} if spread else dict(zip(positional, map(_literal, call.args), strict=False))
    passed |= {keyword.arg: _literal(keyword.value) for keyword in call.keywords if keyword.arg}
    return passed, spread or any(keyword.arg is None for keyword in call.keywords)


def _stated(call: ast.Call, kind: _Kind) -> dict[str, Value]:
    passed, is_open = _passed(call, kind.positional)
    always_judges = kind.defaults.get("uses_judge") is True
    fields = {name: ANY if is_open else kind.defaults.get(name, ANY) for name in _FIELDS}
    fields |= {name: passed[name] for name in _FIELDS[:3] if name in passed}
    judge = passed.get("judge_llm", passed.get("llm", MISSING))
    if always_judges or judge is not MISSING:
        fields["uses_judge"] = always_judges or judge is not None
    return fields


def _own_kind(cls: Class) -> _Kind:
    """What a user's class says of its objects: literal attributes over its base's defaults."""
    base = next((_BUILT_IN[name] for name in sorted(cls.foreign_bases) if name in _BUILT_IN), None)
    attributes = {
        name: _literal(statement.value)
        for owner in reversed(cls.lineage)
        for statement in owner.node.body
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value
        for name in _bound_names(statement)
    }
    attributes |= {name: ANY for name in _FIELDS if isinstance(cls.find(name), Function)}
    base = base or _Kind()
    is_record = "dataclasses.dataclass" in cls.foreign_bases
    # The built-ins' initializers set every field, which hides a class attribute.
    sets_all = bool(cls.foreign_bases & _BUILT_IN.keys() - {"studio.Evaluator"}) and not is_record
    defaults = {**base.defaults} if sets_all else {**base.defaults, **attributes}
    return _Kind(tuple(cls.annotations()) if is_record else base.positional, defaults)


def _after_initializer(cls: Class, call: ast.Call, kind: _Kind) -> dict[str, Value]:
    """Follow the plain forms `self.field = x` and `super().__init__(field=x)`, and no others."""
    initializer = cls.find("__init__")
    assert isinstance(initializer, Function)
    node = initializer.node
    names = [arg.arg for arg in (*node.args.posonlyargs, *node.args.args)]
    passed, is_open = _passed(call, names[1:])
    pairs = [
        *zip(reversed(names), reversed(node.args.defaults), strict=False),
        *zip((arg.arg for arg in node.args.kwonlyargs), node.args.kw_defaults, strict=True),
    ]
    parameters = {name: _literal(code) for name, code in pairs if code and not is_open} | passed
    stores = [n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store)]
    parameters |= {store.id: ANY for store in stores if isinstance(store, ast.Name)}

    def value(code: ast.expr) -> Value:
        return parameters.get(code.id, ANY) if isinstance(code, ast.Name) else _literal(code)

    fields = {name: kind.defaults.get(name, ANY) for name in _FIELDS}
    inherits = any("__init__" in owner.variables for owner in cls.ancestors)
    settled: set[ast.AST] = set()
    for statement in node.body if isinstance(node.body, list) else ():
        code = getattr(statement, "value", None)
        if isinstance(code, ast.Call) and getattr(code.func, "attr", "") == "__init__":
            if any(isinstance(a, ast.Starred) for a in code.args) or inherits:
                fields = dict.fromkeys(_FIELDS, ANY)
            if any(keyword.arg is None for keyword in code.keywords):
                fields = {name: passed.get(name, ANY) for name in _FIELDS}
            given = dict(zip(() if inherits else kind.positional, code.args, strict=False))
            given |= {keyword.arg: keyword.value for keyword in code.keywords if keyword.arg}
            fields |= {name: value(given[name]) for name in _FIELDS[:3] if name in given}
        elif isinstance(statement, ast.Assign | ast.AnnAssign) and code:
            for target in _targets(statement):
                if isinstance(target, ast.Attribute) and target.attr in _FIELDS:
                    fields[target.attr] = value(code)
                    settled.add(target)
    others = (s.attr for s in stores if isinstance(s, ast.Attribute) and s not in settled)
    fields |= {name: ANY for name in others if name in _FIELDS}
    if isinstance(passed.get("judge_llm"), Thing):
        fields["uses_judge"] = True
    return fields


def _targets(statement: ast.Assign | ast.AnnAssign | ast.Delete) -> list[ast.expr]:
    return [statement.target] if isinstance(statement, ast.AnnAssign) else statement.targets


def _bound_names(statement: ast.stmt) -> list[str]:
    if isinstance(statement, _Def | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name for alias in statement.names]
    if isinstance(statement, ast.Assign | ast.Delete) or (
        isinstance(statement, ast.AnnAssign) and statement.value
    ):
        return [target.id for target in _targets(statement) if isinstance(target, ast.Name)]
    return []


def _common(first: CatalogEntry, second: CatalogEntry) -> CatalogEntry:
    """What holds of a name that either of two declarations may have made."""
    unknown = tuple(
        name
        for name in _FIELDS
        if name in first.unknown + second.unknown or getattr(first, name) != getattr(second, name)
    )
    values: dict[str, Any] = {n: None if n in unknown else getattr(first, n) for n in _FIELDS}
    return CatalogEntry(first.ref, first.kind, location=first.location, unknown=unknown, **values)
