"""Gathering what the records say about a flow, for the canvas and the panel."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from graph_ir import Catalog
from studio.playground.protocol import Score
from studio.playground.records import footprints
from studio.playground.records.footprints import Rate, Reach, Recent, Spot
from studio.playground.records.harness_ends import harness_ends
from studio.playground.records.runs import Run, latest_run, read_run
from studio.playground.records.scores import edited_since
from studio.store.errors import StoreError
from studio.web.canvas.attempts import RunAttempts
from studio.web.canvas.badges import Badge, recent_badge, run_badge, unreadable_badge
from studio.web.canvas.board import Footing, Overlay, score_names, score_places
from studio.web.canvas.memory import CanvasMemory
from studio.web.view import View
from studio.web.workbench import Workbench
from studio.workspace.errors import NotFound
from studio.workspace.flow import Flow, every_node


def shown_run(bench: Workbench, view: View) -> Run | None:
    """The chosen run, else the flow's latest."""
    if view.run and bench.project.has_records:
        with suppress(NotFound):
            return read_run(bench.project, view.run)
    flow = bench.flow(view.flow)
    return latest_run(bench.project, flow.name if flow else view.flow)


def changed_since(bench: Workbench, run: Run | Reach) -> list[str]:
    """The run's modules that are no longer as it ran them."""
    files = {path: bench.survey.file(path) for path in run.digests}
    return [path for path, file in files.items() if file and file.checksum != run.digests[path]]


def earlier_policy(bench: Workbench, catalog: Catalog) -> Callable[[Score], bool]:
    policy = bench.survey.file(catalog.file)
    return edited_since(catalog, policy.text if policy else "")


def gather(bench: Workbench, view: View, flow: Flow, memory: CanvasMemory) -> Overlay:
    try:
        recent = memory.recent.read(bench.project, flow.name)
        run = footprints.read_trail(bench.project, flow.name, view.run)
        chosen = run if run and (run.id == view.run or (view.visit and not view.run)) else None
        judges = any(node.harness for _, node in every_node(flow.graph))
        scores = footprints.run_scores(bench.project, run.id) if run and (chosen or judges) else {}
        ends = harness_ends(bench.project, run.id) if run and judges else {}
        badge = _badges(bench, view, flow, recent, scores if chosen else None)
    except StoreError:
        # The flow can be drawn without its records, and the panel says what is wrong with them.
        recent, run, chosen, badge = Recent(), None, None, unreadable_badge
        scores, ends = {}, {}
    names = score_names(flow.catalog)
    lit = chosen.reach if chosen else recent.reach if recent.finished else None
    return Overlay(
        lambda path, ref: badge((path, names.get(ref, ref))),
        run,
        run_is_chosen=chosen is not None,
        run_is_current=bool(run and not changed_since(bench, run.reach)),
        visit=view.visit if chosen else None,
        path=Footing(run.reach if run else Reach()),
        lit=Footing(lit) if lit else None,
        added=memory.added_since(bench.survey, flow, lit.digests if lit else {}),
        recent_runs=recent.finished,
        routes=recent.reach.routes | (run.reach.routes if run else frozenset()),
        opened=view.opened,
        drafted=view.drafted,
        focus=view.focus,
        attempts=RunAttempts(scores, ends),
    )


def node_records(bench: Workbench, view: View, flow: Flow, path: str) -> dict[str, object]:
    """What inspector/node-records.html shows of a node."""
    node, is_earlier = flow.graph.node(path), earlier_policy(bench, flow.catalog)
    try:
        recent = footprints.recent_at(bench.project, flow.name, path)
        run = footprints.read_trail(bench.project, flow.name, view.run)
    except StoreError:
        recent, run = Recent(), None
    rates: dict[str, Rate | None] = {
        ref: recent.rate((path, flow.catalog.score_name(ref)), is_earlier)
        for ref in (node.wiring.evaluators if node else ())
    }
    return {"path": path, "rates": rates, "run": run}


def _badges(
    bench: Workbench, view: View, flow: Flow, recent: Recent, scores: dict[Spot, list[Score]] | None
) -> Callable[[Spot], Badge]:
    """`scores` are those of the chosen run, if one is."""
    is_earlier = earlier_policy(bench, flow.catalog)
    if scores is not None:
        return partial(run_badge, scores=scores, visit=view.visit, is_earlier=is_earlier)
    spots = score_places(flow.graph, flow.catalog)
    # Only a spot that no recent run scored has to be looked up.
    older = [spot for spot in spots if spot not in recent.tallies]
    latest = footprints.latest_scores(bench.project, flow.name, older) | recent.latest()
    rates = recent if view.scores == "rates" else None
    return partial(recent_badge, latest=latest, recent=rates, is_earlier=is_earlier)
