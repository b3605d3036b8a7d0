"""What the command palette can go to. The page ranks the places; runs are too many to send."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query

from graph_ir import Catalog
from studio.playground.records.run_search import search_runs
from studio.store.errors import StoreError
from studio.web.view import PageView
from studio.web.workbench import Bench, Workbench
from studio.workspace.files import is_case_file
from studio.workspace.flow import Flow, every_node, join_path

LISTED_DATASET_RUNS = 200
LISTED_FILES = 20_000
LISTED_RUNS = 20
MAX_SEARCH_CHARACTERS = 500
_SERVER_ICONS = {"agent": "hubot", "orchestrator": "organization"}

router = APIRouter(prefix="/_ui/palette")


@dataclass(frozen=True, slots=True)
class Place:
    kind: str
    icon: str
    name: str
    detail: str
    go: dict[str, object]


@router.get("")
def places(bench: Bench, view: PageView) -> list[Place]:
    """The shown flow's come first, as the page keeps this order among equal matches."""
    shown = bench.flow(view.flow)
    flows = sorted(bench.survey.current().flows, key=lambda flow: flow is not shown)
    found: list[Place] = []
    for flow in flows:
        found += _nodes(flow, _switch(flow.name, shown))
    policies = {bench.catalog(shown).file: bench.catalog(shown)}
    policies |= {flow.catalog.file: flow.catalog for flow in flows}
    for catalog in policies.values():
        found += _definitions(catalog)
    for flow in flows:
        found += _score_pages(flow, _switch(flow.name, shown))
    for flow in flows:
        go = _switch(flow.name, shown) | {"file": None}
        icon = _SERVER_ICONS.get(flow.graph.kind, "type-hierarchy-sub")
        found.append(Place("flow", icon, flow.name, flow.graph.location.file, go))
    found.append(Place("page", "verified", "Verification", "", {"page": {"kind": "verification"}}))
    found.append(Place("page", "inbox", "Inbox", "Held answers", {"page": {"kind": "inbox"}}))
    found.append(Place("page", "tag", "Labels", "", {"page": {"kind": "labels"}}))
    found += _experiments(bench)
    own = shown.files if shown else frozenset()
    paths = bench.survey.listing().files
    for path in sorted(paths, key=lambda p: (p not in own, is_case_file(p)))[:LISTED_FILES]:
        icon = "file-code" if path.endswith(".py") else "file"
        found.append(Place("file", icon, path, "", {"file": path}))
    return found


@router.get("/runs")
def runs(
    bench: Bench, view: PageView, text: Annotated[str, Query(max_length=MAX_SEARCH_CHARACTERS)] = ""
) -> list[Place]:
    shown = bench.flow(view.flow)
    return [
        Place(
            "run",
            "play-circle",
            run.excerpt,
            f"{run.graph} · {datetime.fromtimestamp(run.started_at):%b %d, %H:%M} · {run.id[:8]}",
            _switch(run.graph, shown) | {"run": run.id, "panel": "playground"},
        )
        for run in search_runs(bench.project, text, LISTED_RUNS)
    ]


def _switch(name: str, shown: Flow | None) -> dict[str, object]:
    """Naming a flow starts its view afresh, which the one that is shown has no need of."""
    return {} if shown and shown.name == name else {"flow": name}


def _experiments(bench: Workbench) -> Iterator[Place]:
    yield Place("page", "beaker", "Experiments", "Dataset runs", {"page": {"kind": "experiments"}})
    with suppress(StoreError):
        for run in bench.shelf.runs()[:LISTED_DATASET_RUNS]:
            detail = f"{run.graph} · {datetime.fromtimestamp(run.started_at):%b %d, %H:%M}"
            page = {"kind": "dataset-run", "options": {"id": run.id}}
            yield Place("dataset run", "checklist", run.name, detail, {"page": page})


def _nodes(flow: Flow, switch: dict[str, object]) -> Iterator[Place]:
    for scope, node in every_node(flow.graph):
        go = switch | {"focus": {"kind": "node", "scope": scope, "node": node.id}}
        if node.kind in _SERVER_ICONS:
            yield Place("node", _SERVER_ICONS[node.kind], node.id, "Final output", go)
        else:
            yield Place("node", "symbol-method", join_path(scope, node.id), flow.name, go)


def _definitions(catalog: Catalog) -> Iterator[Place]:
    for entry in catalog.evaluators:
        file, line = entry.location.file, entry.location.line
        yield Place("evaluator", "law", entry.ref, f"{file}:{line}", {"file": file, "line": line})


def _score_pages(flow: Flow, switch: dict[str, object]) -> Iterator[Place]:
    catalog = flow.catalog
    for name in dict.fromkeys(catalog.score_name(entry.ref) for entry in catalog.evaluators):
        go = switch | {"page": {"kind": "evaluator", "subject": name}}
        yield Place("scores", "graph", name, flow.name, go)
