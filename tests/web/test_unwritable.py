"""Saving, by a command and by the API, where there is no room or no right to write."""

import ctypes
import os
import re
import resource
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
from starlette.testclient import TestClient
from typer.testing import CliRunner

from studio.cli.app import app
from studio.web.app import create_app
from studio.web.workbench import Workbench
from studio.workspace.project import Project
from tests.support.commands import run_studio
from tests.support.effort import effort
from tests.support.projects import GRAPH, PLAIN, contents, write_files
from tests.support.saves import save, versions

PATH = "app/graph.py"
FILES = PLAIN | {PATH: GRAPH + "# A long file needs many pages of the disk.\n" * 1200}
PAGE = 4096
SMALL_DISK = "TEST_SMALL_DISK"
_OVERRIDE_MODES = 1 << 1


def by_command(root):
    """Nothing if it saved, else why not."""
    done = CliRunner().invoke(
        app, ["wire", "answer", "short", "--project", str(root)], catch_exceptions=False
    )
    assert done.exit_code in (0, 1)
    return done.output * done.exit_code


async def _in_this_thread(work, *arguments, **_):
    """A thread of the pool would have the rights of whoever started it."""
    return work(*arguments)


def by_api(root):
    with Project(root) as project, mock.patch("anyio.to_thread.run_sync", _in_this_thread):
        client = TestClient(
            create_app(Workbench(project), "t"),
            "http://127.0.0.1:1",
            headers={"Authorization": "Bearer t"},
        )
        old = client.get(f"/api/files/{PATH}")
        tag = {"If-Match": old.headers["ETag"]}
        reply = client.put(f"/api/files/{PATH}", content=f"{old.text}# More.\n", headers=tag)
    assert reply.status_code in (200, 409, 503)
    return "" if reply.is_success else reply.json()["error"]["message"]


@pytest.fixture(params=[by_command, by_api])
def attempt(request):
    return request.param


def used(root):
    with Project(write_files(root, FILES)) as project:
        save(project, "app/__init__.py", "# Used.\n")
    return root


def refusal_under(hindrance, attempt, root):
    """Afterwards the file is saved and history has the old one, at the second try if need be."""
    before = contents(root)
    with hindrance:
        refusal = attempt(root)
    if refusal:
        assert contents(root) == before
        assert attempt(root) == ""
    after = contents(root)
    assert (after.keys(), after[PATH] != before[PATH]) == (before.keys(), True)
    with Project(root) as project:
        assert versions(project).count(before[PATH]) == 1
    assert (root / ".studio/.gitignore").read_text() == "*\n"
    return refusal


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        # Python would keep bytecode that the limit has cut short.
        with mock.patch.object(sys, "dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("pages", "explanation"),
    [(10, "Can't write app/graph.py: File too large"), (16, r"studio\.db: .*has space")],
)
def test_a_limit_on_size_that_the_file_or_the_database_meets_is_named(
    root, attempt, pages, explanation
):
    assert re.search(
        explanation, refusal_under(files_limited_to(pages * PAGE), attempt, used(root))
    )


@contextmanager
def filled(disk, spare_bytes):
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - spare_bytes))
    yield
    (disk / "filler").unlink()


def on_a_small_disk(test, folder):
    """Run the test again in a process that alone sees a file system of 2 MiB on the folder."""
    mounted = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=2m none "$0" && exec "$@"',
        folder,
    ]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("This user can't mount a file system of their own.")
    command = [*mounted, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test]
    subprocess.run(command, env=os.environ | {SMALL_DISK: str(folder)}, check=True)


@pytest.mark.skipif(effort(True, False), reason="It is for scripts/test thorough.")
def test_a_disk_that_fills_at_any_point_of_a_save_is_named(tmp_path, request):
    if SMALL_DISK not in os.environ:
        return on_a_small_disk(f"{__file__}::{request.node.name}", tmp_path)
    disk, new = Path(os.environ[SMALL_DISK]), write_files(tmp_path / "new", FILES)
    for original in (used(tmp_path / "used"), new):
        for attempt in (by_command, by_api):
            refusals = []
            while "" not in refusals:
                root = shutil.copytree(original, disk / "project")
                spare = len(refusals) * 2 * PAGE
                refusals.append(refusal_under(filled(disk, spare), attempt, root))
                shutil.rmtree(root)
            assert all("space" in each for each in refusals[:-1]), refusals
            assert any(f"Can't write {PATH}: No space left" in each for each in refusals)
            assert any("studio.db: database or disk is full" in each for each in refusals)
    return None


@contextmanager
def bound_by_modes():
    """Root is not, unless it lays that privilege aside, for this thread and those it starts."""
    if os.geteuid() != 0:
        yield
        return
    libc, header, sets = (
        ctypes.CDLL(None),
        (ctypes.c_uint32 * 2)(0x20080522, 0),
        (ctypes.c_uint32 * 6)(),
    )
    assert libc.capget(header, sets) == 0
    effective = sets[0]
    sets[0] &= ~_OVERRIDE_MODES
    assert libc.capset(header, sets) == 0
    try:
        yield
    finally:
        sets[0] = effective
        libc.capset(header, sets)


@contextmanager
def read_only(*places):
    for place in places:
        place.chmod(place.stat().st_mode & ~0o222)
    with bound_by_modes():
        yield
    for place in (*places, *places[0].parent.glob("studio.db-*")):
        place.chmod(place.stat().st_mode | 0o200)


@pytest.mark.parametrize(
    ("place", "explanation"),
    [
        (PATH, "Can't write app/graph.py: the file is read-only"),
        ("app", "Can't write app/graph.py: its folder is read-only"),
        (".studio", r"\.studio.*(Permission denied|you may write)"),
        (".studio/studio.db", r"studio\.db: .*readonly.*you may write"),
        (".studio/schema.lock", r"\.studio: Permission denied"),
        (".studio/write.lock", r"write\.lock: Permission denied"),
    ],
)
def test_what_is_read_only_is_named(root, attempt, place, explanation):
    (used(root) / place).touch()
    assert re.search(explanation, refusal_under(read_only(root / place), attempt, root))


def test_a_read_only_project_can_be_looked_at_and_says_why_it_cannot_be_run(root):
    with read_only(*used(root).rglob("*"), root):
        assert "answer" in run_studio("graph", "--project", root)
        refusal = run_studio("run", "--input", "Hi", "--project", root, status=1)
    assert re.search(r"\.studio: Permission denied", refusal)
