"""The functions that a new node can run: the project's own, or one written for it."""

import ast
import re
import unicodedata
from collections.abc import Iterable
from itertools import count

from graph_ir.editing import names
from graph_ir.editing.calls import Spot, links
from graph_ir.editing.edit import Edit
from graph_ir.editing.text import (
    Change,
    insert_before,
    is_blank,
    lines_of,
    top_level_at,
    top_of_comments,
)
from graph_ir.errors import EditRefused, SourceError, refusal
from graph_ir.model import FunctionRef, Graph, Location
from graph_ir.parsing import Source
from graph_ir.reading.actions import INJECTED, unwrap
from graph_ir.reading.steps import BranchStep, argument_code
from graph_ir.sources import Sources, is_name

_Def = ast.FunctionDef | ast.AsyncFunctionDef
_NOT_AN_UPDATE = re.compile(r"""["']?(?:\w+\.)*(?:str|bool|int|float|Literal|\w*Graph)\b""")
_NOT_A_STATE = {"str", "int", "float", "bool", "bytes", "RunnableConfig"}
_OTHER_ROLES = {"tool", "evaluator", "contextmanager", "asynccontextmanager"}


def node_functions(
    sources: Sources, graph: Graph, also: Iterable[str] = ()
) -> tuple[FunctionRef, ...]:
    """The top-level functions that could be nodes, those of the builder's file first.

    The others are from the modules that this file imports or its nodes come from, and from `also`.
    """
    try:
        edit = Edit(sources, graph)
        edit.require_flow()
    except EditRefused:
        return ()
    home = edit.graph.location.file
    imported = [path for path, _ in names.imported_files(sources, home)]
    defining = [node.definition.file for node in edit.graph.nodes if node.definition]
    branches = (step for step in edit.drawing.blueprint.steps if isinstance(step, BranchStep))
    routers = {unwrap(edit.machine, step.router).definition for step in branches}
    routers -= {node.definition for node in edit.graph.nodes}
    found: list[FunctionRef] = []
    for path in dict.fromkeys([home, *defining, *imported, *also]):
        try:
            source = sources.parse(path)
        except SourceError:
            continue
        found += [
            FunctionRef(path, name)
            for name, node in _functions(source).items()
            if _takes_a_state(node)
            and _looks_like_a_node(source, node)
            and source.at(node) not in routers
            and not _comes_too_late(edit, source.at(node))
        ]
    return tuple(found)


def refuse_unfit(edit: Edit, function: FunctionRef) -> None:
    exists = edit.sources.text(function.file) is not None
    node = _functions(edit.sources.parse(function.file)).get(function.name) if exists else None
    if node is None:
        message = f"{function.file} has no top-level function `{function.name}`. Choose another."
        raise refusal("no_such_function", message, edit.graph.location)
    if not _takes_a_state(node):
        message = (
            f"`{function.name}` can't be called with the state alone. Choose another function."
        )
        raise refusal("no_such_function", message, Location(function.file, node.lineno))
    if _comes_too_late(edit, at := Location(function.file, node.lineno)):
        message = (
            f"`{function.name}` is defined after the flow is wired. Move it above the builder."
        )
        raise refusal("unsafe_edit", message, at)


def _comes_too_late(edit: Edit, definition: Location) -> bool:
    """Whether a module defines the function below every place where the node could be added."""
    blueprint = edit.drawing.blueprint
    site = blueprint.steps[-1].site if blueprint.steps else blueprint.builder.site
    compiling = blueprint.compile_site
    if compiling and compiling.call in links(compiling.statement):
        site = compiling
    is_here = site.scope.parent is None and site.source.path == definition.file
    return is_here and definition.line > site.call.lineno


def stub(edit: Edit, spot: Spot, node_name: str) -> tuple[str, Change]:
    """A new function above the code that makes the builder, written like the flow's other nodes."""
    source, made = spot.site.source, edit.drawing.blueprint.builder.site
    anchor = (
        min(spot.site.call.lineno, made.call.lineno)
        if made.source is source
        else spot.site.call.lineno
    )
    line = top_of_comments(source, lines_of(top_level_at(source, anchor))[0])
    name = _free_name(edit, spot, node_name)
    actions = (unwrap(edit.machine, placed.step.action) for placed in edit.drawing.placed.values())
    peers = [a.function.original.node for a in actions if a.function]
    peers = [peer for peer in peers if isinstance(peer, _Def)]
    is_async = bool(peers) and all(isinstance(peer, ast.AsyncFunctionDef) for peer in peers)
    state = argument_code(made.call, 0, "state_schema") if made.source is source else None
    parameter = "state"
    if isinstance(state, ast.Name) and any(
        arg.annotation for peer in peers for arg in peer.args.args
    ):
        is_global = state.id in made.scope.module.variables
        if is_global and not names.is_bound_after(source, state.id, line - 1):
            parameter = f"state: {state.id}"
    returns = " -> dict" if any(getattr(peer, "returns", None) for peer in peers) else ""
    text = f"{'async ' * is_async}def {name}({parameter}){returns}:\n{spot.style.indent}return {{}}"
    gap = 2 if "\n\n\n" in source.text or "def " not in source.text else 1
    present = next(n for n in count() if not is_blank(source, line - 1 - n))
    above = "\n" * max(gap - present, 0) if line > 1 else ""
    return name, insert_before(source, line, above + text + "\n" * gap)


def _free_name(edit: Edit, spot: Spot, node_name: str) -> str:
    # Python folds identifiers to this form, so two spellings could otherwise be one name.
    letters = unicodedata.normalize("NFKC", node_name).lower()
    base = re.sub("_+", "_", "".join(c if f"a{c}".isidentifier() else "_" for c in letters)).strip(
        "_"
    )
    base = base if base.isidentifier() else f"node_{base}".rstrip("_")
    candidates = (f"{base}_node_{n}" if n > 1 else f"{base}_node" if n else base for n in count())
    scope = spot.site.scope
    return next(c for c in candidates if is_name(c) and not names.is_taken(edit.machine, scope, c))


def _functions(source: Source) -> dict[str, _Def]:
    return {node.name: node for node in source.tree.body if isinstance(node, _Def)}


def _takes_a_state(node: _Def) -> bool:
    signature = node.args
    positional = [*signature.posonlyargs, *signature.args]
    required = positional[1 : max(len(positional) - len(signature.defaults), 1)]
    required += [
        a for a, d in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if d is None
    ]
    return bool(positional) and all(arg.arg in INJECTED for arg in required)


def _looks_like_a_node(source: Source, node: _Def) -> bool:
    first = [*node.args.posonlyargs, *node.args.args][0]
    marks = (mark.func if isinstance(mark, ast.Call) else mark for mark in node.decorator_list)
    return not (
        any(source.segment(mark).rpartition(".")[2] in _OTHER_ROLES for mark in marks)
        or (node.returns and _NOT_AN_UPDATE.match(source.segment(node.returns)))
        or (first.annotation and source.segment(first.annotation) in _NOT_A_STATE)
        or re.search(
            r"\.(?:add_node|add_edge)\(|\b(?:StateGraph|GraphBuilder)\(", source.segment(node)
        )
    )
