import tomllib
from importlib import metadata
from pathlib import Path

import pytest

from studio.runtime.tracing import (
    JsonlBackend,
    NullBackend,
    TraceConfigError,
    backend,
    check_trace_backend,
    choice,
    current_backend,
    set_trace_backend,
    trace,
    use_trace_backend,
)

LANGFUSE = "TRACE_BACKEND=langfuse LANGFUSE_PUBLIC_KEY=pk LANGFUSE_SECRET_KEY=sk-private"


@pytest.fixture(autouse=True)
def nothing_chosen(monkeypatch, tmp_path):
    monkeypatch.setattr(backend, "_process_choice", None)
    monkeypatch.setattr(choice, "_made", {})
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("value", ["", "none", " NONE\r"])
def test_none_is_no_backend(monkeypatch, value):
    monkeypatch.setenv("TRACE_BACKEND", value)
    assert check_trace_backend() is None


def test_the_variable_counts_even_if_it_is_set_after_the_first_use(monkeypatch, tmp_path):
    assert current_backend() is None
    monkeypatch.setenv("TRACE_BACKEND", " JsonL ")
    monkeypatch.setenv("TRACE_JSONL_PATH", " logs/a.jsonl ")
    made = current_backend()
    assert (type(made), made.path) == (JsonlBackend, tmp_path / "logs/a.jsonl")
    assert made.capture_content is False
    assert check_trace_backend() is made


@pytest.mark.parametrize("chosen", [None, NullBackend()])
@pytest.mark.parametrize("value", ["jsonl", "wrong"])
def test_a_choice_in_code_wins(monkeypatch, caplog, chosen, value):
    monkeypatch.setenv("TRACE_BACKEND", value)
    with use_trace_backend(chosen):
        assert check_trace_backend() is chosen
    set_trace_backend(chosen)
    assert check_trace_backend() is chosen
    assert caplog.messages == []


@pytest.mark.parametrize(
    ("variables", "cure"),
    [
        ("TRACE_BACKEND=jaeger", "'jaeger'. Set it to none, jsonl, otlp or langfuse"),
        ("TRACE_BACKEND=jsonl TRACE_CAPTURE_CONTENT=maybe", "Set it to true or false"),
        ("TRACE_BACKEND=jsonl TRACE_JSONL_PATH=.", "TRACE_JSONL_PATH must name a file"),
        ("TRACE_BACKEND=otlp OTEL_EXPORTER_OTLP_PROTOCOL=GRPC", "Set it to http/protobuf"),
        ("TRACE_BACKEND=otlp OTEL_EXPORTER_OTLP_ENDPOINT=private:4318", "starts with http://"),
        ("TRACE_BACKEND=langfuse LANGFUSE_PUBLIC_KEY=pk", "needs LANGFUSE_SECRET_KEY"),
        (f"{LANGFUSE} LANGFUSE_HOST=http://private:port", "LANGFUSE_HOST must be an address"),
        (f"{LANGFUSE} LANGFUSE_SAMPLE_RATE=50%", "must be a number from 0 to 1"),
        (f"{LANGFUSE} LANGFUSE_TRACING_ENVIRONMENT=a/b", "letters, digits, hyphens"),
    ],
)
def test_a_wrong_setting_is_logged_once_and_fails_only_the_check(
    monkeypatch, caplog, receiver, variables, cure
):
    monkeypatch.setenv("LANGFUSE_HOST", receiver.url)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
    for variable in variables.split():
        monkeypatch.setenv(*variable.split("="))
    with trace("first"), trace("second"):
        assert current_backend() is None
    with pytest.raises(TraceConfigError, match=cure) as raised:
        check_trace_backend()
    assert caplog.messages == [f"Nothing is being traced. {raised.value}"]
    assert "private" not in caplog.text


@pytest.mark.parametrize("extra", ["otlp", "langfuse"])
@pytest.mark.parametrize(
    "version", [lambda name: "1.9.0", lambda name: metadata.metadata("absent")]
)
def test_a_missing_or_old_extra_gives_the_command_that_installs_it(monkeypatch, extra, version):
    monkeypatch.setattr(metadata, "version", version)
    monkeypatch.setenv("TRACE_BACKEND", extra)
    with pytest.raises(TraceConfigError) as raised:
        check_trace_backend()
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text("utf-8"))
    requirements = project["project"]["optional-dependencies"][extra]
    names = " ".join(f'"{each}"' for each in sorted(requirements))
    assert str(raised.value).endswith(f"python -m pip install {names}")
