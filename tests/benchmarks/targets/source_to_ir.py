"""Source text to IR at 300 nodes, beside `ast.parse` of the same text.

Each round reads a text that differs in a comment, so our parse is included and no cache helps.
The target's file has a one-line function for each node and a router after every tenth. The other
file is wiring alone, with two evaluators on each node.
"""

import ast
from itertools import count

from graph_ir import Sources, read_graphs
from tests.benchmarks.measuring import Ratio, in_turns
from tests.support.large_flows import chain, large_flow, written_out

NODES = 300
GRAPH = "app/graph.py"


def beside_a_parse(work, files, at_most=None):
    texts = (f"{files[GRAPH]}# {number}\n" for number in count())

    def read():
        (graph,) = read_graphs(Sources((files | {GRAPH: next(texts)}).get), GRAPH)
        assert len(graph.nodes) == NODES

    ours, theirs = in_turns(read, lambda: ast.parse(next(texts)), rounds=31)
    return Ratio(work, ours, "`ast.parse`", theirs, at_most)


def measure():
    yield beside_a_parse("Source to IR, 300 nodes", written_out(NODES), at_most=4)
    yield beside_a_parse("The same for a file of wiring alone", large_flow(chain, NODES))
