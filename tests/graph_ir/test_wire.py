from dataclasses import replace

import pytest

import graph_ir
from graph_ir import EditRefused, Entry, Wiring, wire
from tests.graph_ir.projects import (
    GRAPH,
    POLICY,
    POLICY_FILE,
    code,
    edit,
    line_of,
    project,
    refused,
)

CITED = Wiring(("cited",))
LONG = Wiring(("cited", "stays_polite_under_pressure"), 10.0)
PLAIN = "from langgraph.graph import StateGraph\n"
WRAPPING = PLAIN + "from studio.runtime.flow import evaluated\n"
BUILDER = "from studio.runtime.flow import GraphBuilder\n"


def plain(call, names=""):
    imports = f"{WRAPPING}\nfrom app.evaluation import {names}\n" if names else PLAIN
    return f"{imports}\nb = StateGraph(State)\n{code(call)}"


def ours(call, names=""):
    imports = f"{BUILDER}\nfrom app.evaluation import {names}\n" if names else BUILDER
    return f"{imports}\nb = GraphBuilder(State)\n{code(call)}"


def round_trip(before, wiring, after, node="a", **options):
    assert edit(wire, before, node, Wiring(), **options) == before
    assert edit(wire, before, node, wiring, **options) == after
    assert edit(wire, after, node, wiring, **options) == after
    assert edit(wire, after, node, Wiring(), **options) == before


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('b.add_node("a", a)\n', 'b.add_node("a", evaluated(a, evaluators=[cited]))\n'),
        ("b.add_node(a)", "b.add_node(evaluated(a, evaluators=[cited]))"),
        (
            "b.add_node( 'a',a , defer=True)  # 검토 🙂",
            "b.add_node( 'a',evaluated(a, evaluators=[cited]) , defer=True)  # 검토 🙂",
        ),
        (
            "x = '🙂'; b.add_node(action=(a), node='a')",
            "x = '🙂'; b.add_node(action=evaluated((a), evaluators=[cited]), node='a')",
        ),
        (
            'b.add_node("z", z).add_node("a", lambda s: s)',
            'b.add_node("z", z).add_node("a", evaluated(lambda s: s, evaluators=[cited]))',
        ),
        (
            'b.add_sequence([("z", z), a])',
            'b.add_sequence([("z", z), evaluated(a, evaluators=[cited])])',
        ),
        (
            'steps = [("a", a)]\nb.add_sequence(steps)',
            'steps = [("a", evaluated(a, evaluators=[cited]))]\nb.add_sequence(steps)',
        ),
        (
            'b.add_node(\n    "a",  # first\n    a,  # why\n)\n',
            'b.add_node(\n    "a",  # first\n    evaluated(a, evaluators=[cited]),  # why\n)\n',
        ),
        (
            'b.add_node("a", lambda s: {\n    "x": 1,  # one\n})',
            'b.add_node("a", evaluated(lambda s: {\n    "x": 1,  # one\n}, evaluators=[cited]))',
        ),
    ],
)
def test_a_plain_node_is_wrapped_and_unwrapped(before, after):
    definition = "def a(state): ...\n"
    round_trip(plain(definition + before), CITED, plain(definition + after, "cited"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('b.node("a", a)\n', 'b.node("a", a, evaluators=[cited])\n'),
        ('b.add_node("a", a, defer=True)', 'b.add_node("a", a, defer=True, evaluators=[cited])'),
        (
            'b.node(\n\t"a",\n\ta,  # why\n)',
            'b.node(\n\t"a",\n\ta,  # why\n\tevaluators=[cited],\n)',
        ),
        (
            'b.node(\n  "a",\n  a  # why\n  # more\n)',
            'b.node(\n  "a",\n  a,  # why\n  evaluators=[cited]\n  # more\n)',
        ),
        ('b.node("a",\n       a)', 'b.node("a",\n       a,\n       evaluators=[cited])'),
    ],
)
def test_a_graph_builder_node_takes_keywords(before, after):
    round_trip(ours(before), CITED, ours(after, "cited"))


def test_settings_are_written_in_order_and_defaults_are_not():
    before, every = ours("b.node('a', a)"), Wiring(("ready",), None, "final", "it's", "reply")
    call = """
        b.node(
            'a',
            a,
            evaluators=[ready],
            evaluator_timeout_seconds=None,
            when='final',
            input_key='it\\'s',
            output_key='reply'
        )"""
    round_trip(before, every, ours(call, "ready"))
    shorter = ours("b.node('a', a, evaluators=[ready], when='final')", "ready")
    assert edit(wire, ours(call, "ready"), "a", Wiring(("ready",), when="final")) == shorter


def test_a_line_that_grows_too_long_is_wrapped():
    after = """
        b.add_node(
            "a",
            evaluated(
                a,
                evaluators=[cited, stays_polite_under_pressure],
                evaluator_timeout_seconds=10.0,
            )
        )  # note
    """
    round_trip(
        plain('b.add_node("a", a)  # note\n'),
        LONG,
        plain(after, "cited, stays_polite_under_pressure"),
    )


def test_an_authors_own_line_breaks_survive_any_run_of_edits():
    text = before = plain('b.add_node(\n    "a",\n    a\n)\n')
    for wiring in (LONG, CITED, Wiring(("ready", "cited"), when="final"), Wiring()):
        text = edit(wire, text, "a", wiring)
    assert text == before


def test_the_projects_own_line_length_is_used():
    call = (
        'b.node("a", a, evaluators=[cited, '
        "stays_polite_under_pressure], evaluator_timeout_seconds=10.0)"
    )
    files = {"pyproject.toml": "[tool.ruff]\nline-length = 100"}
    round_trip(
        ours('b.node("a", a)'), LONG, ours(call, "cited, stays_polite_under_pressure"), files=files
    )


LISTED = """
    b.node(
        "a",
        a,
        evaluators=[
            # the strict one
            cited,  # sources
            ready,
        ],
    )
"""


@pytest.mark.parametrize(
    ("refs", "lines", "names"),
    [
        (
            ("cited", "ready", "brief"),
            ["# the strict one", "cited,  # sources", "ready,", "brief,"],
            "brief, cited, ready",
        ),
        (("ready", "cited"), ["ready,", "# the strict one", "cited,  # sources"], "cited, ready"),
        (("ready",), ["# the strict one", "ready,"], "ready"),
    ],
)
def test_a_list_with_one_item_to_a_line_stays_so(refs, lines, names):
    body = "".join(f"        {line}\n" for line in lines)
    after = f'b.node(\n    "a",\n    a,\n    evaluators=[\n{body}    ],\n)\n'
    assert edit(wire, ours(LISTED, "cited, ready"), "a", Wiring(refs)) == ours(after, names)


def test_a_comment_whose_list_is_removed_moves_above_the_call():
    after = '# the strict one\nb.node(\n    "a",\n    a,\n)\n'
    assert edit(wire, ours(LISTED, "cited, ready"), "a", Wiring()) == ours(after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(cited, ready)", "(ready,)"),
        ("None", "[ready]"),
        ("[]", "[ready]"),
        ("[ cited ]", "[ ready ]"),
    ],
)
def test_other_spellings_of_the_list_are_edited(before, after):
    names = "cited, ready" if "cited" in before else "ready"
    changed = edit(
        wire, ours(f'b.node("a", a, evaluators={before})', names), "a", Wiring(("ready",))
    )
    assert changed == ours(f'b.node("a", a, evaluators={after})', "ready")


@pytest.mark.parametrize("keyword", ["evaluators \\\n=", "evaluators  # a=b\n=", "ｅvaluators="])
def test_a_keyword_is_found_however_it_is_written(keyword):
    before = ours(f'b.node("a", a, {keyword}[cited])', "cited")
    after = ours(f'b.node("a", a, {keyword}[ready])', "ready")
    assert edit(wire, before, "a", Wiring(("ready",))) == after


def test_a_setting_that_is_computed_stays_until_it_is_changed():
    call = 'b.node("a", a, evaluators=[{}], evaluator_timeout_seconds={})'
    before = ours(call.format("cited", "limit()"), "cited")
    assert graph_ir.read_graphs(project(before), GRAPH)[0].nodes[0].unknown == ("timeout_seconds",)
    assert edit(wire, before, "a", Wiring(("ready",))) == ours(
        call.format("ready", "limit()"), "ready"
    )
    assert edit(wire, before, "a", Wiring(("cited",), 5)) == ours(
        call.format("cited", "5.0"), "cited"
    )


def test_a_wrapper_kept_in_a_variable_is_edited_there():
    before = plain('scored = evaluated(a, evaluators=[cited])\nb.add_node("a", scored)', "cited")
    assert edit(wire, before, "a", Wiring(("ready",))) == before.replace("cited", "ready")
    assert edit(wire, before, "a", Wiring()) == plain('scored = a\nb.add_node("a", scored)')


def test_a_name_missing_from_the_catalog_stays_until_it_is_removed():
    before = ours('b.node("a", a, evaluators=[gone])', "gone")
    after = ours('b.node("a", a, evaluators=[gone, cited])', "cited, gone")
    assert edit(wire, before, "a", Wiring(("gone", "cited"))) == after
    assert edit(wire, before, "a", Wiring()) == ours('b.node("a", a)')


def test_a_node_inside_a_subgraph_is_patched_in_its_own_file():
    inner = plain('b.add_node("a", a)\nteam = b.compile()\n')
    sources = project(
        plain('from app.team import team\nb.add_node("x", team).add_node("y", team)'),
        {"app/team.py": inner},
    )
    graph = replace(
        graph_ir.read_graph(sources, GRAPH, "b"), name="renamed", entry=Entry("x.py", "x")
    )
    patch = wire(sources, graph, "x/a", CITED)
    assert patch.file == "app/team.py"
    assert patch.after == plain(
        'b.add_node("a", evaluated(a, evaluators=[cited]))\nteam = b.compile()\n', "cited"
    )


def test_a_graph_read_before_an_outside_change_is_refused():
    (graph,) = graph_ir.read_graphs(project(plain('b.add_node("a", a)')), GRAPH)
    with pytest.raises(EditRefused, match="has changed"):
        wire(project(plain('b.add_node("a", other)')), graph, "a", CITED)


@pytest.mark.parametrize(
    ("call", "problem", "fragment"),
    [
        ('b.node("a", a, evaluators=[\n    ToneEvaluator(),\n])', "evaluator_not_editable", "Tone"),
        (
            'from app.other import tone\nb.node("a", a, evaluators=[tone])',
            "evaluator_not_editable",
            "b.node",
        ),
        (
            'import vendor\nb.node("a", a, evaluators=[vendor.tone])',
            "evaluator_not_editable",
            "b.node",
        ),
        ('b.node("a", a, evaluators=load())', "evaluator_not_editable", "b.node"),
        ('ALL = []\nb.node("a", a, evaluators=ALL)', "wiring_not_editable", "ALL ="),
        ('b.node("a", a, **options())', "wiring_not_editable", "b.node"),
        ('for name in ["a"]:\n    b.node(name, a)', "wiring_not_editable", "b.node"),
        (
            'def add(name):\n    b.node(name, a)\nadd("a")\nadd("z")',
            "wiring_not_editable",
            "b.node",
        ),
        ('def cited(state): ...\nb.node("a", a)', "name_conflict", "def cited"),
        ('b.node("a", a)\ncited = 1', "name_conflict", "cited ="),
        ('def add(cited):\n    b.node("a", a)\nadd(1)', "name_conflict", "def add"),
        (
            'if TYPE_CHECKING:\n    from app.evaluation import cited\nb.node("a", a)',
            "name_conflict",
            "    from app",
        ),
        ('b.node("z", a)', "no_such_node", "b = "),
    ],
)
def test_an_unsafe_edit_is_refused_with_its_line(call, problem, fragment):
    text = ours(call)
    found = refused(wire, text, "a", CITED)
    assert (found.severity, found.code, found.line) == ("error", problem, line_of(text, fragment))


@pytest.mark.parametrize(
    ("wiring", "problem"),
    [
        (Wiring(("nowhere",)), "unknown_evaluator"),
        (Wiring(("__import__('os')",)), "unknown_evaluator"),
        (Wiring(("cited", "cited")), "duplicate_score_name"),
        *(
            (Wiring(("cited",), bad), "invalid_wiring")
            for bad in (0, -1, True, float("nan"), float("inf"))
        ),
        (Wiring(("cited",), when="never"), "invalid_wiring"),
    ],
)
def test_wiring_that_the_runtime_would_refuse_is_refused(wiring, problem):
    assert refused(wire, ours('b.node("a", a)'), "a", wiring).code == problem


def test_a_wrapper_that_would_shadow_a_name_is_refused():
    assert (
        refused(wire, plain('evaluated = 0\nb.add_node("a", a)'), "a", CITED).code
        == "name_conflict"
    )


def test_an_import_that_would_make_a_cycle_is_refused():
    files = {POLICY_FILE: f"from app.graph import State\n{POLICY}"}
    found = refused(wire, ours('b.node("a", a)'), "a", CITED, files=files)
    assert (found.code, found.file, found.line) == ("import_cycle", POLICY_FILE, 1)
