import json
from pathlib import Path

import pytest

from studio.experiments.climbing import documents, reading
from studio.experiments.climbing.flattened import read_flattened
from studio.workspace.errors import InvalidInput, Refused, TooLarge
from studio.workspace.project import Project
from tests.experiments.climbs import climb, clusters, flat, full, lines, working_folder  # noqa: F401
from tests.support.commands import run_studio
from tests.support.traces import event, recorded, span, trace_id, verified, write_trace

TWO = [full(1, asked="언제 와요?"), full(2, "pass")]
FLAT = [flat(1), flat(2, "pass")]


def read(content, policy=None, skip_damaged=False):
    text = lines(*content) if isinstance(content, list) else content
    Path("events").write_bytes(text if isinstance(text, bytes) else text.encode())
    return reading.read_files(Project(Path()), [Path("events")], policy, skip_damaged)


def observations(field, values, spelled=lambda value: value):
    return [{"id": f"o{n}", "traceId": f"t{n}", field: spelled(v)} for n, v in enumerate(values)]


FORMS = {
    "lines": lines(*TWO),
    "crlf and bom": ("\ufeff" + lines(*TWO).replace("\n", "\r\n\r\n")),
    "utf-16": lines(*TWO).encode("utf-16"),
    "array": json.dumps(TWO),
    "indented array": json.dumps(TWO, indent=2),
    "array, an item a line": f"[\n{json.dumps(TWO[0])},\n{json.dumps(TWO[1])}\n]",
    "objects from jq": "\n".join(json.dumps(each, indent=2) for each in TWO),
    "a data frame's rows": lines(
        dict.fromkeys(FLAT[0]) | TWO[0] | {"attempt": 1.0},
        dict.fromkeys(TWO[0], float("nan")) | FLAT[1],
    ),
    "flattened": lines(*FLAT),
    "outputs": lines(*observations("output", [{"event": each} for each in TWO])),
    "outputs as text": json.dumps({"data": observations("output", TWO, json.dumps), "meta": {}}),
    "metadata as text": json.dumps(observations("metadata", FLAT, json.dumps)),
    "a trace's observations": json.dumps({"observations": observations("output", FLAT)}, indent=1),
    "another producer's": lines(*({"event": {"schema": TWO[0]["schema"]}, **it} for it in FLAT)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_calls(form):
    found = read(FORMS[form])
    calls = [(call.policy_id, call.decision, call.failed) for call in found.calls]
    assert calls == [("p1", "revise", ("grounded",)), ("p1", "pass", ())]
    assert (found.skipped, found.duplicates, found.damaged) == (0, 0, 0)


@pytest.mark.parametrize(
    ("criteria", "failed"),
    [
        ({"a": False, "b": "true", "[truncated]": True}, ("a",)),
        ({"a": {"passed": False, "feedback": "No."}, "b": {"passed": True}}, ("a",)),
        ([{"id": "a", "passed": "false"}, {"name": "b", "passed": 1}], ("a",)),
        (json.dumps(json.dumps([{"id": "a", "passed": False}])), ("a",)),
        (["a"], ("a",)),
        (["a", "b"], ()),
        (5, ()),
        (None, ()),
    ],
)
def test_flattened_values_may_be_spelled_in_several_ways(criteria, failed):
    spelled = {"verification_attempts": "2", "verification_revised": "True"}
    call = read_flattened(flat(1, '"Revise"', verification_criteria=criteria, **spelled), None)
    assert (call.decision, call.failed, call.attempt, call.is_revision) == (
        "revise",
        failed,
        2,
        True,
    )


def test_a_call_counts_once_though_a_trace_file_records_it_three_times():
    score = recorded(1, False, "verification_passed", "BOOLEAN", metadata=flat(1))
    turn = span(1, metadata=flat(1), name="turn")
    call = verified(1, "revise", "revise", candidate_digest="d1")
    # Another turn gave the same answer, and only its own span is left.
    other = span(2, metadata=flat(1), name="turn")
    found = read("\n".join([score, turn, call, call, span(1), other, "7"]))
    assert [call.reference for call in found.calls] == ["1/1", trace_id(2)]
    assert (found.duplicates, found.skipped) == (2, 3)


def test_a_redacted_copy_takes_nothing_away_and_a_later_verdict_wins():
    redacted = event(1, "revise", "revise", candidate_digest="d1").without_content().to_dict()
    (call,) = read([full(1, human_label="wrong"), redacted]).calls
    assert (call.replay_request["request"]["text"], call.opinion.should_pass) == ("Order 1?", True)
    (call,) = read([full(1, human_label="wrong"), full(1, "pass")]).calls
    assert (call.decision, call.opinion) == ("pass", None)
    (call,) = read([redacted]).calls
    assert (call.failed, call.criteria[0].feedback) == (("grounded",), "")


@pytest.mark.parametrize(
    ("content", "line", "reason"),
    [
        (lines(full(1)) + '\n{"schema": \n', 3, "not valid JSON"),
        ('{"schema": \n' + lines(full(2)), 1, "not valid JSON"),
        (lines(full(1), full(2) | {"attempt": 0}), 2, "attempt must be"),
        (lines(full(1), full(2) | {"schema": full(2)["schema"][:-1] + "2"}), 2, "schema must be"),
        (lines(full(1), flat(2, "maybe")), 2, "verification_decision must be"),
        (lines(full(1), flat(2, human_label=True)), 2, "human_label must be"),
        (lines({"data": [full(1), flat(2, verification_criteria="{")]}), 1, "at data[1]"),
        (f"[\n{json.dumps(full(1))},\n\n{json.dumps(flat(2, 'maybe'))}]", 4, "decision must be"),
        (lines(full(1)).encode() + lines(TWO[0]).encode("cp949"), 2, "not UTF-8"),
        (lines(full(1)) + "[" * 100_000 + "\n", 2, "nested too deeply"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_damaged_record_is_named_by_its_line(content, line, reason):
    with pytest.raises(InvalidInput) as refusal:
        read(content)
    assert (refusal.value.file, refusal.value.line) == ("events", line)
    assert reason in refusal.value.message
    found = read(content, skip_damaged=True)
    assert (len(found.calls), [each.line for each in found.first_damage]) == (1, [line])


def test_a_line_that_is_still_being_written_is_only_reported():
    metrics = climb(lines(full(1)) + '{"trace_format":1,"ty')
    assert (metrics["input"]["events"], metrics["input"]["damaged"]) == (1, 1)
    assert "events.jsonl:2" in metrics["warnings"][0]


@pytest.mark.parametrize(
    ("content", "policy", "message"),
    [
        ("", None, "no verification event in events."),
        ([{"name": "other"}], None, "only 1 unrelated record"),
        (TWO, "p2", "The policies: p1."),
        (b"\x1f\x8b\x08\x00", None, "zcat"),
        (json.dumps(TWO, indent=1)[:-9], None, "not valid JSON"),
    ],
    ids=["empty", "unrelated", "policy", "gzip", "cut"],
)
def test_a_file_that_gives_nothing_says_why(content, policy, message):
    with pytest.raises(Refused, match=message):
        read(content, policy)


def test_only_a_whole_document_is_limited_in_size(monkeypatch):
    many = [flat(turn) for turn in range(9)]
    monkeypatch.setattr(documents, "MAX_DOCUMENT_CHARS", 1000)
    assert len(read(many).calls) == 9
    for text in (json.dumps(many), json.dumps(many, indent=1)):
        with pytest.raises(TooLarge, match="JSON Lines"):
            read(text)
    monkeypatch.setattr(reading, "MAX_EVENTS", 8)
    with pytest.raises(TooLarge, match="at most 8 events"):
        read(many)


def test_standard_input_is_read():
    metrics = run_studio("hillclimb", "--input", "-", "--json", stdin=lines(*TWO))
    assert (metrics["input"]["sources"], metrics["input"]["events"]) == (["<stdin>"], 2)


def test_the_store_gives_events_and_labels_and_lends_the_labels_to_an_export(tmp_path):
    assert "--input" in run_studio("hillclimb", status=1)
    assert not list(Path().iterdir())
    trace = [verified(1), verified(2, "revise", "revise"), verified(3, policy_id="p2")]
    run_studio("scores", "import", write_trace(tmp_path / "t.jsonl", *trace))
    drawn = run_studio("labels", "sample", "p1", "--of=passes", "--source=production", "--json")
    run_studio("labels", "set", drawn["scores"][0]["id"], "wrong")
    expected = [("false_pass", 1), ("revise", 1, "grounded")]
    metrics = run_studio("hillclimb", "--policy=p1", "--json")
    assert (clusters(metrics), metrics["input"]["other_policies"]) == (expected, 1)
    exported = run_studio("verification", "export", "--source=production", "--policy=p1")
    assert clusters(climb(exported)) == expected
