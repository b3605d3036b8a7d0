"""Adding and deleting nodes."""

from collections.abc import Iterable
from dataclasses import replace

from graph_ir.checks import name_mistake
from graph_ir.editing import calls, functions
from graph_ir.editing.calls import Spot
from graph_ir.editing.edges import remove_steps, shown
from graph_ir.editing.edit import Edit, not_as_intended
from graph_ir.errors import refusal
from graph_ir.model import UNKNOWN, FunctionRef, Graph, Location, Patch
from graph_ir.parsing import Span
from graph_ir.reading.steps import NodeStep, Step
from graph_ir.sources import Sources
from graph_ir.static.operators import elements
from graph_ir.static.values import as_text, present

_MAX_NAME = 100


def add_node(sources: Sources, graph: Graph, name: str, function: FunctionRef | None) -> Patch:
    """Add a node that runs `function` or, given `None`, a new function that returns no update."""
    edit = Edit(sources, graph)
    edit.require_flow()
    _refuse_bad_name(edit, name)
    if function:
        functions.refuse_unfit(edit, function)

    had = {(edge.target, edge.kind) for edge in edit.graph.edges if edge.source == name}

    def attempt(spot: Spot) -> Patch:
        if function:
            action, changes = spot.imports.of_project(function.file, function.name), []
        else:
            action, stub = functions.stub(edit, spot, name)
            changes = [stub]
        home = function.file if function else spot.site.source.path

        def without_it(graph: Graph) -> Graph:
            node = graph.node(name)
            is_bound = node and node.definition and node.definition.file == home
            if not (node and is_bound and node.action == action and not node.uncertain):
                raise not_as_intended(spot.site.location)
            # The function brings its own Command edges.
            edges = tuple(e for e in graph.edges if e.source != name or (e.target, e.kind) in had)
            return replace(graph, nodes=tuple(n for n in graph.nodes if n is not node), edges=edges)

        call = spot.write(calls.method_name(edit, "add_node"), spot.style.string(name), action)
        return edit.patch(
            spot.site.source, [*call, *changes], spot.site.location, observed=without_it
        )

    return calls.first_that_works(edit, (NodeStep,), attempt)


def delete_node(sources: Sources, graph: Graph, node_id: str) -> Patch:
    """Delete a node with its plain edges and its own router's. Its function stays in the file."""
    edit = Edit(sources, graph)
    placed = edit.go_to(node_id)
    edit.require_flow()
    name, adding = placed.node.id, placed.step
    calls.refuse_shared(edit, adding, f"The node {name!r}")
    _refuse_if_named(edit, name)
    removals: dict[Step, str | None] = {adding: None}
    for edge, steps in edit.drawing.origins.items():
        if name in (edge.source, edge.target):
            removals |= dict.fromkeys(steps, None if edge.target == name else name)
    _refuse_if_skipped_code_names(edit, name, removals)

    def without_it(graph: Graph) -> Graph:
        nodes = tuple(node for node in graph.nodes if node.id != name)
        edges = tuple(edge for edge in graph.edges if name not in (edge.source, edge.target))
        return replace(graph, nodes=nodes, edges=edges)

    return remove_steps(edit, list(removals.items()), f"An edge of {name!r}", without_it)


def _refuse_bad_name(edit: Edit, name: str) -> None:
    at = edit.graph.location
    if (
        not name
        or name != name.strip()
        or not name.isprintable()
        or "/" in name
        or len(name) > _MAX_NAME
    ):
        message = (
            f"Name the node with 1 to {_MAX_NAME} printable characters, with no '/' and no space "
            "at either end."
        )
        raise refusal("invalid_node_name", message, at)
    if mistake := name_mistake(name):
        raise refusal("invalid_node_name", mistake, at)
    if placed := edit.drawing.placed.get(name):
        message = f"The flow already has a node {name!r}. Choose another name."
        raise refusal("duplicate_node", message, placed.node.location)
    if placed := edit.with_every_branch().placed.get(name):
        message = f"Code that this flow skips adds a node {name!r}. Choose another name."
        raise refusal("duplicate_node", message, placed.node.location)


def _refuse_if_skipped_code_names(edit: Edit, name: str, removed: Iterable[Step]) -> None:
    """Another call of the same factory, or a flag that is turned on, would no longer compile."""
    blueprint = edit.drawing.blueprint
    # A loop's own conditions are no flags: its calls were read with every value that they get.
    looped = [step for step in blueprint.steps if step.site.loops > blueprint.builder.site.loops]
    settled = set(map(_place, (*removed, *looped)))
    for edge, steps in edit.with_every_branch().origins.items():
        if name in (edge.source, edge.target) and not settled.issuperset(map(_place, steps)):
            message = (
                f"Code that this flow skips names {name!r}, and would break when it does run. "
                "Remove it there first."
            )
            raise refusal("unsafe_edit", message, edge.location)


def _place(step: Step) -> tuple[str, Span]:
    return step.site.source.path, step.site.source.span(step.site.call)


def _refuse_if_named(edit: Edit, name: str) -> None:
    """Refuse while anything but a plain edge names the node, or may."""
    for edge in edit.graph.edges:
        if edge.source == name:
            continue
        if edge.target == name and edge.kind != "direct":
            chooser = "router" if edge.kind == "conditional" else "Command or Send"
            message = (
                f"The {chooser} of {shown(edge.source)} names {name!r}. Remove it there first."
            )
            raise refusal("unsafe_edit", message, edge.location)
        if edge.target == UNKNOWN:
            message = (
                f"Where {shown(edge.source)} leads is decided at run time, and may be {name!r}. "
                "Delete the node in the code."
            )
            raise refusal("unsafe_edit", message, edge.location)
    for problem in edit.graph.diagnostics:
        if problem.code == "partial_graph":
            message = f"Wiring that is decided at run time may use {name!r}. Delete it in the code."
            raise refusal("unsafe_edit", message, Location(problem.file, problem.line))
    for compiled in edit.drawing.blueprint.builder.recorder.compiled:
        arguments = compiled.compile_arguments
        if compiled.builder is edit.drawing.blueprint.builder and arguments and arguments.site:
            for keyword in ("interrupt_before", "interrupt_after"):
                if name in (as_text(present(v)) for v in elements(arguments.keywords.get(keyword))):
                    message = f"{keyword} names {name!r}. Remove it there first."
                    raise refusal("unsafe_edit", message, arguments.site.location)
