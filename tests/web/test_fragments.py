import json
import re
from textwrap import dedent
from urllib.parse import quote

from studio.web.workbench import Workbench
from studio.workspace.watching import Changes
from tests.support.projects import GRAPH
from tests.support.saves import save
from tests.support.waiting import eventually
from tests.web.regions import MARKUP, change, region

REGIONS = ("sidebar", "canvas", "inspector", "run", "scores", "problems", "output", "samples")
REGIONS += ("fields", "recall", "threads", "chat", "visit", "trial")


def test_opening_every_region_creates_nothing_in_the_project(client, root):
    for side in ("explorer", "evaluation", "runs", "history"):
        assert {region(client, name, side=side).status_code for name in REGIONS} == {200}
    assert [entry.name for entry in root.iterdir()] == ["app"]


def test_markup_in_names_reasons_and_output_stays_text(client, root):
    graph = f"""\
        from langgraph.graph import MessagesState
        from app.evaluation import echo
        from studio.runtime.flow import START, GraphBuilder

        def work(state):
            print({MARKUP!r})
            return {{"messages": [("ai", {MARKUP!r})]}}

        builder = GraphBuilder(MessagesState)
        builder.node({MARKUP!r}, work, evaluators=[echo])
        builder.conditional_edge(START, lambda state: {MARKUP!r}, {{{MARKUP!r}: {MARKUP!r}}})
        graph = builder.compile()
        """
    policy = f"""\
        from studio.runtime.evaluation import EvaluationResult, evaluator

        @evaluator({MARKUP!r}, version={MARKUP!r})
        def echo(context):
            return EvaluationResult(1.0, {MARKUP!r}, {{"key": {MARKUP!r}}})
        """
    change(client, root, {"app/graph.py": graph, "app/evaluation.py": policy})
    thread = json.loads(client.post("/_ui/chat", data={"message": MARKUP}).headers["Studio-Then"])
    eventually(lambda: 'data-status="completed"' in region(client, "run").text)
    draft = dedent(policy).replace("1.0", "0.0")
    client.post("/_ui/trial", data={"path": "app/evaluation.py", "draft": draft})
    eventually(lambda: "1 verdict flips" in region(client, "trial").text)
    view = {"focus": {"kind": "node", "node": MARKUP}, "thread": thread["go"]["thread"]}
    pages = {name: region(client, name, **view).text for name in REGIONS}
    pages["visit"] = region(client, "visit", visit=[MARKUP, 1]).text
    assert [name for name, text in pages.items() if "<img" in text] == []
    assert {name for name, text in pages.items() if "&lt;img" in text} == set(REGIONS) - {
        "fields",
        "problems",
        "samples",
    }


def test_an_outside_edit_reaches_the_event_stream(client, root):
    with client.stream("GET", "/_ui/events") as stream:
        events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
        everything = {"files": None, "records": True, "trial": True, "reviews": True}
        assert next(events) == everything | {"tokens": False}
        (root / "app/graph.py").write_text(GRAPH.replace('"answer"', '"reply"'))
        next(event for event in events if event["files"] != [])
    eventually(lambda: 'data-node="reply"' in region(client, "canvas").text)


def test_the_file_tree_is_sent_again_only_when_it_would_differ(client, root):
    digest = re.search(r'data-shown="(\w+)"', region(client, "files").text)[1]
    client.headers["Studio-Shown"] = digest
    change(client, root, {"app/graph.py": f"{GRAPH}# Edited.\n"})
    assert region(client, "files").status_code == 204
    assert 'aria-current="true"' in region(client, "files", file="app/graph.py").text
    change(client, root, {"app/new.py": ""})
    assert "app/new.py" in region(client, "files").text


def test_our_own_save_is_announced_once_and_an_outside_edit_after_it_is_not_missed(project, root):
    bench, heard = Workbench(project), []
    bench.feed.publish = lambda changes: heard.extend(changes.files or ())

    paths = frozenset({"app/graph.py"})
    bench.saved(save(project, "app/graph.py", f"{GRAPH}# One.\n"))
    bench.noticed(Changes(paths))
    assert heard == ["app/graph.py"]
    bench.saved(save(project, "app/graph.py", f"{GRAPH}# Two.\n"))
    (root / "app/graph.py").write_text(GRAPH.replace('"answer"', '"reply"'))
    bench.noticed(Changes(paths))
    assert heard == ["app/graph.py"] * 3
    assert [node.id for node in bench.flow(None).graph.nodes] == ["reply"]


def test_the_history_of_our_own_save_is_announced_once_and_a_later_record_is_not_missed(project):
    bench, heard = Workbench(project), []
    bench.feed.publish = lambda changes: heard.append(changes.records)
    bench.saved(save(project, "app/graph.py", f"{GRAPH}# One.\n"))
    bench.noticed(Changes(frozenset(), records=True))
    assert heard == [True, False]
    save(project, "app/graph.py", f"{GRAPH}# Two, as from another process.\n")
    bench.noticed(Changes(frozenset(), records=True))
    assert heard == [True, False, True]


def test_a_damaged_database_is_explained_and_the_flow_is_still_drawn(client, root):
    change(client, root, {".studio/studio.db": "junk" * 500})
    assert 'data-node="answer"' in region(client, "canvas").text
    assert "move it aside" in region(client, "scores").text


def test_a_large_project_lists_its_flows_folder_open_and_the_others_closed(client, root):
    change(client, root, {f"docs/deep/{number}.md": "" for number in range(40)})
    folders = re.findall(
        r'(open)?>\s*<summary class="row" title="(.*?)"', region(client, "files").text
    )
    assert folders == [("open", "app/"), ("", "docs/deep/")]


def test_no_other_flow_is_shown_or_run_in_place_of_a_broken_one(client, root):
    flows = {"graphs": {"graph": "./app/graph.py:graph", "broken": "./app/broken.py:graph"}}
    change(client, root, {"langgraph.json": json.dumps(flows), "app/broken.py": "graph = ("})
    assert "never closed" in region(client, "canvas", flow="broken").text
    assert "can't be read" in region(client, "sidebar", flow="broken").text
    assert {region(client, name, flow="broken").status_code for name in REGIONS} == {200}
    view = {"Studio-View": quote('{"flow": "broken"}')}
    assert "never closed" in client.post("/_ui/runs", data={"input": "Hi"}, headers=view).text
    assert not (root / ".studio").exists()


def test_a_malformed_view_is_a_message(client):
    reply = region(client, "sidebar", side="../page")
    assert (reply.status_code, "Reload the page" in reply.text) == (422, True)


def test_folders_past_the_limit_of_depth_are_not_written_or_listed(client, root):
    within, past = (f"{'d/' * depth}at_{depth}.py" for depth in (64, 600))
    refusal = client.put(f"/api/files/{past}", content=b"", headers={"If-None-Match": "*"})
    assert refusal.is_client_error
    assert "64 folders deep" in refusal.text
    change(client, root, {within: "", past: ""})
    assert re.findall(r"at_(\d+)\.py<", region(client, "files").text) == ["64"]
