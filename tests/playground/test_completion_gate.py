from studio.playground.starts import next_turn
from studio.runtime.testing import ScriptedJudge
from tests.playground.test_labelled_attempts import judged_by
from tests.runtime.orchestrator.gated import PASS

MAIN = """\
from studio.runtime.orchestrator import AgenticExecutor, CompletionGate, Finish, Revise
from studio.runtime.orchestrator import build_orchestrator_app, rules_workflow


def once_more(completion):
    return Revise("Name the day.") if completion.attempt == 1 else {}["oops"]


gate = CompletionGate(post_verify=once_more)
support = AgenticExecutor("support", controller=lambda state: Finish("Soon."), completion_gate=gate)
workflow = rules_workflow(name="work", programs=[support])


async def build_app():
    return await build_orchestrator_app(card={"name": "desk"}, run_turn=workflow)
"""


def test_each_step_of_a_gate_says_what_it_found_and_each_verdict_is_its_visits(make_project, run):
    with ScriptedJudge(PASS, "No verdict.") as judge:
        held = run(make_project({"main.py": MAIN} | judged_by(judge)), "When?", next_turn, None)
    assert (held.status, held.answer) == ("held", "")
    notes = [visit.note for visit in held.visits[2:]]
    assert notes[0] == "Proposes to stop: natural"
    assert notes[-3].startswith("No verdict: judge_reply_invalid. The completion gate has no")
    assert notes[4:6] == ["Calls for a revision", "Starts revision 1: Name the day."]
    assert notes[-2].startswith("Leaves it to a person: hook_error.")
    assert "oops" in notes[-2]
    scored = [(visit.node, len(visit.scores)) for visit in held.visits if visit.scores]
    assert scored == [("orchestrator/judge", 1)] * 2
