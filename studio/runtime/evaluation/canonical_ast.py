"""A syntax tree as text that is the same for any layout, and on every Python we support.

`ast.dump` isn't: 3.12 added fields and split f-strings differently, and 3.13 omits empty lists.
"""

import ast
from collections.abc import Sequence

_WITHOUT_MEANING = frozenset({"ctx", "kind", "type_comment", "simple"})
_DOCUMENTED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_DOCSTRING_READERS = frozenset({"__doc__", "getdoc"})


def reads_docstrings(code: ast.AST) -> bool:
    return any(
        (node.attr if isinstance(node, ast.Attribute) else node.id) in _DOCSTRING_READERS
        for node in ast.walk(code)
        if isinstance(node, ast.Attribute | ast.Name)
    )


def canonical(nodes: Sequence[ast.AST], *, docstrings: bool) -> str:
    tokens: list[str] = []
    # A stack, since a long chain of `+` or `elif` nests deeper than Python may recurse.
    pending: list[object] = [list(nodes)]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            tokens.append(f"[{len(item)}")
            pending.extend(reversed(item))
        elif isinstance(item, ast.Constant):
            # hex has no limit on digits, and ascii no dependence on the Unicode tables.
            tokens.append(hex(item.value) if type(item.value) is int else ascii(item.value))
        elif isinstance(item, ast.AST):
            fields = _fields(item, docstrings)
            tokens.append(f"{type(item).__name__}({','.join(fields)})")
            pending.extend(reversed(fields.values()))
        else:
            tokens.append(ascii(item))
    return " ".join(tokens)


def _fields(node: ast.AST, keep_docstring: bool) -> dict[str, object]:
    fields = dict(ast.iter_fields(node))
    if isinstance(node, ast.JoinedStr):
        fields["values"] = _joined(node.values)
    elif isinstance(node, ast.FormattedValue) and isinstance(node.format_spec, ast.Constant):
        fields["format_spec"] = ast.JoinedStr([node.format_spec])
    elif (
        isinstance(node, _DOCUMENTED)
        and not keep_docstring
        and ast.get_docstring(node, clean=False) is not None
    ):
        fields["body"] = node.body[1:]
    return {
        name: value
        for name, value in sorted(fields.items())
        if name not in _WITHOUT_MEANING and value is not None and value != []
    }


def _joined(values: list[ast.expr]) -> list[str | ast.expr]:
    parts: list[str | ast.expr] = []
    for value in values:
        if not (isinstance(value, ast.Constant) and isinstance(value.value, str)):
            parts.append(value)
        elif parts and isinstance(parts[-1], str):
            parts[-1] += value.value
        elif value.value:
            parts.append(value.value)
    return parts
