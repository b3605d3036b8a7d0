"""Adding and removing plain edges."""

import ast
from collections.abc import Sequence
from dataclasses import replace

from graph_ir.editing import calls
from graph_ir.editing.calls import Spot
from graph_ir.editing.edit import Edit, Rewrite
from graph_ir.editing.groups import Item
from graph_ir.editing.splitting import change_items
from graph_ir.editing.text import Change
from graph_ir.editing.unused import names_in
from graph_ir.errors import refusal
from graph_ir.model import END, START, UNKNOWN, Edge, Graph, Location, Patch
from graph_ir.reading.routes import ON_ERROR
from graph_ir.reading.steps import BranchStep, EdgeStep, SequenceStep, Step, argument_code
from graph_ir.sources import Sources
from graph_ir.static.values import Choice, Site, as_text

_ENDS = {START: "START", END: "END"}


def add_edge(sources: Sources, graph: Graph, source: str, target: str) -> Patch:
    """Make `target` always run after `source`. Raises `EditRefused` when that isn't safe."""
    edit = Edit(sources, graph)
    edit.require_flow()
    _refuse_unsafe(edit, source, target)
    edge = Edge(source, target, "direct", "declared", edit.graph.location)

    def attempt(spot: Spot) -> Patch:
        return edit.patch(
            spot.site.source,
            _edge_call(edit, spot, source, target),
            spot.site.location,
            intended=lambda graph: replace(graph, edges=(*graph.edges, edge)),
        )

    return calls.first_that_works(edit, (EdgeStep, BranchStep, SequenceStep), attempt)


def remove_edge(sources: Sources, graph: Graph, edge: Edge) -> Patch:
    """Remove a plain edge. One that a router or a `Command` takes is refused."""
    edit = Edit(sources, graph)
    edit.require_flow()
    wanted = edge.source, edge.target, edge.kind
    found = next((e for e in edit.graph.edges if (e.source, e.target, e.kind) == wanted), None)
    if found is None:
        message = (
            f"The flow has no edge from {shown(edge.source)} to {shown(edge.target)}. Reload it."
        )
        raise refusal("no_such_edge", message, edit.graph.location)
    if found.kind != "direct" or found.target == UNKNOWN:
        message = (
            f"Code decides when {shown(found.source)} takes this edge, and would still choose it. "
            "Change that code instead."
        )
        raise refusal("unsafe_edit", message, found.location)
    removals = [(step, found.source) for step in edit.drawing.origins[found]]
    return remove_steps(
        edit,
        removals,
        "This edge",
        lambda graph: replace(
            graph, edges=tuple(e for e in graph.edges if (e.source, e.target, e.kind) != wanted)
        ),
    )


def remove_steps(
    edit: Edit, removals: Sequence[tuple[Step, str | None]], what: str, intended: Rewrite
) -> Patch:
    """Remove calls or, where a name is given and a call lists several sources, that one source."""
    source = removals[0][0].site.source
    whole: list[Site] = []
    changes: list[Change] = []
    for step, name in removals:
        calls.refuse_shared(edit, step, what)
        if step.site.source is not source:
            message = f"{what} is wired in more than one file. Remove it in the code."
            raise refusal("unsafe_edit", message, step.site.location)
        if isinstance(step, EdgeStep) and any(
            isinstance(v, Choice) for v in (*step.sources, step.target)
        ):
            message = (
                f"{what} is made by a call whose ends vary from run to run. Change it in the code."
            )
            raise refusal("unsafe_edit", message, step.site.location)
        if name is not None and isinstance(step, EdgeStep) and len(step.sources) > 1:
            changes.append(_without_source(edit, step, name))
        else:
            whole.append(step.site)
    arguments = [
        code for step, _ in removals for code in (*step.site.call.args, *step.site.call.keywords)
    ]
    # Other modules import what a package's own file does.
    dropped = set() if source.path.endswith("__init__.py") else names_in(arguments)
    changes += calls.remove_calls(source, whole)
    return edit.patch(
        source, changes, removals[0][0].site.location, intended=intended, dropped=dropped
    )


def shown(name: str) -> str:
    return _ENDS.get(name) or repr(name)


def _without_source(edit: Edit, step: EdgeStep, name: str) -> Change:
    source, at = step.site.source, step.site.location
    code = argument_code(step.site.call, 0, "start_key")
    if not isinstance(code, ast.List | ast.Tuple) or len(code.elts) != len(step.sources):
        message = "This edge's sources are listed elsewhere. Change that list in the code."
        raise refusal("unsafe_edit", message, at)

    def others(items: Sequence[Item]) -> list[Item]:
        pairs = zip(items, step.sources, strict=True)
        return [item for item, value in pairs if as_text(value) != name]

    return change_items(source, code, others, edit.style(source), at)


def _refuse_unsafe(edit: Edit, source: str, target: str) -> None:
    at: Location = edit.graph.location
    if source == END or target == START:
        raise refusal("invalid_edge", "An edge can't leave END or enter START. Turn it round.", at)
    for name in (source, target):
        if name not in _ENDS and name not in edit.drawing.placed:
            raise edit.no_such_node(name)
        if name not in _ENDS and (node := edit.drawing.placed[name].node).uncertain:
            message = f"{name!r} exists only on some runs. Add the edge beside it, in the code."
            raise refusal("unsafe_edit", message, node.location)
    if source == target:
        message = f"A plain edge from {source!r} to itself never ends. Use a conditional edge."
        raise refusal("invalid_edge", message, edit.drawing.placed[source].node.location)
    # An error handler's way is taken instead of the node's own edges, never beside them.
    leaving = [e for e in edit.graph.edges if e.source == source and e.label != ON_ERROR]
    if same := next((edge for edge in leaving if edge.target == target), None):
        message = f"{shown(source)} already leads to {shown(target)}. There is nothing to add."
        raise refusal("duplicate_edge", message, same.location)
    # An edge to END starts nothing, so it is the one that can't run beside the chosen route.
    routed = next((edge for edge in leaving if edge.kind != "direct"), None)
    if routed and target != END:
        chooser = "a router" if routed.kind == "conditional" else "a Command or a Send"
        message = (
            f"{shown(source)} chooses its way with {chooser}, and a plain edge would run "
            f"{shown(target)} as well as that choice, every time. Add the route in the code."
        )
        raise refusal("unsafe_edit", message, routed.location)
    if back := _plain_way(edit.graph, target, source):
        message = (
            f"Plain edges already lead from {target!r} to {source!r}, so this one would close a "
            "loop that never ends. Use a conditional edge, in the code."
        )
        raise refusal("unsafe_edit", message, back.location)


def _plain_way(graph: Graph, start: str, goal: str) -> Edge | None:
    """The last edge of a path that every run takes from `start` to `goal`, if there is one."""
    onward: dict[str, list[Edge]] = {}
    for edge in graph.edges:
        if edge.kind == "direct":
            onward.setdefault(edge.source, []).append(edge)
    pending = [start]
    while pending:
        for edge in onward.pop(pending.pop(), ()):
            if edge.target == goal:
                return edge
            pending.append(edge.target)
    return None


def _edge_call(edit: Edit, spot: Spot, source: str, target: str) -> list[Change]:
    used = {calls.method_of(step.site) for step in edit.drawing.blueprint.steps}
    for end, other, method in (
        (source, target, "set_entry_point"),
        (target, source, "set_finish_point"),
    ):
        is_point = end in _ENDS and other not in _ENDS
        if is_point and method in used and not spot.imports.visible(f"langgraph.{_ENDS[end]}"):
            return spot.write(method, _spelling(edit, spot, other))
    ends = _spelling(edit, spot, source), _spelling(edit, spot, target)
    return spot.write(calls.method_name(edit, "add_edge"), *ends)


def _spelling(edit: Edit, spot: Spot, name: str) -> str:
    """A node that is named by a constant is referred to by that constant."""
    if name in _ENDS:
        ours = edit.drawing.blueprint.builder.takes_evaluators
        module = "studio.runtime.flow" if ours else "langgraph.graph"
        return spot.imports.of_library(module, _ENDS[name])
    step = edit.drawing.placed[name].step
    code = step.name_code
    is_fixed = step.site.loops <= spot.site.loops and step.scope is spot.site.scope
    is_named = isinstance(code, ast.Name | ast.Attribute) and is_fixed
    if code and is_named and as_text(edit.machine.evaluate(code, spot.site.scope)) == name:
        return step.scope.source.segment(code)
    return spot.style.string(name)
