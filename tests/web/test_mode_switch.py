import html
import json
import re

import pytest

from tests.support.browsing import view_header
from tests.support.orchestrators import CODE_POLICY, TOML, WITHOUT_POLICY, orchestrator
from tests.support.projects import write_files
from tests.support.waiting import eventually

FILE = "orchestrator.toml"


@pytest.fixture
def project(make_project):
    return make_project(orchestrator())


def test_the_inspector_says_why_a_mode_wasnt_or_cant_be_switched(client, project):
    def save(checksum, **view):
        form = {"flow": "orchestrator", "action": "save", "checksum": checksum}
        form["focus"] = json.dumps({"kind": "mode", "target": "off"})
        headers = view_header(view)
        return client.post("/_ui/structure", data=form, headers=headers)

    def inspector():
        return html.unescape(client.get("/_ui/inspector").text)

    checksum = project.files.read(FILE).checksum
    assert "unsaved changes in the editor" in save(checksum, unsaved_files=[FILE]).text
    stale = save("an earlier one")
    assert (stale.status_code, checksum in stale.text) == (412, True)
    broken = client.put(f"/api/files/{FILE}", content="a = 1\n[", headers={"If-Match": checksum})
    assert (broken.status_code, broken.json()["error"]["line"]) == (422, 2)
    assert project.files.read(FILE).text == TOML
    commands = re.findall(r"Set the verification mode: (\w+)", client.get("/_ui/status").text)
    assert commands == ["off", "enforce"]

    write_files(project.root, orchestrator(WITHOUT_POLICY))
    eventually(lambda: '[verification.work]\nmode = "observe"' in inspector())
    for toml, reason in (
        (f"{TOML}[[x", "Not valid TOML"),
        (TOML.replace("verification.work", "verification.wrok"), "Did you mean `work`?"),
    ):
        write_files(project.root, orchestrator(toml))
        eventually(lambda reason=reason: reason in inspector())
        assert "the app won't start" in inspector()
        assert "unverified" not in inspector()
    write_files(project.root, orchestrator(WITHOUT_POLICY, CODE_POLICY))
    eventually(lambda: "app/flow.py:19" in inspector())
    assert inspector().count("disabled") == 3
