"""Checking a run against a case's allowed paths. It must follow one of them whole."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from studio.experiments.cases.relations import allowed_paths
from studio.experiments.runs.answers import check_answer
from studio.experiments.runs.conduct import Conduct, Visit
from studio.experiments.runs.findings import RULES, Finding, Kind, undecided
from studio.experiments.runs.patterns import Patterns
from studio.experiments.runs.steps import Step, misfit
from studio.experiments.runs.values import quoted
from studio.playground.protocol import Calling, VisitKey

Path: TypeAlias = Mapping[str, Any]


def paths_of(document: Mapping[str, Any]) -> list[Path]:
    """In a replay, a path that lists no tools has no output for any."""
    least: Path = {"tools": []} if document["mode"] == "replay" else {}
    return [{**least, **path} for _, path in allowed_paths(document)]


def kinds_of(paths: Sequence[Path]) -> list[Kind]:
    stated = {name for path in paths for name in path}
    if any(_has_parameters(path.get("tools", ())) for path in paths):
        stated.add("parameters")
    return [kind for kind in RULES if kind in stated]


def check_paths(paths: Sequence[Path], conduct: Conduct, patterns: Patterns) -> list[Finding]:
    """Of the first path that holds, else of the nearest."""
    tried = []
    for path in paths:
        findings = list(_check(path, conduct, patterns))
        if all(each.outcome == "passed" for each in findings):
            # What only another path asks for is met too, or a right run would lose a verdict.
            return [Finding(kind) for kind in kinds_of(paths)]
        tried.append(findings)
    return min(tried, key=_distance, default=[])


def _distance(findings: Sequence[Finding]) -> tuple[int, ...]:
    """The way that it took says more of which path it was on than its answer does."""
    failed = [each.kind for each in findings if each.outcome == "failed"]
    passed = sum(each.outcome == "passed" for each in findings)
    astray = "tools" in failed or "actions" in failed
    return bool(failed), astray, len(failed), -sum(it.progress for it in findings), -passed


def _check(path: Path, conduct: Conduct, patterns: Patterns) -> Iterator[Finding]:
    steps, calls = path.get("tools", ()), conduct.calls
    taken = calls.follow(steps)
    named = taken if len(taken) == len(steps) else calls.follow(steps, by_name=True)
    if "answer" in path:
        outputs = {**calls.outputs(steps, named), **calls.outputs(steps, taken)}
        yield check_answer(path["answer"], conduct, outputs, patterns)
    if "actions" in path:
        yield _check_actions(path["actions"], conduct)
    if "tools" in path:
        yield _check_tools(steps, named, conduct)
    if _has_parameters(steps):
        yield _check_parameters(steps, taken, named, conduct)


def _has_parameters(steps: Sequence[Step]) -> bool:
    return any(step.get("parameters") for step in steps)


def _check_actions(actions: Sequence[str], conduct: Conduct) -> Finding:
    visits = list(conduct.visits.values())
    nodes, at = [visit.start.node for visit in visits], 0
    for done, action in enumerate(actions):
        if action in nodes[at:]:
            at = nodes.index(action, at) + 1
        elif conduct.status == "failed":
            return undecided("actions", done)
        else:
            after = f" after {actions[done - 1]}" if done else ""
            took = ", ".join(nodes) or "none"
            reason = f"{action} was not visited{after}. The flow took: {took}."
            return Finding("actions", "failed", reason, _instead(action, visits, at), progress=done)
    return Finding("actions", progress=len(actions))


def _instead(action: str, visits: Sequence[Visit], at: int) -> VisitKey | None:
    """The visit that came in the action's place or, if the flow ended there, the last one."""
    last = f"{visits[at - 1].start.node}/" if at else "/"
    for visit in visits[at:]:
        node = visit.start.node
        is_part_of_last = node.startswith(last) and not action.startswith(last)
        if not (is_part_of_last or action.startswith(f"{node}/")):
            return visit.key
    return visits[at - 1].key if visits else None


def _check_tools(steps: Sequence[Step], named: Sequence[Calling], conduct: Conduct) -> Finding:
    done, stray = len(named), next(conduct.calls.next_after(named), None)
    wanted = steps[done]["tool"] if done < len(steps) else None
    if stray:
        instead = f"{wanted} was" if wanted else "no further call was" if done else "no call was"
        reason = f"{stray.tool} was called where {instead} expected."
        return Finding("tools", "failed", reason, stray.visit, progress=done)
    if conduct.status == "failed":
        return undecided("tools", done)
    at = conduct.diverged_at
    if wanted:
        reason = f"{wanted} was not called" + (f" after {named[-1].tool}." if named else ".")
        return Finding("tools", "failed", reason, at.visit if at else None, progress=done)
    if at and len(conduct.calls.follow(steps)) == len(steps):
        reason = f"The case has no output for {at.tool} with {quoted(at.parameters)}."
        return Finding("tools", "failed", reason, at.visit, progress=done)
    return Finding("tools", progress=done)


def _check_parameters(
    steps: Sequence[Step], taken: Sequence[Calling], named: Sequence[Calling], conduct: Conduct
) -> Finding:
    """Of the call in each step's place or, if that is another tool's, of one made elsewhere."""
    calls, paired = conduct.calls, list(taken)
    outputs = dict(calls.outputs(steps, taken))
    if len(named) > (done := len(taken)):
        step = steps[done]
        placed = (it for it in calls.next_after(taken) if it.tool == step["tool"])
        wrong = next(placed, named[done])
        reason = misfit(step, wrong, outputs) or "The calls' parameters fit the steps in no order."
        return Finding("parameters", "failed", reason, wrong.visit, progress=done)
    for done, step in list(enumerate(steps))[len(taken) :]:
        own = [it for it in calls.made if it.tool == step["tool"] and it not in paired]
        if call := next((it for it in own if not misfit(step, it, outputs)), None):
            paired.append(call)
            outputs |= calls.outputs([step], [call])
        elif own:
            reason = misfit(step, own[0], outputs)
            return Finding("parameters", "failed", reason, own[0].visit, progress=done)
        elif step.get("parameters") and conduct.status == "failed":
            return undecided("parameters", done)
        elif step.get("parameters"):
            reason = f"{step['tool']} was not called with {quoted(step['parameters'])}."
            return Finding("parameters", "failed", reason, progress=done)
    return Finding("parameters", progress=len(steps))
