"""Source text to graph IR, and IR edits back to source text. No project code is ever run."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graph_ir.catalog import read_catalog
    from graph_ir.checks import check_graph
    from graph_ir.editing.edges import add_edge, remove_edge
    from graph_ir.editing.evaluators import EvaluatorStart, start_evaluator
    from graph_ir.editing.functions import node_functions
    from graph_ir.editing.harness import set_harness
    from graph_ir.editing.nodes import add_node, delete_node
    from graph_ir.editing.wiring import wire
    from graph_ir.errors import EditRefused, SourceError
    from graph_ir.harness import Clause, Harness, InCode
    from graph_ir.mermaid import to_mermaid
    from graph_ir.model import (
        DEFAULT_TIMEOUT_SECONDS,
        END,
        START,
        UNKNOWN,
        Catalog,
        CatalogEntry,
        Diagnostic,
        Edge,
        EdgeKind,
        Entry,
        FunctionRef,
        Graph,
        Location,
        Node,
        NodeKind,
        Origin,
        Patch,
        Severity,
        StateField,
        When,
        Wiring,
    )
    from graph_ir.reading.flows import read_graph, read_graphs, read_servers
    from graph_ir.sources import Sources

__all__ = [
    "DEFAULT_TIMEOUT_SECONDS",
    "END",
    "START",
    "UNKNOWN",
    "Catalog",
    "CatalogEntry",
    "Clause",
    "Diagnostic",
    "Edge",
    "EdgeKind",
    "EditRefused",
    "Entry",
    "EvaluatorStart",
    "FunctionRef",
    "Graph",
    "Harness",
    "InCode",
    "Location",
    "Node",
    "NodeKind",
    "Origin",
    "Patch",
    "Severity",
    "SourceError",
    "Sources",
    "StateField",
    "When",
    "Wiring",
    "add_edge",
    "add_node",
    "check_graph",
    "delete_node",
    "node_functions",
    "read_catalog",
    "read_graph",
    "read_graphs",
    "read_servers",
    "remove_edge",
    "set_harness",
    "start_evaluator",
    "to_mermaid",
    "wire",
]

_HOMES = {
    "Clause": "harness",
    "EditRefused": "errors",
    "EvaluatorStart": "editing.evaluators",
    "Harness": "harness",
    "InCode": "harness",
    "SourceError": "errors",
    "Sources": "sources",
    "add_edge": "editing.edges",
    "add_node": "editing.nodes",
    "check_graph": "checks",
    "delete_node": "editing.nodes",
    "node_functions": "editing.functions",
    "read_catalog": "catalog",
    "read_graph": "reading.flows",
    "read_graphs": "reading.flows",
    "read_servers": "reading.flows",
    "remove_edge": "editing.edges",
    "set_harness": "editing.harness",
    "start_evaluator": "editing.evaluators",
    "to_mermaid": "mermaid",
    "wire": "editing.wiring",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(import_module(f"{__name__}.{_HOMES.get(name, 'model')}"), name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
