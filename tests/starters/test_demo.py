import re
import subprocess
import sys

import pytest

from studio.starters.writing import write_demo
from studio.workspace.errors import InvalidInput
from studio.workspace.survey import survey_project
from tests.support.commands import run_studio

SCORE_EVERY_SAMPLE = """
import sys
from app.graph import graph
from studio.runtime.tracing import TraceBackend, set_trace_backend

class Printer(TraceBackend):
    def on_evaluation(self, report):
        print(report.langgraph_node, report.name, report.outcome)

set_trace_backend(Printer())
for sample in sys.argv[1:]:
    graph.invoke({"messages": [sample]})
"""


def test_the_demo_has_no_problems_and_one_evaluator_left_to_attach(make_project, root):
    write_demo(root)
    survey = survey_project(make_project({}))
    attached = {ref for node in survey.flow().graph.nodes for ref in node.wiring.evaluators}
    assert survey.diagnostics == ()
    assert {entry.ref for entry in survey.catalog.evaluators} - attached == {"conciseness"}


def test_the_samples_reach_every_node_and_both_verdicts(make_project, root):
    write_demo(root)
    samples = survey_project(make_project({})).settings.samples
    command = [sys.executable, "-c", SCORE_EVERY_SAMPLE, *samples]
    assert set(subprocess.check_output(command, cwd=root, text=True).splitlines()) == {
        "retrieve context_relevance passed",
        "retrieve context_relevance failed",
        "answer citation_coverage passed",
        "answer citation_coverage failed",
        "answer output_ready passed",
        "hand_off output_ready passed",
    }


def test_the_worse_retriever_of_the_readme_is_reported_worse(root):
    write_demo(root)
    here = ("--project", root, "--json")
    before = run_studio("eval", "run", "--name", "before", *here)
    assert before["population"]["selected"] == 32
    old, new = re.findall(r"^[-+](    .*)", (root / "README.md").read_text(), re.MULTILINE)
    retriever = root / "app/handbook.py"
    retriever.write_text(retriever.read_text().replace(old, new))
    run_studio("eval", "run", "--name", "after", *here)
    assert run_studio("eval", "compare", "before", "after", *here, status=1)["verdict"] == "worse"


def test_writing_it_again_keeps_every_change(root):
    assert write_demo(root)
    (root / "app/evaluation.py").write_text("# mine\n")
    (root / "app/graph.py").unlink()
    assert not write_demo(root)
    assert (root / "app/evaluation.py").read_text() == "# mine\n"
    assert not (root / "app/graph.py").exists()


def test_a_folder_of_other_files_is_refused(root):
    (root / "README.md").write_text("mine")
    with pytest.raises(InvalidInput):
        write_demo(root)
    assert [entry.name for entry in root.iterdir()] == ["README.md"]
