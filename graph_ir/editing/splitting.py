"""Reading one call, list or import into a `Group`, with LibCST.

`ast` gives no place to commas, comments or redundant parentheses. LibCST does, and on a single
statement it costs a millisecond, where a whole module would cost hundreds.
"""

import ast
import re
from collections.abc import Callable, Sequence

import libcst as cst

from graph_ir.editing.groups import Group, Item, Kind, render, settled, written
from graph_ir.editing.style import Style
from graph_ir.editing.text import Change, left_of, right_of
from graph_ir.errors import refusal
from graph_ir.model import Location
from graph_ir.parsing import Source, Span, parse_expression

MAX_EXPRESSIONS = 2_500
"""LibCST takes seconds over many more, and a long chain of operators overflows its stack."""

_TO_PARENTHESIS = re.compile(r"(?:#[^\n]*|[^(#])*")
_EMPTY_MODULE = cst.Module(body=[])


def arguments_span(source: Source, call: ast.Call) -> Span:
    """From the opening parenthesis to the closing one, whatever chain the call ends."""
    skipped = _TO_PARENTHESIS.match(source.text, source.span(call.func)[1])
    assert skipped, "the pattern also matches nothing"
    return skipped.end(), source.span(call)[1]


def split(text: str, at: Location) -> Group:
    """Read a call, a list, a tuple or a `from` import. Refuses what it can't write back."""
    if len(text) > MAX_EXPRESSIONS and _expressions_in(text) > MAX_EXPRESSIONS:
        message = (
            f"This code has over {MAX_EXPRESSIONS:,} expressions, the limit for one edit. Move the "
            "long argument into a variable, or edit it yourself."
        )
        raise refusal("unsafe_edit", message, at)
    try:
        group = _import(text) if text.startswith("from ") else _expression(text)
    except (cst.ParserSyntaxError, RecursionError):
        group = None
    if group is None or written(group) != text:
        message = "This code is laid out in a way that can't be changed safely. Edit it yourself."
        raise refusal("unsafe_edit", message, at)
    return group


def split_arguments(text: str, at: Location) -> Group:
    call = split(f"_{text}", at)
    return Group("call", "", call.items, gaps=call.gaps)


def change_items(
    source: Source,
    node: ast.List | ast.Tuple | ast.ImportFrom,
    rewrite: Callable[[Sequence[Item]], Sequence[Item]],
    style: Style,
    at: Location,
) -> Change:
    """Give a list, a tuple or an import other items, laid out for the place where it stands."""
    text, (start, end) = source.text, source.span(node)
    before, after = left_of(text, start), right_of(text, end)
    group = settled(split(text[start:end], at), before, after, style)
    return Change(start, end, render(group.having(rewrite(group.items)), before, after, style))


def _expressions_in(text: str) -> int:
    tree = parse_expression(text)
    return sum(isinstance(node, ast.expr) for node in ast.walk(tree)) if tree else 0


def _code(*nodes: object) -> str:
    return "".join(_EMPTY_MODULE.code_for_node(n) for n in nodes if isinstance(n, cst.CSTNode))


def _expression(text: str) -> Group | None:
    node = cst.parse_expression(text)
    if isinstance(node, cst.Call):
        items = [
            Item(
                _code(arg.value),
                arg.star + _code(arg.whitespace_after_star, arg.keyword, arg.equal),
                index,
            )
            for index, arg in enumerate(node.args)
        ]
        gaps = [_code(arg.comma, arg.whitespace_after_arg) for arg in node.args]
        head = _code(node.func, node.whitespace_after_func)
        return Group("call", head, tuple(items), gaps=(_code(node.whitespace_before_args), *gaps))
    if isinstance(node, cst.List):
        inside = node.lbracket.whitespace_after, node.rbracket.whitespace_before
        return _elements("list", "", "[]", node.elements, inside)
    if isinstance(node, cst.Tuple) and node.lpar:
        inside = node.lpar[0].whitespace_after, node.rpar[0].whitespace_before
        return _elements("tuple", "", "()", node.elements, inside)
    return None


def _import(text: str) -> Group | None:
    line = cst.parse_statement(text)
    node = line.body[0] if isinstance(line, cst.SimpleStatementLine) else None
    if not isinstance(node, cst.ImportFrom) or isinstance(node.names, cst.ImportStar):
        return None
    module = _code(node.whitespace_after_from, *node.relative, node.module)
    head = f"from{module}{_code(node.whitespace_before_import)}import"
    head += _code(node.whitespace_after_import)
    if node.lpar and node.rpar:
        inside = node.lpar.whitespace_after, node.rpar.whitespace_before
        return _elements("import", head, "()", node.names, inside)
    return _elements("import", head, "", node.names, (None, None))


def _elements(
    kind: Kind,
    head: str,
    brackets: str,
    elements: Sequence[cst.BaseElement | cst.ImportAlias],
    inside: tuple[object, object],
) -> Group:
    texts = [
        _code(element.name, element.asname)
        if isinstance(element, cst.ImportAlias)
        else "*" * isinstance(element, cst.StarredElement) + _code(element.value)
        for element in elements
    ]
    gaps = [_code(inside[0]), *(_code(element.comma) for element in elements)]
    gaps[-1] += _code(inside[1])
    items = tuple(Item(text, index=index) for index, text in enumerate(texts))
    return Group(kind, head, items, brackets, gaps=tuple(gaps))
