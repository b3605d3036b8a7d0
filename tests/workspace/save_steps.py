"""The steps of a save, found by watching it: each call that it makes to the system or to SQLite.

Run as a program, it repeats a save in copies of a project, and kills it one step later each time.
"""

import gc
import io
import itertools
import os
import shutil
import signal
import sqlite3
import sys
from contextlib import contextmanager
from pathlib import Path

from studio.experiments.cases.importing.documents import Defaults
from studio.experiments.cases.importing.importer import Source, apply_import, plan_import
from studio.experiments.cases.importing.rows import Columns
from studio.workspace.project import Project
from studio.workspace.survey import survey_project
from studio.workspace.writing.history import Cause
from studio.workspace.writing.saving import Edit, save_all
from tests.support.effort import effort

_NO_EFFECT = {"fspath", "_path_normpath", "_path_splitroot_ex", "getpid", "urandom", "fileno"}
_NO_EFFECT |= {"stat", "lstat", "fstat", "access", "cursor", "create_function", "__exit__"}
# SQLite ends a statement that really fails, and one that was only said to would stay open.
_NO_EFFECT |= {"fetchone", "fetchall", "rollback", "close", *effort(["read"], [])}


def texts(*paths):
    def prepare(project):
        olds = [project.files.find(path) for path in paths]
        edits = [
            Edit(path, "# New.\n" * 2000, old and old.checksum)
            for path, old in zip(paths, olds, strict=True)
        ]
        return lambda: save_all(project, edits, Cause("a test"))

    return prepare


def importing(project):
    source = Source(path=project.root / "cases.csv", columns=Columns())
    plan = plan_import(project, survey_project(project), source, Defaults(), overwrite=True)
    return lambda: apply_import(project, plan)


SAVES = {
    "file": texts("a.py"),
    "new file": texts("in/new/folders.py"),
    "several files": texts("a.py", "new/c.py", "b.py"),
    "import": importing,
}
"""Each is given a project, and returns the save."""


@contextmanager
def before_each_step(act):
    """`act` is given the step's name, and whether it is SQLite's. What it raises, the step does.

    Like calls in a row, other than renames, are one step unless the tests are thorough.
    """
    last = None

    def watch(frame, event, call):
        nonlocal last
        # Giving up a file's lock can't fail, and an older filelock would keep it for good.
        is_unlocking = frame.f_code.co_name == "_release"
        if event == "c_call" and call.__name__ not in _NO_EFFECT and not is_unlocking:
            owner = call.__self__
            is_sql = isinstance(owner, sqlite3.Connection | sqlite3.Cursor)
            is_sql |= call.__module__ == "_sqlite3"
            is_system = call.__module__ in ("posix", "fcntl", "io", "_io")
            if is_sql or is_system or isinstance(owner, io.BufferedWriter | io.BufferedReader):
                is_repeat, last = call.__name__ == last != "replace", call.__name__
                if effort(not is_repeat, True):
                    act(last, is_sql)

    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


def save_until(fatal, prepare, root):
    numbers = itertools.count()

    def die(*_):
        if next(numbers) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    with Project(root) as project:
        save = prepare(project)
        with before_each_step(die):
            save()


def main(name, original):
    """The copies are beside the original, by number. The last was not killed."""
    save_until(None, SAVES[name], shutil.copytree(original, original.with_name("warm")))
    gc.freeze()
    for fatal in itertools.count():
        root = shutil.copytree(original, original.with_name(str(fatal)))
        if (child := os.fork()) == 0:
            save_until(fatal, SAVES[name], root)
            os._exit(0)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            sys.exit(status)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
