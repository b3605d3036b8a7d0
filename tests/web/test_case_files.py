import json

import pytest

from tests.experiments.cases.samples import SHOP, case
from tests.support.records import record, visit


@pytest.fixture
def project(make_project):
    return make_project(SHOP | {"cases/en/a.json": case(), "secrets.json": "{}"})


def test_a_case_is_marked_as_it_is_typed_and_listed_once_saved(client):
    def review(text):
        found = client.post("/_ui/code/review", json={"path": "cases/en/b.json", "text": text})
        marks = [(it["code"], it["line"], it["start"]) for it in found.json()["findings"]]
        return found.json()["savable"], marks

    wrong = case("b", expected={"actions": ["agnet"]})
    assert review(case("b")) == (True, [])
    assert review(wrong) == (True, [("unknown_action", 11, 6)])
    assert review(case("A")) == (True, [("duplicate_id", 3, 2)])
    assert review("{\n") == (False, [("not_json", 2, 0)])

    assert "No problems" in client.get("/_ui/problems").text
    etag = client.get("/api/files/cases/en/a.json").headers["ETag"]
    client.put("/api/files/cases/en/a.json", content=wrong, headers={"If-Match": etag})
    assert "cases/en/a.json:11" in client.get("/_ui/problems").text
    assert client.get("/api/files/secrets.json").status_code == 403


def test_formatting_a_draft_saves_nothing_and_mends_no_mistake(client, root):
    def formatted(text):
        return client.post("/_ui/code/format-case", json={"path": "cases/en/a.json", "text": text})

    wanted = case(input="환불", expected={"actions": ["agnet"]})
    assert formatted(json.dumps(json.loads(wanted), sort_keys=True)).json() == {"text": wanted}
    assert (root / "cases/en/a.json").read_text() == case()
    for text, line in (("{\n", 2), ('{"id": "a"}', 1)):
        reply = formatted(text)
        assert (reply.status_code, f"Mend line {line} first" in reply.text) == (422, True)


def test_a_run_is_saved_as_edited_and_only_with_a_reviewer(client, project, root):
    run_id = record(project, "<b>Hi</b>", visits=[visit("agent")], answer="Hello")
    address = f"/_ui/runs/{run_id}/case"
    dialog = client.get(address).text
    assert "&lt;b&gt;Hi&lt;/b&gt;</textarea>" in dialog
    assert ">Hello</textarea>" in dialog

    form = {"id": "a", "locale": "en", "input": "Call 010-1234-5678", "answer": "x\r\ny"}
    assert "a phone number" in client.post(f"{address}/preview", data=form).text
    assert "reviewed" in client.post(address, data=form).text
    form["reviewed_by"] = "Mina"
    assert "Replace that case" in client.post(address, data=form | {"overwrite": "en/b"}).text
    assert (root / "cases/en/a.json").read_text() == case()
    assert client.post(address, data=form | {"overwrite": "en/a"}).status_code == 201
    saved = json.loads((root / "cases/en/a.json").read_text())
    assert saved["expected"] == {"answer": {"contains": ["x", "y"]}}
