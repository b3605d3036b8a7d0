"""The inspector's form for a harness, filled in as a browser would send it."""

import json
from codecs import BOM_UTF8
from html.parser import HTMLParser

import pytest

from studio.playground.protocol import Score
from studio.web.canvas.attempts import RunAttempts
from studio.workspace.writing.editing import FlowEdit, apply
from tests.graph_ir.projects import POLICY
from tests.graph_ir.test_harness import HARNESSED, PLAIN
from tests.support.commands import run_studio
from tests.web.regions import MARKUP, change, region

GRAPH = "app/graph.py"


class Form(HTMLParser):
    def __init__(self, client, reply=None):
        super().__init__()
        self.client, self.values, self._open = client, {}, None
        self.reply = reply or region(client, "inspector", focus={"kind": "node", "node": "answer"})
        self.text = self.reply.text
        self.feed(self.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag in ("select", "textarea"):
            self._open = tag, given["name"]
        elif tag == "option" and "selected" in given:
            self.values[self._open[1]] = [given["value"]]
        elif tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.values.setdefault(given["name"], []).append(given.get("value", "on"))

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = [data.removeprefix("\n").replace("\n", "\r\n")]
            self._open = None

    def send(self, action="", **typed):
        """Each of `typed` goes into the last field for that setting."""
        values = self.values | {"action": [action]}
        for name, text in typed.items():
            *_, field = (each for each in values if each.endswith(f"-{name}"))
            values[field] = [text]
        return Form(self.client, self.client.post("/_ui/wiring", data=values))

    @property
    def can_save(self):
        return "checksum" in self.values


@pytest.fixture
def form(client, root):
    def form(text):
        change(client, root, {GRAPH: text, "app/evaluation.py": POLICY})
        return Form(client)

    return form


def test_a_harness_and_an_evaluator_are_one_change_that_keeps_a_bom_and_crlf(
    form, client, root, project
):
    def as_bytes(text):
        return BOM_UTF8 + text.replace("\n", "\r\n").encode()

    form(PLAIN)
    (root / GRAPH).write_bytes(as_bytes(PLAIN))
    client.post("/_ui/reload")
    draft = Form(client).send("harness:on").send(name="true", description="It is true.")
    assert (root / GRAPH).read_bytes() == as_bytes(PLAIN)
    saved = draft.send("save")
    assert (root / GRAPH).read_bytes() == as_bytes(HARNESSED)
    assert not saved.send().can_save

    saved.send("add:cited", description='두 "줄"\r\n입니다').send("save")
    node = FlowEdit(project, None).node("answer")
    assert node.wiring.evaluators == ("cited",)
    assert node.harness.criteria[0].get("description") == '두 "줄"\n입니다'
    assert not Form(client).send().can_save
    apply(project, FlowEdit(project, None).step("undo"))
    assert (root / GRAPH).read_bytes() == as_bytes(HARNESSED)

    client.post("/_ui/reload")
    Form(client).send("harness:off").send("save")
    assert (root / GRAPH).read_bytes() == as_bytes(PLAIN)


def test_a_change_on_disk_stops_the_save_and_is_then_kept(form, client, root):
    draft = form(HARNESSED).send(weight="3")
    outside = HARNESSED.replace(
        "criteria=[\n", 'criteria=[\n                Criterion("b", "B."),\n'
    )
    outside = outside.replace("It is true.", "It is so.")
    change(client, root, {GRAPH: outside})
    refused = draft.send("save")
    assert (refused.reply.status_code, (root / GRAPH).read_text()) == (412, outside)
    assert "The harness changed on disk" in refused.text
    refused.send("save")
    assert (root / GRAPH).read_text() == outside.replace('so."', 'so.", weight=3')


def test_bad_input_is_marked_and_kept_and_never_saved(form, root):
    draft = form(HARNESSED).send("harness:add:JsonSchema").send(schema="{}", description=MARKUP)
    assert draft.can_save
    assert MARKUP not in draft.text
    for typed, words in (
        ({"threshold": "nan"}, "a number from 0 to 1"),
        ({"max_retries": "1.5"}, "a whole number from 0 to 10"),
        ({"name": " "}, "1 to 100 characters"),
        ({"schema": "{"}, "is not JSON"),
        ({"schema": '{"type": "word"}'}, "no JSON Schema"),
    ):
        refused = draft.send("save", **typed)
        assert (refused.can_save, refused.text.count("aria-invalid")) == (False, 1)
        assert words in refused.text
        assert [*typed.values()] in refused.values.values()
    assert (root / GRAPH).read_text() == HARNESSED
    assert not draft.send("discard").can_save


def test_what_is_kept_in_code_has_no_field_and_is_unknown_in_json(form, client, root):
    text = HARNESSED.replace("],\n", "    *MORE,\n            ],\n            threshold=LIMIT,\n")
    shown = form(f"from elsewhere import LIMIT, MORE\n{text}")
    assert "harness-own-threshold" not in shown.values
    assert "kept in code" in shown.text
    shown.send(max_retries="0").send("save")
    assert "1 or more criteria · ≥ ?" in region(client, "canvas").text
    (node,) = run_studio("graph", "--project", root, "--json")["graphs"][0]["nodes"]
    harness = node["harness"]
    assert (harness["threshold"], harness["max_retries"]) == (None, 0)
    assert harness["unknown"] == ["criteria", "threshold"]
    assert [(each["name"], each["strategy"]) for each in harness["criteria"]] == [("true", None)]


def test_a_draft_from_before_harnesses_is_still_read(form, client):
    draft = json.loads(form(HARNESSED).send("add:cited").values["draft"][0])
    del draft["harness"]
    reply = region(client, "inspector", focus={"kind": "node", "node": "answer"}, draft=draft)
    assert Form(client, reply).can_save


@pytest.mark.parametrize(
    ("status", "end", "words"),
    [
        ("completed", "bypassed", "Released with no verdict"),
        ("completed", "approved", "Approved by a person"),
        ("completed", "", "No verdict recorded"),
        ("interrupted", "held", "Held for review"),
        ("interrupted", "failed", "Waiting for a person"),
        ("running", "held", "Running"),
        ("stopped", "held", "Stopped"),
        ("failed", "blocked", "Blocked by a gate"),
    ],
)
def test_a_card_shows_the_attempts_of_one_visit_and_how_they_ended(status, end, words):
    first, *later = (Score("harness", "p", "answer", n, 0, "failed", 0) for n in (1, 2, 2))
    run = RunAttempts({("answer", "harness"): [first, *later]}, {("answer", 2): end})
    visits = {1: "completed", 2: status}
    last = run.at("answer", visits, None)
    assert (list(last.scores), last.words) == (later, words)
    assert run.at("answer", visits, 1).scores == (first,)
