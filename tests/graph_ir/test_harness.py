"""Reading a harness, and patching it on exact text."""

import inspect
import json
import sys
from dataclasses import replace
from types import ModuleType

import pytest

import graph_ir
from graph_ir import Clause, Harness, InCode, Wiring, set_harness, wire
from graph_ir.harness import PARAMETERS, PERSONAL_DATA, SCORE_NAME, Settings
from studio.runtime import flow as runtime
from studio.runtime.flow.harness import node as harness_node
from studio.runtime.flow.harness import visit
from studio.runtime.verification.personal_data import KINDS
from tests.graph_ir.projects import GRAPH, POLICY, arrows, code, codes, edit, project, refused

PLAIN = code("""
    from studio.runtime.flow import START, GraphBuilder


    def answer(state):
        return {}


    builder = GraphBuilder(dict)
    builder.node("answer", answer)  # the one that speaks
    builder.edge(START, "answer")
    graph = builder.compile()
    """)
HARNESSED = code("""
    from studio.runtime.flow import START, Criterion, GraphBuilder, harnessed


    def answer(state):
        return {}


    builder = GraphBuilder(dict)
    builder.node(
        "answer",
        harnessed(
            answer,
            criteria=[
                Criterion("true", "It is true."),
            ],
        )
    )  # the one that speaks
    builder.edge(START, "answer")
    graph = builder.compile()
    """)
IMPORTS = """\
from typing import Literal
from langgraph.graph import START, StateGraph
from langgraph.types import Command
from app.evaluation import cited
from elsewhere import LIMIT, MORE, OPTIONS
from llamon_agent.flow import Criterion, JsonSchema, NoPersonalData, TokenLimit, harnessed
from studio.runtime.flow import evaluated

def answer(state) -> Command[Literal["__end__"]]:
    return Command(goto="__end__")

b = StateGraph(dict)
"""
ONE = 'criteria=[Criterion("a", "A.")]'


def criterion(name, description="D.", **stated):
    return Clause("Criterion", {"name": name, "description": description, **stated})


TRUE = Harness(criteria=(criterion("true", "It is true."),))


def flow_with(action, before=""):
    ending = 'b.add_edge(START, "answer")\ngraph = b.compile()\n'
    return f"{IMPORTS}{before}b.add_node({action})\n{ending}"


def harness_with(arguments, before=""):
    return flow_with(f'"answer", harnessed(answer, {arguments})', before)


def graph_of(text):
    (graph,) = graph_ir.read_graphs(project(text), GRAPH)
    return graph


def harness_of(text):
    return graph_of(text).node("answer").harness


def problems_of(text):
    return graph_ir.check_graph(graph_of(text), graph_ir.read_catalog(project(text)))


def changed(owner, **stated):
    return replace(owner, stated={**owner.stated, **stated})


def patched(text, harness):
    """Each patch is also applied twice."""
    after = edit(set_harness, text, "answer", harness)
    assert harness_of(after) == harness
    assert edit(set_harness, after, "answer", harness_of(after)) == after
    return after


def test_the_table_has_the_runtimes_parameters_and_defaults():
    assert (PERSONAL_DATA, SCORE_NAME) == (KINDS, visit.SCORE_NAME)
    for kind, ours in PARAMETERS.items():
        theirs = dict(inspect.signature(getattr(runtime, kind)).parameters)
        for name in ("generate", "criteria", "gates"):
            theirs.pop(name, None)
        assert list(theirs) == list(ours)
        for name, parameter in ours.items():
            assert parameter.positional == (theirs[name].kind != inspect.Parameter.KEYWORD_ONLY)
            assert parameter.required == (theirs[name].default is inspect.Parameter.empty)
            if not parameter.required and parameter.shape not in ("code", "strategy"):
                assert parameter.default == theirs[name].default


@pytest.mark.parametrize(
    "action",
    [
        f"harnessed(answer, {ONE})",
        f"evaluated(harnessed(generate=answer, {ONE}), evaluators=[cited])",
        f"harnessed(evaluated(answer, evaluators=[cited]), {ONE})",
    ],
)
def test_the_name_definition_and_edges_are_the_generators(action):
    text = flow_with(action)
    graph = graph_of(text)
    (node,) = graph.nodes
    assert (node.id, node.kind, node.action) == ("answer", "function", "answer")
    assert (node.definition.line, arrows(graph)) == (9, {"START>answer", "answer>END"})
    assert node.harness == Harness(criteria=(criterion("a", "A."),))
    assert problems_of(text) == ()
    stricter = patched(text, changed(node.harness, threshold=0.9))
    assert graph_of(stricter).nodes[0].wiring == node.wiring
    assert patched(stricter, node.harness) == text
    assert "harnessed" not in patched(text, None)


def test_what_only_a_run_would_tell_is_kept_through_an_edit():
    arguments = (
        "criteria=[*MORE, SHARED, Criterion('b', 'B.', LIMIT, strategy=MORE.rule)], "
        "threshold=LIMIT, max_retries=RETRIES, gates=MORE"
    )
    text = harness_with(arguments, "RETRIES = 3\nSHARED = Criterion('a', 'A.')\n")
    harness = harness_of(text)
    assert (harness.get("threshold"), harness.get("max_retries")) == (InCode("LIMIT"), 3)
    more, shared, own = harness.criteria
    assert [(each.kind, each.code) for each in harness.criteria] == [
        ("", "*MORE"),
        ("", "SHARED"),
        ("Criterion", ""),
    ]
    assert (own.unknown, harness.fixed, problems_of(text)) == (
        ("weight", "strategy"),
        {"gates"},
        (),
    )

    wanted = replace(harness, criteria=(more, shared, changed(own, required=True)))
    assert patched(text, wanted) == text.replace(
        "LIMIT, strategy", "LIMIT, required=True, strategy"
    )
    for overwriting in (
        changed(harness, threshold=0.5),
        replace(harness, gates=()),
        replace(harness, criteria=(more, shared, changed(own, weight=2))),
    ):
        assert refused(set_harness, text, "answer", overwriting).code == "unsafe_edit"


def test_a_list_or_a_criterion_from_a_variable_is_read_and_not_edited():
    before = "A = Criterion('a', 'A.')\nGATES = [TokenLimit(5)]\n"
    text = harness_with("criteria=[A], gates=GATES", before)
    harness = harness_of(text)
    assert (harness.criteria[0].get("name"), harness.gates[0].get("max_tokens")) == ("a", 5)
    wanted = replace(harness, criteria=(changed(harness.criteria[0], weight=2),))
    assert "`A` isn't written out here" in refused(set_harness, text, "answer", wanted).message


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("threshold=0.5", "no_criteria"),
        ("criteria=[]", "no_criteria"),
        ("criteria=[Criterion('a', 'A'), Criterion('a', 'B')]", "duplicate_criterion"),
        ("criteria=[Criterion('a', 'A', strategy=nothing)]", "unresolved_evaluator"),
        ("criteria=[Criterion('a', 'A', strategy=None)]", "invalid_harness"),
        ("criteria=[Criterion('a', 'A', strategy='cited')]", "invalid_harness"),
        ("criteria=[Criterion('a', ' ')]", "invalid_harness"),
        ("criteria=[Criterion('a')]", "invalid_harness"),
        ("criteria=[Criterion('a', 'A', 0)]", "invalid_harness"),
        ("criteria=[Criterion('a', 'A', -1)]", "invalid_harness"),
        ("criteria=[Criterion('a', 'A', wieght=2)]", "unknown_harness_keyword"),
        ("criteria=['a']", "invalid_harness"),
        (f"{ONE}, treshold=1", "unknown_harness_keyword"),
        (f"{ONE}, threshold=80", "invalid_harness"),
        (f"{ONE}, threshold=True", "invalid_harness"),
        (f"{ONE}, max_retries=2.0", "invalid_harness"),
        (f"{ONE}, on_exhausted='pass'", "invalid_harness"),
        (f"{ONE}, record_key='messages'", "invalid_harness"),
        (f"{ONE}, evidence=MORE, evidence_key='found'", "invalid_harness"),
        (f"{ONE}, gates=[NoPersonalData]", "invalid_harness"),
        (f"{ONE}, gates=NoPersonalData()", "invalid_harness"),
        (f"{ONE}, gates=[NoPersonalData(['ssn'])]", "invalid_harness"),
        (f"{ONE}, timeout_seconds=None, judge_model=None, judge_provider=MORE", None),
        ("**OPTIONS", None),
    ],
)
def test_what_the_runtime_would_refuse_is_reported(arguments, expected):
    assert codes(problems_of(harness_with(arguments))) == ([expected] if expected else [])


def test_a_node_goes_into_a_harness_and_comes_out_as_it_was():
    assert edit(set_harness, PLAIN, "answer", None) == PLAIN
    assert patched(PLAIN, TRUE) == HARNESSED
    assert patched(HARNESSED, None) == PLAIN


def test_a_change_touches_only_its_own_lines_and_writes_no_default():
    harness = harness_of(HARNESSED)
    wanted = replace(
        changed(harness, threshold=0.9, max_retries=2, on_bypassed="fail"),
        criteria=(*harness.criteria, criterion("cited", weight=1, strategy="cited")),
        gates=(Clause("NoPersonalData", {"kinds": PERSONAL_DATA}),),
    )
    added = """\
            Criterion("cited", "D.", strategy=cited),
        ],
        threshold=0.9,
        gates=[NoPersonalData()],
        on_bypassed="fail",
"""
    after = patched(HARNESSED, wanted)
    imports, _, rest = after.partition("def answer")
    assert rest == HARNESSED.partition("def answer")[2].replace("        ],\n", added)
    assert "NoPersonalData," in imports
    assert "from app.evaluation import cited\n" in imports
    assert patched(after, harness) == HARNESSED


def test_comments_stay_but_for_a_removed_criterions_own():
    text = harness_with("""  # judged
    criteria=[
        # In order of importance.
        Criterion('a', 'A.'),  # a's own
        Criterion('b', 'B.', 2, True),  # b's own
    ],
    threshold=0.9,  # strict
""")
    harness = harness_of(text)
    wanted = replace(harness, stated={}, criteria=(changed(harness.criteria[1], weight=1),))
    assert patched(text, wanted) == harness_with(
        """  # judged
    criteria=[
        # In order of importance.
        Criterion('b', 'B.', 1.0, True),  # b's own
    ],
""",
        before="# strict\n",
    )
    assert patched(text, None).count("#") == text.count("#")


@pytest.mark.parametrize("plain", [False, True])
def test_evaluators_come_and_go_around_a_harness(plain):
    text = HARNESSED
    if plain:
        text = text.replace("GraphBuilder(", "StateGraph(").replace("builder.", "builder.add_")
        text = f"from langgraph.graph import StateGraph\n{text.replace('add_compile', 'compile')}"
    wired = edit(wire, text, "answer", Wiring(("cited",)))
    assert (graph_of(wired).nodes[0].wiring.evaluators, harness_of(wired)) == (("cited",), TRUE)
    assert edit(wire, wired, "answer", Wiring()) == text
    bare = patched(wired, None)
    assert graph_of(patched(bare, TRUE)).nodes[0].wiring.evaluators == ("cited",)
    assert '"answer"' not in edit(graph_ir.delete_node, wired, "answer")


def test_a_harness_in_a_variable_is_edited_there():
    text = flow_with('"answer", judged', f"judged = harnessed(answer, {ONE})\n")
    after = patched(text, changed(harness_of(text), max_retries=0))
    assert after == text.replace(ONE, f"{ONE}, max_retries=0")
    assert "judged = answer\n" in patched(text, None)


@pytest.mark.parametrize(
    ("text", "wanted", "expected"),
    [
        (PLAIN, Harness(), "no_criteria"),
        (PLAIN, changed(TRUE, threshold=2), "invalid_harness"),
        (PLAIN, changed(TRUE, judge_provider="https://me:key@host/v1"), "invalid_harness"),
        (PLAIN, Harness(criteria=(criterion("a", strategy="gone"),)), "unknown_evaluator"),
        (f"Criterion = 1\n{PLAIN}", TRUE, "name_conflict"),
        (harness_with(f"{ONE}, **OPTIONS"), TRUE, "harness_not_editable"),
        (
            flow_with('"answer", h', f"h = harnessed(answer, {ONE})\nb.add_node('other', h)\n"),
            None,
            "harness_not_editable",
        ),
        (flow_with("name, answer", "for name in ('answer', 'b'): "), TRUE, "wiring_not_editable"),
    ],
)
def test_an_edit_that_is_wrong_or_unsafe_is_refused(text, wanted, expected):
    assert refused(set_harness, text, "answer", wanted).code == expected


def test_one_mistake_can_be_mended_while_another_remains():
    text = harness_with(f"{ONE}, threshold=80, max_retries=99")
    assert "threshold" not in patched(text, changed(harness_of(text), threshold=0.8))


def test_what_was_written_gives_the_runtime_those_very_settings(monkeypatch):
    words = 'Say "네" or \'no\',\n한국어로 # {ok} \\n \t"""'
    schema = {"type": "object", "properties": {"답": {"enum": [1.5, None, True, "a" * 70]}}}
    own = {
        **{"threshold": 0.65, "max_retries": 0, "judge_provider": "http://127.0.0.1:1/v1"},
        **{"judge_model": "m", "criteria_version": "v2", "generator_model": "g"},
        **{"on_exhausted": "fail", "on_bypassed": "pass", "timeout_seconds": 2.5},
        **{"input_key": "i", "output_key": "o", "evidence_key": "e", "record_key": "r"},
        **{"max_tool_rounds": 1, "max_transport_retries": 0},
    }
    gates = (
        Clause("NoPersonalData", {"kinds": ("email", "iban")}),
        Clause("ForbiddenTools", {"tools": ("delete_*",)}),
        Clause("RequireApproval", {"tools": ("refund", "환불")}),
        Clause("TokenLimit", {"max_tokens": 20000}),
        Clause("CostLimit", {"max_cost": 0.05, "input_price": 0, "output_price": 0.6}),
        Clause("JsonSchema", {"schema": json.dumps(schema, ensure_ascii=False, indent=2)}),
    )
    criteria = (
        criterion("근거", words, weight=2.5, required=True, min_score=0),
        criterion("cited", weight=0, strategy="cited"),
    )
    text = patched(PLAIN, Harness(stated=own, criteria=criteria, gates=gates))

    policies, policy_file = [], ModuleType("app.evaluation")
    exec(POLICY, vars(policy_file))
    monkeypatch.setitem(sys.modules, "app.evaluation", policy_file)
    monkeypatch.setattr(
        harness_node, "HarnessNode", lambda action, policy, tools: policies.append(policy) or action
    )
    exec(text, {})

    (policy,) = policies
    assert {name: getattr(policy, name) for name in own} == own
    assert own.keys() == Settings().parameters.keys() - {"evidence", "tools"}
    assert policy.criteria == (
        runtime.Criterion("근거", words, 2.5, True, min_score=0),
        runtime.Criterion("cited", "D.", 0, strategy=policy_file.cited),
    )
    assert policy.gates[:-1] == (
        runtime.NoPersonalData(["email", "iban"]),
        runtime.ForbiddenTools(["delete_*"]),
        runtime.RequireApproval(["refund", "환불"]),
        runtime.TokenLimit(20000),
        runtime.CostLimit(0.05, input_price=0, output_price=0.6),
    )
    assert policy.gates[-1].schema == schema
    assert patched(text, None) == PLAIN
