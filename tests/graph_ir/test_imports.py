import pytest

import graph_ir
from graph_ir import Sources, Wiring, wire
from graph_ir.editing.text import apply
from tests.graph_ir.projects import POLICY, edit

BUILDER = "from studio.runtime.flow import GraphBuilder\n"
FILES = {"app/state.py": "", "app/agents.py": "", "app/__init__.py": ""}
LONG = "from app.evaluation import brief as a_brief_enough_answer, ready as has_some_output"


def flow(imports, wiring=""):
    return (
        f"{imports}\nb = GraphBuilder(State)\n"
        f'b.node("a", a{wiring and f", evaluators=[{wiring}]"})\n'
    )


@pytest.mark.parametrize(
    ("before", "after", "spelling"),
    [
        (
            "from app.state import State\n",
            "from app.evaluation import cited\nfrom app.state import State\n",
            "cited",
        ),
        (
            "from app.agents import a  # ours\n",
            "from app.agents import a  # ours\nfrom app.evaluation import cited\n",
            "cited",
        ),
        (
            "from .state import State\n",
            "from .evaluation import cited\nfrom .state import State\n",
            "cited",
        ),
        (
            "# state\nfrom .state import State\n",
            "# state\nfrom .state import State\nfrom .evaluation import cited\n",
            "cited",
        ),
        (
            "from .evaluation import brief, ready\n",
            "from .evaluation import brief, cited, ready\n",
            "cited",
        ),
        (
            "from .evaluation import (\n    brief,  # short\n)\n",
            "from .evaluation import (\n    brief,  # short\n    cited,\n)\n",
            "cited",
        ),
        (
            f"{LONG}\n",
            "from app.evaluation import (\n    brief as a_brief_enough_answer,\n"
            "    cited,\n    ready as has_some_output\n)\n",
            "cited",
        ),
        ("from .evaluation import cited as c\nkeep = c\n", None, "c"),
        ("from app import evaluation\n", None, "evaluation.cited"),
        ("import app.evaluation\n", None, "app.evaluation.cited"),
        ("from app.evaluation import *\n", None, "cited"),
        ("from app.evaluation import cited  # noqa: F401\n", None, "cited"),
        ("from app.evaluation import cited\n__all__ = ['cited']\n", None, "cited"),
    ],
)
def test_the_import_follows_the_files_style_and_is_undone(before, after, spelling):
    original = flow(f"{BUILDER}\n{before}")
    attached = edit(wire, original, "a", Wiring(("cited",)), files=FILES)
    assert attached == flow(f"{BUILDER}\n{after or before}", spelling)
    assert edit(wire, attached, "a", Wiring(), files=FILES) == original


def test_an_import_that_another_node_uses_stays():
    other = 'b.node("z", z, evaluators=[cited])\n'
    imports = f"{BUILDER}from app.evaluation import cited\n"
    assert edit(wire, flow(imports, "cited") + other, "a", Wiring()) == flow(imports) + other


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\n    , evaluator\n", ",\n    RubricEvaluator,\n    evaluator\n"),
        ("\n,\n    evaluator,\n", ",\n    RubricEvaluator,\n    evaluator,\n"),
        ("  # a, b\n    , evaluator\n", ",  # a, b\n    RubricEvaluator,\n    evaluator\n"),
    ],
)
def test_an_import_whose_commas_start_their_lines_takes_another_name(before, after):
    policy = "from studio.runtime.evaluation import (\n    EvaluationContext{})\njudge_llm = 1\n"
    text = policy.format(before)
    start = graph_ir.start_evaluator(Sources({"app/evaluation.py": text}.get), "rubric")
    assert apply(text, start.imports) == policy.format(after)


def test_a_file_with_no_top_level_import_gets_one_below_its_docstring():
    body = f'\n\ndef make():\n    {BUILDER}    return GraphBuilder(State).node("a", a{{}})\n'
    before = '"""The flow."""\n' + body.format("")
    after = '"""The flow."""\n\nfrom app.evaluation import cited\n' + body.format(
        ", evaluators=[cited]"
    )
    assert edit(wire, before, "a", Wiring(("cited",))) == after
    assert edit(wire, after, "a", Wiring()) == before


@pytest.mark.parametrize(
    ("path", "policy", "roots", "existing", "module"),
    [
        ("src/pkg/graph.py", "src/pkg/evaluation.py", ("src", ""), "", "pkg.evaluation"),
        (
            "src/pkg/graph.py",
            "src/pkg/evaluation.py",
            ("src", ""),
            "from src.pkg.state import State\n",
            "src.pkg.evaluation",
        ),
        (
            "pkg/flows/graph.py",
            "pkg/evaluation.py",
            ("",),
            "from .state import State\n",
            "..evaluation",
        ),
        (
            "src/graph.py",
            "src/evaluation.py",
            ("src", ""),
            "from .state import State\n",
            ".evaluation",
        ),
        (
            "flows/graph.py",
            "app/evaluation.py",
            ("",),
            "from .state import State\n",
            "app.evaluation",
        ),
        ("my-flow/graph.py", "my-flow/evaluation.py", ("", "my-flow"), "", "evaluation"),
    ],
)
def test_the_module_is_named_as_the_project_names_its_own(path, policy, roots, existing, module):
    files = {path: flow(BUILDER + existing), policy: POLICY, path.replace("graph", "state"): ""}
    sources = Sources(files.get, roots, policy)
    (graph,) = graph_ir.read_graphs(sources, path)
    assert f"\nfrom {module} import cited\n" in wire(sources, graph, "a", Wiring(("cited",))).after
