"""Which name of which file an expression refers to, whatever value that name holds."""

import ast

from graph_ir.sources import module_paths
from graph_ir.static.machine import Machine
from graph_ir.static.values import MISSING, Scope, Symbol, Value

_MAX_REEXPORTS = 16


def top_level_name(m: Machine, code: ast.expr, scope: Scope, path: str) -> str | None:
    """The top-level name of the file at `path` that the expression means, if it means one."""
    value: Value = MISSING
    if isinstance(code, ast.Name):
        value = m.modules.binding(code.id, scope)
        owner = next((outer for outer in scope.chain() if code.id in outer.variables), None)
        if owner and owner.parent is None and owner.source.path == path:
            return code.id
    elif isinstance(code, ast.Attribute) and isinstance(code.value, ast.Name | ast.Attribute):
        module = m.evaluate(code.value, scope)
        value = module.child(code.attr) if isinstance(module, Symbol) else MISSING
    for _ in range(_MAX_REEXPORTS):
        if not isinstance(value, Symbol) or not value.parts:
            break
        if is_module(m, Symbol(value.parts[:-1], value.folders), path):
            return value.parts[-1]
        value = m.modules.exported(value)
    return None


def is_module(m: Machine, module: Symbol, path: str) -> bool:
    """Whether importing `module` gives that file, or would if the file were there."""
    named = any(path in module_paths(folder, module.parts) for folder in module.folders)
    return named and m.modules.file(module) in (None, path)
