"""The calls that a source makes on a builder, in the order that a run would make them."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import TypeAlias

from graph_ir.static.values import Arguments, Scope, Site, Value


@dataclass(eq=False, slots=True)
class NodeStep:
    site: Site
    name: Value
    """`MISSING` when LangGraph names the node after its action."""
    action: Value
    name_code: ast.expr | None
    action_code: ast.expr | None
    scope: Scope
    """Where `action_code` is written, which for a sequence may be far from the call."""
    arguments: Arguments = field(default_factory=Arguments)
    in_sequence: bool = False


@dataclass(eq=False, slots=True)
class EdgeStep:
    site: Site
    sources: tuple[Value, ...]
    target: Value


@dataclass(eq=False, slots=True)
class SequenceStep:
    """The edges that `add_sequence` puts between its nodes."""

    site: Site
    nodes: tuple[NodeStep | None, ...]
    """`None` stands for a stretch whose nodes or order aren't known."""


@dataclass(eq=False, slots=True)
class BranchStep:
    site: Site
    source: Value
    router: Value
    path_map: Value


@dataclass(eq=False, slots=True)
class Gap:
    """A place where the builder may gain nodes or edges that can't be read."""

    site: Site
    reason: str


Step: TypeAlias = NodeStep | EdgeStep | SequenceStep | BranchStep | Gap


def argument_code(call: ast.Call, index: int | None, *names: str) -> ast.expr | None:
    """The expression that a call passes at this position or under one of these names."""
    if index is not None and index < len(call.args):
        spread = any(isinstance(given, ast.Starred) for given in call.args[: index + 1])
        return None if spread else call.args[index]
    return next((keyword.value for keyword in call.keywords if keyword.arg in names), None)
