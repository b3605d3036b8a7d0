"""Where the lines of a saved Python file are in a draft of it."""

import ast
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from graph_ir.reading.builder import SERVER_WORDS
from studio.workspace.writing.syntax import python_tree

_ADDS_NODES = ("add_node", "node")

_Landmark = tuple[Hashable, range]
"""What a piece of code is known by, and the lines of its head."""


@dataclass(frozen=True, slots=True)
class Followed:
    lines: dict[int, int]
    """For each saved line that was found, the first line of its code in the draft."""
    certain: bool
    """Whether the others are gone. In a draft that doesn't parse, only unedited lines are found."""


def follow_lines(saved: str, draft: str, lines: Iterable[int]) -> Followed:
    """Code is known by its name and not by its place, so it may be moved and edited."""
    before, after = _named_code(saved), _named_code(draft)
    if before is None:
        return Followed({}, certain=False)
    plain_before, plain_after = _numbered(_plain_lines(saved)), _numbered(_plain_lines(draft))
    heads = {line: (key, head) for key, head in reversed(before.items()) for line in head}
    plain_keys = {head.start: key for key, head in plain_before.items()}
    found = {}
    for line in lines:
        key, head = heads.get(line, (None, range(line, line + 1)))
        if key and after is not None:
            now = after.get(key)
        else:
            now = plain_after.get(plain_keys.get(head.start))
        if now:
            found[line] = now.start
    return Followed(found, certain=after is not None)


@lru_cache(maxsize=4)
def _named_code(text: str) -> dict[Hashable, range] | None:
    try:
        tree = python_tree(text)
        return _numbered([*_node_calls(tree), *_server_calls(tree), *_definitions(tree, ())])
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _numbered(landmarks: Iterable[_Landmark]) -> dict[Hashable, range]:
    """Those of one name are told apart by their order."""
    seen: Counter[Hashable] = Counter()
    found: dict[Hashable, range] = {}
    for key, head in landmarks:
        seen[key] += 1
        found[key, seen[key]] = head
    return found


def _node_calls(tree: ast.Module) -> Iterator[_Landmark]:
    calls = [
        (call.func.end_lineno or call.lineno, call)
        for call in ast.walk(tree)
        if isinstance(call, ast.Call)
        and isinstance(call.func, ast.Attribute)
        and call.func.attr in _ADDS_NODES
    ]
    for line, call in sorted(calls, key=lambda pair: pair[0]):
        first = next(iter([*call.args, *call.keywords]), call.func)
        yield ("node", ast.dump(first)), range(line, line + 1)


def _server_calls(tree: ast.Module) -> Iterator[_Landmark]:
    callees = (call.func for call in ast.walk(tree) if isinstance(call, ast.Call))
    for callee in sorted(callees, key=lambda code: code.lineno):
        name, line = getattr(callee, "attr", getattr(callee, "id", "")), callee.end_lineno
        if line and name in SERVER_WORDS:
            yield ("server", name), range(line, line + 1)


def _definitions(parent: ast.AST, inside: tuple[str, ...]) -> Iterator[_Landmark]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            top = min(each.lineno for each in (node, *node.decorator_list))
            yield (*inside, node.name), range(top, node.lineno + 1)
            yield from _definitions(node, (*inside, node.name))
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            yield (*inside, ast.dump(target)), range(node.lineno, node.lineno + 1)
        elif not isinstance(node, ast.expr):
            yield from _definitions(node, inside)


def _plain_lines(text: str) -> Iterator[_Landmark]:
    for number, line in enumerate(text.split("\n"), 1):
        yield line.strip(), range(number, number + 1)
