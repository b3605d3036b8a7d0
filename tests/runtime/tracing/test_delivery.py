import asyncio
import gc
import threading

import pytest

from studio.runtime.evaluation import OutputReadyEvaluator, evaluate
from studio.runtime.tracing import (
    JsonlBackend,
    LangfuseBackend,
    ObservationRef,
    OtlpBackend,
    TraceBackend,
    flush_traces,
    trace,
    use_trace_backend,
)

BACKENDS = {
    "otlp": OtlpBackend,
    "langfuse": lambda url, **options: LangfuseBackend(
        base_url=url, public_key="pk", secret_key="sk", **options
    ),
}


def settings(name, receiver):
    return {
        "TRACE_BACKEND": name,
        "OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url,
        "OTEL_SERVICE_NAME": "support",
        "LANGFUSE_HOST": receiver.url,
        "LANGFUSE_PUBLIC_KEY": "pk",
        "LANGFUSE_SECRET_KEY": "sk",
    }


@pytest.mark.parametrize("name", BACKENDS)
def test_a_hung_receiver_holds_up_no_answer_and_drops_are_counted(name, receiver, turn, caplog):
    receiver.answering.clear()
    backend = BACKENDS[name](receiver.url, queue_size=5)
    with use_trace_backend(backend), trace("first"):
        pass
    assert backend.flush(0) is False
    assert receiver.reached.wait(30)
    assert [turn(backend, flush=False).answer for _ in range(3)] == ["private answer"] * 3
    stats = backend.stats()
    assert (stats.pending, stats.dropped) == (6, {"otlp": 31, "langfuse": 19}[name])
    assert caplog.text.count("its queue of 5 is full") == 1
    receiver.answering.set()
    backend.flush(30)
    assert backend.stats().delivered == 6


@pytest.mark.parametrize("name", BACKENDS)
def test_a_malformed_record_takes_no_other_with_it(name, receiver, caplog):
    backend, made_up = BACKENDS[name](receiver.url), ObservationRef("request-7")
    with use_trace_backend(backend):
        asyncio.run(evaluate("Hi", using=[OutputReadyEvaluator()], observation=made_up))
        with trace("half \ud800"), trace(7):
            pass
    assert backend.flush(30) is False
    assert [span.name for span in receiver.spans] == ["half ?"]
    assert "32 and 16 lower-case hex digits" in caplog.text


def test_a_flush_reports_drops_since_the_last_one(tmp_path):
    backend = JsonlBackend(tmp_path / "traces.jsonl", queue_size=1)
    with use_trace_backend(backend):
        while not backend.stats().dropped:
            with trace("turn"):
                pass
        assert [flush_traces(30), flush_traces(30)] == [False, True]


def test_a_flush_that_raises_is_a_failed_flush():
    class Broken(TraceBackend):
        def flush(self, timeout_seconds=None):
            raise OSError

    assert flush_traces() is True
    with use_trace_backend(Broken()):
        assert flush_traces() is False


def test_a_backend_that_is_let_go_finishes_its_work_and_ends_its_thread(tmp_path):
    before = set(threading.enumerate())
    with use_trace_backend(JsonlBackend(tmp_path / "traces.jsonl")), trace("turn"):
        (thread,) = set(threading.enumerate()) - before
    gc.collect()
    thread.join(30)
    assert not thread.is_alive()
    assert '"name":"turn"' in (tmp_path / "traces.jsonl").read_text()


def test_a_short_script_imports_no_library_for_its_answer_and_sends_at_exit(python, receiver):
    program = """
        import sys
        from studio.runtime.tracing import check_trace_backend, record_score, trace

        check_trace_backend()
        print([name for name in ("opentelemetry.trace", "requests") if name in sys.modules])
        with trace("turn"):
            record_score("solved", True)
    """
    assert python(program, **settings("otlp", receiver)) == "[]\n"
    assert receiver.span("turn").resource["service.name"] == "support"
    assert receiver.event("solved").trace_id == receiver.span("turn").trace_id


def test_the_hosts_globals_are_left_alone_and_a_fork_during_our_imports_works(python, receiver):
    program = """
        import logging, os, sys, time
        from studio.runtime.tracing import *

        with trace("preload"):
            pass
        flush_traces(0)
        while "langfuse" not in sys.modules:
            time.sleep(0.001)
        if os.fork() == 0:
            with trace("worker"):
                pass
            os._exit(0 if flush_traces(30) else 1)
        with use_trace_backend(OtlpBackend()):
            with trace("other"):
                record_score("solved", True)
            assert flush_traces(30)
        assert os.wait()[1] == 0 and flush_traces(30)

        from langfuse._client.resource_manager import LangfuseResourceManager
        from opentelemetry import logs, trace

        print(type(trace.get_tracer_provider()).__name__, type(logs.get_logger_provider()).__name__)
        print(LangfuseResourceManager._instances, logging.getLogger("httpx").handlers)
    """
    printed = python(program, **settings("langfuse", receiver))
    assert printed == "ProxyTracerProvider ProxyLoggerProvider\n{} []\n"
    assert sorted(span.name for span in receiver.spans) == ["other", "preload", "worker"]


def test_exit_waits_only_so_long_for_a_stuck_file_and_flushes_a_custom_backend(python, tmp_path):
    program = f"""
        import logging, os, sys
        from studio.runtime.tracing import *
        from studio.runtime.tracing import backend

        class Custom(TraceBackend):
            def flush(self, timeout_seconds=None):
                print("flushed")

        logging.basicConfig(stream=sys.stdout, format="%(message)s")
        backend.FLUSH_SECONDS = 0.05
        os.mkfifo(path := {str(tmp_path / "unread")!r})
        set_trace_backend(Custom())
        with use_trace_backend(JsonlBackend(path)), trace("turn"):
            pass
    """
    assert python(program) == "JsonlBackend had not sent 1 record at exit.\nflushed\n"
