"""Attribute look-up on modules, objects, classes and enum members."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

from graph_ir.static import methods
from graph_ir.static.values import (
    ANY,
    MISSING,
    Arguments,
    Choice,
    Class,
    Function,
    Instance,
    Items,
    Member,
    Symbol,
    Table,
    Thing,
    Value,
    join,
)

if TYPE_CHECKING:
    from graph_ir.static.machine import Machine


@dataclass(eq=False)
class Super(Thing):
    instance: Instance
    classes: tuple[Class, ...]


def attribute(m: Machine, owner: Value, name: str) -> Value:
    if isinstance(owner, Symbol):
        return m.modules.resolve(owner.child(name))
    if isinstance(owner, Choice):
        m.budget.spend(len(owner.options))
        return join(attribute(m, option, name) for option in owner.options if option is not None)
    if isinstance(owner, Instance):
        return _of_instance(m, owner, name)
    if isinstance(owner, Super):
        found = next((c.variables[name] for c in owner.classes if name in c.variables), MISSING)
        if found is MISSING:
            return owner.instance.base.attribute(name)
        return _bound(m, found, owner.instance, owner.instance.cls)
    if isinstance(owner, Class):
        return (
            owner.node.name if name == "__name__" else _bound(m, owner.find(name), MISSING, owner)
        )
    if isinstance(owner, Member):
        if name in ("name", "value"):
            return owner.name if name == "name" else owner.value
        if owner.cls.find(name) is MISSING:
            return attribute(m, owner.text, name)
        return _bound(m, owner.cls.find(name), owner, owner.cls)
    if isinstance(owner, Function):
        return owner.name if name == "__name__" else ANY
    if isinstance(owner, str | Items | Table):
        return methods.method(m, owner, name)
    return owner.attribute(name) if isinstance(owner, Thing) else ANY


def _of_instance(m: Machine, owner: Instance, name: str) -> Value:
    if name == "__class__":
        return owner.cls
    found = owner.variables.get(name, MISSING)
    if found is MISSING:
        found = owner.cls.find(name)
        if found is MISSING:
            return owner.base.attribute(name)
        found = _bound(m, found, owner, owner.cls)
    if m.later and any(name in _reassigned(cls.node) for cls in owner.cls.lineage):
        return join([found, ANY])
    return found


def _bound(m: Machine, found: Value, receiver: Value, cls: Class) -> Value:
    if not isinstance(found, Function):
        return ANY if found is MISSING else m.modules.resolve(found)
    if "staticmethod" in found.marks or found.receiver is not MISSING:
        return found
    bound = replace(found, receiver=cls if "classmethod" in found.marks else receiver)
    if receiver is not MISSING and found.marks & {"property", "cached_property"}:
        value = m.call(bound, Arguments())
        if isinstance(receiver, Instance) and "cached_property" in found.marks:
            m.store(receiver, found.name, value)
        return value
    return bound


@lru_cache(maxsize=64)
def _reassigned(cls: ast.ClassDef) -> frozenset[str]:
    """The attributes that a class sets after it has made an object."""
    return frozenset(
        node.attr
        for method in cls.body
        if getattr(method, "name", "") not in ("__init__", "__post_init__")
        for node in ast.walk(method)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
    )
