import json
from types import SimpleNamespace

import pytest

from studio.workspace.installation import our_origin, recorded_origin

GIT = {"vcs_info": {"vcs": "git", "commit_id": "1a2b"}}


@pytest.mark.parametrize(
    ("record", "argument"),
    [
        ({"url": "file:///my%20code/studio"}, "/my code/studio"),
        ({"url": "file:///code/studio", **GIT}, "git+file:///code/studio@1a2b"),
        ({"url": "https://token@git.example/s.git", **GIT}, "git+https://git.example/s.git@1a2b"),
        ({"url": "ssh://git:secret@git.example/s", **GIT}, "git+ssh://git@git.example/s@1a2b"),
        ({"url": "https://a:b@files.example:8/s.whl?key=c"}, "https://files.example:8/s.whl"),
        (
            {"url": "https://git.example/all", "subdirectory": "studio", **GIT},
            "git+https://git.example/all@1a2b#subdirectory=studio",
        ),
    ],
)
def test_the_origin_can_be_installed_again_and_holds_no_credential(record, argument):
    assert recorded_origin(json.dumps(record)).pip_argument() == argument


def test_a_wheel_that_was_deleted_is_no_origin(monkeypatch, tmp_path):
    wheel = tmp_path / "studio.whl"
    installed = SimpleNamespace(read_text=lambda _: json.dumps({"url": wheel.as_uri()}))
    monkeypatch.setattr("importlib.metadata.distribution", lambda _: installed)
    assert our_origin() is None
    wheel.touch()
    assert our_origin().path == wheel


def test_a_local_repository_is_given_a_host_for_older_pips():
    origin = recorded_origin(json.dumps({"url": "file:///studio", **GIT}))
    assert origin.pip_argument("serve").endswith("[serve] @ git+file://localhost/studio@1a2b")
