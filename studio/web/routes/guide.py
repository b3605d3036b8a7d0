"""The getting-started guide, ticked off by what the project's records hold."""

from contextlib import suppress

from fastapi import APIRouter
from starlette.responses import Response

from studio.playground.records.run_search import search_runs
from studio.store.errors import StoreError
from studio.web.display.rendering import render
from studio.web.view import PageView
from studio.web.workbench import Bench
from studio.workspace.writing.history import list_changes

SEARCHED_CHANGES = 200

router = APIRouter(prefix="/_ui")


@router.get("/guide")
def guide(bench: Bench, view: PageView) -> Response:
    flow = bench.flow(view.flow)
    has_run = has_wired = False
    with suppress(StoreError):  # The panel says what is wrong with the records.
        has_run = bool(search_runs(bench.project, "", 1))
        changes = list_changes(bench.project, set(flow.files if flow else ()), SEARCHED_CHANGES)
        has_wired = any(version.replaced_by.wired_node for version, _ in changes)
    policy = bench.catalog(flow).file
    nodes = [node for node in flow.graph.nodes if not node.locked] if flow else []
    return render(
        "inspector/guide.html",
        flow=flow,
        node=nodes[0] if nodes else None,
        policy=policy,
        has_policy=policy in bench.survey.listing().files,
        has_run=has_run,
        has_wired=has_wired,
    )
