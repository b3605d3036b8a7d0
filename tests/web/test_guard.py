import re

import pytest

from tests.support.projects import GRAPH

TOKEN = {"Authorization": "Bearer the-token"}
FILE = "/api/files/app/graph.py"


def every_route(app):
    paths = app.app.openapi()["paths"]
    routes = [(m.upper(), re.sub(r"{.*}", "1", path)) for path in paths for m in paths[path]]
    assert ("GET", "/_ui/events") in routes
    return [*routes, ("GET", "/static/studio.js"), ("GET", "/nowhere"), ("OPTIONS", FILE)]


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
