import json
import logging

import pytest

from studio.runtime.hiding import Keys, keyless_logger

KEY = "sk-0123456789"


@pytest.mark.parametrize(
    ("name", "value", "key"),
    [
        ("OPENAI_API_KEY", f" {KEY}\n", KEY),
        ("hf_token", KEY, KEY),
        ("PGPASSWORD", "correct horse battery staple", "correct horse battery staple"),
        ("AZURE_OPENAI_KEY", "f" * 32, "f" * 32),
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
