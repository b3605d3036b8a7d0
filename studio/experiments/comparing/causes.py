"""Why two runs don't measure the same thing. Their code may differ: that is what is measured."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from studio.experiments.comparing.places import policies_by_node
from studio.experiments.results import EXPECTED, DatasetRun
from studio.playground.records.figures import counted

_NAMED = 5


@dataclass(frozen=True, slots=True)
class Cause:
    code: Literal["unfinished", "population", "repetitions", "policy"]
    message: str


def names_of(baseline: DatasetRun, candidate: DatasetRun) -> tuple[str, str]:
    """Two runs often have one name, as the first on any machine is `run-1`."""
    if baseline.name != candidate.name:
        return baseline.name, candidate.name
    return f"{baseline.name} (baseline)", f"{candidate.name} (candidate)"


def causes_between(baseline: DatasetRun, candidate: DatasetRun) -> list[Cause]:
    before, after = names_of(baseline, candidate)
    runs = baseline, candidate = replace(baseline, name=before), replace(candidate, name=after)
    return [
        *filter(None, map(unfinished, runs)),
        *_of_population(baseline, candidate),
        *_of_policies(baseline, candidate),
    ]


def unfinished(run: DatasetRun) -> Cause | None:
    if len(run.repeats) == run.planned and run.planned:
        return None
    return Cause(
        "unfinished",
        f"{run.name} has {len(run.repeats):,} of its {counted(run.planned, 'result')}, and is "
        f"{run.status}. Resume it, or run it again.",
    )


def _of_population(baseline: DatasetRun, candidate: DatasetRun) -> Iterator[Cause]:
    for run, other in ((baseline, candidate), (candidate, baseline)):
        if own := sorted(run.cases.keys() - other.cases.keys()):
            said = f"Only {run.name} has {counted(len(own), 'case')}: {_listed(own)}."
            if invalid := other.population.invalid:
                said += f" {other.name} left out {counted(invalid, 'invalid file')}."
            yield Cause("population", said)
    shared = sorted(baseline.cases.keys() & candidate.cases.keys())
    if edited := [it for it in shared if baseline.cases[it].digest != candidate.cases[it].digest]:
        said = f"{counted(len(edited), 'case')} changed between the runs: {_listed(edited)}."
        yield Cause("population", said)
    before, after = baseline.population.repetitions, candidate.population.repetitions
    if before != after:
        # The mean of five tries and a single try are not interchangeable, which the test assumes.
        said = f"{baseline.name} has {counted(before, 'repetition')}, and {candidate.name} {after}."
        yield Cause("repetitions", said)


def _of_policies(baseline: DatasetRun, candidate: DatasetRun) -> Iterator[Cause]:
    then, now = policies_by_node(baseline), policies_by_node(candidate)
    for name in sorted({*baseline.policies, *candidate.policies}):
        before, after = (set(run.policies.get(name, ())) for run in (baseline, candidate))
        # A run has no id from a node that it never reached, so one set may hold the other.
        shared = (key for key in sorted(then.keys() & now.keys()) if key[0] == name)
        places = [("", before, after), *((f" on {it[1]}", then[it], now[it]) for it in shared)]
        changed = [(on, old, new) for on, old, new in places if not (old <= new or new <= old)]
        missing = [run for run in (baseline, candidate) if name not in run.policies]
        # What a case expects comes with the cases, whose difference has a cause of its own.
        if missing and not name.startswith(EXPECTED):
            yield Cause("policy", f"{missing[0].name} was run without the evaluator {name}.")
        elif changed:
            on, old, new = changed[0]
            ids = (", ".join(sorted(id[:8] for id in each)) for each in (old, new))
            yield Cause(
                "policy",
                f"The policy of {name}{on} changed, from {next(ids)} to {next(ids)}. Run the "
                "baseline's code again under the present one.",
            )


def _listed(keys: Sequence[str]) -> str:
    more = f" and {len(keys) - _NAMED:,} more" if len(keys) > _NAMED else ""
    return ", ".join(keys[:_NAMED]) + more
