"""Making a name usable at a place in a file, with an import in the project's own style."""

import ast
import posixpath
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from graph_ir.editing import names
from graph_ir.editing.groups import Item, render, settled
from graph_ir.editing.splitting import change_items, split
from graph_ir.editing.style import Style
from graph_ir.editing.text import (
    Change,
    insert_after,
    insert_before,
    is_blank,
    is_comment,
    lines_of,
    owns_lines,
    top_level_at,
)
from graph_ir.editing.unused import is_pinned
from graph_ir.errors import refusal
from graph_ir.model import Location
from graph_ir.parsing import last_line
from graph_ir.sources import module_name
from graph_ir.static.machine import Machine
from graph_ir.static.modules import bound_by, source_module
from graph_ir.static.references import is_module, top_level_name
from graph_ir.static.values import Scope, Symbol

_Import = ast.Import | ast.ImportFrom
_FUTURE, _STANDARD, _LIBRARY, _PROJECT, _RELATIVE = range(5)


@dataclass(slots=True)
class _Wanted:
    section: int
    statement: ast.ImportFrom | None
    """An import of the same module that can take more names."""
    names: list[str] = field(default_factory=list)


class Imports:
    """The imports that new code on one line of a scope needs."""

    def __init__(self, m: Machine, scope: Scope, line: int, style: Style) -> None:
        self._m = m
        self._sources = m.modules.sources
        self._scope = scope
        self._source = scope.source
        self._at = Location(scope.source.path, line)
        self._style = style
        self._wanted: dict[str, _Wanted] = {}
        self._visible = list(self._visible_imports())

    def visible(self, known: str) -> str | None:
        """What the file already calls a library's name, such as `langgraph.END`."""
        library = self._m.modules.library
        for name, symbol in self._bindings():
            same = symbol.known == known or (
                known in library and library.get(symbol.known) is library[known]
            )
            if same and not symbol.folders and self._m.modules.binding(name, self._scope) == symbol:
                return name
        return None

    def of_library(self, module: str, name: str) -> str:
        if found := self.visible(Symbol((*module.split("."), name)).known):
            return found
        return self._add(
            module, name, _LIBRARY, lambda node: not node.level and node.module == module
        )

    def of_project(self, path: str, name: str) -> str:
        m = self._m
        for local in (name, *(local for local, _ in self._bindings())):
            means_it = top_level_name(m, ast.Name(local), self._scope, path) == name
            if means_it and self._is_there_at_run_time(local, path):
                return local
        if path == self._source.path:
            raise names.conflict(name, self._at)

        def is_same(node: ast.ImportFrom) -> bool:
            return is_module(m, source_module(self._sources, self._source.path, node), path)

        if not any(isinstance(node, ast.ImportFrom) and is_same(node) for node in self._visible):
            if prefix := self._module_alias(path):
                return f"{prefix}.{name}"
            names.refuse_cycle(self._sources, self._source.path, path)
        module = self._module_text(path)
        return self._add(module, name, _RELATIVE if module[0] == "." else _PROJECT, is_same)

    def changes(self) -> list[Change]:
        ordered = sorted(self._wanted.items(), key=lambda pair: (pair[1].section, pair[0]))
        return [
            self._extended(wanted.statement, wanted.names)
            if wanted.statement
            else self._inserted(module, wanted)
            for module, wanted in ordered
        ]

    def _visible_imports(self) -> Iterator[_Import]:
        """Those that have run by the time that the line does."""
        bodies = [outer.function.node.body for outer in self._scope.chain() if outer.function]
        for body in [*bodies, self._source.tree.body]:
            if isinstance(body, list):
                yield from (node for node in names.imports_in(body) if node.lineno < self._at.line)

    def _bindings(self) -> Iterator[tuple[str, Symbol]]:
        for statement in self._visible:
            yield from bound_by(self._sources, self._source.path, statement)

    def _is_there_at_run_time(self, local: str, path: str) -> bool:
        """An import under `if TYPE_CHECKING` binds a name for the reader and for nobody else."""
        return path == self._source.path or any(
            name in (local, "*") for name, _ in self._bindings()
        )

    def _module_alias(self, path: str) -> str | None:
        for statement in self._visible:
            for alias, (name, symbol) in zip(
                statement.names, bound_by(self._sources, self._source.path, statement), strict=True
            ):
                if isinstance(statement, ast.Import) and not alias.asname:
                    name, symbol = alias.name, Symbol(tuple(alias.name.split(".")), symbol.folders)
                if name != "*" and is_module(self._m, symbol, path):
                    return name
        return None

    def _add(
        self, module: str, name: str, section: int, is_same: Callable[[ast.ImportFrom], bool]
    ) -> str:
        names.refuse_shadowing(self._m, self._scope, name, self._at)
        if any(name in other.names for key, other in self._wanted.items() if key != module):
            raise names.conflict(name, self._at)
        statements = (node for node in self._visible if isinstance(node, ast.ImportFrom))
        statement = next(
            (node for node in statements if is_same(node) and self._is_open(node)), None
        )
        wanted = self._wanted.setdefault(module, _Wanted(section, statement))
        wanted.names += [] if name in wanted.names else [name]
        return name

    def _is_open(self, node: ast.ImportFrom) -> bool:
        text = self._source.segment(node)
        return node.names[0].name != "*" and "\\" not in text and not is_pinned(self._source, node)

    def _module_text(self, path: str) -> str:
        """Follow the file's imports of the project's modules: their kind, and their root."""
        roots: list[str] = []
        levels = [n.level for n in self._visible if isinstance(n, ast.ImportFrom) and n.level]
        for node in self._visible:
            module = self._module_of(node)
            if self._section(node) == _PROJECT:
                roots += [
                    f for f in module.folders if self._sources.module_file([f], module.parts)
                ][:1]
        candidates = [*roots, *self._sources.roots]
        spellings = (module_name(root, path) for root in candidates)
        absolute = next((name for name in spellings if name and self._leads_to(name, path)), None)
        relative = names.relative_module(
            self._sources, self._source.path, path, max(levels, default=0)
        )
        folder, stem = posixpath.split(path.removesuffix(".py"))
        if stem != "__init__" and self._sources.module_file([folder], [stem]) != path:
            relative = None  # A package of the same name wins.
        if relative and (len(levels) > len(roots) or not absolute):
            return relative
        if absolute:
            return absolute
        message = (
            f"{posixpath.basename(self._source.path)} has no way to import {path}. Move that file "
            "into the package, under a name that Python can import."
        )
        raise refusal("not_importable", message, self._at)

    def _leads_to(self, dotted: str, path: str) -> bool:
        parts = tuple(dotted.split("."))
        return is_module(
            self._m, Symbol(parts, self._sources.folders(self._source.path, 0, parts)), path
        )

    def _module_of(self, node: _Import) -> Symbol:
        if isinstance(node, ast.Import):
            parts = tuple(node.names[0].name.split("."))
            return Symbol(parts, self._sources.folders(self._source.path, 0, parts))
        module = source_module(self._sources, self._source.path, node)
        return module if self._m.modules.file(module) else module.child(node.names[0].name)

    def _section(self, node: _Import) -> int:
        if isinstance(node, ast.ImportFrom) and node.level:
            return _RELATIVE
        module = self._module_of(node)
        if module.parts[0] in sys.stdlib_module_names:
            return _FUTURE if module.parts[0] == "__future__" else _STANDARD
        return _PROJECT if self._m.modules.file(module) else _LIBRARY

    def _extended(self, node: ast.ImportFrom, added: list[str]) -> Change:
        source = self._source
        return change_items(source, node, partial(_with_names, added), self._style, source.at(node))

    def _inserted(self, module: str, wanted: _Wanted) -> Change:
        source, first, *others = self._source, *sorted(wanted.names, key=_order)
        group = settled(split(f"from {module} import {first}", self._at), "", "", self._style)
        text = render(group.having([*group.items, *map(Item, others)]), "", "", self._style)
        limit = lines_of(top_level_at(source, self._at.line))[0]
        anchors = [
            node
            for node in source.tree.body
            if isinstance(node, _Import) and node.lineno < limit and owns_lines(source, node)
        ]
        peers = [node for node in anchors if self._section(node) == wanted.section]
        if earlier := [node for node in peers if _module_order(node) <= _dotted_order(module)]:
            return insert_after(source, last_line(earlier[-1]), text)
        if peers and is_comment(source, peers[0].lineno - 1):
            return insert_after(source, last_line(peers[0]), text)
        if peers:
            return insert_before(source, peers[0].lineno, text)
        opening = [
            node for node in source.tree.body[:1] if ast.get_docstring(source.tree) is not None
        ]
        if above := [*opening, *(node for node in anchors if self._section(node) < wanted.section)]:
            line = last_line(above[-1])
            return insert_after(source, line, f"\n{text}" if is_blank(source, line + 1) else text)
        return insert_before(source, lines_of(source.tree.body[0])[0], text)


def _with_names(added: Sequence[str], present: Sequence[Item]) -> list[Item]:
    items = list(present)
    for name in added:
        later = (i for i, item in enumerate(items) if _order(str(item.value)) > _order(name))
        items.insert(next(later, len(items)), Item(name))
    return items


def _order(name: str) -> tuple[int, str]:
    """As isort has it: constants, then classes, then the rest."""
    name = name.split()[0]
    return (0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2), name.lower()


def _module_order(node: _Import) -> tuple[int, int, str]:
    if isinstance(node, ast.Import):
        return 0, 0, ""
    return _dotted_order("." * node.level + (node.module or ""))


def _dotted_order(module: str) -> tuple[int, int, str]:
    name = module.lstrip(".")
    return 1, len(name) - len(module), name.lower()
