"""Whatever is sent to a route, it answers with no 500 and no traceback, and damages no file.

Requests start from those that the pages make, with real ids, as others would stop at validation.
"""

import ast
import json
import logging
import re
import socket
import sqlite3
import subprocess
import sys
import tomllib
import zlib
from collections import defaultdict
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from itertools import product
from pprint import pformat
from unittest import mock
from urllib.parse import parse_qsl, quote, urlsplit

import hypothesis
import pytest
import requests
import schemathesis
from hypothesis import strategies as st
from schemathesis import GenerationMode
from starlette.routing import compile_path

from studio.playground import launch
from studio.web.guard import MAX_BODY_BYTES
from studio.web.view import HEADER
from tests.support.browsing import Ask, view_header
from tests.support.effort import effort
from tests.support.furnished import NAME, POLICY, furnished

# A generated request may name a judge's address, or write code, and the next may run the flow.
FENCE = """\
import sys
def fence(event, arguments):
    if event == "socket.getaddrinfo":
        place = arguments[:2]
    elif event in ("socket.connect", "socket.sendto"):
        place = arguments[1][:2]
    else:
        return
    if place not in (("127.0.0.1", PORT), (b"127.0.0.1", PORT)):
        raise PermissionError("Only the test's judge may be called.")
sys.addaudithook(fence)
"""
STREAM = "/_ui/events"
ODD_TEXTS = ["\0", "\ud800", "9" * 19, '{"a":' * 2_000]
ODD_TEXTS += effort([], ["", "-1", "9" * 5_000, "²", "nan", "1e999", "../x", "a\nb", "[" * 5_000])
ODD_VALUES = ["\0", "\ud800", 2**63, *effort([], [-(2**70), 0, 1e308, "", "9" * 5_000, "../x"])]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with furnished(tmp_path_factory.mktemp("generated")) as made:
        fence = FENCE.replace("PORT", str(urlsplit(made.judge.base_url).port))
        with mock.patch.object(launch, "_BOOT", fence + launch._BOOT):
            yield made


@pytest.fixture(scope="module")
def real(home):
    """For each operation of the schema, requests that make sense."""
    walk = home.walk(alike=1)
    asks = [*(ask for ask, _ in walk.replies), *walk.posts, *_asks_of_scripts(home, walk)]
    found = {}
    for path, methods in home.app.app.openapi()["paths"].items():
        pattern = _pattern_of(path)
        for method in map(str.upper, methods):
            found[method, path] = [
                ask
                for ask in asks
                if ask.method == method and pattern.match(urlsplit(ask.url).path)
            ]
    del found["GET", STREAM]  # It takes nothing, and never ends.
    missing = [operation for operation, asks in found.items() if not asks]
    assert not missing, f"No page makes these requests. Add them to _asks_of_scripts: {missing}"
    return found


def _pattern_of(path):
    return compile_path(path.replace("{path}", "{path:path}"))[0]


def _deleting(real, does=True):
    ends = ("delete", "prune", "remove")
    return {each: asks for each, asks in real.items() if each[1].endswith(ends) == does}


def _asks_of_scripts(home, walk):
    """Those that TypeScript makes, and those of buttons that no page has just now."""
    view = {"flow": NAME}
    for path in ("definition", "gone", "palette", "palette/runs?text=1", "project"):
        yield Ask("GET", f"/_ui/{path}", view | {"visit": ["x", 1], "run": "gone"})
    yield Ask("GET", "/api/files/app/evaluation.py")
    yield Ask("PUT", "/api/files/app/new.py")
    policy = {"path": "app/evaluation.py", "text": POLICY, "flow": NAME}
    for path in ("review", "new-evaluator", "policy"):
        yield Ask("POST", f"/_ui/code/{path}", json=policy)
    spot = {"line": 1, "column": 5, "name": "x"}
    yield Ask("POST", "/_ui/code/symbols/hover", json=policy | spot)
    case = {
        "path": "cases/en/one.json",
        "text": home.client.get("/api/files/cases/en/one.json").text,
    }
    for path in ("review", "format-case"):
        yield Ask("POST", f"/_ui/code/{path}", json=case)
    for path in ("reload", "policy", "trial/cancel", "calibration/cancel"):
        yield Ask("POST", f"/_ui/{path}", view)
    yield Ask("POST", "/_ui/runs", view, {"input": "Hi"})
    yield Ask("POST", "/_ui/runs", view, {"input": '{"messages": ["Hi"], "n": 1}'})
    yield Ask("POST", "/_ui/chat", view, {"message": "Hi", "fields": '{"n": "1"}'})
    yield Ask("POST", "/_ui/runs/prune", view, {"prune": "count", "keep": "99", "newest": "99"})
    trial = {"path": "app/evaluation.py", "draft": POLICY, "runs": "5", "node": "x"}
    yield Ask("POST", "/_ui/trial", view, trial)
    for ask in walk.posts:
        if ask.url in ("/_ui/wiring", "/_ui/structure"):
            yield replace(ask, form=ask.form | {"action": "save", "timeout": "5"})
            yield replace(ask, form=ask.form | {"action": "harness:on"})
        start, _, verb = ask.url.rpartition("/")
        others = {"repeat": ("release", "retry"), "delete": ("cancel", "resume")}.get(verb, ())
        if start != "/_ui/runs":
            yield from (replace(ask, url=f"{start}/{other}") for other in others)


class Judged:
    """Sends requests, and keeps what was wrong with their replies."""

    def __init__(self, home):
        self.home, self.faults, self.statuses = home, {}, defaultdict(set)

    def note(self, operation, request, status, text):
        self.statuses[operation].add(status)
        if status >= 500 or ("Traceback (most recent call last)" in text and status >= 400):
            self.faults.setdefault(operation, []).append(ascii(request)[:600])

    def send(self, operation, ask):
        reply = ask.send(self.home.client)
        self.note(operation, ask, reply.status_code, reply.text)
        return reply


@pytest.fixture
def judged(home, caplog):
    # Uvicorn's logger keeps its records to itself.
    logging.getLogger("uvicorn.error").addHandler(caplog.handler)
    yield Judged(home)
    logging.getLogger("uvicorn.error").removeHandler(caplog.handler)


def assert_unharmed(judged, caplog):
    raised = {ascii(each.exc_info[1])[:200] for each in caplog.records if each.exc_info}
    assert (judged.faults, raised) == ({}, set()), pformat((judged.faults, raised), width=700)
    root = judged.home.project.root
    for file in root.rglob("*"):
        if parse := {".py": ast.parse, ".json": json.loads}.get(file.suffix):
            parse(file.read_bytes())
        elif file.suffix == ".toml":
            tomllib.loads(file.read_text("utf-8-sig"))
        elif file.suffix == ".db":
            with closing(sqlite3.connect(file)) as database:
                assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
    assert {path.name for path in root.parent.iterdir()} == {NAME, f"{NAME}.jsonl"}


def test_a_worker_behind_the_fence_reaches_one_port_only():
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as other,
    ):
        ports = [each.getsockname()[1] for each in (one, other)]
        calls = "".join(
            f"socket.socket().connect(('127.0.0.1', {at})); print({at})\n" for at in ports
        )
        program = f"{FENCE.replace('PORT', str(ports[0]))}import socket\n{calls}"
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == f"{ports[0]}\n"
    assert "PermissionError" in done.stderr


def test_every_route_that_takes_a_body_refuses_one_over_the_limit(home, real):
    body = b"x" * (MAX_BODY_BYTES + 1)
    asks = [asks[0] for (method, _), asks in real.items() if method != "GET"]
    for ask in asks[:: effort(10, 1)]:
        assert home.client.request(ask.method, ask.url, content=body).status_code == 413


def test_an_id_past_the_databases_integers_is_not_found(home, real):
    rerun = real["POST", "/_ui/runs/{run_id}/rerun"][0]
    huge = re.sub(r"visit=\d+", f"visit={2**63}", rerun.url)
    for url in (huge, f"/_ui/versions/{2**63}/restore"):
        assert home.client.post(url).status_code == 404


def test_a_body_that_is_not_what_its_route_reads_harms_nothing(home, real, judged, caplog):
    part = b'--x\r\nContent-Disposition: form-data; name="%s"%s\r\n\r\n%s\r\n--x--\r\n'
    for operation, asks in real.items():
        if not (ask := next((each for each in asks if each.form or each.json), None)):
            continue
        fields = [name.encode() for name in ask.form or ask.json]
        bodies = [
            ("application/json", b"[" * 100_000),
            ("application/json", b'{"line": %s}' % (b"9" * 5_000)),
            ("application/json", b'{"path": "\xff"}'),
            ("application/x-www-form-urlencoded", b"a=1&" * 2_000),
            ("multipart/form-data; boundary=x", b"--y\r\n"),
            ("multipart/form-data; boundary=x", part % (fields[0], b'; filename="f"', b"1")),
            # A lone surrogate, which only such an encoding can bring into a form.
            *(
                ("multipart/form-data; boundary=x; charset=utf-7", part % (name, b"", b"+2AA-"))
                for name in fields
            ),
        ]
        for kind, body in bodies[: effort(1, None)]:
            headers = view_header(ask.view) | {"Content-Type": kind}
            reply = home.client.post(ask.url, headers=headers, content=body)
            judged.note(operation, (kind, body[:100]), reply.status_code, reply.text)
    assert_unharmed(judged, caplog)


def test_a_save_of_odd_text_or_to_an_odd_path_is_whole_or_changes_nothing(home, judged, caplog):
    texts = [odd.encode(errors="surrogatepass") for odd in ODD_TEXTS]
    for name, text in product(("app/__init__.py", "pyproject.toml", "cases/en/two.json"), texts):
        file, url = home.project.root / name, f"/api/files/{name}"
        before, saved = file.read_bytes(), home.client.get(url).headers["etag"]
        reply = home.client.put(url, content=text, headers={"If-Match": saved})
        judged.note(name, text[:100], reply.status_code, reply.text)
        assert file.read_bytes() == (text if reply.is_success else before)
        file.write_bytes(before)
    for text in texts:
        url = f"/api/files/{quote(text, safe='')}.md"
        reply = home.client.put(url, content="Hi", headers={"If-None-Match": "*"})
        judged.note("a path", text[:100], reply.status_code, reply.text)
        assert home.client.get(url).is_success == reply.is_success
    assert_unharmed(judged, caplog)


def test_schemathesis_finds_no_request_that_does_harm(real, judged, caplog):
    send_generated(judged, _deleting(real, False))
    assert_unharmed(judged, caplog)
    accepted = [each for each in judged.statuses.values() if min(each) < 400]
    assert len(accepted) > len(real) / 2, "Most routes must get past validation."


def test_an_odd_value_in_any_field_of_a_real_request_harms_nothing(real, judged, caplog):
    send_odd_values(judged, _deleting(real, False))
    assert_unharmed(judged, caplog)


def test_nor_does_either_harm_the_routes_that_delete(real, judged, caplog):
    """These are last, as the others need the records."""
    send_odd_values(judged, _deleting(real))
    send_generated(judged, _deleting(real))
    assert_unharmed(judged, caplog)


def send_odd_values(judged, real):
    for operation, asks in real.items():
        tried = set()
        for place, odd in (each for ask in asks for each in _with_one_odd_value(operation[1], ask)):
            is_in_sample = zlib.crc32(ascii((operation, place)).encode()) % effort(16, 1) == 0
            if is_in_sample and place not in tried:
                tried.add(place)
                judged.send(operation, odd)


def _with_one_odd_value(path, ask):
    """Each such request, and what sets it apart from others of its route."""
    address = urlsplit(ask.url)
    named = _pattern_of(path).match(address.path).groupdict()
    query = dict(parse_qsl(address.query, keep_blank_values=True))
    kind = (ask.view.get("page") or ask.view.get("focus") or {}).get("kind")
    kind = kind, (ask.form or {}).get("action") == "save"
    for odd in ODD_TEXTS:
        spelt = quote(odd, safe="", errors="surrogatepass")
        for name in named:
            yield (
                (name, odd),
                replace(ask, url=f"{path.format(**named | {name: spelt})}?{address.query}"),
            )
        for name in query:
            others = "&".join(f"{key}={quote(text)}" for key, text in query.items() if key != name)
            yield (name, odd), replace(ask, url=f"{address.path}?{others}&{name}={spelt}")
        for name in ask.form or ():
            yield (kind, name, odd), replace(ask, form=ask.form | {name: odd})
    for name, text in (ask.form or {}).items():
        if re.match(r'\{"', text):
            for place, value in _odd_copies(json.loads(text)):
                yield (kind, name, place), replace(ask, form=ask.form | {name: json.dumps(value)})
    for place, value in _odd_copies(ask.json or {}):
        yield ("json", ask.json.get("path"), place), replace(ask, json=value)
    for place, view in _odd_copies(ask.view):
        yield ("view", kind if place[0] != "flow" else None, place), replace(ask, view=view)


def _odd_copies(value):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            for place, odd in _odd_copies(item):
                copy = value.copy()
                copy[key] = odd
                yield (key, *place), copy
    else:
        fitting = [
            odd for odd in ODD_VALUES if isinstance(odd, str) != isinstance(value, int | float)
        ]
        yield from (((odd,), odd) for odd in fitting)


def send_generated(judged, real):
    home = judged.home
    document = deepcopy(home.app.app.openapi())
    for (method, path), asks in real.items():
        _add_real_values(document["paths"][path][method.lower()], path, asks)
    schema = schemathesis.openapi.from_dict(document)
    modes = effort([GenerationMode.POSITIVE], list(GenerationMode))
    with requests.Session() as session:
        session.trust_env = False
        session.headers["Authorization"] = home.client.headers["Authorization"]
        for (method, path), mode in product(real, modes):
            for case in _examples(schema[path][method], mode, real[method, path]):
                reply = case.call(str(home.client.base_url), session, max_redirects=0, timeout=60)
                request = (reply.request.url, reply.request.body, case.headers)
                judged.note((method, path), request, reply.status_code, reply.text)
    assert judged.statuses.keys() == real.keys()


def _case(draw, operation, mode, asks):
    """A generated request, in which any of the parts may be those of one real request."""
    case, ask = draw(operation.as_strategy(mode)), draw(st.sampled_from(asks))
    address = urlsplit(ask.url)
    parts = {
        "path_parameters": _pattern_of(operation.path).match(address.path).groupdict(),
        "query": dict(parse_qsl(address.query)),
        "body": ask.json or ask.form,
        "headers": dict(case.headers or {}) | view_header(ask.view),
    }
    parts = {name: part for name, part in parts.items() if part}
    generated = draw(st.sets(st.sampled_from(list(parts))))
    for name in parts.keys() - generated:
        setattr(case, name, parts[name])
    return case


def _examples(operation, mode, asks):
    drawn = []

    @hypothesis.seed(9)
    @hypothesis.settings(
        max_examples=effort(2, 25),
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(st.data())
    def draw(data):
        drawn.append(_case(data.draw, operation, mode, asks))

    draw()
    return drawn


def _add_real_values(operation, path, asks):
    """The schema knows neither the view's header nor a form's fields, as dependencies read them."""
    values = defaultdict(list)
    for address in (urlsplit(ask.url) for ask in asks):
        named = _pattern_of(path).match(address.path).groupdict()
        for name, value in [*named.items(), *parse_qsl(address.query)]:
            values[name].append(value)
    parameters = operation.setdefault("parameters", [])
    for each in parameters:
        if known := values[each["name"]]:
            each["schema"] = {"anyOf": [{"enum": sorted(set(known))}, each["schema"]]}
    view = {"application/json": {"schema": _like([ask.view for ask in asks])}}
    parameters.append({"name": HEADER, "in": "header", "required": True, "content": view})
    if forms := [ask.form for ask in asks if ask.form]:
        content = {"application/x-www-form-urlencoded": {"schema": _like(forms)}}
        operation["requestBody"] = {"required": True, "content": content}
    elif bodies := [ask.json for ask in asks if ask.json]:
        body = operation["requestBody"]["content"]["application/json"]
        body["schema"] = {"anyOf": [_like(bodies), body["schema"]]}
    elif operation["operationId"].endswith("_put"):
        text = {"text/plain": {"schema": _like([POLICY])}}
        operation["requestBody"] = {"required": True, "content": text}
        parameters[:] = [each for each in parameters if each["name"] != "if-none-match"]
        parameters.append({"name": "if-none-match", "in": "header", "schema": {"enum": ["*"]}})


def _like(values):
    """A schema of these very values, and of others of their shape."""
    same = {"enum": list({json.dumps(value): value for value in values}.values())}
    if objects := [value for value in values if isinstance(value, dict)]:
        names = dict.fromkeys(name for each in objects for name in each)
        other = {
            "type": "object",
            "properties": {n: _like([each[n] for each in objects if n in each]) for n in names},
            "required": [name for name in names if all(name in each for each in objects)],
            "additionalProperties": False,
        }
    else:
        other = {"type": {int: "integer", list: "array"}.get(type(values[0]), "string")}
    return {"anyOf": [same, other]}
