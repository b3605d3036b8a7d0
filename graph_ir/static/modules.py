"""Names and imports. A module is read only when one of its names is needed."""

from __future__ import annotations

import ast
import builtins
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from graph_ir.errors import SourceError
from graph_ir.model import Diagnostic
from graph_ir.sources import Sources
from graph_ir.static.paths import PathValue
from graph_ir.static.values import ANY, MISSING, Choice, Scope, Symbol, Thing, Value, join

if TYPE_CHECKING:
    from graph_ir.static.machine import Machine

MAX_MODULES = 400
_BUILTINS = {name: Symbol(("builtins", name)) for name in vars(builtins)}
_STARRED = {
    "langgraph": {"END", "START", "StateGraph", "MessagesState", "Command", "Send", "ToolNode"},
    "studio": {
        *("Evaluator", "GroundednessEvaluator", "OutputReadyEvaluator", "RubricEvaluator"),
        *("END", "START", "evaluated", "evaluator"),
        *("EvaluationJudge", "EvaluationResult"),
    },
    "typing": {"Annotated", "List", "Literal", "Optional", "Sequence", "TypedDict", "Union"},
}


class Modules:
    def __init__(self, machine: Machine, sources: Sources, library: Mapping[str, Value]) -> None:
        self.sources = sources
        self.library = library
        self.broken: dict[str, Diagnostic] = {}
        """Imported files that don't parse. What comes from them is unknown."""
        self._machine = machine
        self._scopes: dict[str, Scope] = {}
        self._resolving: set[Symbol] = set()

    def load(self, path: str) -> Scope:
        if path not in self._scopes:
            m, source = self._machine, self.sources.parse(path)
            variables: dict[str, Value] = {"__name__": self.sources.module_name(path) or path}
            variables["__file__"] = PathValue(path, anchored=True)
            scope = self._scopes[path] = Scope(variables, m.budget.steps, source)
            outer = m.guards, m.loops, m.later, m.stack
            m.guards, m.loops, m.later, m.stack = (), 0, False, []
            try:
                with m.budget.in_full():
                    m.run(source.tree.body, scope)
            finally:
                m.guards, m.loops, m.later, m.stack = outer
        return self._scopes[path]

    def imported(self, path: str | None) -> Scope | None:
        if path is None or path in self.broken:
            return None
        if path not in self._scopes and len(self._scopes) >= MAX_MODULES:
            return None
        try:
            return self.load(path)
        except SourceError as problem:
            self.broken[path] = problem.diagnostic
            return None

    def file(self, module: Symbol) -> str | None:
        return self.sources.module_file(module.folders, module.parts)

    def binding(self, name: str, scope: Scope) -> Value:
        """What the name is bound to, with imports left as they are."""
        while name not in scope.variables:
            if scope.parent is None:
                found = self._starred(name, scope, set())
                return _BUILTINS.get(name, MISSING) if found is MISSING else found
            scope = scope.parent
        return scope.variables[name]

    def lookup(self, name: str, scope: Scope) -> Value:
        value = self.binding(name, scope)
        if self._machine.later and not isinstance(value, Thing) and _is_reassigned(name, scope):
            return join([value, ANY])
        return ANY if value is MISSING else self.resolve(value)

    def resolve(self, value: Value) -> Value:
        if isinstance(value, Choice):
            return join(self.resolve(option) for option in value.options)
        if not isinstance(value, Symbol):
            return value
        if not value.folders:
            return self.library.get(value.known, value)
        if value in self._resolving:
            return value
        found = self.exported(value)
        if found is MISSING:
            return self.library.get(value.known, value)
        self._resolving.add(value)
        try:
            return self.resolve(found)
        finally:
            self._resolving.discard(value)

    def exported(self, symbol: Symbol) -> Value:
        """What the project module before the symbol's last dot binds to the name after it."""
        if not symbol.parts:
            return MISSING
        scope = self.imported(self.sources.module_file(symbol.folders, symbol.parts[:-1]))
        return self.top_level(symbol.parts[-1], scope) if scope else MISSING

    def top_level(self, name: str, module: Scope) -> Value:
        if name in module.variables:
            return module.variables[name]
        return self._starred(name, module, set())

    def _starred(self, name: str, module: Scope, seen: set[Scope]) -> Value:
        if module in seen or name.startswith("_"):
            return MISSING
        seen.add(module)
        for star in reversed(module.stars):
            if scope := self.imported(self.file(star)):
                if name in scope.variables or self._starred(name, scope, seen) is not MISSING:
                    return star.child(name)
            elif star.parts and (
                name in _STARRED.get(star.known.partition(".")[0], ())
                or star.child(name).known in self.library
            ):
                return star.child(name)
        return MISSING


def bound_by(
    sources: Sources, importer: str, statement: ast.Import | ast.ImportFrom
) -> Iterator[tuple[str, Symbol]]:
    """The names that an import binds. A star import binds `*` to its module."""
    for alias in statement.names:
        if isinstance(statement, ast.Import):
            parts = tuple(alias.name.split("."))
            folders = sources.folders(importer, 0, parts)
            yield alias.asname or parts[0], Symbol(parts if alias.asname else parts[:1], folders)
        else:
            module = source_module(sources, importer, statement)
            name = alias.asname or alias.name
            yield name, module if name == "*" else module.child(alias.name)


def source_module(sources: Sources, importer: str, statement: ast.ImportFrom) -> Symbol:
    parts = tuple(statement.module.split(".")) if statement.module else ()
    return Symbol(parts, sources.folders(importer, statement.level, parts))


def _is_reassigned(name: str, scope: Scope) -> bool:
    if name in scope.variables:
        return False
    text = scope.source.text
    pattern = rf"(?m)^[ \t]+(?:global|nonlocal) [\w, ]*\b{name}\b"
    return ("global " in text or "nonlocal " in text) and re.search(pattern, text) is not None
