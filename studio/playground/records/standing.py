"""How a recorded score's policy stands to the code as it is now."""

from collections.abc import Iterable, Iterator
from typing import Literal, get_args

from studio.playground.protocol import Score
from studio.playground.records.attempts import GATE, attempted
from studio.playground.records.run_list import run_digests
from studio.playground.records.scores import definition_digests, is_edited
from studio.workspace.flow import Flow, every_node
from studio.workspace.live import LiveSurvey
from studio.workspace.project import Project

Standing = Literal["current", "edited", "unknown", "removed", "replaced"]
EARLIER: tuple[Standing, ...] = ("edited", "removed", "replaced")


def standing(
    project: Project, survey: LiveSurvey, flow: Flow | None, score: Score, run_id: str
) -> Standing:
    if declared := _in_policy_file(survey, flow, score):
        return declared
    # The policy file doesn't declare it. It may never have: a node can use any evaluator.
    if _ran_this_code(project, survey, run_id):
        return "current"
    if attempted(score.details):
        return "unknown"  # A harness or a gate is no evaluator, so the catalog can't miss it.
    return "removed" if flow and _names_every_evaluator(flow) else "unknown"


def with_replaced(newest_first: Iterable[tuple[Score, Standing]]) -> Iterator[Standing]:
    """One source under two policies on one node: what changed lies outside it, as a judge does."""
    seen = set()
    for score, found in newest_first:
        place = (score.name, score.node, score.definition_digest)
        is_comparable = found == "current"
        if attempted(score.details):
            # A node has one harness, but the gates of a workflow's programs all share one step.
            is_comparable = score.name != GATE
        yield "replaced" if is_comparable and place in seen else found
        seen.add(place)


def imported_standing(survey: LiveSurvey, score: Score) -> Standing:
    """An imported score names no flow, so the flow that knows most about it decides.

    A name that no policy file has isn't known to be removed: the app may call `evaluate()` itself.
    """
    flows = survey.current().flows or (None,)
    found = (_in_policy_file(survey, flow, score) or "unknown" for flow in flows)
    return min(found, key=get_args(Standing).index)


def _in_policy_file(survey: LiveSurvey, flow: Flow | None, score: Score) -> Standing | None:
    catalog = flow.catalog if flow else survey.current().catalog
    policy = survey.file(catalog.file)
    text = policy.text if policy else ""
    digests = definition_digests(catalog, text, score.name)
    if is_edited(score, digests):
        return "edited"
    if digests:
        return "current" if score.definition_digest in digests - {None} else "unknown"
    return None


def _ran_this_code(project: Project, survey: LiveSurvey, run_id: str) -> bool:
    digests = run_digests(project, run_id)
    files = {path: survey.file(path) for path in digests}
    return bool(files) and all(f and f.checksum == digests[path] for path, f in files.items())


def _names_every_evaluator(flow: Flow) -> bool:
    catalog = flow.catalog
    return (
        not (flow.stale or catalog.file in flow.unreadable)
        and all(entry.name for entry in catalog.evaluators)
        and all(
            "evaluators" not in node.unknown
            and all(catalog.get(ref) or ref in node.undefined for ref in node.wiring.evaluators)
            for _, node in every_node(flow.graph)
        )
    )
