"""The problems of a flow that show without running it."""

from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches

from graph_ir.errors import error, warning
from graph_ir.model import END, START, UNKNOWN, Catalog, Diagnostic, Graph, Node


def check_graph(graph: Graph, catalog: Catalog) -> tuple[Diagnostic, ...]:
    """The graph's own diagnostics and what the checks find, in it and in its subgraphs."""
    return tuple(dict.fromkeys(_problems(graph, catalog)))


def name_mistake(name: str) -> str | None:
    if name in (START, END, UNKNOWN):
        return f"{name!r} is reserved and can't name a node. Choose another name."
    if ":" in name or "|" in name:
        return f"LangGraph allows no ':' or '|' in a node's name, as in {name!r}. Choose another."
    return None


def repeated_score(refs: tuple[str, ...], catalog: Catalog) -> str | None:
    names = [catalog.score_name(ref) for ref in refs]
    return next((name for name in names if names.count(name) > 1), None)


def _problems(graph: Graph, catalog: Catalog) -> Iterator[Diagnostic]:
    yield from graph.diagnostics
    yield from _loose_ends(graph)
    yield from _unreachable(graph)
    for node in graph.nodes:
        if mistake := name_mistake(node.id):
            yield error("invalid_node_name", mistake, node.location)
        yield from _evaluation(node, catalog)
        if node.subgraph:
            yield from _problems(node.subgraph, catalog)


def _has_gaps(graph: Graph) -> bool:
    return any(
        problem.code in ("partial_graph", "flow_not_readable") for problem in graph.diagnostics
    )


def _loose_ends(graph: Graph) -> Iterator[Diagnostic]:
    names, gaps = [node.id for node in graph.nodes], _has_gaps(graph)
    known = set(names)
    is_small = len(names) * len(graph.edges) < 50_000  # Suggestions compare every pair.
    for edge in graph.edges:
        # A branch of a router that is never taken, or a condition that never holds, does no harm.
        report = error if edge.origin == "declared" and not edge.uncertain else warning
        if edge.source == END or edge.target == START:
            message = "An edge can't leave END or enter START. Turn it round or remove it."
            yield error("invalid_edge", message, edge.location)
        elif not gaps:
            ends = (
                ("missing_source", edge.source, "starts at"),
                ("missing_target", edge.target, "leads to"),
            )
            for code, name, verb in ends:
                if name not in known and name not in (START, END, UNKNOWN):
                    close = get_close_matches(name, names, 1) if is_small else []
                    advice = (
                        f"Did you mean {close[0]!r}?" if close else "Add it or remove the edge."
                    )
                    message = f"An edge {verb} {name!r}, which is not a node. {advice}"
                    yield report(code, message, edge.location)


def _unreachable(graph: Graph) -> Iterator[Diagnostic]:
    if _has_gaps(graph):
        return
    onward: dict[str, set[str]] = defaultdict(set)
    for edge in graph.edges:
        onward[edge.source].add(edge.target)
    if START not in onward:
        message = "The flow has no entry point, so it won't compile. Add an edge from START."
        yield error("no_entry", message, graph.location)
        return
    reached, pending = {START}, [START]
    while pending:
        fresh = onward[pending.pop()] - reached
        reached |= fresh
        pending += fresh
    # A node that can't be read and has no edge out may well choose its own way with a Command.
    opaque = (node.id for node in graph.nodes if node.kind == "other" and not onward[node.id])
    if UNKNOWN in reached or not reached.isdisjoint(opaque):
        return
    for node in graph.nodes:
        if node.id not in reached:
            message = f"No path from START reaches {node.id!r}. Connect it or remove it."
            yield warning("unreachable_node", message, node.location)


def _evaluation(node: Node, catalog: Catalog) -> Iterator[Diagnostic]:
    wiring, at = node.wiring, node.location
    already_reported = node.locked is not None and node.locked.severity == "error"
    for ref in wiring.evaluators:
        if ref in node.undefined:
            message = (
                f"`{ref}` on {node.id!r} is not defined, so the flow won't load. Declare it in "
                f"{catalog.file} and import it, or remove it from the node."
            )
            yield error("unresolved_evaluator", message, at)
        elif not catalog.get(ref) and not already_reported:
            message = (
                f"`{ref}` on {node.id!r} is not in the catalog, and is kept as the code has it. "
                f"Declare it in {catalog.file} to see its settings."
            )
            yield warning("unresolved_evaluator", message, at)
    if name := repeated_score(wiring.evaluators, catalog):
        message = f"{node.id!r} has two evaluators that record the score {name!r}. Remove one."
        yield error("duplicate_score_name", message, at)
    own, limit = node.own_timeout_seconds, wiring.timeout_seconds
    is_known = wiring.evaluators and "timeout_seconds" not in node.unknown
    if is_known and own is not None and (limit is None or limit > own):
        allowed = "have no time limit" if limit is None else f"may take {limit:g} s"
        message = (
            f"The evaluators of {node.id!r} {allowed}, which counts against the node's own timeout "
            f"of {own:g} s. Set a shorter evaluator_timeout_seconds."
        )
        yield warning("evaluator_timeout_too_long", message, at)
