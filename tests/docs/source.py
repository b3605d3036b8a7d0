"""The codes and environment variables that the product's source names."""

import ast
import gc
import re
from collections import defaultdict
from functools import cache

from tests.support.manual import CHECKOUT

_WORD = re.compile(r"[a-z][a-z0-9_]*|[A-Z][A-Z0-9_]*")
_SHOUTED = re.compile(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+")
_HOLDS_A_CODE = re.compile(r"(\w*_)?code|reason", re.I)
# What a count or a span is filed under when an error has no code.
_STAND_INS = {"error", "unknown"}


@cache
def _nodes_by_kind():
    found = defaultdict(list)
    files = [*CHECKOUT.glob("graph_ir/**/*.py"), *CHECKOUT.glob("studio/**/*.py")]
    # The collector would go over the growing trees again and again.
    gc.disable()
    try:
        for file in files:
            for node in ast.walk(ast.parse(file.read_bytes())):
                found[type(node)].append(node)
    finally:
        gc.enable()
    return found


def _every(*kinds):
    return [node for kind in kinds for node in _nodes_by_kind()[kind]]


def _name(node):
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _texts(node):
    return [
        each.value
        for each in ast.walk(node)
        if isinstance(each, ast.Constant) and isinstance(each.value, str)
    ]


@cache
def _constants():
    found = defaultdict(list)
    for node in _every(ast.Assign):
        if _name(node.targets[0]).isupper() and isinstance(node.value, ast.Constant | ast.Tuple):
            found[_name(node.targets[0])] += _texts(node.value)
    return found


def _values(node):
    match node:
        case ast.Constant(str(text)):
            return [text]
        case ast.Name(name):
            return _constants().get(name, [])
        case ast.IfExp(_, body, orelse):
            return _values(body) + _values(orelse)
        case ast.BoolOp(_, values):
            return [value for each in values for value in _values(each)]
        case ast.JoinedStr() if _WORD.fullmatch("".join(_texts(node))):
            raise AssertionError(f"Spell out {ast.unparse(node)}, so that it can be searched for.")
    return []


def _places_of_codes():
    """For each function or class by name, the positions of the arguments that are codes."""
    found = defaultdict(set)
    for node in _every(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef):
        signed, names = node, []
        if isinstance(node, ast.ClassDef):
            names = [_name(it.target) for it in node.body if isinstance(it, ast.AnnAssign)]
            signed = next((it for it in node.body if getattr(it, "name", "") == "__init__"), None)
        if signed:
            names = [it.arg for it in signed.args.args if it.arg not in ("self", "cls")]
        found[node.name] |= {at for at, name in enumerate(names) if _HOLDS_A_CODE.fullmatch(name)}
    return found


def _is_message(node):
    is_text = isinstance(node, ast.Constant | ast.JoinedStr)
    return is_text and bool(re.fullmatch(r"[A-Z].* .*\.", "".join(_texts(node))))


def _is_phrase(node):
    return isinstance(node, ast.Constant) and " " in str(node.value)


def _given_as_codes():
    places = _places_of_codes()
    for call in _every(ast.Call):
        yield from (it for at, it in enumerate(call.args) if at in places[_name(call.func)])
        yield from (it.value for it in call.keywords if _HOLDS_A_CODE.fullmatch(it.arg or ""))
    for signature in _every(ast.arguments):
        defaults = zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
        yield from (value for it, value in defaults if _HOLDS_A_CODE.fullmatch(it.arg))
    for node in _every(ast.Assign, ast.AnnAssign):
        name = _name(node.targets[0] if isinstance(node, ast.Assign) else node.target)
        if _HOLDS_A_CODE.fullmatch(name):
            yield node.value
        elif name.endswith("Error") and isinstance(node.value, ast.Subscript):
            yield from ast.walk(node.value)
        elif name == "EXPLANATIONS":
            yield from node.value.keys


def _paired_with_messages():
    """As in `return "bad_number", "This number is too large."`."""
    pairs = [it for it in _every(ast.Tuple) if len(it.elts) == 2 and _is_message(it.elts[1])]
    pairs += [it.value for it in _every(ast.Return) if isinstance(it.value, ast.Tuple)]
    pairs += [it for it in _every(ast.Tuple) if len(it.elts) == 3 and _is_phrase(it.elts[2])]
    return [pair.elts[0] for pair in pairs if pair.elts and isinstance(pair.elts[0], ast.Constant)]


@cache
def codes():
    found = {value for node in _given_as_codes() for value in _values(node)}
    found |= {value for node in _paired_with_messages() for value in _values(node) if "_" in value}
    return set(filter(_WORD.fullmatch, found)) - _STAND_INS


@cache
def variables():
    """What is read from `os.environ`, and any other `NAME_LIKE_THIS` that is no code."""
    read = []
    for call in _every(ast.Call):
        called = [call.func, *call.args]
        if _name(call.func) == "map":
            called.pop(0)
        if _name(called[0]) == "get" and _name(called[0].value) == "environ":
            read += _values(called[1])
    shouted = {it.value for it in _every(ast.Constant) if _SHOUTED.fullmatch(str(it.value))}
    placeholders = {
        text for it in _every(ast.keyword) if it.arg == "metavar" for text in _texts(it)
    }
    return {*read} | shouted - codes() - placeholders - {it.id for it in _every(ast.Name)}


def model_prefixes():
    code = "\n".join(
        it.read_text("utf-8") for it in CHECKOUT.glob("studio/starters/layers/*/app/config.py*")
    )
    return {*re.findall(r'from_env\("(\w+)"', code), *_constants()["MODEL_VARIABLES"]}
