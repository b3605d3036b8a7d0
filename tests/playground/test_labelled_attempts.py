from studio.playground.records.labels.labelling import set_label
from studio.playground.records.labels.queues import items_of_run
from studio.playground.records.labels.targets import HeldAttempt
from studio.playground.reviews.held_runs import reviews_of_run
from studio.runtime.testing import ScriptedJudge
from tests.playground.test_harness import FLOW

GATED = '''\
from studio.runtime.orchestrator import (
    AgenticExecutor, CallTool, CompletionGate, Finish, build_orchestrator_app, rules_workflow,
)

def lookup() -> str:
    """Find the order."""
    return "Friday"

def controller(state):
    if state.observations:
        return Finish("Some day.")
    return CallTool("lookup") if state.feedback else Finish("Soon.")

gate = CompletionGate(requirements=["It names a day."], max_revisions=1)
support = AgenticExecutor("support", controller=controller, tools=[lookup], completion_gate=gate)
workflow = rules_workflow(name="work", programs=[support])

async def build_app():
    return await build_orchestrator_app(card={"name": "desk"}, run_turn=workflow)
'''


def judged_by(judge):
    return {".env": f"JUDGE_MODEL=big\nJUDGE_BASE_URL={judge.base_url}\n"}


def test_each_attempt_of_a_harness_is_labelled_with_its_own_candidate(make_project, run):
    with ScriptedJudge(0.0, 1.0) as judge:
        project = make_project({"app/graph.py": FLOW} | judged_by(judge))
        found = [item.judged for item in items_of_run(project, run(project, "2").id)]
    assert [(each.attempt, each.outcome, each.request, each.answer) for each in found] == [
        (1, "failed", "2", "0.5"),
        (2, "passed", "2", "Friday"),
    ]
    assert (found[0].judge_model, found[0].criteria[0].name) == ("big", "day")


def test_a_gates_attempts_are_the_same_in_its_run_and_in_its_review(make_project, run):
    miss = {
        "passed": False,
        "rubric_misses": ["requirement_1"],
        "reflection": "",
        "retryable": True,
    }
    with ScriptedJudge(miss, miss) as judge:
        project = make_project({"main.py": GATED} | judged_by(judge))
        played = run(project, "When?")
    items = items_of_run(project, played.id)
    assert [(i.judged.request, i.judged.answer, len(i.judged.evidence)) for i in items] == [
        ("When?", "Soon.", 0),
        ("When?", "Some day.", 1),
    ]
    (review,) = reviews_of_run(project, played.id)
    labelled = set_label(project, HeldAttempt(review.id, 1), True)
    assert (labelled.label.id, labelled.judged.route) == (
        items[0].target.label_id,
        "agentic:support",
    )
