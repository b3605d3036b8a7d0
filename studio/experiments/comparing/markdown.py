"""A run's report for a release review or a pull request."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

from studio.experiments.comparing import tables
from studio.experiments.comparing.gate import Gate
from studio.experiments.comparing.paired import Comparison
from studio.experiments.comparing.words import conclusion
from studio.experiments.results import DatasetRun

LISTED_ROWS = 50

# An underscore inside a word marks nothing. A host turns an address or a mention into a link.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<!\w)_|_(?!\w)")
_LINKED = re.compile(r"(?<=@)|(?<=#)|(?<=:)(?=//)|(?<=\bwww)(?=\.)", re.IGNORECASE)
# An override of direction would turn round the figures that follow it.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def markdown(run: DatasetRun, gate: Gate | None, comparison: Comparison | None) -> str:
    parts = [f"# {as_text(run.name)}"]
    if gate:
        parts.append(f"**The gate {'passed' if gate.passed else 'failed'}.**")
        shown = gate.failures or gate.conditions
        parts.append("\n".join(f"- {as_text(each.message)}" for each in shown))
    if comparison:
        parts.append(f"## Against {as_text(comparison.names[0])}: {comparison.verdict}")
        parts.append(as_text(conclusion(comparison)))
        parts.append(as_table(tables.changes_table(comparison)))
        parts.append(_section("### Cases that changed", tables.flips_table(comparison)))
    parts.append(_section("## Checks", tables.checks_table(run)))
    parts.append(_section("## Cases that did not pass", tables.faults_table(run)))
    runs = [comparison.baseline, run] if comparison else [run]
    names = comparison.names if comparison else [run.name]
    parts.append(_section("## What was run", _terms_table(runs, names)))
    if comparison and (changed := comparison.changed_files):
        parts.append(f"Code that differs: {as_text(', '.join(changed))}.")
    return "\n\n".join(filter(None, parts)) + "\n"


def as_text(text: str) -> str:
    """On one line, and as no markup, link or mention."""
    plain = " ".join(_CONTROLS.sub(" ", text).split())
    return _LINKED.sub("\u2060", _MARKUP.sub(r"\\\g<0>", plain))


def as_table(table: tables.Table) -> str:
    if not table.rows:
        return ""
    rows = [list(map(as_text, row)) for row in [table.headings, *table.rows[:LISTED_ROWS]]]
    rows.insert(1, ["---"] * len(table.headings))
    more = len(table.rows) - LISTED_ROWS
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"{lines}\n\nAnd {more:,} more." if more > 0 else lines


def _section(heading: str, table: tables.Table) -> str:
    return f"{heading}\n\n{as_table(table)}" if table.rows else ""


def _terms_table(runs: list[DatasetRun], names: Sequence[str]) -> tables.Table:
    def terms(run: DatasetRun) -> dict[str, str]:
        cases = run.population
        return {
            "Flow": run.graph,
            "Started": f"{datetime.fromtimestamp(run.started_at, UTC):%Y-%m-%d %H:%M} UTC",
            "Cases": f"{cases.selected:,} selected of {cases.discovered:,}: "
            f"{cases.invalid:,} invalid, {cases.excluded:,} excluded",
            "Repetitions": str(cases.repetitions),
            "Digest of the cases": run.cases_digest,
            "Digest of the code": run.code_digest,
            "Digest of the policies": run.policies_digest,
        }

    columns = list(map(terms, runs))
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    return tables.Table(["", *names], rows)
