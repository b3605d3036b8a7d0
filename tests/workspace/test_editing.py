import json
import subprocess
import sys
from dataclasses import replace

import pytest

from graph_ir import END, FunctionRef, Wiring
from studio.workspace.errors import Conflict, InvalidInput, NotFound, Refused, UnsafeEdit
from studio.workspace.live import LiveSurvey
from studio.workspace.policy import STARTER_POLICY
from studio.workspace.survey import survey_project
from studio.workspace.writing.editing import FlowEdit, apply, read_timeout
from studio.workspace.writing.history import Cause
from studio.workspace.writing.saving import save_text
from tests.support.projects import GRAPH, PLAIN, POLICY

KOREAN = GRAPH.replace("the only step", "유일한 단계")


def wire(project, *refs):
    return apply(project, FlowEdit(project, None).wire("answer", Wiring(refs)))


def step(project, direction):
    apply(project, FlowEdit(project, None).step(direction))
    return project.files.read("app/graph.py").content


@pytest.mark.parametrize(
    "content",
    [
        GRAPH.encode(),
        b"\xef\xbb\xbf" + KOREAN.replace("\n", "\r\n").encode(),
        GRAPH.replace("    ", "\t").replace("step", "step 🎉").rstrip().encode(),
        GRAPH.replace("\n", "\r\n", 9).encode(),
        f"# coding: cp949\n{KOREAN}".encode("cp949"),
    ],
)
def test_attaching_then_detaching_restores_the_bytes(make_project, root, content):
    project = make_project(PLAIN | {"app/graph.py": content})
    wire(project, "short", "ready")
    assert FlowEdit(project, None).node("answer").wiring.evaluators == ("short", "ready")
    wire(project)
    assert (root / "app/graph.py").read_bytes() == content


def test_an_import_that_was_there_before_is_still_there_after(make_project, root):
    graph = f"from app.evaluation import ready, short\n{GRAPH}"
    project = make_project(PLAIN | {"app/graph.py": graph})
    for refs in [("short",), ("short", "ready"), ()]:
        wire(project, *refs)
    assert (root / "app/graph.py").read_text() == graph


def test_detaching_never_takes_back_an_edit_made_since_attaching(project, root):
    wire(project, "short")
    (root / "app/graph.py").write_text((root / "app/graph.py").read_text() + "# mine\n")
    wire(project)
    assert (root / "app/graph.py").read_text() == GRAPH + "# mine\n"


def test_a_module_that_does_not_parse_blocks_no_wiring_and_freezes_no_drawing(make_project):
    graph = "from app.tools import tool\n" + GRAPH.replace('", answer)', '", tool)')
    project = make_project(PLAIN | {"app/graph.py": graph, "app/tools.py": "def tool(:"})
    live = LiveSurvey(project)
    assert [problem.file for problem in live.current().broken] == ["app/tools.py"]
    wire(project, "short")
    live.changed()
    assert live.current().flow().stale is None
    assert live.current().flow().graph.nodes[0].wiring.evaluators == ("short",)


def test_the_first_evaluator_brings_a_policy_file_beside_the_graph(make_project, root):
    project = make_project({"bot/__init__.py": "", "bot/flow.py": GRAPH})
    with pytest.raises(UnsafeEdit):
        wire(project, "unheard_of")
    assert not (root / "bot/evaluation.py").exists()
    wire(project, "output_ready")
    assert "from bot.evaluation import output_ready" in (root / "bot/flow.py").read_text()
    assert FlowEdit(project, None).flow.diagnostics == ()


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({"bot/__init__.py": "", "bot/evaluation/__init__.py": ""}, "name_conflict"),
        ({"bot/evaluation/metrics.py": ""}, "name_conflict"),
        (
            {
                "bot/__init__.py": "",
                "bot/evaluation/__init__.py": "",
                "bot/evaluation.py": POLICY + "output_ready = OutputReadyEvaluator()",
            },
            "not_importable",
        ),
        ({"studio.py": ""}, "shadows_studio"),
    ],
)
def test_an_import_that_would_lead_elsewhere_is_refused(make_project, root, files, code):
    project = make_project({"bot/flow.py": GRAPH} | files)
    with pytest.raises(Refused) as refusal:
        wire(project, "output_ready")
    assert refusal.value.code == code
    assert (root / "bot/flow.py").read_text() == GRAPH
    assert (root / "bot/evaluation.py").exists() == ("bot/evaluation.py" in files)


@pytest.mark.parametrize(
    ("script", "others"), [("bot/flow.py", {}), ("main.py", {"main.py": "import bot.flow"})]
)
def test_the_script_that_ran_before_attaching_still_runs(make_project, root, script, others):
    wire(make_project({"bot/flow.py": GRAPH} | others), "output_ready")
    assert subprocess.run([sys.executable, script], cwd=root).returncode == 0


@pytest.mark.parametrize(
    "policies", [{}, {"inner/evaluation.py": STARTER_POLICY, "outer/evaluation.py": STARTER_POLICY}]
)
def test_a_subgraph_that_is_a_flow_too_takes_evaluators(make_project, policies):
    graphs = {name: f"./{name}/flow.py:graph" for name in ("outer", "inner")}
    outer = "from inner.flow import graph as inner\n" + GRAPH.replace('", answer)', '", inner)')
    files = {"inner/flow.py": GRAPH, "outer/flow.py": outer}
    project = make_project(files | policies | {"langgraph.json": json.dumps({"graphs": graphs})})
    apply(project, FlowEdit(project, "inner").wire("answer", Wiring(("output_ready",))))
    assert survey_project(project).diagnostics == ()


def test_a_new_node_may_run_a_function_of_a_neighbouring_file(make_project):
    project = make_project(PLAIN | {"app/steps.py": "def polish(state):\n    return {}\n"})
    assert FunctionRef("app/steps.py", "polish") in FlowEdit(project, None).functions("")


def test_a_plan_for_a_file_that_has_changed_since_is_not_saved(project, root):
    plan = FlowEdit(project, None).wire("answer", Wiring(("short",)))
    (root / "app/graph.py").write_text(GRAPH + "# mine\n")
    newer = FlowEdit(project, None).wire("answer", Wiring(("short",)))
    for attempt in (lambda: apply(project, plan), lambda: apply(project, newer, plan.checksum)):
        with pytest.raises(Conflict):
            attempt()
    assert (root / "app/graph.py").read_text() == GRAPH + "# mine\n"


def test_undo_and_redo_walk_through_history(project, root):
    states = [(root / "app/graph.py").read_bytes()]
    for plan in (
        lambda edit: edit.add_node("", "review", None),
        lambda edit: edit.add_edge("", "answer", "review"),
        lambda edit: edit.remove_edge("", "answer", END, "direct", ""),
    ):
        apply(project, plan(FlowEdit(project, None)))
        states.append((root / "app/graph.py").read_bytes())
    assert [step(project, "undo") for _ in range(3)] == states[2::-1]
    with pytest.raises(NotFound, match="nothing to undo"):
        step(project, "undo")
    assert [step(project, "redo") for _ in range(2)] == states[1:3]
    wire(project, "short")
    with pytest.raises(NotFound, match="nothing to redo"):
        step(project, "redo")
    assert step(project, "undo") == states[2]


def test_undo_and_redo_do_not_depend_on_how_history_words_a_change(project, root):
    before = (root / "app/graph.py").read_bytes()
    plan = FlowEdit(project, None).add_node("", "review", None)
    (saved,) = apply(project, replace(plan, cause=Cause("undoing the damage")))
    for direction, content in [("undo", before), ("redo", saved.file.content), ("undo", before)]:
        words = FlowEdit(project, None).step(direction).cause.words
        assert (words, step(project, direction)) == (f"{direction}ing undoing the damage", content)


def test_detaching_after_an_undo_and_a_redo_keeps_an_import_that_was_there(make_project, root):
    graph = f"from app.evaluation import short\n{GRAPH}"
    project = make_project(PLAIN | {"app/graph.py": graph})
    wire(project, "short")
    step(project, "undo")
    step(project, "redo")
    wire(project)
    assert (root / "app/graph.py").read_text() == graph


def test_undo_brings_back_the_last_edge_that_a_helper_made(make_project, root):
    helper = "def connect(b):\n    b.add_edge('answer', '__end__')\n"
    graph = GRAPH.replace('builder.add_edge("answer", END)', "connect(builder)")
    files = {"app/graph.py": f"from app.parts import connect\n{graph}", "app/parts.py": helper}
    project = make_project(PLAIN | files)
    wire(project, "short")
    apply(project, FlowEdit(project, None).remove_edge("", "answer", END, "direct", ""))
    step(project, "undo")
    assert (root / "app/parts.py").read_text() == helper
    assert FlowEdit(project, None).node("answer").wiring.evaluators == ("short",)


def test_an_undo_in_a_shared_subgraph_leaves_the_other_flows_steps_in_order(make_project):
    outer = "from app.graph import graph as inner\n" + GRAPH.replace('", answer)', '", inner)')
    graphs = {"inner": "./app/graph.py:graph", "outer": "./app/outer.py:graph"}
    files = {"app/outer.py": outer, "langgraph.json": json.dumps({"graphs": graphs})}
    project = make_project(PLAIN | files)
    apply(project, FlowEdit(project, "inner").wire("answer", Wiring(("short",))))
    apply(project, FlowEdit(project, "outer").add_node("", "review", None))
    apply(project, FlowEdit(project, "inner").step("undo"))
    plans = [FlowEdit(project, "outer").step(direction) for direction in ("undo", "redo")]
    assert [(plan.cause.words, plan.patch.file) for plan in plans] == [
        ("undoing adding the node review", "app/outer.py"),
        ("redoing attaching short to answer", "app/graph.py"),
    ]


def test_a_step_back_to_a_syntax_error_is_refused_before_it_is_shown(project, root):
    (root / "app/graph.py").write_text("x = (")
    broken = project.files.read("app/graph.py").checksum
    save_text(project, "app/graph.py", GRAPH, broken, Cause("mending it"))
    with pytest.raises(Refused, match="line 1 doesn't parse"):
        FlowEdit(project, None).step("undo")


def test_redo_does_not_wire_an_evaluator_that_is_gone(project, root):
    wire(project, "short")
    step(project, "undo")
    (root / "app/evaluation.py").write_text(POLICY.replace("def short", "def brief"))
    with pytest.raises(UnsafeEdit, match="`short` on 'answer' is not defined"):
        FlowEdit(project, None).step("redo")


def test_undo_never_steps_over_an_outside_edit(project, root):
    wire(project, "short")
    mine = (root / "app/graph.py").read_bytes() + b"# mine\n"
    (root / "app/graph.py").write_bytes(mine)
    with pytest.raises(NotFound):
        step(project, "undo")
    wire(project, "ready")
    assert step(project, "undo") == mine
    with pytest.raises(NotFound):
        step(project, "undo")


@pytest.mark.parametrize(("typed", "seconds"), [("10", 10), (" 2.5 ", 2.5), ("None", None)])
def test_a_timeout_is_seconds_or_none(typed, seconds):
    assert read_timeout(typed) == seconds


@pytest.mark.parametrize("typed", ["0", "-1", "nan", "inf", "", "1,500", "soon"])
def test_any_other_timeout_is_refused(typed):
    with pytest.raises(InvalidInput, match="positive number"):
        read_timeout(typed)
