"""Whether a name is free to take, and whether a module is safe to import."""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator

from graph_ir.errors import EditRefused, SourceError, refusal
from graph_ir.model import Location
from graph_ir.parsing import Source
from graph_ir.sources import Sources, module_name
from graph_ir.static.machine import Machine
from graph_ir.static.modules import MAX_MODULES, bound_by
from graph_ir.static.values import MISSING, Scope

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def is_taken(m: Machine, scope: Scope, name: str) -> bool:
    return m.modules.binding(name, scope) is not MISSING or _binder(scope, name) is not None


def refuse_shadowing(m: Machine, scope: Scope, name: str, at: Location) -> None:
    if is_taken(m, scope, name):
        raise conflict(name, Location(at.file, _binder(scope, name) or at.line))


def conflict(name: str, at: Location) -> EditRefused:
    message = (
        f"`{name}` already means something else in {at.file}, and one would shadow the other. "
        "Rename one of them."
    )
    return refusal("name_conflict", message, at)


def is_bound_after(source: Source, name: str, line: int) -> bool:
    later = [statement for statement in source.tree.body if statement.lineno > line]
    return _mentions(source, name) and any(bound == name for bound, _ in _bound_in(later))


def relative_module(sources: Sources, importer: str, path: str, proven: int) -> str | None:
    """The relative name of a file, if the two are in one package.

    `proven` is the most dots that the importer already uses, so its package is at least that deep.
    """
    common = posixpath.commonpath([posixpath.dirname(importer), posixpath.dirname(path)])
    name, package = module_name(common, path), sources.module_name(importer) or ""
    depth = importer.count("/") - (common.count("/") + 1 if common else 0)
    levels = package.count(".") + importer.endswith("/__init__.py")
    return "." * (depth + 1) + name if name and depth < max(levels, proven) else None


def refuse_cycle(sources: Sources, importer: str, path: str) -> None:
    seen, pending = {path}, [path]
    while pending and len(seen) < MAX_MODULES:
        for found, at in imported_files(sources, pending.pop()):
            if found == importer:
                message = (
                    f"{at.file} imports {importer}, so importing {path} there would make a cycle. "
                    "Move what they share into a third module."
                )
                raise refusal("import_cycle", message, at)
            pending += [] if found in seen else [found]
            seen.add(found)


def imported_files(sources: Sources, path: str) -> Iterator[tuple[str, Location]]:
    """The project files that a module imports at its top level."""
    try:
        source = sources.parse(path)
    except SourceError:
        return
    for node in imports_in(source.tree.body):
        for alias, (_, symbol) in zip(node.names, bound_by(sources, path, node), strict=True):
            parts = alias.name.split(".") if isinstance(node, ast.Import) else symbol.parts
            found = sources.module_file(symbol.folders, parts)
            if isinstance(node, ast.ImportFrom):
                found = found or sources.module_file(symbol.folders, parts[:-1])
            if found and found != path:
                yield found, source.at(node)


def imports_in(block: Iterable[ast.stmt]) -> Iterator[ast.Import | ast.ImportFrom]:
    """A block's own imports, with those in the body of a `try`, which is taken to succeed."""
    for statement in block:
        for node in statement.body if isinstance(statement, ast.Try) else [statement]:
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield node


def _mentions(source: Source, name: str) -> bool:
    return name in source.text and re.search(rf"\b{re.escape(name)}\b", source.text) is not None


def _binder(scope: Scope, name: str) -> int | None:
    """The line that binds the name in the module or in a function around the scope."""
    if not _mentions(scope.source, name):
        return None
    nodes: list[ast.AST] = [*scope.source.tree.body]
    for outer in scope.chain():
        nodes += ast.iter_child_nodes(outer.function.node) if outer.function else ()
    return min((line for bound, line in _bound_in(nodes) if bound == name), default=None)


def _bound_in(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, int]]:
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, _Definition):
            yield node.name, node.lineno
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0], node.lineno
        elif isinstance(node, ast.arg):
            yield node.arg, node.lineno
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id, node.lineno
        elif not isinstance(node, ast.Lambda):
            pending += ast.iter_child_nodes(node)
