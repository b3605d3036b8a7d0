"""Noting a run's code and policies, and refusing to mix its results with those of others."""

from collections.abc import Mapping, Sequence

from studio.experiments.cases.case import Case
from studio.experiments.results import EXPECTED, Check, RunCase
from studio.experiments.runs.findings import policy_id
from studio.experiments.runs.scoring import expected_kinds
from studio.experiments.runs.terms import Seen
from studio.playground.places import file_digests
from studio.playground.protocol import Loaded, Ready
from studio.playground.records.attempts import GATE, HARNESS
from studio.workspace.errors import Conflict
from studio.workspace.flow import Flow, every_node
from studio.workspace.project import Project

_NAMED = 5


class RunChanged(Conflict):
    code = "run_changed"

    def __init__(self, what: str, names: Sequence[str]) -> None:
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        super().__init__(
            f"The run can't go on, as its {what} changed since it began: "
            f"{', '.join(names[:_NAMED])}{more}. Undo that, or start a new run."
        )


def attached_refs(flow: Flow) -> tuple[str, ...]:
    nodes = (node for _, node in every_node(flow.graph))
    return tuple(dict.fromkeys(ref for node in nodes for ref in node.wiring.evaluators))


def first_seen(flow: Flow, cases: Sequence[Case], environment: Mapping[str, str]) -> Seen:
    """With every check that the source and the cases name, whether or not a case reaches it."""
    entries = filter(None, map(flow.catalog.get, attached_refs(flow)))
    names = [entry.name for entry in entries if entry.name]
    names += [HARNESS] * any(node.harness for _, node in every_node(flow.graph))
    names += [GATE] * bool(_gates(flow))
    seen = Seen(policies={name: {} for name in names}, judge_model=_judge_model(environment))
    for kind in {kind for case in cases for kind in expected_kinds(case.document)}:
        seen.policies[EXPECTED + kind] = {"": [policy_id(kind)]}
    return seen


def require_same_cases(then: Mapping[str, RunCase], cases: Sequence[Case]) -> None:
    now = {case.key: case.digest for case in cases}
    changed = [
        f"{key} ({'new' if key not in then else 'edited' if key in now else 'gone or invalid'})"
        for key in sorted({*then, *now})
        if key not in then or then[key].digest != now.get(key)
    ]
    if changed:
        raise RunChanged("cases", changed)


def require_same_project(project: Project, seen: Seen, now: Seen) -> None:
    """As far as can be told without running it."""
    if edited := [it for it, digest in seen.code.items() if _digest(project, it) != digest]:
        raise RunChanged("code", sorted(edited))
    rules = [name for name in now.policies if name.startswith(EXPECTED)]
    if changed := [name for name in rules if seen.policies.get(name) != now.policies[name]]:
        raise RunChanged("policies", sorted(changed))
    if seen.judge_model != now.judge_model:
        raise RunChanged("policies", [f"JUDGE_MODEL was {seen.judge_model or 'not set'}"])


class Witness:
    """Adds to `seen`, and raises `RunChanged` for what contradicts it."""

    def __init__(self, seen: Seen, flow: Flow) -> None:
        self.seen = seen
        # A place that has had several ids already, as a factory's evaluator may, shows nothing.
        self._settled = {
            (name, node): frozenset(ids)
            for name, places in seen.policies.items()
            for node, ids in places.items()
            if len(ids) == (_gates(flow) if name == GATE else 1)
        }

    def loaded(self, event: Loaded) -> None:
        if not event.digest:
            # The flow writes this one itself.
            self.seen.code.pop(event.file, None)
        elif self.seen.code.setdefault(event.file, event.text_digest) != event.text_digest:
            raise RunChanged("code", [event.file])

    def ready(self, event: Ready) -> None:
        for ref, (name, id) in event.policies.items():
            if self.seen.declared.setdefault(ref, (name, id)) != (name, id):
                raise RunChanged("policies", [name])
            self.seen.policies.setdefault(name, {})

    def checked(self, checks: Sequence[Check]) -> None:
        scored = [it for it in checks if it.policy_id and not it.name.startswith(EXPECTED)]
        # A judge that couldn't be looked up in its registry has another id, and gave no verdict.
        for check in (it for it in scored if it.outcome != "errored"):
            if check.policy_id not in self._settled.get(
                (check.name, check.node), [check.policy_id]
            ):
                raise RunChanged("policies", [check.name])
        for check in scored:
            ids = self.seen.policies.setdefault(check.name, {}).setdefault(check.node, [])
            if check.policy_id not in ids:
                ids.append(check.policy_id)


def _gates(flow: Flow) -> int:
    return sum(bool(program.gate) for program in flow.workflow.programs) if flow.workflow else 0


def _judge_model(environment: Mapping[str, str]) -> str:
    return environment.get("JUDGE_MODEL", "").strip()


def _digest(project: Project, file: str) -> str | None:
    try:
        return file_digests(project.root / file)[1]
    except OSError:
        return None
