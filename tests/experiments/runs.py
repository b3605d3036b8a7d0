"""Dataset runs from a few letters: p passed, f failed, e errored, n no score, - not reached."""

from dataclasses import replace

from studio.experiments.cases.case import Population
from studio.experiments.results import Check, DatasetRun, Repeat, RunCase

OUTCOMES = {"p": "passed", "f": "failed", "e": "errored", "n": "not_evaluated"}


def run_of(name="A", repetitions=1, **checks):
    """Each check has a letter for each repeat, case by case. An x is a flow that raised."""
    checks = {key.replace("__", ":"): letters for key, letters in checks.items()}
    count = len(next(iter(checks.values())))
    repeats = [
        Repeat(
            case=f"en/c{at // repetitions:02}",
            repetition=at % repetitions + 1,
            status="failed" if any(it[at] == "x" for it in checks.values()) else "completed",
            checks=tuple(_check(key, it[at]) for key, it in checks.items() if it[at] in OUTCOMES),
        )
        for at in range(count)
    ]
    cases = {each.case: RunCase(digest=each.case, input=f"Ask {each.case}") for each in repeats}
    sizes = dict.fromkeys(("discovered", "valid", "selected", "single_step"), len(cases))
    return DatasetRun(
        id=f"id-{name}",
        name=name,
        graph="graph",
        status="completed",
        started_at=0.0,
        population=Population(**sizes, repetitions=repetitions),
        cases=cases,
        policies=dict.fromkeys(checks, ("policy-1",)),
        repeats=tuple(repeats),
    )


def with_second_node(run, letters, node="polish", policy="policy-1"):
    """The evaluator `q` gives these results on another node as well."""

    def extended(repeat, letter):
        added = [replace(_check("q", letter), node=node, policy_id=policy)] if letter != "-" else []
        return replace(repeat, checks=(*repeat.checks, *added))

    policies = {"q": tuple({*run.policies["q"], policy})}
    return replace(run, repeats=tuple(map(extended, run.repeats, letters)), policies=policies)


def _check(name, letter):
    code = "judge_unreachable" if letter == "e" else None
    return Check(name=name, outcome=OUTCOMES[letter], policy_id="policy-1", error_code=code)
