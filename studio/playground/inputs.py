"""What the Playground offers as input: a form for the flow's fields, and what was typed before."""

import ast
import json
from dataclasses import dataclass
from typing import Literal

from sqlmodel import col, func, select

from graph_ir import Graph, StateField
from graph_ir.parsing import parse_expression
from studio.playground.records.runs import newest_runs
from studio.store.tables import RunRow
from studio.workspace.project import Project

RECALLED_INPUTS = 20
MAX_RECALLED_CHARACTERS = 20_000
_SEARCHED_RUNS = 500
_MAX_DEPTH = 20

Kind = Literal["message", "text", "integer", "number", "choice", "lines", "json", "any"]
"""`lines` is a list of texts. `any` is JSON if it reads as such, else text."""

_WRAPPERS = {"Annotated", "Required", "NotRequired", "ReadOnly", "Optional"}
_LISTS = {"list", "List", "Sequence"}
_KINDS: dict[str, Kind] = {
    "str": "text",
    "int": "integer",
    "float": "number",
    **dict.fromkeys((*_LISTS, "dict", "Dict", "Mapping", "tuple", "Tuple", "set", "Set"), "json"),
}


@dataclass(frozen=True, slots=True)
class Control:
    name: str
    annotation: str
    kind: Kind
    choices: tuple[str, ...] = ()
    """Each as JSON."""
    default: str | None = None
    required: bool = False


def controls_of(graph: Graph) -> list[Control]:
    """From the source's annotations, as looking never runs. The message comes first."""
    controls = [_control(field, message_field(graph)) for field in graph.input_fields]
    return sorted(controls, key=lambda control: control.kind != "message")


def message_field(graph: Graph) -> str:
    return "text" if graph.is_server else "messages"


def can_chat(graph: Graph) -> bool:
    """A flow whose fields aren't known, such as a prebuilt agent, may well take messages."""
    return not graph.input_fields or any(each.kind == "message" for each in controls_of(graph))


def recent_inputs(project: Project, graph: str) -> list[str]:
    """Newest first, each once."""
    if not project.has_records:
        return []
    query = select(RunRow.input).where(func.length(col(RunRow.input)) <= MAX_RECALLED_CHARACTERS)
    with project.database.session() as session:
        typed = session.exec(newest_runs(query, graph, _SEARCHED_RUNS)).all()
    return list(dict.fromkeys(typed))[:RECALLED_INPUTS]


def _control(field: StateField, message: str) -> Control:
    code = _bare(parse_expression(field.spelt_out or field.annotation))
    name, inside = _parts(code)
    kind = _KINDS.get(name, "any")
    choices: tuple[str, ...] = ()
    if field.name == message and (kind != "text" or message == "text"):
        kind = "message"
    elif name == "bool":
        kind, choices = "choice", ("true", "false")
    elif name == "Literal" and all(map(_is_json_constant, inside)):
        kind = "choice"
        choices = tuple(json.dumps(ast.literal_eval(each), ensure_ascii=False) for each in inside)
    elif name in _LISTS and [_parts(each)[0] for each in inside] == ["str"]:
        kind = "lines"
    annotation = ast.unparse(code) if code else field.annotation
    return Control(field.name, annotation, kind, choices, field.default, field.required)


def _bare(code: ast.expr | None) -> ast.expr | None:
    """The type without its quotes, its reducer, or its leave to be absent."""
    for _ in range(_MAX_DEPTH):
        name, inside = _parts(code)
        others = [each for each in inside if ast.unparse(each) != "None"]
        if isinstance(code, ast.Constant) and isinstance(code.value, str):
            code = parse_expression(code.value)
        elif (name in _WRAPPERS and inside) or (name == "Union" and len(others) == 1):
            code = others[0] if others else None
        else:
            break
    return code


def _parts(code: ast.expr | None) -> tuple[str, list[ast.expr]]:
    match code:
        case ast.Name(name) | ast.Attribute(attr=name):
            return name, []
        case ast.Subscript(value, index):
            return _parts(value)[0], index.elts if isinstance(index, ast.Tuple) else [index]
        case ast.BinOp(left, ast.BitOr(), right):
            return "Union", [left, right]
    return "", []


def _is_json_constant(code: ast.expr) -> bool:
    return isinstance(code, ast.Constant) and isinstance(code.value, str | int | None)
