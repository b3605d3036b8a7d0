import pytest

from tests.support.projects import one_node

pytestmark = pytest.mark.usefixtures("cold_workers")

NODES = """\
import atexit, subprocess, sys
from studio.runtime.tracing import *

RECORD = "from studio.runtime.tracing import *; record_score('s', 1, trace_id='a' * 32)"


class Sending(TraceBackend):
    def on_score(self, score):
        open("custom.jsonl", "w").close()


def record():
    exec(RECORD)
    assert flush_traces(30)


record()
set_trace_backend(Sending())
record()
atexit.register(record)
own = JsonlBackend("own.jsonl")
own.on_score(Score(name="s", value=1.0, target=ObservationRef("a" * 32), metadata={}))
assert own.flush(30)
subprocess.run([sys.executable, "-c", RECORD], check=True)


def work(state):
    with use_trace_backend(Sending()):
        record()
    return {"messages": [("ai", "Hello.")]}
"""
POLICY = """\
from studio.runtime.evaluation import OutputReadyEvaluator

ready = OutputReadyEvaluator()
"""


def test_a_run_reaches_no_backend_that_the_project_configures(make_project, run, root):
    files = {".env": "TRACE_BACKEND=jsonl\n", "app/evaluation.py": POLICY}
    record = run(make_project(one_node(NODES, "evaluators=[ready]") | files))
    assert record.failure is None
    assert [(score.name, score.outcome) for score in record.scores] == [("output_ready", "passed")]
    written = {path.name for path in root.rglob("*.jsonl")}
    assert written.isdisjoint({"traces.jsonl", "custom.jsonl", "own.jsonl"})
