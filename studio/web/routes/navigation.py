"""What the page must ask before it can go somewhere."""

from dataclasses import dataclass

from fastapi import APIRouter

from studio.playground.records.run_search import is_on_record
from studio.web.view import PageView
from studio.web.workbench import Bench

router = APIRouter(prefix="/_ui")


@dataclass(frozen=True, slots=True)
class Gone:
    message: str
    changes: dict[str, None]
    """The parts of the view to forget."""


@router.get("/definition")
def definition(bench: Bench, view: PageView) -> dict[str, object] | None:
    """Where the selected node's function is or, with no node, where the flow is built."""
    flow = bench.flow(view.flow)
    if flow is None:
        return None
    path = view.visit[0] if view.visit else view.focus.path if view.focus else ""
    node = flow.graph.node(path)
    at = (node.definition or node.location) if node else flow.graph.location
    return {"file": at.file, "line": at.line}


@router.get("/gone")
def gone(bench: Bench, view: PageView) -> Gone | None:
    """What an address names that the project no longer has."""
    flow, focus = bench.flow(view.flow), view.focus
    if flow and view.flow and bench.survey.current().find(view.flow) is None:
        message = f"There is no flow {view.flow!r}. This is {flow.name}."
        return Gone(message, dict.fromkeys(["flow", "focus", "run", "visit", "thread"]))
    if view.run and not is_on_record(bench.project, view.run):
        return Gone("That run is no longer on record.", dict.fromkeys(["run", "visit"]))
    if flow is None or bench.survey.current().broken:
        return None
    if focus and focus.kind == "node" and flow.graph.node(focus.path) is None:
        return Gone(f"{flow.name} has no node {focus.path!r}.", {"focus": None})
    return None
