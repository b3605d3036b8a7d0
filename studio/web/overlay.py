"""Gathering what the records say about a flow, for the canvas and the panel."""

from collections.abc import Callable
from contextlib import suppress

from graph_ir import Catalog
from studio.playground.protocol import Score
from studio.playground.runs import Run, latest_run, read_run
from studio.playground.scores import edited_since, latest_scores, seen_routes
from studio.store.errors import StoreError
from studio.web.board import Overlay, score_places
from studio.web.view import View
from studio.web.workbench import Workbench
from studio.workspace.errors import NotFound
from studio.workspace.flow import Flow


def shown_run(bench: Workbench, view: View) -> Run | None:
    """The chosen run, else the flow's latest."""
    if view.run and bench.project.has_records:
        with suppress(NotFound):
            return read_run(bench.project, view.run)
    flow = bench.flow(view.flow)
    return latest_run(bench.project, flow.name if flow else view.flow)


def changed_since(bench: Workbench, run: Run) -> list[str]:
    """The run's modules that are no longer as it ran them."""
    files = {path: bench.survey.file(path) for path in run.digests}
    return [path for path, file in files.items() if file and file.checksum != run.digests[path]]


def earlier_policy(bench: Workbench, catalog: Catalog) -> Callable[[Score], bool]:
    policy = bench.survey.file(catalog.file)
    return edited_since(catalog, policy.text if policy else "")


def gather(bench: Workbench, view: View, flow: Flow) -> Overlay:
    try:
        run = shown_run(bench, view)
        run = run if run and run.graph == flow.name else None
        routes = seen_routes(bench.project, flow.name)
        if run and view.run:
            scores = {(score.node, score.name): score for score in run.scores}
        else:
            scores = latest_scores(bench.project, flow.name, score_places(flow.graph, flow.catalog))
    except StoreError:
        # The flow can be drawn without its records, and the panel says what is wrong with them.
        run, routes, scores = None, set(), {}
    return Overlay(
        flow.catalog,
        scores,
        earlier_policy(bench, flow.catalog),
        run,
        run_is_current=bool(run and not changed_since(bench, run)),
        routes=frozenset(routes),
        opened=view.opened,
        drafted=view.drafted,
        focus=view.focus,
    )
