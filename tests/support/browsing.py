"""Studio on loopback, and a visitor who follows every link of its pages, with no browser."""

import json
import re
import socket
import threading
from collections import Counter, deque
from contextlib import contextmanager
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import quote, urlsplit

import httpx
import uvicorn

from tests.support.waiting import eventually


@contextmanager
def serving(app, token=None):
    """A client of a real server."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            eventually(lambda: server.started)
            # With no connection kept, none is closed by the server just as it is used again.
            options = {"limits": httpx.Limits(max_keepalive_connections=0), "verify": False}
            with httpx.Client(
                base_url=address, headers=headers, trust_env=False, timeout=30, **options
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
        body = {} if self.json is None else {"content": json.dumps(self.json)}
        kind = {} if self.json is None else {"Content-Type": "application/json"}
        headers = view_header(self.view) | kind
        return client.request(self.method, self.url, headers=headers, data=self.form, **body)


class Walk:
    """Gets what the page would, from each of `views` on. It notes each POST, and sends none.

    Of the places that differ only in an id or a name, it goes to the first `alike`.
    """

    def __init__(self, client, views, alike):
        self.replies, self.posts = [], []
        self._client, self._alike = client, alike
        self._regions, self._seen, self._kinds = {}, set(), Counter()
        self._ahead = deque()
        self._get("/", {})
        for view in views:
            self._go(view, view.keys())
        while self._ahead:
            self._get(*self._ahead.popleft())

    def one_post_of_each_route(self):
        by_route = {re.sub(r"/[0-9a-f]+/", "/", urlsplit(ask.url).path): ask for ask in self.posts}
        return list(by_route.values())

    def _go(self, view, changed, regions=()):
        for url, follows in self._regions.items():
            if url in regions or follows & set(changed):
                if "visit" in follows:
                    follows = follows | {"run"}
                self._plan(url, {name: view[name] for name in view if name in follows | {"flow"}})

    def _plan(self, url, view):
        if _is_new(self._seen, url, view):
            self._ahead.append((url, view))

    def _get(self, url, view):
        ask = Ask("GET", url, view)
        reply = ask.send(self._client)
        self.replies.append((ask, reply))
        if reply.headers.get("content-type", "").startswith("text/html"):
            for element in Document(reply.text).elements:
                self._follow(element, view)

    def _follow(self, element, view):
        given = element.attributes
        url = given.get("hx-get") or given.get("href", "")
        if "data-follows" in given:
            follows = set(given["data-follows"].split())
            # The others only mark which tab is open.
            follows -= set() if given["id"] == "page" else {"page"}
            self._regions.setdefault(given["hx-get"], follows)
            self._go(view, (), [given["hx-get"]])
        elif url.startswith("/_ui/") and self._is_wanted(urlsplit(url).path.split("/")[-1], url):
            self._plan(url, view)
        if url := given.get("hx-post"):
            self.posts.append(Ask("POST", url, view, element.form))
        if "data-go" in given:
            to = json.loads(given["data-go"])
            if "toggle" in to:
                to["opened"] = [to.pop("toggle")]
            kept = {name: view[name] for name in ("flow", "run") if name in view}
            there = ({} if "flow" in to else kept) | to
            if self._is_wanted(_kind_of(there), there):
                self._go(there, to.keys())

    def _is_wanted(self, kind, place):
        if self._kinds[kind] >= self._alike or not _is_new(self._seen, place):
            return False
        self._kinds[kind] += 1
        return True


def _is_new(seen, *parts):
    key = json.dumps(parts, sort_keys=True)
    return key not in seen and not seen.add(key)


def _kind_of(view):
    page, focus = view.get("page") or {}, view.get("focus") or {}
    options = {name for name, value in page.get("options", {}).items() if value}
    # There are few nodes, and each has a panel of its own kind.
    node = focus.get("node") if focus.get("kind") == "node" else (view.get("visit") or [""])[0]
    named = sorted({name for name, value in view.items() if value} | options)
    return page.get("kind"), focus.get("kind"), view.get("side"), node, *named
