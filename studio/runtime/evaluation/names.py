"""Which of a module's names a statement binds, changes or uses."""

import ast
from collections.abc import Iterable, Iterator

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (*_FUNCTIONS, *_COMPREHENSIONS, ast.ClassDef)


def bound_names(statement: ast.AST) -> set[str]:
    """Names that the statement defines, assigns, imports or deletes in its own scope."""
    names = set()
    for node in _same_scope([statement]):
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
                names.add(name)
            case ast.alias(name=name, asname=alias):
                names.add(alias or name.partition(".")[0])
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
            case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
                names.add(name)
    return names


def changed_names(statement: ast.AST) -> set[str]:
    """Names whose object it may change in place: `X[k] = v`, `X.a = v`, `X.append(v)`."""
    changed: list[ast.expr] = []
    for node in _same_scope([statement]):
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                changed.append(node)
            case ast.Subscript(ctx=ast.Store() | ast.Del()):
                changed.append(node)
            case ast.Expr(value=ast.Call(func=ast.Attribute() as method)):
                changed.append(method)
    return {root.id for root in map(_root, changed) if isinstance(root, ast.Name)}


def used_names(statement: ast.AST) -> set[str]:
    """Names that it reads from the module. A local of the same name is not one."""
    return _free([statement])


def _free(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in _same_scope(nodes):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.Global):
            names.update(node.names)
        elif isinstance(node, _SCOPES):
            names |= _free(_inside(node)) - _locals(node)
    return names


def _locals(scope: ast.AST) -> set[str]:
    if isinstance(scope, _COMPREHENSIONS):
        return set().union(*(bound_names(loop.target) for loop in scope.generators))
    if not isinstance(scope, _FUNCTIONS):
        # A class body's names hide nothing from its methods.
        return set()
    body = _inside(scope)
    parameters = {arg.arg for arg in ast.iter_child_nodes(scope.args) if isinstance(arg, ast.arg)}
    declared = (node.names for node in _same_scope(body) if isinstance(node, ast.Global))
    return parameters.union(*map(bound_names, body)).difference(*declared)


def _same_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    pending = list(nodes)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, _COMPREHENSIONS):
            pending.append(node.generators[0].iter)
        elif isinstance(node, _SCOPES):
            inside = set(_inside(node))
            pending.extend(child for child in ast.iter_child_nodes(node) if child not in inside)
        else:
            pending.extend(ast.iter_child_nodes(node))


def _inside(scope: ast.AST) -> list[ast.AST]:
    """The parts that run in the scope itself, unlike decorators, defaults and base classes."""
    if isinstance(scope, ast.Lambda):
        return [scope.body]
    if isinstance(scope, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return list(scope.body)
    return list(ast.iter_child_nodes(scope))


def _root(node: ast.expr) -> ast.expr:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node
