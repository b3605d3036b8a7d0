"""The example's Langfuse script, against a loopback server that is held to the SDK's API."""

import json
import runpy
import sys
import threading
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from langfuse.api import LangfuseAPI


def score(name, value, **metadata):
    times = dict.fromkeys(["timestamp", "createdAt", "updatedAt"], "2026-01-01T00:00:00Z")
    fixed = {"id": "1", "projectId": "p", "source": "API", "environment": "default", **times}
    return {**fixed, "dataType": "NUMERIC", "name": name, "value": value, "metadata": metadata}


PAGES = {
    None: {
        "data": [
            score("quality", 1, policyVariant="v1", passStatus=True),
            score("quality", 0.9, policyVariant="v2", passStatus=None),
        ],
        "meta": {"limit": 100, "cursor": "next"},
    },
    "next": {
        "data": [score("quality", 0.5, policyVariant="v1", passStatus=False), score("late", 1234)],
        "meta": {"limit": 100},
    },
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self.server.requests.append((url.path, query))
        known = self.headers["authorization"] == f"Basic {b64encode(b'pk:sk').decode()}"
        self.send_response(200 if known else 401)
        self.end_headers()
        self.wfile.write(json.dumps(PAGES[query.get("cursor")] if known else {}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def langfuse(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for name, value in {"BASE_URL": server.url, "PUBLIC_KEY": "pk", "SECRET_KEY": "sk"}.items():
            monkeypatch.setenv(f"LANGFUSE_{name}", value)
        yield server
        server.shutdown()


@pytest.fixture
def compare(studio, root, monkeypatch, capsys):
    studio("new", "agent", root, "--example", "observability")

    def compare(*arguments):
        monkeypatch.setattr(sys, "argv", ["compare_scores.py", *arguments])
        runpy.run_path(str(root / "scripts/compare_scores.py"), run_name="__main__")
        return capsys.readouterr().out

    return compare


def test_every_page_is_read_as_the_sdk_would_and_grouped_by_policy(compare, langfuse):
    assert compare("--name", "quality", "--name", "late", "--environment", "live") == (
        "name     policyVariant  samples  mean  min   max   passed  failed\n"
        "late     (none)         1        1234  1234  1234  0       0\n"
        "quality  v1             2        0.75  0.5   1     1       1\n"
        "quality  v2             1        0.9   0.9   0.9   0       0\n"
    )
    _, ours = langfuse.requests
    since = datetime.fromisoformat(ours[1]["fromTimestamp"])
    assert round((datetime.now(UTC) - since) / timedelta(days=1)) == 7

    with httpx.Client() as http:
        sdk = LangfuseAPI(base_url=langfuse.url, username="pk", password="sk", httpx_client=http)
        filters = {"name": "quality,late", "environment": "live", "from_timestamp": since}
        page = sdk.scores.get_many(
            limit=100, cursor="next", fields="details", data_type="NUMERIC", **filters
        )
    assert langfuse.requests[-1] == ours
    assert (page.data[0].metadata["policyVariant"], page.meta.cursor) == ("v1", None)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("SECRET_KEY", "wrong", "HTTP 401 .* Check its URL and keys"),
        ("BASE_URL", "", "Set LANGFUSE_BASE_URL"),
        ("BASE_URL", "nonsense", "No scores came from LANGFUSE_BASE_URL"),
    ],
)
def test_a_wrong_setting_is_named(compare, langfuse, monkeypatch, name, value, message):
    monkeypatch.setenv(f"LANGFUSE_{name}", value)
    with pytest.raises(SystemExit, match=message):
        compare()
