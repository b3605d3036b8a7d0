"""The page of one evaluator. Its subject is the score's name."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from starlette.responses import Response

from studio.playground.records.paging import Paging
from studio.playground.records.samples import (
    Sample,
    SampleInRun,
    Tally,
    grouped,
    histogram,
    read_samples,
    read_window,
    tally,
    worst_first,
)
from studio.playground.records.scores import RECENT_RUNS
from studio.web import charts
from studio.web.page_options import whole_number
from studio.web.rendering import render
from studio.web.standing import EARLIER, Standing, standing
from studio.web.view import Page, View
from studio.web.workbench import Workbench
from studio.workspace.flow import Flow, every_node, join_path

WINDOWS = {"": RECENT_RUNS, "2000": 2_000, "all": None}
LISTED_POLICIES = 50
LISTED_SAMPLES = 10


@dataclass(frozen=True, slots=True)
class Policy:
    id: str
    latest: SampleInRun
    standing: Standing
    samples: Sequence[Sample]
    tally: Tally


def show(bench: Workbench, view: View, page: Page) -> Response:
    flow, name = bench.flow(view.flow), page.subject
    graph = bench.flow_name(view.flow)
    window = read_window(
        bench.project, graph, name, WINDOWS.get(page.options.get("runs", ""), RECENT_RUNS)
    )
    by_policy = grouped(window.samples, attrgetter("policy_id"))
    policies = _policies(bench, flow, list(by_policy.values()))
    chosen = next((each for each in policies if each.id == page.options.get("policy")), None)
    chosen = chosen or next(iter(policies), None)
    catalog = bench.catalog(flow)
    nodes = every_node(flow.graph) if flow else ()
    return render(
        "pages/evaluator.html",
        page=page,
        graph=graph,
        name=name,
        entries=[e for e in catalog.evaluators if catalog.score_name(e.ref) == name],
        attached={
            join_path(scope, node.id): {"kind": "node", "scope": scope, "node": node.id}
            for scope, node in nodes
            if name in map(catalog.score_name, node.wiring.evaluators)
        },
        window=window,
        windows=WINDOWS,
        policies=policies,
        unlisted_policies=len(by_policy) - len(policies),
        policy=chosen,
        **(_figures(bench, page, window.samples, chosen) if chosen else {}),
    )


def _policies(bench: Workbench, flow: Flow | None, groups: list[list[Sample]]) -> list[Policy]:
    """The one that was used last comes first, unless the code has gone back to another."""
    newest = sorted(groups, key=lambda samples: -samples[-1].id)[:LISTED_POLICIES]
    latest = read_samples(bench.project, (samples[-1] for samples in newest))
    policies = [
        Policy(
            last.score.policy_id,
            last,
            standing(bench, flow, last.score, last.run_id),
            samples,
            tally(samples),
        )
        for samples in newest
        if (last := latest.get(samples[-1].id))
    ]
    return sorted(policies, key=lambda policy: policy.standing in EARLIER)


def _figures(
    bench: Workbench, page: Page, every: Sequence[Sample], policy: Policy
) -> dict[str, Any]:
    """Of one policy, on the chosen node if there is one. The trend shows the other policies too."""
    by_node = grouped(policy.samples, attrgetter("node"))
    node = page.options.get("node", "") if page.options.get("node") in by_node else ""
    samples = by_node[node] if node else policy.samples
    kind = page.options.get("samples", "")
    kind = kind if kind in ("errored", "not_evaluated") else ""
    listed = [s for s in reversed(samples) if s.outcome == kind] if kind else worst_first(samples)
    paging = Paging(len(listed), LISTED_SAMPLES, whole_number(page, "page") or 1)
    return {
        "node": node,
        "by_node": {path: tally(by_node[path]) for path in sorted(by_node)},
        "totals": tally(samples),
        "bars": charts.bars(histogram(samples, policy.latest.score.threshold)),
        "trend": charts.trend([sample for sample in every if node in ("", sample.node)]),
        "height_of": charts.height_of,
        "kind": kind,
        "samples": read_samples(bench.project, paging.of(listed)),
        "paging": paging,
    }
