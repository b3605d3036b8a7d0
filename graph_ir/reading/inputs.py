"""The fields of a graph's input, with what a form needs to know of each."""

import ast
import copy
from dataclasses import replace

from graph_ir.model import StateField
from graph_ir.reading.state import state_fields
from graph_ir.static.definitions import ENUMS
from graph_ir.static.machine import Machine
from graph_ir.static.values import Class, Scope, Subscripted, Value

_VALIDATING = {"pydantic.BaseModel", "pydantic.dataclass", "dataclasses.dataclass"}
_TRANSPARENT = {"Annotated", "NotRequired", "Optional", "ReadOnly", "Required", "Union"}


def input_fields(m: Machine, schema: Value) -> tuple[StateField, ...]:
    fields = state_fields(schema)
    if not isinstance(schema, Class):
        return fields
    declared = {
        statement.target.id: (statement, cls.scope)
        for cls in reversed(schema.lineage)
        for statement in cls.node.body
        if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name)
    }
    validates = bool(schema.foreign_bases & _VALIDATING)
    return tuple(
        _described(m, field, *declared[field.name], validates) if field.name in declared else field
        for field in fields
    )


def _described(
    m: Machine, field: StateField, statement: ast.AnnAssign, scope: Scope, validates: bool
) -> StateField:
    default = statement.value
    if isinstance(default, ast.Call):  # `Field(3)`, `field(default=3)`
        named = [keyword.value for keyword in default.keywords if keyword.arg == "default"]
        is_field = ast.unparse(default.func).rpartition(".")[2] in ("Field", "field")
        default = next(iter([*named, *default.args]), None) if is_field else None
    is_literal = isinstance(default, ast.Constant) and default.value is not ...
    # `Annotated` may hold a default of its own.
    is_bare = statement.value is None and "default" not in field.annotation
    return replace(
        field,
        spelt_out=ast.unparse(_spelt_out(m, statement.annotation, scope)),
        default=ast.unparse(default) if default and is_literal else None,
        required=validates and is_bare,
    )


def _spelt_out(m: Machine, code: ast.expr, scope: Scope) -> ast.expr:
    code = copy.copy(code)
    match code:
        case ast.Name() | ast.Attribute() if choices := _choices(m.evaluate(code, scope)):
            return ast.Subscript(ast.Name("Literal"), ast.Tuple(list(map(ast.Constant, choices))))
        case ast.BinOp():
            code.left, code.right = (_spelt_out(m, each, scope) for each in (code.left, code.right))
        case ast.Subscript() if ast.unparse(code.value).rpartition(".")[2] in _TRANSPARENT:
            code.slice = _spelt_out(m, code.slice, scope)
        case ast.Tuple([first, *rest]):
            code.elts = [_spelt_out(m, first, scope), *rest]
    return code


def _choices(value: Value) -> list[str | int]:
    """None unless every one is known."""
    found: list[object] = []
    if isinstance(value, Subscripted) and value.origin == "typing.Literal":
        found = list(value.arguments)
    elif isinstance(value, Class) and value.foreign_bases & ENUMS:
        members = (each.value for each in value.node.body if isinstance(each, ast.Assign))
        found = [each.value if isinstance(each, ast.Constant) else None for each in members]
    known = [each for each in found if isinstance(each, str | int)]
    return known if len(known) == len(found) else []
