import os

import pytest

from studio.workspace.errors import BadEncoding, NotFound, PathNotAllowed, TooLarge
from studio.workspace.files import MAX_FILE_BYTES

HIDDEN = {
    ".env": "KEY=1",
    ".git/config.toml": "",
    "app/.secret.py": "",
    "env/pyvenv.cfg": "",
    "env/lib/module.py": "",
    "node_modules/a/readme.md": "",
    "keys.pem": "",
    "credentials.json": "{}",
}


def test_only_listed_types_outside_hidden_folders_and_environments_are_listed(make_project):
    shown = {"a.py": "", "langgraph.json": "{}", "prompts/b.md": "", "프롬프트.TXT": ""}
    assert make_project(HIDDEN | shown).files.list().files == tuple(sorted(shown))


@pytest.mark.parametrize(
    "path", [*HIDDEN, "../outside.py", "a/../../outside.py", "/a.py", "a\0.py"]
)
def test_other_paths_are_refused(make_project, path):
    with pytest.raises(PathNotAllowed):
        make_project(HIDDEN).files.read(path)


@pytest.mark.parametrize("target", ["../outside.py", ".env", "env/lib/module.py"])
def test_a_link_leads_nowhere_that_its_target_could_not_be_read(make_project, root, target):
    files = make_project(HIDDEN).files
    (root.parent / "outside.py").write_text("")
    (root / "link.py").symlink_to(target)
    assert files.list().files == ()
    with pytest.raises(PathNotAllowed):
        files.read("link.py")


def test_a_linked_folder_does_not_lead_out(make_project, root):
    (root.parent / "outside.py").write_text("")
    (root / "up").symlink_to("..")
    with pytest.raises(PathNotAllowed):
        make_project({}).files.read("up/outside.py")


def test_a_pipe_is_no_file(make_project, root):
    os.mkfifo(root / "pipe.py")
    with pytest.raises(NotFound):
        make_project({}).files.read("pipe.py")


def test_the_size_limit_is_two_mebibytes(make_project):
    files = make_project({"a.py": b"#" * MAX_FILE_BYTES, "b.py": b"#" * (MAX_FILE_BYTES + 1)}).files
    assert len(files.read("a.py").text) == 2 * 1024 * 1024
    with pytest.raises(TooLarge):
        files.read("b.py")


def test_an_undeclared_encoding_is_named_as_the_cause(make_project):
    file = make_project({"a.py": "\n\n\nx = '환불'".encode("cp949")}).files.read("a.py")
    with pytest.raises(BadEncoding, match="Save it as UTF-8"):
        _ = file.text
