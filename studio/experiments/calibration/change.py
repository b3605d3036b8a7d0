"""Whether the project's files now give another policy than one on record. Nothing is run."""

from dataclasses import dataclass
from typing import Literal

from graph_ir.harness import Harness
from studio.playground.judges import judges_of
from studio.playground.launch import prepare_setup
from studio.playground.records.labels.policies import Policy
from studio.playground.records.scores import definition_digests
from studio.playground.trials.rescoring_plan import Home, NotRescorable, home_of, place_of
from studio.workspace.errors import Refused
from studio.workspace.live import LiveSurvey
from studio.workspace.project import Project


@dataclass(frozen=True, slots=True)
class Change:
    kind: Literal["judge", "edited", "replaced", "removed"]
    message: str


@dataclass(frozen=True, slots=True)
class Present:
    """An evaluator or a harness as far as the files tell. What they don't is `None`."""

    judge: str | None = None
    digests: frozenset[str | None] = frozenset()
    """Of the definitions that give scores of its name."""
    obstacle: str | None = None
    """Why no answer can be scored again."""

    def change_since(self, judge: str | None, digest: str | None) -> Change | None:
        if judge and self.judge and judge != self.judge:
            return Change("judge", f"The judge has changed from {judge} to {self.judge}.")
        if digest and self.digests and not {None, digest} & self.digests:
            return Change("edited", "The evaluator has been edited.")
        return None


def present_of(project: Project, survey: LiveSurvey, policy: Policy) -> Present:
    try:
        home = home_of(survey.current(), policy)
    except NotRescorable as refusal:
        return Present(obstacle=refusal.message)
    catalog = home.flow.catalog
    file = None if home.is_harness else survey.file(catalog.file)
    digests = definition_digests(catalog, file.text, policy.name) if file else ()
    try:
        return Present(_judge(project, survey, home, policy), frozenset(digests))
    except Refused:  # The variables can't be read, which a run would report.
        return Present(None, frozenset(digests))


def change_of(policy: Policy, judge: str | None, present: Present) -> Change | None:
    """`judge` is the model that gave its labelled scores."""
    if found := present.change_since(judge, policy.latest.definition_digest):
        return found
    if policy.standing == "removed":
        return Change("removed", "The policy file no longer has this evaluator.")
    if policy.is_verification and policy.is_earlier:
        return Change("replaced", "No workflow has this policy id any more.")
    if policy.is_earlier:
        return Change("replaced", "It has since run with another judge or other settings.")
    return None


def _judge(project: Project, survey: LiveSurvey, home: Home, policy: Policy) -> str | None:
    setup = prepare_setup(project, survey.current().settings, home.flow)
    if home.is_harness:
        place = place_of(home, policy.node)
        harness = home.nodes[place].harness if place else None
        return _judge_of_harness(harness, setup.environment) if harness else None
    judges = judges_of(project, home.flow, setup)
    models = {each.model for each in judges if set(each.refs) & set(home.refs)}
    return models.pop() if len(models) == 1 else None


def _judge_of_harness(harness: Harness, variables: dict[str, str]) -> str | None:
    model, provider = harness.get("judge_model"), harness.get("judge_provider")
    if model is not None:
        return model if isinstance(model, str) else None
    if not (isinstance(provider, str) and provider.isidentifier()):
        return None
    return variables.get(f"{provider.upper()}_MODEL", "").strip() or None
