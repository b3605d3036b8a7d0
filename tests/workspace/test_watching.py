import threading

import pytest

from studio.workspace.watching import watch_project
from tests.support.waiting import eventually


@pytest.fixture
def changes(project):
    seen, stop = [], threading.Event()
    watcher = threading.Thread(target=lambda: seen.extend(watch_project(project, stop)))
    watcher.start()
    eventually(lambda: seen)
    seen.clear()
    yield seen
    stop.set()
    watcher.join()


def reported(changes, path):
    found = eventually(lambda: [c for c in changes if c.files is None or path in c.files])
    changes.clear()
    return found


def test_saves_by_rename_are_noticed_again_and_again(changes, root):
    for number in range(3):
        (root / "app/graph.tmp").write_text(f"a = {number}\n")
        (root / "app/graph.tmp").replace(root / "app/graph.py")
        assert reported(changes, "app/graph.py")


def test_a_change_of_variables_is_noticed(changes, root):
    (root / ".env").write_text("JUDGE_MODEL=small\n")
    assert reported(changes, ".env")


def test_a_new_folder_is_watched_too(changes, root):
    (root / "new/deep").mkdir(parents=True)
    assert reported(changes, "new")
    (root / "new/deep/a.py").write_text("")
    assert reported(changes, "new/deep/a.py")


def test_what_studio_keeps_for_itself_is_no_file_of_the_project(changes, project, root):
    note = project.state_file("note.txt")
    assert reported(changes, ".studio")
    note.write_text("")
    (root / "app/graph.py").write_text("")
    eventually(lambda: any("app/graph.py" in (c.files or ()) for c in changes))
    assert {path for c in changes for path in c.files or ()} == {"app/graph.py"}
