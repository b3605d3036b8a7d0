"""Attaching an evaluator at 300 nodes, beside a LibCST transform of the whole module.

Both go from source text to source text, and each round's text is new. Ours is `graph_ir.wire`: it
parses and reads the flow, checks it against the one that the user saw, patches the call, adds the
imports, and parses and reads the result to check that it is the flow that was asked for. The
reference parses, wraps one argument and prints, with no imports and no check.
"""

from itertools import count

import libcst

from graph_ir import Sources, Wiring, read_graphs, wire
from tests.benchmarks.measuring import Ratio, in_turns
from tests.support.large_flows import written_out

GRAPH, NODE = "app/graph.py", "step_150"
WRAPPED = f"evaluated({NODE}, evaluators=[short])"


class Attach(libcst.CSTTransformer):
    def leave_Call(self, original_node, updated_node):
        match updated_node:
            case libcst.Call(
                func=libcst.Attribute(attr=libcst.Name("add_node")), args=[name, action]
            ) if name.value.raw_value == NODE:
                action = action.with_changes(value=libcst.parse_expression(WRAPPED))
                return updated_node.with_changes(args=[name, action])
        return updated_node


def measure():
    files = written_out(300)
    (graph,) = read_graphs(Sources(files.get), GRAPH)
    texts = (f"{files[GRAPH]}# {number}\n" for number in count())

    def patch():
        sources = Sources((files | {GRAPH: next(texts)}).get)
        assert WRAPPED in wire(sources, graph, NODE, Wiring(("short",))).after

    def transform():
        assert WRAPPED in libcst.parse_module(next(texts)).visit(Attach()).code

    ours, theirs = in_turns(patch, transform, rounds=9)
    work = "Attach an evaluator, 300 nodes, with the re-read check"
    yield Ratio(work, ours, "a whole-module LibCST transform", theirs, at_most=1 / 3)
