import json
import logging

import pytest

from studio.runtime.evaluation import EvaluationResult, evaluate, evaluator
from studio.runtime.hiding import Keys, keyless_logger
from studio.runtime.tracing import JsonlBackend, trace, use_trace_backend

KEY = "sk-0123456789"


@pytest.mark.parametrize(
    ("name", "value", "key"),
    [
        ("OPENAI_API_KEY", f" {KEY}\n", KEY),
        ("hf_token", KEY, KEY),
        ("PGPASSWORD", "correct horse battery staple", "correct horse battery staple"),
        ("AZURE_OPENAI_KEY", "0f" * 16, "0f" * 16),
        ("DATABASE_URL", "postgresql://me:p%40ssw0rd@db/app", "p@ssw0rd"),
        ("JUDGE_BASE_URL", "http://me:passw0rd@judge/v1", "bWU6cGFzc3cwcmQ="),
        ("JUDGE_BASE_URL", f"http://judge/v1?v=1&api-key={KEY}&n=2", KEY),
        ("DSN", "host=db password=passw0rd dbname=app", "passw0rd"),
        ("OTEL_EXPORTER_OTLP_HEADERS", f"a=b,Authorization=Bearer%20{KEY}", KEY),
        ("OTEL_EXPORTER_OTLP_HEADERS", f"x-team={KEY * 2}", KEY * 2),
    ],
)
def test_a_key_is_known_by_its_name_or_its_place(name, value, key):
    assert Keys.among({name: value}).hide(f"Wrong: {key}.") == "Wrong: [key]."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OPENAI_API_KEY", "not-needed"),
        ("OPENAI_API_KEY", "sk-1"),
        ("POSTGRES_PASSWORD", "12345678"),
        ("DATABASE_URL", "postgresql://postgres:postgres@db/app"),
        ("OUTPUT_KEY", "answer_v2"),
        ("PARTITION_KEY", "customer_support_tickets"),
        ("CACHE_KEY", "reports/2024/summary_v2_final"),
        ("JUDGE_MODEL", "qwen3-coder-30b-a3b-instruct"),
    ],
)
def test_a_stand_in_or_a_setting_is_left_as_it_is(name, value):
    assert Keys.among({name: value}).hide(value) == value


@pytest.mark.parametrize("spelt", [str, repr, json.dumps, lambda key: key.replace("/", r"\/")])
def test_a_line_of_json_loses_each_spelling_and_stays_json(spelt):
    for key in ("ab/cd+0123=", 'a"b\\c-한-012345'):
        line = json.dumps({"said": spelt(key)}, ensure_ascii=False).encode()
        assert json.loads(Keys([key]).hide_in_bytes(line)) == {"said": spelt("[key]")}


def test_a_key_that_holds_another_is_hidden_whole():
    assert Keys([KEY, f"{KEY}-more"]).hide(f"{KEY}-more") == "[key]"


def test_a_log_loses_the_key_in_its_message_and_in_its_traceback(monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    error = ValueError(f"100% wrong: {KEY}")
    keyless_logger("tests.keyless").log(logging.ERROR, "Failed: %s", error, exc_info=error)
    assert caplog.text.endswith("Failed: 100% wrong: [key]\nValueError: 100% wrong: [key]\n")


async def test_a_trace_loses_the_key_that_an_evaluator_quotes(monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    said = EvaluationResult(0.0, f"Refused: {KEY}", {"errors": [KEY]})
    backend = JsonlBackend(tmp_path / "trace.jsonl")
    with use_trace_backend(backend), trace("turn"):
        await evaluate("Hi", using=[evaluator("quotes")(lambda context: said)])
    backend.flush()
    written = (tmp_path / "trace.jsonl").read_text()
    assert "Refused: [key]" in written
    assert KEY not in written
