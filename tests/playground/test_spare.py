import os
import time
from contextlib import closing

import pytest

from studio.playground.spare import Spare
from tests.support.projects import one_node, write_files
from tests.support.waiting import eventually

pytestmark = pytest.mark.usefixtures("cold_workers")

LIBRARY = """\
import os, pathlib, sys
NAME, MODE = "first", os.environ.get("MODE")
PRELOADED = "app" not in sys.modules
pathlib.Path(__file__).parents[2].joinpath("imports", str(os.getpid())).touch()
"""
NODES = """\
import library

def work(state):
    return {"messages": [("ai", f"v1 {library.NAME} {library.MODE} {library.PRELOADED}")]}
"""


@pytest.fixture
def answer(make_project, run, root, tmp_path_factory, monkeypatch):
    """Runs a flow that uses an installed library, then waits for the spare to have imported it."""
    outside = write_files(
        tmp_path_factory.mktemp("lib"), {"site-packages/library/__init__.py": LIBRARY}
    )
    imports = outside / "imports"
    imports.mkdir()
    path = [str(outside / "site-packages"), *filter(None, [os.environ.get("PYTHONPATH")])]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    project = make_project(one_node(NODES))

    def answer(*, preloads=True):
        # A file that changed just before a worker started counts as changed after.
        eventually(lambda: time.time() - answer.library.stat().st_ctime > 1.1)
        record = run(project, spare=spare)
        before = set(imports.iterdir())
        eventually(lambda: not preloads or set(imports.iterdir()) > before)
        return record.answer

    answer.library = outside / "site-packages/library/__init__.py"
    with closing(Spare()) as spare:
        yield answer


def test_the_spare_has_the_libraries_loaded_and_never_runs_stale_code(answer, root):
    assert answer() == "v1 first None False"
    (root / "app/nodes.py").write_text(NODES.replace("v1", "v2"))
    assert answer() == "v2 first None True"

    stat = answer.library.stat()
    answer.library.write_text(LIBRARY.replace("first", "later"))
    os.utime(answer.library, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert answer() == "v2 later None False"

    (root / ".env").write_text("MODE=test")
    assert answer() == "v2 later test False"

    (root / "library.py").write_text("NAME, MODE, PRELOADED = 'own', None, False")
    assert answer(preloads=False) == "v2 own None False"


def test_a_variable_that_the_project_sets_before_an_import_still_reaches_the_library(answer, root):
    answer()
    (root / "app/nodes.py").write_text("import os; os.environ['MODE'] = 'set'\n" + NODES)
    assert [answer(preloads=False), answer(preloads=False)] == ["v1 first set False"] * 2
