"""Calls of the project's functions and classes, and of whatever else is callable."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import TYPE_CHECKING

from graph_ir.static import operators, standard
from graph_ir.static.budget import ASIDE_STEPS
from graph_ir.static.values import (
    ANY,
    MISSING,
    REST,
    Arguments,
    Choice,
    Class,
    Function,
    FunctionNode,
    Guard,
    Instance,
    Items,
    Made,
    Native,
    Scope,
    Symbol,
    Table,
    Thing,
    Value,
    Watched,
    join,
    keyword_table,
    made_by,
    options,
)

if TYPE_CHECKING:
    from graph_ir.static.machine import Machine

MAX_CALL_DEPTH = 24
_RECORDS = {"dataclasses.dataclass", "typing.NamedTuple", "pydantic.BaseModel"}
_ONLOOKERS = ("builtins.", "logging.", "IPython.")


def call(m: Machine, callee: Value, arguments: Arguments) -> Value:
    if isinstance(callee, Native):
        return callee.run(arguments)
    if isinstance(callee, Function):
        return result(enter(m, callee, arguments))
    if isinstance(callee, Class):
        return _instantiate(m, callee, arguments)
    if isinstance(callee, Choice):
        return _call_one_of(m, callee, arguments)
    if isinstance(callee, Instance) and callee.cls.find("__call__") is not MISSING:
        return call(m, m.attribute(callee, "__call__"), arguments)
    if (fixed := made_by(callee, "functools.partial")) and fixed.positional:
        return call(m, fixed.positional[0], after_partial(fixed, arguments))
    if (wraps := made_by(callee, "functools.wraps")) and arguments.positional:
        wrapper, wrapped = arguments.positional[0], wraps.get(0, "wrapped")
        if isinstance(wrapper, Function) and isinstance(wrapped, Function):
            return replace(wrapper, wraps=wrapped.original)
        return ANY
    if not isinstance(callee, Symbol):
        _escape(arguments)
        return ANY
    if rule := standard.RULES.get(callee.known):
        return rule(m, arguments)
    if not callee.known.startswith(_ONLOOKERS):
        _escape(arguments)
        if callee.folders:
            _may_fill(arguments)
    return Made(callee, arguments)


def after_partial(fixed: Arguments, given: Arguments) -> Arguments:
    return replace(
        given,
        positional=[*fixed.positional[1:], *given.positional],
        keywords={**fixed.keywords, **given.keywords},
        open=fixed.open or given.open,
    )


def enter(m: Machine, function: Function, arguments: Arguments) -> Scope | None:
    """Read a call to its end, and give its frame. `None` if a limit cut it short."""
    node, source = function.node, function.scope.source
    if len(m.stack) >= MAX_CALL_DEPTH or m.stack.count(node) > 2:
        _escape(arguments)
        return None
    frame = Scope(
        _parameters(function, arguments), m.budget.steps, source, function.scope, function
    )
    frame.yields = Items([], "view", m.guards)
    on_topic = not m.later and (m.budget.on_topic(source) or bool(_watched(arguments)))
    outer = m.guards, m.loops
    m.stack.append(node)
    m.entered.add(node)
    try:
        with m.budget.in_full() if on_topic else m.budget.at_most(ASIDE_STEPS):
            if isinstance(node, ast.Lambda):
                frame.returns.append((m.evaluate(node.body, frame), source.at(node)))
            elif m.run(node.body, frame) is None:
                frame.returns.append((None, source.at(node)))
            return frame
    finally:
        m.stack.pop()
        m.guards, m.loops = outer
    return None


def result(frame: Scope | None) -> Value:
    if frame is None:
        return ANY
    if frame.yields and frame.yields.values and frame.function:
        manages = frame.function.marks & {"contextmanager", "asynccontextmanager"}
        return join(frame.yields.values) if manages else frame.yields
    return join(value for value, _ in frame.returns)


def parameter_names(node: FunctionNode) -> list[str]:
    return [arg.arg for arg in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)]


def _parameters(function: Function, arguments: Arguments) -> dict[str, Value]:
    signature, given = function.node.args, arguments.positional
    if function.receiver is not MISSING:
        given = [function.receiver, *given]
    names = [arg.arg for arg in (*signature.posonlyargs, *signature.args)]
    variables = dict(zip(names, given, strict=False))
    keywords = dict(arguments.keywords)
    for name in parameter_names(function.node):
        if name not in variables:
            unknown = arguments.open or name in arguments.injected
            variables[name] = keywords.pop(
                name, ANY if unknown else function.defaults.get(name, ANY)
            )
    if signature.vararg:
        rest = [*given[len(names) :], *([REST] if arguments.open else [])]
        variables[signature.vararg.arg] = Items(rest, "tuple")
    if signature.kwarg:
        variables[signature.kwarg.arg] = keyword_table(keywords, arguments.open)
    return variables


def _call_one_of(m: Machine, callee: Choice, arguments: Arguments) -> Value:
    guards, found = m.guards, []
    for option in callee.options:
        # A method of one of several objects is certain to be called, if that object is the one.
        m.guards = guards if isinstance(option, Native) else (*guards, Guard())
        m.budget.spend(1)
        if option is not None:
            found.append(call(m, option, arguments))
    m.guards = guards
    return join(found)


def _instantiate(m: Machine, cls: Class, arguments: Arguments) -> Value:
    if members := operators.enum_members(cls):
        wanted = arguments.get(0)
        if not operators.is_key(wanted):
            return ANY
        return join(member for member in members if wanted in (member, member.value))
    if "typing.TypedDict" in cls.foreign_bases:
        return standard.RULES["builtins.dict"](m, arguments)
    if any(base.endswith(".BaseSettings") for base in cls.foreign_bases):
        return ANY  # The environment overrides whatever the class says.
    instance = Instance({}, m.budget.steps, cls)
    for name in cls.foreign_bases:
        if isinstance(base := m.modules.library.get(name), Native):
            made = base.run(arguments)
            instance.base = made if isinstance(made, Thing) else ANY
    if isinstance(cls.find("__init__"), Function):
        initializer = m.attribute(instance, "__init__")
        finished = isinstance(initializer, Function) and enter(m, initializer, arguments)
        return instance if finished else ANY
    fields = list(cls.annotations())
    if cls.foreign_bases & _RECORDS:
        instance.variables.update(zip(fields, arguments.positional, strict=False))
    if arguments.open:
        instance.variables = dict.fromkeys(fields, ANY) | instance.variables
    instance.variables.update({k: v for k, v in arguments.keywords.items() if k in fields})
    if cls.find("__post_init__") is not MISSING:
        call(m, m.attribute(instance, "__post_init__"), Arguments())
    return instance


def _watched(arguments: Arguments) -> list[Watched]:
    values = (option for value in arguments.values() for option in options(value))
    bare = (value.base if isinstance(value, Instance) else value for value in values)
    return [value for value in bare if isinstance(value, Watched)]


def _escape(arguments: Arguments) -> None:
    if arguments.site:
        for value in _watched(arguments):
            value.escape(arguments.site)


def _may_fill(arguments: Arguments) -> None:
    """Unread code that is called only for its effect may well add to a collection it is given."""
    site = arguments.site
    if site and isinstance(site.statement, ast.Expr) and site.statement.value is site.call:
        for value in arguments.values():
            if isinstance(value, Table):
                operators.put(value, ANY, ANY)
            elif isinstance(value, Items) and value.kind != "tuple":
                value.values, value.display = operators.bounded([*value.values, REST]), None
