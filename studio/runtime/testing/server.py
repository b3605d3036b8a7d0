"""The scripted judge's OpenAI-compatible server."""

import json
import socket
import threading
from collections.abc import Collection
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from weakref import WeakSet

from studio.runtime.config import LLMConfig
from studio.runtime.models.chat import count_words
from studio.runtime.testing.script import JudgeRequest, Line, ScriptedReply

MODEL = "scripted-judge"


class ScriptedJudge:
    """Serves its replies in order, and then repeats the last, while its `with` block is open.

    It judges nothing. A function in the script is given the request, and returns the reply.
    `formats` are the response formats that it accepts.
    """

    def __init__(
        self,
        *replies: Line,
        api_key: str | None = None,
        formats: Collection[str] = ("json_schema", "json_object"),
        port: int = 0,
    ) -> None:
        self.requests: list[JudgeRequest] = []
        self.api_key = api_key
        self.formats = formats
        self._port = port
        self._lock = threading.Lock()
        self._server: _Server | None = None
        self.script(*replies)

    def script(self, *replies: Line) -> None:
        """Replace what is left of the script."""
        with self._lock:
            self._lines = list(replies)

    @property
    def base_url(self) -> str:
        if self._server is None:
            raise RuntimeError("Start the judge first: `with ScriptedJudge(1.0) as judge:`.")
        return f"http://127.0.0.1:{self._server.server_port}/v1"

    def config(self, **fields: Any) -> LLMConfig:
        ours: dict[str, Any] = {"model": MODEL, "base_url": self.base_url, "api_key": self.api_key}
        return LLMConfig(**ours | fields)

    def environment(self, prefix: str = "JUDGE") -> dict[str, str]:
        """The variables that point a project here. The blank ones override those of `.env`."""
        values = {"MODEL": MODEL, "BASE_URL": self.base_url, "API_KEY": self.api_key or ""}
        return {f"{prefix}_{name}": value for name, value in (values | {"MODEL_ID": ""}).items()}

    def __enter__(self) -> Self:
        self._server = _Server(self._port)
        self._server.judge = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._server is not None:
            self._server.shutdown()
            self._server.server_close()

    def _reply_to(self, request: JudgeRequest) -> ScriptedReply:
        form = (request.body.get("response_format") or {}).get("type")
        with self._lock:
            self.requests.append(request)
            if request.path.partition("?")[0] != "/v1/chat/completions":
                return ScriptedReply("There is no such path.", 404)
            if self.api_key and request.headers.get("authorization") != f"Bearer {self.api_key}":
                return ScriptedReply("The key is wrong.", 401)
            if form and form not in self.formats:
                return ScriptedReply(f"response_format {form} is not supported.", 400)
            if not self._lines:
                return ScriptedReply("The script is empty.", 410)
            line = self._lines.pop(0) if len(self._lines) > 1 else self._lines[0]
        said = line(request) if callable(line) else line
        return said if isinstance(said, ScriptedReply) else ScriptedReply(said)


class _Server(ThreadingHTTPServer):
    judge: ScriptedJudge
    request_queue_size = 128

    def __init__(self, port: int) -> None:
        self._connections: WeakSet[socket.socket] = WeakSet()
        super().__init__(("127.0.0.1", port), _Handler)

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, address = super().get_request()
        self._connections.add(connection)
        return connection, address

    def server_close(self) -> None:
        """A reply that is under way still goes out, and no connection takes another request."""
        super().server_close()
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RD)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    # Connections are kept, as a real endpoint's are.
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # The caller may have given up.
        with suppress(OSError):
            super().handle()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = JudgeRequest(self.path, headers, body)
        reply = self.server.judge._reply_to(request)
        payload = json.dumps(_document(reply, request)).encode()
        self.send_response(reply.status)
        ours = {"content-type": "application/json", "content-length": str(len(payload))}
        if reply.headers:
            # They may misstate the length, and then only the connection's end marks the reply's.
            ours["connection"] = "close"
        for name, value in (ours | dict(reply.headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _document(reply: ScriptedReply, request: JudgeRequest) -> dict[str, object]:
    text = reply.text_for(request)
    if reply.status != 200:
        return {"error": {"message": text}}
    asked, said = reply.input_tokens or count_words(request.prompt), count_words(text)
    message = {"role": "assistant", "content": text, "refusal": reply.refusal}
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request.body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": reply.finish_reason}],
        "usage": {"prompt_tokens": asked, "completion_tokens": said, "total_tokens": asked + said},
    }
