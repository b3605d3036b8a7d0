import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from studio.runtime.tracing import EvaluationReport, JudgeCall, Observation, ObservationRef, Score
from studio.runtime.tracing.lines import (
    MAX_LINE_BYTES,
    LineError,
    NewerFormat,
    TornLine,
    from_line,
    to_line,
)

TRACE, NODE, EVALUATION, SCORE = "a" * 32, "b" * 16, "c" * 16, "d" * 32
TIME = datetime(2026, 3, 1, 9, 30, tzinfo=UTC)
WRITTEN_TIME = '"2026-03-01T09:30:00.000000+00:00"'
TARGET = f'{{"trace_id":"{TRACE}","observation_id":"{NODE}"}}'
# Files that users hold: these lines must stay readable.
VERSION_1 = {
    "observation": f'{{"trace_format":1,"type":"observation","id":"{NODE}","name":"답변",'
    f'"kind":"span","trace_id":"{TRACE}","parent_id":null,"started_at":{WRITTEN_TIME},'
    '"duration_seconds":0.5,"metadata":{"stage":"draft"},"input":"a\\u2028b","output":[1],'
    '"error_type":null}',
    "score": f'{{"trace_format":1,"type":"score","id":"{SCORE}","name":"cited","value":0.75,'
    f'"data_type":"NUMERIC","target":{TARGET},"recorded_at":{WRITTEN_TIME},"metadata":{{}},'
    f'"comment":null,"evaluation_id":"{EVALUATION}"}}',
    "evaluation": f'{{"trace_format":1,"type":"evaluation","id":"{EVALUATION}","name":"cited",'
    '"outcome":"passed","score":0.75,"threshold":0.5,"pass_status":true,"error_code":null,'
    '"reason":"3 of 4","details":{"n":3},"policy_id":"p1","policy_variant":"v2","version":"v2",'
    f'"definition_digest":null,"target":{TARGET},"score_id":"{SCORE}",'
    f'"started_at":{WRITTEN_TIME},"duration_seconds":0.25,"position":0,"langgraph_node":"답변",'
    '"langgraph_checkpoint_ns":null}',
}
CLEAN = "".join(f"{line}\n" for line in VERSION_1.values()).encode()


def changed(kind, **fields):
    return json.dumps(json.loads(VERSION_1[kind]) | fields)


def test_version_1_is_read_and_written_exactly():
    records = observation, score, report = [from_line(line) for line in VERSION_1.values()]
    assert list(map(type, records)) == [Observation, Score, EvaluationReport]
    assert (observation.name, observation.input) == ("답변", "a\u2028b")
    assert (score.id, score.value, score.recorded_at) == (SCORE, 0.75, TIME)
    assert (report.id, report.target) == (EVALUATION, ObservationRef(TRACE, NODE))
    assert [to_line(record) for record in records] == list(VERSION_1.values())


def test_an_exception_and_a_judges_calls_are_never_written():
    call = JudgeCall(model="m", endpoint="e", messages=({"content": "secret"},), reply="secret")
    report = from_line(VERSION_1["evaluation"])
    local = replace(report, exception=ValueError("secret"), judge_calls=(call,))
    assert to_line(local) == VERSION_1["evaluation"]


def test_an_unknown_field_is_skipped_and_any_offset_becomes_utc():
    score = from_line(changed("score", added=1, recorded_at="2026-03-01T18:30:00+09:00"))
    assert to_line(score) == VERSION_1["score"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score,0.5", "not JSON"),
        ("{", "not JSON"),
        (CLEAN.replace(b"\n", b"\r"), "each record on a line of its own"),
        ("[]", 'no "trace_format"'),
        ('{"trace_format":1,"type":"score"}', 'This score has no "id"'),
        (changed("score", trace_format=True), '"trace_format" must be a whole number'),
        (changed("score", type=[]), '"type" must be one of observation, score, evaluation'),
        (changed("score", id="0" * 32), '"id" must be 32 lower-case hex digits'),
        (changed("score", value="0.5"), '"value" of a NUMERIC score must be a number'),
        (changed("score", value=10**400), '"value" of a NUMERIC score must be a number'),
        (changed("score", data_type="BOOLEAN"), "must be 0 or 1"),
        (changed("score", metadata={"a": float("nan")}), "NaN"),
        (changed("score", name="\ud800"), "surrogate"),
        (changed("score", recorded_at="2026-03-01T09:30:00"), "with its offset"),
        (changed("score", recorded_at="0001-01-01T00:00:00+09:00"), "with its offset"),
        (changed("score", target={"trace_id": 7}), '"target" must be an object'),
        (changed("evaluation", score=1.5), '"score" must be a number from 0 to 1, or null'),
        (changed("evaluation", outcome="errored"), "contradict the outcome errored"),
        (changed("observation", input=json.loads("[" * 40 + "]" * 40)), "nested more than 32"),
        ("[" * 100_000, "nested more than 32"),
        (VERSION_1["observation"].encode("cp949"), "not UTF-8"),
        (VERSION_1["score"].encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_a_wrong_line_is_refused_with_its_cause(line, message):
    with pytest.raises(LineError, match=message) as raised:
        from_line(line)
    assert type(raised.value) is LineError


def test_a_newer_format_is_refused_whatever_it_holds():
    with pytest.raises(NewerFormat, match=r"format 2.*Upgrade"):
        from_line('{"trace_format":2}')


def test_a_line_cut_at_any_byte_is_known_as_torn():
    line = VERSION_1["observation"].encode()
    for end in range(2, len(line)):
        with pytest.raises(TornLine):
            from_line(line[:end] + b"\n")


def test_an_overlong_line_is_refused():
    with pytest.raises(LineError, match="longer than 1 MiB"):
        from_line(b" " * MAX_LINE_BYTES + b"x")
