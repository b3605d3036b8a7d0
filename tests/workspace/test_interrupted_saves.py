"""A save fails, or is killed, at each of its steps."""

import errno
import itertools
import os
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from studio.store.errors import StoreError
from studio.workspace.errors import FileAccessFailed
from studio.workspace.project import Project
from studio.workspace.writing import history
from tests.support.commands import run_studio
from tests.support.effort import effort
from tests.support.projects import PLAIN, contents, write_files
from tests.support.saves import save, versions
from tests.workspace.save_steps import SAVES, before_each_step, importing
from tests.workspace.test_editing import step, wire

REPOSITORY = Path(__file__).parents[2]
FILES = PLAIN | {"a.py": "a = 0\n", "b.py": "b = 1\n", "other.py": ""}
USED = [(name, True) for name in SAVES]
FIRST = [("file", False)]


@pytest.fixture
def original(root, is_used):
    """In a project that isn't used yet, the save also makes `.studio/` and its database."""
    with Project(write_files(root, FILES)) as project:
        if is_used:
            save(project, "a.py", "a = 1\n")
            (root / "cases.csv").write_text("id,input\none,Hi\ntwo,Hello\n")
            importing(project)()
            (root / "cases.csv").write_text("id,input\none,Hi!\nthree,Hey\ntwo,Hello!\n")
    return root


def saved(name, root):
    with Project(root) as project:
        SAVES[name](project)()
    return contents(root)


def sizes_in(root):
    return tuple(sorted(place.stat().st_size for place in root.rglob("*")))


def check_aftermath(name, project, old, new):
    """Each file is whole, history has what was replaced, and the next saves mend the rest."""
    root = project.root
    found = contents(root)
    kept = versions(project)
    for path in new:
        assert found.get(path) in (old.get(path), new[path]), (root, path)
        assert path not in old or found[path] == old[path] or old[path] in kept, (root, path)
    save(project, "other.py", "next = 1\n")
    now = contents(root)
    assert now.keys() <= new.keys(), root
    assert all(any((root / path).iterdir()) for path in now if now[path] is None), root
    SAVES[name](project)()
    assert contents(root) == new | {"other.py": b"next = 1\n"}, root
    kept = [(each.path, each.checksum) for each in history.list_versions(project)]
    assert len(kept) == len(set(kept)), root
    assert (root / ".studio/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize(("name", "is_used"), effort(USED[2:3], USED))
def test_a_save_that_fails_at_any_step_changes_every_file_or_none(name, original, tmp_path):
    old, new = contents(original), saved(name, shutil.copytree(original, tmp_path / "whole"))
    failed = []

    def fail(called, is_sql):
        if next(numbers) == fatal:
            failed.append(called)
            if is_sql:
                raise sqlite3.OperationalError("disk I/O error")
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    for fatal in itertools.count():
        root, numbers, refusal = (
            shutil.copytree(original, tmp_path / str(fatal)),
            itertools.count(),
            "",
        )
        with Project(root) as project:
            act = SAVES[name](project)
            try:
                with before_each_step(fail):
                    act()
            except (FileAccessFailed, StoreError) as error:
                refusal = str(error)
            if len(failed) == fatal:
                break
            left = contents(root)
            if failed[-1] == "unlink":
                left = {path: left[path] for path in left if not path.endswith(".tmp")}
            assert left == (old if refusal else new), (failed[-1], refusal)
            assert not refusal or "Input/output error" in refusal or "disk I/O error" in refusal
            check_aftermath(name, project, old, new)
    assert {"flock", "open", "write", "fsync", "execute", "commit", "replace"} <= set(failed)


@pytest.mark.parametrize(("name", "is_used"), effort(USED[2:3], USED + FIRST))
def test_a_save_killed_at_any_step_leaves_each_file_whole(name, original, tmp_path):
    program = [sys.executable, "-m", "tests.workspace.save_steps", name, original]
    subprocess.run(program, cwd=REPOSITORY, check=True)
    *killed, whole = sorted(tmp_path.glob("[0-9]*"), key=lambda root: int(root.name))
    old, new = contents(original), contents(whole)
    seen = [contents(root) for root in killed]
    assert (seen[0], seen[-1]) == (old, new)
    assert any(each.keys() - new.keys() for each in seen), "no kill left a temporary file"
    distinct = {sizes_in(root): root for root in killed}
    for root in effort(distinct.values(), killed):
        with Project(root) as project:
            check_aftermath(name, project, old, new)


@pytest.mark.parametrize("is_used", [True])
@pytest.mark.parametrize("placed", [1, 2])
def test_an_import_that_stopped_among_its_renames_is_finished_by_repeating_it(
    original, tmp_path, placed
):
    old, new = contents(original), saved("import", shutil.copytree(original, tmp_path / "whole"))
    renames, stopped = itertools.count(), tmp_path / "stopped"

    def copy_as_a_kill_leaves_it(name, _):
        if name == "replace" and next(renames) == placed:
            shutil.copytree(original, stopped)

    with Project(original) as project:
        act = importing(project)
        with before_each_step(copy_as_a_kill_leaves_it):
            act()
    assert sum(contents(stopped).get(path) != old.get(path) for path in new) == placed
    run_studio("cases", "import", stopped / "cases.csv", "--overwrite", "--project", stopped)
    assert contents(stopped) == new


def test_undo_goes_past_a_save_that_failed_at_its_rename(project, root):
    def fail(name, _):
        if name == "replace":
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    first = project.files.read("app/graph.py").content
    (second,) = wire(project, "short")
    with pytest.raises(FileAccessFailed), before_each_step(fail):
        save(project, "app/graph.py", "")
    wire(project, "ready")
    assert [step(project, "undo") for _ in range(2)] == [second.file.content, first]


def test_a_note_of_leftovers_that_came_with_a_project_removes_none_of_its_files(
    make_project, root, tmp_path
):
    outside = write_files(tmp_path, {".studio-0123456789abcdef.tmp": ""})
    note = "\0".join(["b.py", "app", ".", "../.studio-0123456789abcdef.tmp"])
    save(make_project(FILES | {".studio/saving.txt": note}), "a.py", "a = 1\n")
    assert contents(root).keys() == {*FILES, "app"}
    assert (outside / ".studio-0123456789abcdef.tmp").exists()
