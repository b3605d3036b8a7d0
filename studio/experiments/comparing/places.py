"""Where each evaluator gave its verdicts. One name can be on several nodes, under several ids."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from studio.experiments.results import EXPECTED, Check, DatasetRun


class Place(NamedTuple):
    node: str
    policy_id: str


def policies_by_node(run: DatasetRun) -> dict[tuple[str, str], set[str]]:
    """By an evaluator's name and a node."""
    found = defaultdict(set)
    for _, check in _verdicts(run):
        found[check.name, check.node].add(check.policy_id)
    return found


def unchecked_failures(
    baseline: DatasetRun, candidate: DatasetRun
) -> dict[str, dict[str, set[str]]]:
    """By evaluator and case, the nodes where the baseline failed and the candidate wasn't judged.

    Such a case passes on the nodes that are left, which it may always have done. That is not so if
    it has a verdict of the same policy from a new node, as on another route.
    """
    before, after = _places(baseline), _places(candidate)
    found: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for (name, case), then in before.items():
        failed = {place for place, has_failed in then.items() if has_failed}
        now = after.get((name, case), {})
        in_their_stead = {place.policy_id for place in now.keys() - then.keys()}
        is_rechecked = any(it in now or it.policy_id in in_their_stead for it in failed)
        if failed and now and not is_rechecked and not all(now.values()):
            found[name][case] = {place.node for place in failed}
    return found


def _places(run: DatasetRun) -> dict[tuple[str, str], dict[Place, bool]]:
    """By evaluator and case: whether any repeat failed at each place."""
    found: dict[tuple[str, str], dict[Place, bool]] = defaultdict(dict)
    for case, check in _verdicts(run):
        own, place = found[check.name, case], Place(check.node, check.policy_id)
        own[place] = own.get(place, False) or check.outcome == "failed"
    return found


def _verdicts(run: DatasetRun) -> Iterator[tuple[str, Check]]:
    for repeat in run.repeats:
        for check in repeat.checks:
            if check.outcome in ("passed", "failed") and not check.name.startswith(EXPECTED):
                yield repeat.case, check
