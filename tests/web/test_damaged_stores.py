"""The page and the API, in a project where one of the two stores can't be used."""

import re

import pytest

from studio.runtime.durable.sqlite import SqliteStore
from studio.web.routes.tabs import _KINDS
from studio.workspace.project import Project
from tests.support.damage import DAMAGES, inner_page, newer
from tests.support.effort import effort
from tests.support.projects import GRAPH
from tests.support.saves import save
from tests.web.regions import region

KINDS = effort([inner_page, newer], list(DAMAGES))


def save_graph(client):
    tag = client.get("/api/files/app/graph.py").headers["ETag"]
    return client.put("/api/files/app/graph.py", content=f"{GRAPH}\n", headers={"If-Match": tag})


@pytest.mark.parametrize("damage", KINDS)
def test_the_page_says_what_is_wrong_with_the_records_and_still_shows_the_flow(
    client, root, damage
):
    with Project(root) as other:
        save(other, "app/__init__.py", "# Used.\n")
    damage(store := root / ".studio/studio.db")
    before, explained = store.read_bytes(), re.compile(rf"studio\.db.*({DAMAGES[damage]})")
    regions = set(re.findall(r'hx-get="/_ui/([\w/-]+)"', client.get("/").text))
    replies = {name: region(client, name) for name in regions}
    replies |= {kind: region(client, "page", page={"kind": kind}) for kind in _KINDS}
    replies |= {side: region(client, "sidebar", side=side) for side in ("runs", "history")}
    replies |= {"start": client.post("/_ui/runs", data={"input": "Hi"}), "save": save_graph(client)}
    told = {name for name, reply in replies.items() if explained.search(reply.text)}
    assert {name for name, reply in replies.items() if reply.is_server_error} <= told
    assert {"sidebar", "run", "scores", "runs", "history", "labels", "start", "save"} <= told
    assert replies["canvas"].is_success
    assert "answer" in replies["canvas"].text
    assert (replies["save"].status_code, replies["save"].json()["error"]["code"]) == (
        503,
        "store_error",
    )
    assert (store.read_bytes(), (root / "app/graph.py").read_text()) == (before, GRAPH)
    store.rename(root / "aside.db")
    assert save_graph(client).status_code == 200


@pytest.mark.parametrize("damage", KINDS)
def test_the_inbox_says_what_is_wrong_with_the_store_of_tasks(client, root, damage):
    SqliteStore(store := root / ".studio/durable.db").upgrade()
    damage(store)
    before = store.read_bytes()
    inbox = region(client, "page", page={"kind": "inbox"})
    assert re.search(rf"durable\.db.*({DAMAGES[damage]})", inbox.text.replace("&#39;", "'"))
    assert save_graph(client).status_code == 200
    assert store.read_bytes() == before
