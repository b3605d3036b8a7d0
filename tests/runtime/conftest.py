import asyncio
import os
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest

from studio.runtime.evaluation import evaluator
from studio.runtime.tracing import TraceBackend, use_trace_backend

ROOT = Path(__file__).parents[2]


class Recorder(TraceBackend):
    local = True

    def __init__(self):
        self.observations = []
        self.scores = []
        self.reports = []

    def on_observation(self, observation):
        self.observations.append(observation)

    def on_score(self, score):
        self.scores.append(score)

    def on_evaluation(self, report):
        self.reports.append(report)

    def observation(self, name):
        (found,) = [each for each in self.observations if each.name == name]
        return found

    def outcomes(self):
        return [(report.name, report.error_code or report.outcome) for report in self.reports]


@pytest.fixture
def recorder():
    backend = Recorder()
    with use_trace_backend(backend):
        yield backend


@pytest.fixture
def release():
    """What a hung evaluator waits for. It is set when the test ends."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def spy():
    """An evaluator that passes everything, and keeps each context in `seen`."""
    seen = []

    @evaluator("spy")
    def keeps_context(context):
        seen.append(context)
        return True

    keeps_context.seen = seen
    return keeps_context


@pytest.fixture(params=["invoke", "ainvoke"])
def invoke(request):
    """Run a graph through each of its two execution paths."""

    def run(graph, *args, **kwargs):
        if request.param == "invoke":
            return graph.invoke(*args, **kwargs)
        return asyncio.run(graph.ainvoke(*args, **kwargs))

    return run


@pytest.fixture
def python():
    """Run a program in a fresh interpreter, and return what it printed."""

    def run(program, **environment):
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(program)],
            env={**os.environ, "PYTHONPATH": str(ROOT), **environment},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
