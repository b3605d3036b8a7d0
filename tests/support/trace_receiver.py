"""A receiver on loopback that decodes what the otlp and langfuse backends send."""

import gzip
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.spans, self.events, self.scores = [], [], [], []
        # Path to the (status, JSON) replies to give before accepting again.
        self.refusals = {}
        self.reached = threading.Event()
        self.answering = threading.Event()
        self.answering.set()

    def span(self, name):
        (found,) = [span for span in self.spans if span.name == name]
        return found

    def event(self, name):
        (found,) = [e for e in self.events if e.attributes["gen_ai.evaluation.name"] == name]
        return found

    def everything(self):
        return b"".join(request.body for request in self.requests)

    def take(self, path, body):
        if path.endswith("/v1/traces"):
            for group in ExportTraceServiceRequest.FromString(body).resource_spans:
                for scoped in group.scope_spans:
                    self.spans += [_span(span, scoped.scope, group) for span in scoped.spans]
        elif path.endswith("/v1/logs"):
            for group in ExportLogsServiceRequest.FromString(body).resource_logs:
                for scoped in group.scope_logs:
                    self.events += map(_event, scoped.log_records)
        elif path == "/api/public/scores":
            self.scores += json.loads(body)
            return 202, {"message": "Accepted"}
        else:
            return 404, {}
        return 200, None


@contextmanager
def receiving():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.answering.set()
            receiver.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.headers["content-encoding"] == "gzip":
            body = gzip.decompress(body)
        receiver.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        receiver.reached.set()
        receiver.answering.wait()
        refusals = receiver.refusals.get(self.path)
        status, document = refusals.pop(0) if refusals else receiver.take(self.path, body)
        reply = b"" if document is None else json.dumps(document).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("retry-after", "0")
            self.send_header("content-length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    def log_message(self, *arguments):
        pass


def _attributes(holder):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in holder.attributes}


def _span(span, scope, group):
    return SimpleNamespace(
        name=span.name,
        trace_id=span.trace_id.hex(),
        id=span.span_id.hex(),
        parent_id=span.parent_span_id.hex() or None,
        start=span.start_time_unix_nano,
        end=span.end_time_unix_nano,
        error=span.status.message if span.status.code == span.status.STATUS_CODE_ERROR else None,
        attributes=_attributes(span),
        scope=(scope.name, scope.version, _attributes(scope)),
        resource=_attributes(group.resource),
    )


def _event(event):
    return SimpleNamespace(
        name=event.event_name,
        trace_id=event.trace_id.hex(),
        span_id=event.span_id.hex() or None,
        body=event.body.string_value,
        attributes=_attributes(event),
    )
