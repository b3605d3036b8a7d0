"""The tables of a report, as plain cells for a terminal or for Markdown."""

from typing import NamedTuple

from studio.experiments.comparing.paired import Comparison
from studio.experiments.comparing.words import (
    case_result,
    confidence,
    percent,
    points,
    rate_span,
    span,
)
from studio.experiments.results import DatasetRun
from studio.experiments.summary import faults_of, measures_of, overall
from studio.runtime.bounded_json import bounded_text

_CELL_CHARS = 100


class Table(NamedTuple):
    headings: list[str]
    rows: list[list[str]]


def checks_table(run: DatasetRun) -> Table:
    headings = [
        "Check",
        "Pass rate",
        "95% interval",
        "Passed",
        "Failed",
        "Not evaluated",
        "Errored",
    ]
    rows = []
    for measure in [*measures_of(run), overall(run)]:
        total = measure.total
        counts = (total.passed, total.failed, total.not_evaluated, total.errored)
        rates = (percent(measure.pass_rate), rate_span(measure.interval))
        rows.append([measure.name, *rates, *(f"{count:,}" for count in counts)])
    return Table(headings, rows)


def faults_table(run: DatasetRun) -> Table:
    """A case's first fault, in the first of its repeats that has one."""
    rows: dict[str, list[str]] = {}
    for repeat in sorted(run.repeats, key=lambda each: (each.case, each.repetition)):
        if repeat.case not in rows and (faults := faults_of(repeat)):
            names = ", ".join(dict.fromkeys(name for name, _ in faults))
            node, why = repeat.first_failing_node or "–", bounded_text(faults[0][1], _CELL_CHARS)
            rows[repeat.case] = [repeat.case, node, names, why]
    return Table(["Case", "First failing node", "Checks", "Why"], list(rows.values()))


def changes_table(comparison: Comparison) -> Table:
    interval = f"{confidence(comparison.confidence)} interval"
    headings = ["Check", "Cases", "Baseline", "Candidate", "Points", interval, "Gained", "Lost"]
    rows = [
        [
            each.name,
            f"{each.pairs:,}",
            *(percent(each.before), percent(each.after), points(each.delta), span(each.interval)),
            *(f"{each.count(kind):,}" for kind in ("gain", "loss", "dropped")),
            each.verdict,
        ]
        for each in comparison.changes
    ]
    return Table([*headings, "Dropped", "Verdict"], rows)


def flips_table(comparison: Comparison) -> Table:
    order = ("loss", "dropped", "gain", "added")
    flips = sorted(comparison.flips, key=lambda flip: (order.index(flip.kind), flip.case))
    rows = [[it.case, it.check, case_result(it.before), case_result(it.after)] for it in flips]
    return Table(["Case", "Check", "Baseline", "Candidate"], rows)
