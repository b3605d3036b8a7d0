"""A served flow keeps keys out of its replies, its log, its store and its traces."""

import base64
import logging

import openai
import pytest
from langgraph.graph import MessagesState

from studio.runtime.evaluation import RubricEvaluator
from studio.runtime.flow import START, GraphBuilder
from studio.runtime.testing import ScriptedJudge
from studio.runtime.tracing import JsonlBackend, LangfuseBackend, OtlpBackend, use_trace_backend
from tests.runtime.serving.calling import state
from tests.support.canaries import contents_of, leaks_in, refusing
from tests.support.trace_receiver import receiving

PATHS = ("/v1/traces", "/v1/logs", "/api/public/otel/v1/traces", "/api/public/scores")
LOGIN = base64.b64encode(b"pk-lf-1:sk-lf-canary-1").decode()


def flow(judge):
    def write(state):
        return {"messages": [("ai", "On Friday.")]}

    def own_client(state):
        with openai.OpenAI(base_url=judge.base_url, max_retries=0) as client:
            client.chat.completions.create(model="m", messages=[])

    config = judge.config(api_key="sk-canary-of-the-config")
    judged = RubricEvaluator("judged", {"clear": "It is clear."}, judge_llm=config)
    builder = GraphBuilder(MessagesState).node("write", write, evaluators=[judged])
    builder.node("own", own_client).edge(START, "write").edge("write", "own")
    return builder.compile()


@pytest.mark.parametrize("kind", [JsonlBackend, OtlpBackend, LangfuseBackend])
async def test_no_key_is_kept_when_every_endpoint_quotes_it(
    kind, serve, tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG, "studio")
    with ScriptedJudge(refusing) as judge, receiving() as receiver:
        variables = {
            "OPENAI_API_KEY": "sk-canary-of-the-shell-1",
            "TRACE_JSONL_PATH": str(tmp_path / "trace.jsonl"),
            "OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url,
            "OTEL_EXPORTER_OTLP_HEADERS": "authorization=Bearer%20canary-otlp-1",
            "LANGFUSE_BASE_URL": receiver.url,
            "LANGFUSE_PUBLIC_KEY": "pk-lf-1",
            "LANGFUSE_SECRET_KEY": "sk-lf-canary-1",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        quoted = {"message": f"Wrong: canary-otlp-1 sk-lf-canary-1 {LOGIN}"}
        receiver.refusals = {path: [(401, quoted)] for path in PATHS}
        backend = kind(capture_content=True)
        with use_trace_backend(backend):
            task = await (await serve(flow(judge))).send()
        assert backend.flush(30) is (kind is JsonlBackend), "a refused batch is lost"

    assert (state(task), len(judge.requests)) == ("failed", 2)
    assert "Incorrect API key provided: [key]" in caplog.text
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert "durable.db" in [file.name for file in files]
    traced = (
        (tmp_path / "trace.jsonl").read_bytes() if kind is JsonlBackend else receiver.everything()
    )
    assert b"judge_unauthorized" in traced
    kept = [repr(task), caplog.text, traced, *(it for file in files for it in contents_of(file))]
    assert [leak for each in kept for leak in leaks_in(each, LOGIN)] == []
