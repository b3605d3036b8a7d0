"""What a trace backend costs an answer, and exit: python -m tests.benchmarks.tracing

Answers are in milliseconds of CPU time, so that a busy machine changes them little.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

ANSWERS = 2_000


def answer_and_report():
    from langgraph.graph import MessagesState

    from studio.runtime.evaluation import OutputReadyEvaluator
    from studio.runtime.flow import START, GraphBuilder
    from studio.runtime.tracing import current_backend, trace

    evaluators = [OutputReadyEvaluator("first"), OutputReadyEvaluator("second")]
    builder = GraphBuilder(MessagesState).node(
        "answer", lambda state: {"messages": [("ai", "Hello. " * 100)]}, evaluators=evaluators
    )
    graph = builder.edge(START, "answer").compile()
    own, began = [], time.process_time()
    for _ in range(ANSWERS):
        started = time.thread_time()
        with trace("turn"):
            graph.invoke({"messages": [("user", "Hi")]})
        own.append((time.thread_time() - started) * 1000)
    whole = (time.process_time() - began) * 1000 / ANSWERS
    backend = current_backend()
    print(
        f"first answer {own[0]:4.1f}  median answer {statistics.median(own):4.2f}  "
        f"all threads {whole:4.2f}  dropped {backend.stats().dropped if backend else 0:5}",
        flush=True,
    )


def measure(label, backend, url="", **variables):
    ours = ("TRACE_", "OTEL_", "LANGFUSE_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    environment |= {"TRACE_BACKEND": backend, "OTEL_EXPORTER_OTLP_ENDPOINT": url, **variables}
    environment |= {"LANGFUSE_HOST": url, "LANGFUSE_PUBLIC_KEY": "p", "LANGFUSE_SECRET_KEY": "s"}
    with subprocess.Popen(
        [sys.executable, "-m", "tests.benchmarks.tracing", "answer"],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as child:
        report, ended = child.stdout.readline().rstrip(), time.perf_counter()
    print(f"{label:18} {report}  exit {time.perf_counter() - ended:.1f} s", flush=True)


def main():
    from tests.support.trace_receiver import receiving

    measure("none", "none")
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/traces.jsonl"
        measure("jsonl", "jsonl", TRACE_JSONL_PATH=path)
        measure("jsonl, content", "jsonl", TRACE_JSONL_PATH=path, TRACE_CAPTURE_CONTENT="true")
    for backend in ("otlp", "langfuse"):
        with receiving() as receiver:
            measure(backend, backend, receiver.url)
        with receiving() as receiver:
            receiver.answering.clear()
            measure(f"{backend}, hung", backend, receiver.url)


if __name__ == "__main__":
    answer_and_report() if sys.argv[1:] == ["answer"] else main()
