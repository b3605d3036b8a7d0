import asyncio
import re
from pathlib import Path

import pytest
from fastapi import routing

from studio import web
from studio.web.assets import bundle_folder
from tests.support.projects import GRAPH

TOKEN = {"Authorization": "Bearer the-token"}
FILE = "/api/files/app/graph.py"


def routes_of(app):
    """Each method and path that the app serves, whether or not its schema lists it."""
    # Later releases of FastAPI keep an included router whole.
    for route in getattr(routing, "iter_route_contexts", iter)(app.app.routes):
        if methods := getattr(route, "methods", None):
            yield from ((method, re.sub(r"{.*?}", "1", route.path)) for method in methods)
        else:
            folder = Path(route.app.directory)
            files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
            yield from (("GET", f"{route.path}/{file}") for file in files)


def every_route(app):
    others = [(method, FILE) for method in ("HEAD", "OPTIONS", "DELETE")]
    return [*routes_of(app), *others, ("GET", "/nowhere"), ("GET", "/static/../api/files/1")]


def test_the_walk_finds_every_route_in_the_source_and_every_static_file(app):
    source = "".join(file.read_text() for file in Path(web.__file__).parent.rglob("*.py"))
    declared = re.findall(r"@\w+\.(?:get|head|post|put|patch|delete|\w*route|websocket)\(", source)
    bundle = [file for file in bundle_folder().rglob("*") if file.is_file()]
    found = set(routes_of(app))
    assert len(found) == len(declared) + len(bundle)
    assert {("GET", "/_ui/events"), ("GET", "/static/studio.js"), ("PUT", "/api/files/1")} < found
    app.app.post("/new", include_in_schema=False)(lambda: None)
    assert set(routes_of(app)) - found == {("POST", "/new")}


def test_with_the_token_the_same_requests_get_past_the_guard(app, client):
    for method, path in routes_of(app):
        with client.stream(method, path) as reply:
            assert reply.status_code not in (401, 405), (method, path)
            # These two are asked for a file that isn't served.
            assert (reply.status_code == 403) == (
                path == "/api/files/1" or (method, path) == ("POST", "/_ui/trial")
            )
            assert "default-src 'none'" in reply.headers["content-security-policy"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"Authorization": "Bearer wrong"}, 401),
        ({"Authorization": "Bearer 토큰".encode()}, 401),
        (TOKEN | {"Host": "rebound.example"}, 403),
        (TOKEN | {"Host": "localhost.example"}, 403),
        (TOKEN | {"Host": "localhost/static/"}, 403),
        (TOKEN | {"Origin": "http://127.0.0.1:1"}, 403),
        (TOKEN | {"Origin": "null"}, 403),
        (TOKEN | {"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_every_route_is_guarded(app, stranger, headers, status):
    for method, path in every_route(app):
        reply = stranger.request(method, path, headers=headers)
        assert (method, path, reply.status_code) == (method, path, status)
        assert "access-control-allow-origin" not in reply.headers


@pytest.mark.parametrize(
    "headers",
    [{"Host": "rebound.example"}, {"Origin": "http://localhost"}, {"Sec-Fetch-Site": "cross-site"}],
)
def test_neither_the_cookie_nor_the_link_lets_another_site_in(app, stranger, headers):
    stranger.get("/?token=the-token")
    assert stranger.get(FILE).status_code == 200
    for method, path in [*every_route(app), ("GET", "/?token=the-token")]:
        reply = stranger.request(method, path, headers=headers)
        assert (method, path, reply.status_code) == (method, path, 403)


def test_the_token_in_an_address_opens_only_the_front_door(app, stranger):
    for method, path in set(every_route(app)) - {("GET", "/")}:
        reply = stranger.request(method, path, params={"token": "the-token"})
        assert (method, path, reply.status_code) == (method, path, 401)


async def test_a_websocket_is_closed_even_with_the_token(app):
    sent = asyncio.Queue()
    headers = [(b"host", b"localhost"), (b"authorization", b"Bearer the-token")]
    await app({"type": "websocket", "path": "/", "headers": headers}, None, sent.put)
    assert (sent.get_nowait(), sent.empty()) == ({"type": "websocket.close"}, True)


def test_the_printed_link_swaps_the_token_for_another_cookie_named_for_the_port(stranger):
    reply = stranger.get("/?token=the-token")
    cookie = reply.headers["set-cookie"]
    assert (reply.status_code, reply.headers["location"]) == (303, "/")
    assert cookie.startswith(f"studio_{stranger.base_url.port}=")
    assert "HttpOnly" in cookie
    page = stranger.get("/")
    assert page.status_code == 200
    assert "the-token" not in cookie + page.text


def test_a_link_to_a_view_keeps_the_view_and_loses_the_token(stranger):
    reply = stranger.get("/?file=app/graph.py&open=a&token=the-token&open=b")
    assert reply.headers["location"] == "/?file=app%2Fgraph.py&open=a&open=b"


def test_the_token_and_the_cookie_do_not_stand_in_for_each_other(stranger):
    ((name, value),) = stranger.get("/?token=the-token").cookies.items()
    stranger.cookies.clear()
    assert stranger.get(FILE, headers={"Cookie": f"{name}=the-token"}).status_code == 401
    assert stranger.get(FILE, headers={"Authorization": f"Bearer {value}"}).status_code == 401
    assert stranger.get(f"{FILE}?token=the-token").status_code == 401


def test_a_forwarded_port_works(stranger):
    host = {"Host": "localhost:9999"}
    cookie = stranger.get("/?token=the-token", headers=host).headers["set-cookie"].partition(";")[0]
    headers = host | {"Cookie": cookie, "Origin": "http://localhost:9999"}
    headers["If-Match"] = stranger.get(FILE, headers=headers).headers["etag"]
    assert stranger.put(FILE, content=GRAPH + "# more\n", headers=headers).status_code == 200


def test_the_page_allows_no_inline_script_or_eval_and_needs_none(client):
    page = client.get("/")
    policy = page.headers["content-security-policy"]
    assert "script-src 'self';" in policy
    assert "unsafe" not in policy
    assert not re.search(r"<script(?![^>]*src=\"/static/)|https?://", page.text)


def test_a_huge_body_is_refused(client):
    assert client.post("/_ui/runs", content=b"x" * (8 * 2**20 + 1)).status_code == 413
