from datetime import datetime

import pytest

from studio.runtime.tracing import ObservationRef, observe, record_score, trace

TRACE = "a" * 32


@pytest.mark.parametrize(
    ("value", "stated", "recorded"),
    [
        (-3, None, ("NUMERIC", -3.0)),
        (True, None, ("BOOLEAN", 1.0)),
        (0, "Boolean", ("BOOLEAN", 0.0)),
        ("polite", None, ("CATEGORICAL", "polite")),
        ("Too long.", " text ", ("TEXT", "Too long.")),
    ],
)
def test_the_type_is_stated_or_follows_from_the_value(recorder, value, stated, recorded):
    score = record_score("s", value, data_type=stated, trace_id=TRACE)
    assert (score.data_type, score.value) == recorded
    assert (recorder.scores, recorder.observations, recorder.reports) == ([score], [], [])


def test_the_target_is_the_one_named_else_what_is_open(recorder):
    assert record_score("nowhere", 1) is None
    with trace("turn") as whole:
        with observe("search") as search:
            record_score("open block", 1)
            record_score("named", 1, trace_id=f" {TRACE.upper()} ", observation_id="B" * 16)
        record_score("open trace", 1)
    record_score("ended", 1, observation=search)
    targets = [search, ObservationRef(TRACE, "b" * 16), whole, search]
    assert [score.target for score in recorder.scores] == targets


def test_one_id_gives_one_score_id_in_any_process(recorder):
    ids = [record_score("s", 1, trace_id=TRACE, id=id).id for id in ("abc", "c" * 32, None, None)]
    assert ids[:2] == ["ba7816bf8f01cfea414140de5dae2223", "c" * 32]
    assert ids[2] != ids[3]


def test_a_comment_is_content(recorder):
    assert record_score("s", 1, trace_id=TRACE, comment="why").comment is None
    recorder.capture_content = True
    assert record_score("s", 1, trace_id=TRACE, comment="x" * 3000).comment == "x" * 1999 + "…"


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"name": " "}, ValueError, "name must have 1 to 200"),
        ({"value": None}, TypeError, "must be a number, not NoneType"),
        ({"value": float("nan")}, ValueError, "finite"),
        ({"value": 10**400}, ValueError, "finite"),
        ({"value": True, "data_type": "NUMERIC"}, TypeError, "a number, not bool"),
        ({"value": 0.5, "data_type": "BOOLEAN"}, ValueError, "True, False, 1 or 0"),
        ({"value": 1, "data_type": "TEXT"}, TypeError, "must be a string"),
        ({"value": "x" * 501}, ValueError, "1 to 500 characters"),
        ({"data_type": "LABEL"}, ValueError, "one of NUMERIC, BOOLEAN, CATEGORICAL, TEXT"),
        ({"trace_id": "request-7"}, ValueError, "trace_id must be 32 hex digits"),
        ({"observation_id": "b" * 16}, ValueError, "needs the trace_id"),
        ({"observation": "b" * 16}, TypeError, "must be an ObservationRef"),
        ({"observation": ObservationRef(TRACE), "trace_id": TRACE}, ValueError, "not both"),
        ({"id": ""}, ValueError, "id must have 1 to 200"),
        ({"comment": 1}, TypeError, "comment must be a string"),
        ({"metadata": []}, TypeError, "metadata must be a mapping"),
        ({"recorded_at": datetime(2026, 3, 1)}, ValueError, "needs a time zone"),
    ],
)
def test_a_wrong_argument_is_refused_even_with_no_backend(arguments, error, message):
    with pytest.raises(error, match=message):
        record_score(**{"name": "s", "value": 1} | arguments)
