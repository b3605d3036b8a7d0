"""Studio on loopback, and a visitor who follows every link of its pages, with no browser."""

import json
import re
import socket
import threading
from collections import Counter, deque
from contextlib import contextmanager
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import quote, urlencode, urlsplit

import httpx
import uvicorn

from tests.support.waiting import eventually


@contextmanager
def serving(app, token=None):
    """A client of a real server."""
    # The server must not close an idle connection just as the client takes it up again.
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_keep_alive=600)
    server = uvicorn.Server(config)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: server.started)
            with httpx.Client(
                base_url=address, headers=headers, trust_env=False, timeout=30
            ) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def view_header(view):
    return {"Studio-View": quote(json.dumps(view))}


@dataclass
class Element:
    tag: str
    attributes: dict
    form: dict | None
    """The fields of the form that it is in."""


class Document(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self._form = self._field = None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = {name: value or "" for name, value in attributes}
        self._form = {} if tag == "form" else self._form
        self.elements.append(Element(tag, given, self._form))
        if self._form is None:
            return
        if tag in ("input", "select", "textarea", "button") and "name" in given:
            self._form.setdefault(given["name"], given.get("value", ""))
            self._field = given["name"] if tag in ("select", "textarea") else None
        elif tag == "option" and self._field and "selected" in given:
            self._form[self._field] = given.get("value", "")

    def handle_data(self, data):
        self.text += data
        if self._field and self.elements[-1].tag == "textarea":
            self._form[self._field] += data

    def handle_endtag(self, tag):
        self._form = None if tag == "form" else self._form
        self._field = None if tag in ("select", "textarea") else self._field


@dataclass
class Ask:
    """A request that a page can make."""

    method: str
    url: str
    view: dict = field(default_factory=dict)
    form: dict | None = None
    json: dict | None = None

    def send(self, client):
        # As ASCII, which can spell a lone surrogate.
        kind, body = "json", json.dumps(self.json)
        if self.json is None:
            kind, body = "x-www-form-urlencoded", urlencode(self.form or {}, errors="surrogatepass")
        # After a 500 the server drops the connection, which would fail the next request instead.
        headers = {"Content-Type": f"application/{kind}", "Connection": "close"}
        headers |= view_header(self.view)
        return client.request(self.method, self.url, headers=headers, content=body)


class Walk:
    """Gets what the page would, from each of `views` on. It notes each POST, and sends none.

    A region is got again only for a view with a trait that it has had fewer than `alike` times.
    """

    def __init__(self, client, views, alike):
        self.replies, self.posts = [], []
        self._client, self._alike = client, alike
        self._regions, self._planned, self._traits = {}, set(), Counter()
        self._ahead = deque()
        self._get("/", {})
        for view in views:
            self._go(view, view.keys(), is_start=True)
        while self._ahead:
            self._get(*self._ahead.popleft())

    def one_post_of_each_route(self):
        by_route = {re.sub(r"/[0-9a-f]+/", "/", urlsplit(ask.url).path): ask for ask in self.posts}
        return list(by_route.values())

    def _go(self, view, changed, is_start=False):
        for name, follows in self._regions.items():
            if follows & changed:
                self._plan_region(name, view, is_start and name in view)

    def _plan_region(self, name, view, in_any_case=False):
        follows = self._regions[name] | {"flow"}
        follows |= {"run"} if "visit" in follows else set()
        own = {field: view[field] for field in view if field in follows}
        self._plan(f"/_ui/{name}", own, [(name, each) for each in _traits_of(own)], in_any_case)

    def _plan(self, url, view, traits, in_any_case=False):
        key = json.dumps([url, view], sort_keys=True)
        is_new = any(self._traits[trait] < self._alike for trait in traits)
        if key not in self._planned and (is_new or in_any_case):
            self._planned.add(key)
            self._traits.update(traits)
            self._ahead.append((url, view))

    def _get(self, url, view):
        ask = Ask("GET", url, view)
        reply = ask.send(self._client)
        assert reply.status_code != 500, ask
        self.replies.append((ask, reply))
        if reply.headers.get("content-type", "").startswith("text/html"):
            for element in Document(reply.text).elements:
                self._follow(element, view)

    def _follow(self, element, view):
        given = element.attributes
        url = given.get("hx-get") or given.get("href", "")
        if "data-follows" in given and url == f"/_ui/{given['id']}":
            # Other regions follow the page only to mark its tab.
            ignored = set() if given["id"] == "page" else {"page"}
            self._regions[given["id"]] = set(given["data-follows"].split()) - ignored
            self._plan_region(given["id"], view)
        elif url.startswith("/_ui/"):
            self._plan(url, view, [urlsplit(url).path.split("/")[-1]])
        if "hx-post" in given:
            self.posts.append(Ask("POST", given["hx-post"], view, element.form))
        if "data-page-options" in given:
            options = view["page"].get("options", {}) | element.form
            self._go(view | {"page": view["page"] | {"options": options}}, {"page"})
        if "data-go" in given:
            to = json.loads(given["data-go"])
            if "toggle" in to:
                to["opened"] = [to.pop("toggle")]
            kept = {name: view[name] for name in ("flow", "run") if name in view}
            self._go(({} if "flow" in to else kept) | to, to.keys())


def _traits_of(view):
    """What may make a region another thing to look at, as an id or a file's name doesn't."""
    page, focus = view.get("page") or {}, view.get("focus") or {}
    yield from ((name, view[name]) for name in ("flow", "side", "source") if name in view)
    yield from ((page.get("kind"), option) for option in ("", *page.get("options", ())))
    yield from (name for name in view if view[name])
    yield focus.get("kind"), focus.get("node") if focus.get("kind") == "node" else None
    yield "visit", (view.get("visit") or [None])[0]
