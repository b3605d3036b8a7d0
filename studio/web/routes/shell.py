"""The page, its event stream, and the regions around the editor."""

from hashlib import sha256
from typing import Annotated

from fastapi import APIRouter, Header, Request
from sse_starlette import EventSourceResponse
from starlette.responses import Response

from studio.playground.records.run_list import list_runs
from studio.store.errors import StoreError
from studio.web.display.problems import problems_of
from studio.web.display.rendering import render
from studio.web.display.tree import as_tree
from studio.web.errors import describe
from studio.web.routes.judge import judges_in_view
from studio.web.view import PageView
from studio.web.workbench import Bench
from studio.workspace.files import is_case_file
from studio.workspace.flow import every_node
from studio.workspace.watching import Changes
from studio.workspace.writing.history import list_versions

LISTED_FILES = 2000
LISTED_RUNS = {"explorer": 5, "runs": 20}
LISTED_VERSIONS = 200

router = APIRouter()


@router.get("/")
def page(request: Request, bench: Bench) -> Response:
    root = bench.project.root
    nonce = request.state.style_nonce
    return render("page.html", root=root, first_flow=bench.first_flow, style_nonce=nonce)


@router.get("/_ui/project")
async def project(bench: Bench) -> Response:
    """Tells a page that lost its server whether this is it again, or another project's."""
    return render("shell/project.html", root=bench.project.root)


@router.get("/_ui/events")
async def events(bench: Bench) -> Response:
    return EventSourceResponse(bench.feed.listen())


@router.post("/_ui/reload")
def reload(bench: Bench) -> Response:
    bench.changed(Changes(None, records=True))
    return Response(status_code=204)


@router.get("/_ui/sidebar")
def sidebar(bench: Bench, view: PageView) -> Response:
    survey, flow = bench.survey.current(), bench.flow(view.flow)
    runs, versions, store_problem = [], [], None
    try:
        if view.side in LISTED_RUNS:
            runs = list_runs(bench.project, bench.flow_name(view.flow), LISTED_RUNS[view.side])
        if view.side == "history":
            versions = list_versions(bench.project, limit=LISTED_VERSIONS)
    except StoreError as error:
        store_problem = describe(error)
    catalog = bench.catalog(flow)
    return render(
        f"sidebar/{view.side}.html",
        view=view,
        flows=survey.flows,
        broken=survey.broken,
        flow=flow,
        catalog=catalog,
        nodes=list(every_node(flow.graph)) if flow else [],
        has_policy=catalog.file in bench.survey.listing().files,
        runs=runs,
        versions=versions,
        more_versions=len(versions) == LISTED_VERSIONS,
        store_problem=store_problem,
    )


@router.get("/_ui/files")
def files(
    bench: Bench, view: PageView, studio_shown: Annotated[str | None, Header()] = None
) -> Response:
    """Most changes leave the tree as the page has it, and thousands of rows are slow to morph."""
    flow, paths = bench.flow(view.flow), bench.survey.listing().files
    own = flow.files if flow else frozenset()
    name = flow.name if flow else ""
    important = [flow.graph.location.file, flow.catalog.file] if flow else []
    digest = sha256(ascii((paths, sorted(own), name, important, view.file)).encode()).hexdigest()
    if studio_shown == digest:
        return Response(status_code=204)
    # In a large project, the flow's own files must be among those that are listed.
    listed = sorted(sorted(paths, key=lambda p: (p not in own, is_case_file(p)))[:LISTED_FILES])
    return render(
        "sidebar/files.html",
        view=view,
        digest=digest,
        flow_name=name,
        tree=as_tree(listed, important),
        unlisted=len(paths) - len(listed),
    )


@router.get("/_ui/status")
def status(bench: Bench, view: PageView) -> Response:
    flow = bench.flow(view.flow)
    severities = [problem.severity for problem in problems_of(bench)]
    return render(
        "status.html",
        then={"flow": flow.name} if flow and view.flow is None else None,
        flow=flow,
        errors=severities.count("error"),
        warnings=severities.count("warning"),
        watch_error=bench.watch_error,
        judges=judges_in_view(bench, flow) if flow else None,
        python=bench.interpreter(flow),
    )
