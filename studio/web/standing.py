"""How a recorded score's policy stands to the code as it is now."""

from typing import Literal

from studio.playground.protocol import Score
from studio.playground.records.run_list import run_digests
from studio.playground.records.scores import definition_digests, edited_since
from studio.web.workbench import Workbench
from studio.workspace.flow import Flow, every_node

Standing = Literal["current", "unknown", "edited", "removed"]
EARLIER: tuple[Standing, ...] = ("edited", "removed")


def standing(bench: Workbench, flow: Flow | None, score: Score, run_id: str) -> Standing:
    catalog = bench.catalog(flow)
    policy = bench.survey.file(catalog.file)
    text = policy.text if policy else ""
    if edited_since(catalog, text)(score):
        return "edited"
    if digests := definition_digests(catalog, text, score.name):
        return "current" if score.definition_digest in digests - {None} else "unknown"
    # The policy file doesn't declare it. It may never have: a node can use any evaluator.
    if _ran_this_code(bench, run_id):
        return "current"
    return "removed" if flow and _names_every_evaluator(flow) else "unknown"


def _ran_this_code(bench: Workbench, run_id: str) -> bool:
    digests = run_digests(bench.project, run_id)
    files = {path: bench.survey.file(path) for path in digests}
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
