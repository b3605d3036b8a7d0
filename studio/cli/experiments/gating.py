"""What `eval run`, `eval gate` and `eval compare` share: a gate's flags, and their reports."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from studio.cli import output
from studio.cli.exports import write_export
from studio.playground.records.figures import counted

if TYPE_CHECKING:
    from studio.experiments.comparing.gate import Gate, Terms
    from studio.experiments.comparing.paired import Comparison
    from studio.experiments.comparing.tables import Table
    from studio.experiments.results import DatasetRun

LISTED_ROWS = 20

_RUN = "A run's name or id, or an exported file."

RunArgument = Annotated[str, typer.Argument(metavar="RUN", help=_RUN, show_default=False)]
BaselineOption = Annotated[
    str | None, typer.Option("--baseline", metavar="RUN", help=f"Compare with this. {_RUN}")
]
MinPassRateOption = Annotated[
    list[str] | None,
    typer.Option(
        "--min-pass-rate",
        metavar="[CHECK=]RATE",
        help="Fail below this, as 0.9 or 90%: for one check, or for all. May be repeated.",
    ),
]
MinScoredShareOption = Annotated[
    list[str] | None,
    typer.Option(
        "--min-scored-share",
        metavar="[CHECK=]SHARE",
        help="Fail if a check has a verdict on less of its runs. In a gate, 90% by default.",
    ),
]
MarginOption = Annotated[
    list[str] | None,
    typer.Option(
        "--margin",
        metavar="[CHECK=]DROP",
        help="Fail unless the interval excludes a drop beyond this, as 0.05 or 5%: for one check, "
        "or for all. May be repeated.",
    ),
]
JunitOption = Annotated[
    Path | None,
    typer.Option("--junit", metavar="FILE", help="Write the gate as JUnit XML.", readable=False),
]
MarkdownOption = Annotated[
    Path | None, typer.Option("--markdown", metavar="FILE", help="Write a report.", readable=False)
]


@dataclass(frozen=True, slots=True)
class Asked:
    """What the flags ask for. Without `terms`, there is no gate."""

    terms: Terms | None
    junit: Path | None
    markdown: Path | None


def asked(
    min_pass_rate: list[str] | None,
    min_scored_share: list[str] | None,
    margin: list[str] | None,
    junit: Path | None,
    markdown: Path | None,
    *,
    has_baseline: bool,
    is_gate: bool = False,
) -> Asked:
    """Call it before anything runs: a wrong flag is a usage error."""
    from studio.experiments.comparing.gate import Terms

    if margin and not has_baseline:
        raise typer.BadParameter("It needs --baseline.", param_hint="--margin")
    if any(each.rpartition("=")[2].strip() == "1" for each in margin or ()):
        raise typer.BadParameter("1 would allow any drop. Write 1% or 100%.", param_hint="--margin")
    for flag, file in (("--junit", junit), ("--markdown", markdown)):
        if file and (file.is_dir() or not file.parent.is_dir()):
            raise typer.BadParameter(f"{file} is no file in an existing folder.", param_hint=flag)
    terms = Terms(
        min_pass_rate=_by_check("--min-pass-rate", min_pass_rate),
        min_scored_share=_by_check("--min-scored-share", min_scored_share),
        margin=_by_check("--margin", margin),
    )
    return Asked(terms if is_gate or junit or terms != Terms() else None, junit, markdown)


def report(
    run: DatasetRun,
    baseline: DatasetRun | None,
    wanted: Asked,
    as_json: bool,
    *,
    leads_with_run: bool = True,
) -> bool:
    """Print and write it all. False if the gate failed, or the run is worse or incomparable."""
    from studio.experiments.comparing import documents
    from studio.experiments.comparing.gate import gate
    from studio.experiments.comparing.junit import junit
    from studio.experiments.comparing.markdown import markdown
    from studio.experiments.comparing.paired import compare

    comparison = compare(baseline, run) if baseline else None
    gated = gate(run, wanted.terms, comparison) if wanted.terms else None
    if wanted.junit and gated:
        write_export(wanted.junit, [junit(run, gated).encode()])
    if wanted.markdown:
        write_export(wanted.markdown, [markdown(run, gated, comparison).encode()])
    if as_json:
        compared = documents.comparison_json(comparison) if comparison else None
        document: dict[str, Any] = compared or {}
        if leads_with_run:
            document = documents.run_json(run) | {"comparison": compared}
        output.print_json(document | {"gate": documents.gate_json(gated) if gated else None})
    else:
        _print(run if leads_with_run else None, comparison, gated)
    if gated:
        return gated.passed
    return comparison is None or comparison.verdict in ("better", "inconclusive")


def _print(run: DatasetRun | None, comparison: Comparison | None, gated: Gate | None) -> None:
    from studio.experiments.comparing import tables
    from studio.experiments.comparing.words import conclusion

    if run:
        done = f"{len(run.repeats):,} of {counted(run.planned, 'result')}"
        output.say(f"{run.name} ({run.id}): {run.status}, with {done}. {run.failure}".rstrip())
        _print_table(tables.checks_table(run), None)
        _print_table(tables.faults_table(run), LISTED_ROWS)
    if comparison:
        names = " against ".join(reversed(comparison.names))
        output.say("\n" * bool(run) + f"{names}: {comparison.verdict}. {conclusion(comparison)}")
        _print_table(tables.changes_table(comparison), None)
        _print_table(tables.flips_table(comparison), LISTED_ROWS)
    if gated:
        output.say(f"\nThe gate {'passed.' if gated.passed else 'failed:'}")
        for failure in gated.failures:
            output.say(f"- {failure.message}")


def _print_table(table: Table, limit: int | None) -> None:
    if table.rows:
        output.say("")
        output.print_table(table.headings, table.rows[:limit])
    if limit and len(table.rows) > limit:
        output.say(f"And {len(table.rows) - limit:,} more.")


def _by_check(flag: str, given: list[str] | None) -> dict[str, float]:
    pairs = (each.rpartition("=") for each in given or ())
    return {name.strip() or "*": _share(flag, value) for name, _, value in pairs}


def _share(flag: str, typed: str) -> float:
    found = re.fullmatch(r"\s*([0-9]{0,9}[.,]?[0-9]{1,17})\s*(%?)\s*", typed)
    # By the exponent, as 57 / 100 is not quite 0.57.
    value = float(f"{found[1].replace(',', '.')}e{-2 if found[2] else 0}") if found else None
    if value is None or value > 1:
        raise typer.BadParameter(
            f"{typed[:40]!r} is no share. Write it from 0 to 1, or with a % sign.", param_hint=flag
        )
    return value
