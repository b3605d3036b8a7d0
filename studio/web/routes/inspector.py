"""The inspector shows whatever the page is looking at."""

from fastapi import APIRouter
from starlette.responses import Response

from studio.web.display.rendering import render
from studio.web.routes import run, structure, wiring
from studio.web.view import PageView
from studio.web.workbench import Bench, Workbench
from studio.workspace.flow import Flow
from studio.workspace.writing.history import list_versions, read_version

LISTED_VERSIONS = 50

router = APIRouter(prefix="/_ui")


@router.get("/inspector")
def inspector(bench: Bench, view: PageView) -> Response:
    flow, focus = bench.flow(view.flow), view.focus
    if view.split and (focus or view.visit):
        # The canvas is in sight beside the file, and what is selected there comes first.
        view = view.model_copy(update={"file": None, "version": None, "page": None})
    if view.version is not None:
        return _file(bench, flow, read_version(bench.project, view.version)[0].path, view.version)
    if view.visit:  # It stays while its code is being mended.
        return run.show_visit(bench, view, "inspector/visit-region.html")
    if view.file is not None:
        return _file(bench, flow, view.file, None)
    if flow and focus and focus.kind == "node" and flow.graph.node(focus.path):
        return wiring.show(bench, view, flow, focus, view.draft)
    if flow and focus and focus.kind == "edge":
        return structure.show_edge(flow, focus)
    if flow and focus and focus.kind != "node":
        return structure.show_proposal(bench, view, flow, focus)
    server = bench.survey.current().server_of(flow) if flow else None
    return render("inspector/flow.html", flow=flow, server=server)


def _file(bench: Workbench, flow: Flow | None, path: str, version: int | None) -> Response:
    survey = bench.survey.current()
    catalogs = [bench.catalog(flow), *(other.catalog for other in survey.flows)]
    catalog = next((each for each in catalogs if each.file == path), None)
    return render(
        "inspector/file.html",
        catalog=catalog,
        problems=[problem for problem in survey.diagnostics if problem.file == path],
        versions=list_versions(bench.project, path, LISTED_VERSIONS),
        shown_version=version,
    )
