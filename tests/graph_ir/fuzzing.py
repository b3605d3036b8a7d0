"""Reads a file in every way and makes every kind of edit, checking that none damages it."""

import ast
import re
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import graph_ir
from graph_ir import END, START, Clause, EditRefused, Harness, SourceError, Wiring
from graph_ir.editing.text import apply
from studio.workspace.text import decode, encode
from tests.support.mutations import as_saved, processor_limit, tree_of

NAMES = ["new step", "검토", 'it\'s "x"\\', "class", "a:b", "", "9", "cited", "State", "a\nb"]
CLAUSES = [
    Clause("Criterion", {"name": "true", "description": "It is 'true'.\nAnd \"says\" why. " * 3}),
    Clause("Criterion", {"name": "짧음", "description": "Short.", "weight": 2, "required": True}),
    Clause("Criterion", {"name": "cites", "description": "It cites.", "strategy": "cited"}),
]
GATES = [
    Clause("NoPersonalData"),
    Clause("ForbiddenTools", {"tools": ("delete_*", "pay")}),
    Clause("JsonSchema", {"schema": '{"type": "object", "required": ["a"]}'}),
]
_WIRES = re.compile(
    r"(add_)?(node|edge|sequence|conditional_edges?)|set_\w+_point"
    r"|evaluated|harnessed|create_server|build_orchestrator_app|StateGraph|GraphBuilder"
)


def exercise(sources, path, random, edits=6):
    """How often each thing was done or refused. Anything but a refusal is raised."""
    done, graphs = Counter(), None
    with processor_limit(20):
        catalog = _read_policy(sources, random, done)
    for _ in range(edits):
        with processor_limit(20):
            if not (graphs := graphs or _read(sources, path, catalog, done)):
                break
            action, *arguments = _any_edit(sources, graph := random.choice(graphs), catalog, random)
            try:
                patch = action(sources, graph, *arguments)
            except (EditRefused, SourceError):
                done["refused"] += 1
                continue
            assert patch.before == sources.text(patch.file)
            if patch.after != patch.before:
                require_undamaged(patch.before, patch.after, random)
                done[action.__name__] += 1
                sources, graphs = sources.with_text(patch.file, patch.after), None
    return done


def require_undamaged(before, after, random):
    """All but imports and wiring keeps its bytes, and its place among the statements."""
    assert tree_of(after)
    assert _compiles(after) or not _compiles(before)
    statements, open_to_edits = _outside_the_wiring(before)
    assert _is_in_order(statements, _outside_the_wiring(after)[0])
    old = as_saved(before, random)
    new = encode("graph.py", after, old)
    assert decode("graph.py", new) == after
    assert old.startswith(b"\xef\xbb\xbf") == new.startswith(b"\xef\xbb\xbf")
    old, new = (it.removeprefix(b"\xef\xbb\xbf").splitlines(keepends=True) for it in (old, new))
    kept = [line for at, line in enumerate(old, 1) if line.strip() and at not in open_to_edits]
    # The last line gains or loses its line end when the one below it comes or goes.
    assert _is_in_order(kept[:-1], new)
    assert _is_in_order([it.rstrip(b"\r\n") for it in kept], [it.rstrip(b"\r\n") for it in new])


def _read(sources, path, catalog, done):
    try:
        graphs = [*graph_ir.read_graphs(sources, path), *graph_ir.read_servers(sources, path)]
        graphs += filter(None, [graph_ir.read_graph(sources, path, "graph")])
    except SourceError:
        done["unreadable"] += 1
        return []
    for graph in graphs:
        graph_ir.check_graph(graph, catalog)
        graph_ir.to_mermaid(graph)
    done["read"] += 1
    return graphs


def _read_policy(sources, random, done):
    with suppress(EditRefused, SourceError):
        kind = random.choice(["function", "judged", "rubric", "groundedness"])
        before = sources.text(sources.policy_file) or ""
        after = apply(before, graph_ir.start_evaluator(sources, kind).imports)
        if after != before and tree_of(before):
            require_undamaged(before, after, random)
        done["start_evaluator"] += 1
    with suppress(SourceError):
        return graph_ir.read_catalog(sources)
    return graph_ir.Catalog(sources.policy_file)


def _any_edit(sources, graph, catalog, random):
    def some(choices):
        return tuple(random.sample(choices, random.randint(0, min(3, len(choices)))))

    if not graph.nodes or not graph.edges or random.random() < 0.15:
        function = random.choice([None, *graph_ir.node_functions(sources, graph)[:2]])
        return graph_ir.add_node, random.choice(NAMES), function
    # Changing what an earlier edit wrote reaches more than writing it once.
    touched = [node for node in graph.nodes if node.wiring.evaluators or node.harness]
    node = random.choice([*graph.nodes, *touched * 3])
    path, ids = node.id, [each.id for each in graph.nodes]
    if node.subgraph and node.subgraph.nodes and random.random() < 0.5:
        node = random.choice(node.subgraph.nodes)
        path += f"/{node.id}"
    wiring = Wiring(
        some([entry.ref for entry in catalog.evaluators]),
        random.choice([90.0, 2.5, None]),
        random.choice(["always", "final"]),
        random.choice([None, "text"]),
    )
    had = node.harness or Harness()
    harness = replace(
        had,
        stated={**had.stated, "threshold": random.choice([0.8, 0.5]), "judge_model": "m"},
        criteria=some([*had.criteria, *CLAUSES]),
        gates=some([*had.gates, *GATES]),
    )
    return random.choice(
        [
            (graph_ir.wire, path, wiring),
            (graph_ir.wire, path, wiring),
            (graph_ir.set_harness, path, harness if harness.criteria else None),
            (graph_ir.delete_node, path),
            (graph_ir.add_edge, random.choice([START, *ids]), random.choice([END, *ids])),
            (graph_ir.remove_edge, random.choice(graph.edges)),
        ]
    )


def _compiles(text):
    with suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
        return compile(text, "graph.py", "exec", dont_inherit=True)


@lru_cache(maxsize=4)
def _outside_the_wiring(text):
    """The simple statements that no edit may change, and the lines of the others."""
    kept, open_to_edits = [], set()
    for statement in _simple_statements(tree_of(text)):
        if _may_change(statement):
            open_to_edits.update(range(statement.lineno, statement.end_lineno + 1))
        else:
            kept.append(ast.dump(statement))
    return kept, open_to_edits


def _simple_statements(block):
    for node in ast.iter_child_nodes(block):
        if isinstance(node, ast.stmt) and not {"body", "cases"} & {*node._fields}:
            yield node
        elif not isinstance(node, ast.expr):
            yield from _simple_statements(node)


def _may_change(statement):
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return True
    called = (node.func for node in ast.walk(statement) if isinstance(node, ast.Call))
    names = (getattr(n, "attr", getattr(n, "id", "")) for it in called for n in ast.walk(it))
    return any(map(_WIRES.fullmatch, names))


def _is_in_order(kept, among):
    rest = iter(among)
    return all(each in rest for each in kept)
