"""What a trace backend costs an answer, and the process's exit.

A new process gives 2,000 answers back to back, each from one node with two evaluators. An answer's
cost is processor time: the median on its own thread, and the mean over all threads, which takes in
the sending and the one-time imports. The exit is by the clock.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

from tests.benchmarks.measuring import Amount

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
        own.append(time.thread_time() - started)
    whole = (time.process_time() - began) / ANSWERS
    backend = current_backend()
    dropped = backend.stats().dropped if backend else 0
    print(json.dumps([statistics.median(own), whole, dropped]), flush=True)


def figures(label, backend, url="", **variables):
    ours = ("TRACE_", "OTEL_", "LANGFUSE_")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    environment |= {"TRACE_BACKEND": backend, "OTEL_EXPORTER_OTLP_ENDPOINT": url, **variables}
    environment |= {"LANGFUSE_HOST": url, "LANGFUSE_PUBLIC_KEY": "p", "LANGFUSE_SECRET_KEY": "s"}
    with subprocess.Popen(
        [sys.executable, "-m", __name__],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as child:
        own, whole, dropped = json.loads(child.stdout.readline())
        ended = time.perf_counter()
    yield Amount(f"{label}: the exit", time.perf_counter() - ended, "s")
    yield Amount(f"{label}: an answer's thread", own, "s")
    yield Amount(f"{label}: all threads", whole, "s")
    yield Amount(f"{label}: dropped", dropped, "records")


def measure():
    from tests.support.trace_receiver import receiving

    yield from figures("none", "none")
    with tempfile.TemporaryDirectory() as folder:
        file = {"TRACE_JSONL_PATH": f"{folder}/traces.jsonl"}
        yield from figures("jsonl", "jsonl", **file)
        yield from figures("jsonl, content", "jsonl", **file, TRACE_CAPTURE_CONTENT="true")
    for backend in ("otlp", "langfuse"):
        with receiving() as receiver:
            yield from figures(backend, backend, receiver.url)
        with receiving() as receiver:
            receiver.answering.clear()
            yield from figures(f"{backend}, hung", backend, receiver.url)


if __name__ == "__main__":
    answer_and_report()
