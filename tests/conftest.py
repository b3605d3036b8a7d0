import os
from contextlib import ExitStack, nullcontext

import pytest

from studio.playground.importing import lasting_imports
from studio.workspace.project import Project
from tests.support.forks import forking_workers
from tests.support.postgres import NO_CLUSTER, database, postgres, upgraded_postgres  # noqa: F401
from tests.support.projects import PLAIN, write_files

# A developer's own judge, trace backend or database must hear nothing of the tests.
MODELS = ("AGENT_", "CONTROLLER_", "JUDGE_", "OUTCOME_EVALUATOR_")
for name in list(os.environ):
    if name.startswith((*MODELS, "LANGFUSE_", "OTEL_", "STUDIO_", "TRACE_")):
        del os.environ[name]

# Each holds a test of ten seconds or more, which would leave the other cores idle if it came last.
SLOW = ("test_matrix.py", "test_killed.py", "test_verified.py", "test_crashes.py", "test_spare.py")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with lasting_imports():
        return (yield)


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(SLOW)}
    items.sort(key=lambda item: places.get(item.path.name, len(SLOW)))


def pytest_terminal_summary(terminalreporter):
    skipped = terminalreporter.stats.get("skipped", [])
    if count := sum(NO_CLUSTER in str(report.longrepr) for report in skipped):
        terminalreporter.write_line(f"{count} tests were skipped. {NO_CLUSTER}", yellow=True)


@pytest.fixture
def cold_workers():
    """Ask for this to have a flow's workers start as they do for a user, and not as forks."""


@pytest.fixture(autouse=True)
def _workers(request):
    with nullcontext() if "cold_workers" in request.fixturenames else forking_workers():
        yield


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
