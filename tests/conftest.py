import gc
import os
from contextlib import ExitStack

import pytest

from studio.workspace.project import Project
from tests.postgres import NO_CLUSTER, database, postgres, upgraded_postgres  # noqa: F401
from tests.projects import PLAIN, write_files

# A developer's own judge, trace backend or database must hear nothing of the tests.
MODELS = ("AGENT_", "CONTROLLER_", "JUDGE_", "OUTCOME_EVALUATOR_")
for name in list(os.environ):
    if name.startswith((*MODELS, "LANGFUSE_", "OTEL_", "STUDIO_", "TRACE_")):
        del os.environ[name]


def pytest_collection_finish():
    # Each full collection would otherwise walk all that the tests have imported.
    gc.freeze()


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    if count := sum(NO_CLUSTER in str(report.longrepr) for report in skipped):
        terminalreporter.write_line(f"{count} tests were skipped. {NO_CLUSTER}", yellow=True)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def make_project(root):
    with ExitStack() as stack:
        yield lambda files: stack.enter_context(Project(write_files(root, files)))


@pytest.fixture
def project(make_project):
    return make_project(PLAIN)
