import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from studio.workspace.errors import BadEncoding, BadSyntax, Conflict, FileAccessFailed, TooLarge
from studio.workspace.writing import history
from studio.workspace.writing.saving import restore, save_text
from tests.support.saves import save, versions


@pytest.mark.parametrize(
    "before",
    [
        b"a = 1\nb = 2\n",
        b"a = 1\r\nb = 2\r\n",
        b"a = 1\rb = 2\r",
        b"a = 1\r\nb = 2\nc = 3\r\n",
        b"\xef\xbb\xbfa = 1\r\nb = 2",
        "if True:\n\ta = 1  # 🎉\n\x0c\nb = '\u2028'".encode(),
        "# coding: cp949\na = 1  # 환불\n".encode("cp949"),
        "# -*- coding: latin-1 -*-\r\na = 1  # café\r\n".encode("latin-1"),
    ],
)
def test_bytes_outside_the_edit_do_not_change(make_project, root, before):
    project = make_project({"a.py": before})
    save(project, "a.py", project.files.read("a.py").text.replace("a = 1", "a = 9"))
    assert (root / "a.py").read_bytes() == before.replace(b"a = 1", b"a = 9")
    assert versions(project) == [before]


def test_saving_no_change_writes_nothing(make_project, root):
    project = make_project({"a.py": b"a = 1\r\n"})
    before = (root / "a.py").stat()
    assert not save(project, "a.py", "a = 1\n").changed
    assert (root / "a.py").stat().st_ino == before.st_ino
    assert versions(project) == []


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("a.py", "a = 1\ndef f(:\n", 2),
        ("a.py", "a = 1\n\nreturn a\n", 3),
        ("a.py", "def f():\n    await g()\n", 2),
        ("a.py", "a = 1\nf(a=1, a=2)\n", 2),
        ("a.py", "a = 1\nb = '\0'\n", 2),
        ("a.py", "a = " + "(" * 500 + ")" * 500, 1),
        ("a.toml", "a = 1\nb = \n", 2),
        ("langgraph.json", '{\n"graphs": }', 2),
    ],
)
def test_what_would_not_compile_is_refused_with_its_line(make_project, root, path, text, line):
    project = make_project({path: "{}" if path.endswith("json") else ""})
    before = (root / path).read_bytes()
    with pytest.raises(BadSyntax) as refusal:
        save(project, path, text)
    assert refusal.value.line == line
    assert (root / path).read_bytes() == before


def test_saving_runs_nothing(make_project, root):
    save(make_project({"a.py": ""}), "a.py", f"open({str(root / 'ran')!r}, 'w')\n'\\d'\n")
    assert not (root / "ran").exists()


def test_text_that_the_encoding_lacks_is_refused(make_project):
    project = make_project({"a.py": "# coding: latin-1\n"})
    with pytest.raises(BadEncoding) as refusal:
        save(project, "a.py", "# coding: latin-1\na = '환불'\n")
    assert refusal.value.line == 2


def test_a_file_too_large_to_open_again_is_not_written(make_project):
    with pytest.raises(TooLarge):
        save(make_project({"a.md": ""}), "a.md", "가" * 700_000)


def test_a_same_length_edit_with_the_same_time_is_a_conflict(make_project, root):
    project = make_project({"a.py": "a = 0.8\n"})
    checksum, stat = project.files.read("a.py").checksum, (root / "a.py").stat()
    (root / "a.py").write_text("a = 0.7\n")
    os.utime(root / "a.py", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    with pytest.raises(Conflict):
        save_text(project, "a.py", "a = 0.9\n", checksum, history.Cause("a test"))
    assert (root / "a.py").read_text() == "a = 0.7\n"


def test_of_many_writers_with_one_checksum_one_wins(make_project, root):
    project = make_project({"a.py": "a = 0\n"})
    checksum = project.files.read("a.py").checksum
    with ThreadPoolExecutor(8) as pool:
        saves = [
            pool.submit(save_text, project, "a.py", f"a = {n}\n", checksum, history.Cause("a test"))
            for n in range(1, 17)
        ]
    (winner,) = [each.result() for each in saves if not isinstance(each.exception(), Conflict)]
    assert (root / "a.py").read_bytes() == winner.file.content
    assert versions(project) == [b"a = 0\n"]


def test_the_mode_and_a_link_survive(make_project, root):
    project = make_project({"real.py": "a = 1\n"})
    (root / "real.py").chmod(0o750)
    (root / "link.py").symlink_to("real.py")
    save(project, "link.py", "a = 2\n")
    assert (root / "link.py").is_symlink()
    assert (root / "real.py").read_text() == "a = 2\n"
    assert (root / "real.py").stat().st_mode & 0o777 == 0o750


def test_a_read_only_file_is_not_replaced(make_project, root):
    project = make_project({"a.py": "a = 1\n"})
    (root / "a.py").chmod(0o444)
    with pytest.raises(FileAccessFailed, match="read-only"):
        save(project, "a.py", "a = 2\n")
    assert sorted(entry.name for entry in root.iterdir()) == [".studio", "a.py"]


def test_history_keeps_every_version_even_one_that_an_outside_edit_replaced(make_project, root):
    project = make_project({"a.py": "a = 1\n"})
    save(project, "a.py", "a = 2\n")
    (root / "a.py").write_text("a = 3\n")
    assert versions(project) == [b"a = 2\n", b"a = 1\n"]
    save(project, "a.py", "a = 4\n")
    assert versions(project) == [b"a = 3\n", b"a = 2\n", b"a = 1\n"]


def test_history_is_in_the_order_of_the_saves_across_files(make_project):
    project = make_project({"a.py": "a = 1\n", "b.py": "b = 1\n"})
    for path, text in [("a.py", "a = 2\n"), ("b.py", "b = 2\n"), ("a.py", "a = 3\n")]:
        save(project, path, text)
    assert versions(project) == [b"a = 2\n", b"b = 1\n", b"a = 1\n"]


def test_restoring_brings_back_the_bytes_and_is_guarded_and_recorded(make_project, root):
    project = make_project({"a.py": b"\xef\xbb\xbfa = 1\r\n"})
    saved = save(project, "a.py", "a = 2\n")
    (version,) = history.list_versions(project)
    with pytest.raises(Conflict):
        restore(project, version.id, version.checksum)
    restore(project, version.id, saved.file.checksum)
    assert (root / "a.py").read_bytes() == b"\xef\xbb\xbfa = 1\r\n"
    assert versions(project)[0] == saved.file.content


def test_history_goes_on_after_the_state_folder_is_deleted(make_project, root):
    project = make_project({"a.py": "a = 1\n"})
    save(project, "a.py", "a = 2\n")
    shutil.rmtree(root / ".studio")
    save(project, "a.py", "a = 3\n")
    assert versions(make_project({})) == [b"a = 2\n"]


def test_a_version_that_does_not_parse_is_named_as_the_cause(make_project):
    project = make_project({"a.py": "a = (\n"})
    saved = save(project, "a.py", "a = 1\n")
    with pytest.raises(BadSyntax, match=r"Version 1 .* history show 1 --text"):
        restore(project, 1, saved.file.checksum)


def test_the_state_folder_ignores_itself(make_project, root):
    save(make_project({"a.py": ""}), "a.py", "a = 1\n")
    assert (root / ".studio" / ".gitignore").read_text() == "*\n"
