"""Projects held in memory, and short ways to read and edit them."""

from textwrap import dedent

import pytest

import graph_ir
from graph_ir import EditRefused, Sources

GRAPH = "app/graph.py"
POLICY_FILE = "app/evaluation.py"
POLICY = """\
from studio.runtime.evaluation import OutputReadyEvaluator, evaluator


@evaluator("cited", threshold=0.8)
def cited(context):
    return 1.0


@evaluator("brief")
def brief(context):
    return 1.0


@evaluator("stays_polite_under_pressure")
def stays_polite_under_pressure(context):
    return 1.0


ready = OutputReadyEvaluator()
"""
PRELUDE = """\
from functools import partial
from typing import Annotated, Literal, TypedDict, Union

from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, Send

class State(TypedDict):
    text: str

def f(state):
    return {}

"""
_SHORT = {graph_ir.START: "START", graph_ir.END: "END", graph_ir.UNKNOWN: "?"}


def code(text):
    return dedent(text).removeprefix("\n")


def project(text, files=None, **options):
    others = {path: content and code(content) for path, content in (files or {}).items()}
    return Sources({GRAPH: text, POLICY_FILE: POLICY, **others}.get, **options)


def read_all(text, files=None):
    return graph_ir.read_graphs(project(PRELUDE + code(text), files), GRAPH)


def read(text, files=None):
    (graph,) = read_all(text, files)
    return graph


def wired(text, files=None):
    """Read calls on a builder `b`."""
    return read(f"b = StateGraph(State)\n{code(text)}\ngraph = b.compile()\n", files)


def line_of(text, fragment):
    return text[: text.index(fragment)].count("\n") + 1


def ids(graph):
    return [node.id for node in graph.nodes]


def arrows(graph, origin=None):
    return {
        f"{_SHORT.get(edge.source, edge.source)}>{_SHORT.get(edge.target, edge.target)}"
        for edge in graph.edges
        if origin in (None, edge.origin)
    }


def codes(diagnostics):
    return [diagnostic.code for diagnostic in diagnostics]


def edit(action, text, *arguments, files=None, **options):
    """The text after an edit of the file's only flow."""
    sources = project(text, files, **options)
    (graph,) = graph_ir.read_graphs(sources, GRAPH)
    patch = action(sources, graph, *arguments)
    assert (patch.file, patch.before) == (GRAPH, text)
    return patch.after


def refused(action, text, *arguments, files=None):
    with pytest.raises(EditRefused) as caught:
        edit(action, text, *arguments, files=files)
    return caught.value.diagnostic
