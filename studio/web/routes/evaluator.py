"""The page of one evaluator. Its subject is the score's name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from starlette.responses import Response

from studio.playground.records.labels.policies import count_labels, list_policies
from studio.playground.records.labels.stored import find_labels
from studio.playground.records.paging import Paging
from studio.playground.records.production.imports import list_imports
from studio.playground.records.production.recorded import read_recorded, summarise_recorded
from studio.playground.records.samples import (
    Sample,
    SampleInRun,
    SampleInTrace,
    Tally,
    grouped,
    histogram,
    read_imported_samples,
    read_imported_window,
    read_judge,
    read_samples,
    read_window,
    tally,
    worst_first,
)
from studio.playground.records.scores import RECENT_RUNS
from studio.playground.records.sources import Source
from studio.playground.records.standing import (
    EARLIER,
    Standing,
    imported_standing,
    standing,
    with_replaced,
)
from studio.web.display import charts
from studio.web.display.rendering import render
from studio.web.forms.page_options import whole_number
from studio.web.routes import calibration
from studio.web.view import Page, View
from studio.web.workbench import Workbench
from studio.workspace.flow import Flow, every_node, join_path

WINDOWS = {"": RECENT_RUNS, "2000": 2_000, "all": None}
IMPORTED_WINDOWS = {"": 20_000, "all": None}
LISTED_POLICIES = 50
LISTED_SAMPLES = 10


@dataclass(frozen=True, slots=True)
class Policy:
    id: str
    latest: SampleInRun | SampleInTrace
    standing: Standing
    samples: Sequence[Sample]
    tally: Tally
    judge: str | None


def show(bench: Workbench, view: View, page: Page) -> Response:
    flow, name = bench.flow(view.flow), page.subject
    graph = bench.flow_name(view.flow)
    source: Source = "production" if page.options.get("source") == "production" else "playground"
    windows = IMPORTED_WINDOWS if source == "production" else WINDOWS
    size = windows.get(page.options.get("runs", ""), windows[""])
    if source == "production":
        window = read_imported_window(bench.project, name, size)
    else:
        window = read_window(bench.project, graph, name, size)
    by_policy = grouped(window.samples, attrgetter("policy_id"))
    policies = _policies(bench, flow, source, list(by_policy.values()))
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
        windows=windows,
        source=source,
        policies=policies,
        unlisted_policies=len(by_policy) - len(policies),
        policy=chosen,
        **(_figures(bench, page, source, window.samples, chosen) if chosen else {}),
        **_calibration(bench, page, graph, source, chosen),
        **(_recorded(bench, page) if source == "production" else {"recorded": []}),
    )


def _calibration(
    bench: Workbench, page: Page, graph: str | None, source: Source, chosen: Policy | None
) -> dict[str, Any]:
    """Dataset runs' scores are in none of the page's figures, yet their labels calibrate."""
    every = list_policies(bench.project, bench.survey)
    own = [
        each
        for each in every
        if each.name == page.subject
        and each.graph in (None, graph)
        and (source in each.sources or each.labels.of())
    ]
    if chosen is None:
        return calibration.section(bench, own[0].id if own else "", every)
    current = (each.id for each in own if each.labels.of() and not each.is_earlier)
    is_behind = chosen.standing in EARLIER and chosen.id != page.options.get("policy")
    return calibration.section(bench, next(current, chosen.id) if is_behind else chosen.id, every)


def _policies(
    bench: Workbench, flow: Flow | None, source: Source, groups: list[list[Sample]]
) -> list[Policy]:
    """The one that was used last comes first, unless the code has gone back to another."""
    newest = sorted(groups, key=lambda samples: (-samples[-1].recorded_at, -samples[-1].id))
    newest = newest[:LISTED_POLICIES]
    latest = _read(bench, source, (samples[-1] for samples in newest))
    policies = [
        Policy(
            last.score.policy_id,
            last,
            standing(bench.project, bench.survey, flow, last.score, last.run_id)
            if isinstance(last, SampleInRun)
            else imported_standing(bench.survey, last.score),
            samples,
            tally(samples),
            read_judge(bench.project, samples) if source == "playground" else None,
        )
        for samples in newest
        if (last := latest.get(samples[-1].id))
    ]
    if source == "playground":
        found = with_replaced((each.latest.score, each.standing) for each in policies)
        policies = [replace(each, standing=new) for each, new in zip(policies, found, strict=True)]
    return sorted(policies, key=lambda policy: policy.standing in EARLIER)


def _read(
    bench: Workbench, source: Source, samples: Iterable[Sample]
) -> Mapping[int, SampleInRun | SampleInTrace]:
    read = read_imported_samples if source == "production" else read_samples
    return read(bench.project, samples)


def _recorded(bench: Workbench, page: Page) -> dict[str, Any]:
    """What `record_score()` gave under this name, which no figure of an evaluator takes in."""
    summaries = summarise_recorded(bench.project, page.subject)
    total = sum(each.samples for each in summaries)
    paging = Paging(total, LISTED_SAMPLES, whole_number(page, "recorded") or 1)
    return {
        "recorded": summaries,
        "recorded_scores": read_recorded(bench.project, page.subject, paging),
        "recorded_paging": paging,
        "has_imports": bool(list_imports(bench.project)),
    }


def _figures(
    bench: Workbench, page: Page, source: Source, every: Sequence[Sample], policy: Policy
) -> dict[str, Any]:
    """Of one policy, on the chosen node if there is one. The trend shows the other policies too."""
    by_node = grouped(policy.samples, attrgetter("node"))
    node = page.options.get("node", "") if page.options.get("node") in by_node else ""
    samples = by_node[node] if node else policy.samples
    kind = page.options.get("samples", "")
    kind = kind if kind in ("errored", "not_evaluated") else ""
    listed = [s for s in reversed(samples) if s.outcome == kind] if kind else worst_first(samples)
    paging = Paging(len(listed), LISTED_SAMPLES, whole_number(page, "page") or 1)
    shown = _read(bench, source, paging.of(listed))
    return {
        "node": node,
        "by_node": {path: tally(by_node[path]) for path in sorted(by_node)},
        "totals": tally(samples),
        "bars": charts.bars(histogram(samples, policy.latest.score.threshold)),
        "trend": charts.trend(
            [sample for sample in every if node in ("", sample.node)],
            take_turns=source == "production",
        ),
        "height_of": charts.height_of,
        "kind": kind,
        "samples": shown,
        "labels": find_labels(bench.project, (sample.target for sample in shown.values())),
        "label_count": count_labels(bench.project, policy.id).of(),
        "paging": paging,
    }
