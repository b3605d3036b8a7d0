import pytest
from sqlmodel import update

from studio.playground.records.verification.rollout import rollouts
from studio.playground.records.verification.turns import attempts_of_run
from studio.playground.starts import can_retry, next_turn, rerun, retry
from studio.playground.worker.listening import VERIFICATION_SPAN
from studio.runtime.verification.recording import SPAN_NAME
from studio.store.tables import RunRow
from studio.workspace.errors import Conflict, NotRunnable
from tests.support.orchestrators import RUNNABLE


def test_a_turn_waits_out_its_evaluator_and_is_revised_without_calling_again(make_project, run):
    toml = RUNNABLE["orchestrator.toml"].replace("observe", "enforce")
    project = make_project(RUNNABLE | {"orchestrator.toml": toml, "down": ""})
    failed = run(project, "When?", next_turn, None)
    assert (failed.status, failed.answer) == ("failed", "")
    assert failed.failure.code == "VERIFICATION_EVALUATOR_UNAVAILABLE"
    assert "Nothing listens there." in failed.failure.cause
    assert failed.failure.message == "The answer can't be verified now."

    (project.root / "down").unlink()
    done = run(project, "When?", retry, failed)
    assert (done.id, done.status, done.answer) == (failed.id, "completed", "It comes on Friday.")
    assert done.log.count("looked up") == 1
    notes = [visit.note for visit in done.visits if visit.node == "orchestrator/verify"]
    assert notes == [failed.failure.code, "Asks for a revision", "Passed"]
    assert done.visits[0].offset == min(visit.offset for visit in done.visits) == 0
    attempts = attempts_of_run(project, done.id)
    assert [each.outcome for each in attempts] == ["errored", "sent_back", "revised"]
    assert attempts[1].candidate == "It comes on <b>Monday</b>."
    (rollout,) = rollouts(project, "playground")
    assert (rollout.enforce.outcomes, rollout.samples) == ({"revised": 1}, 3)

    assert not can_retry(project, done)
    with pytest.raises(Conflict, match="retried"):
        run(project, "When?", retry, failed)
    with pytest.raises(NotRunnable, match="could skip a check"):
        run(project, "When?", rerun, done, ("orchestrator/finalize", 1), None)


FLOW_AS_TOOL = '''
from langgraph.graph import START, StateGraph
from studio.runtime.evaluation import evaluator
from studio.runtime.flow import evaluated


@evaluator(name="never", version="1", threshold=0.5)
def never(context):
    return 0.0


builder = StateGraph(dict)
builder.add_node("verify", evaluated(lambda state: {"answer": "Friday"}, evaluators=[never]))
flow = builder.add_edge(START, "verify").compile()


def lookup() -> str:
    """Find the order."""
    flow.invoke({"question": "When?"})
    return flow.invoke({"question": "When?"})["answer"]


def controller(state):'''


def test_a_tools_flow_is_inside_its_call_and_observe_says_what_it_let_through(make_project, run):
    main = RUNNABLE["main.py"].replace("\ndef controller(state):", FLOW_AS_TOOL)
    project = make_project(RUNNABLE | {"main.py": main, "down": ""})
    done = run(project, "When?", flow="orchestrator")
    scored = [visit.key for visit in done.visits if visit.scores]
    assert scored == [("orchestrator/call/verify", 1), ("orchestrator/call/verify", 2)]
    assert [visit.step for visit in done.visits if visit.scores] == [1, 2]
    (note,) = (visit.note for visit in done.visits if visit.node == "orchestrator/verify")
    assert note.startswith("No verdict, but observe lets it through.")
    assert "Nothing listens there." in note


def test_a_turn_whose_revision_asks_for_a_tool_is_a_stopped_one(make_project, run):
    toml = RUNNABLE["orchestrator.toml"].replace("observe", "enforce")
    main = RUNNABLE["main.py"].replace("if not state.obs", "if state.feedback or not state.obs")
    project = make_project({"main.py": main, "orchestrator.toml": toml})
    (attempt,) = attempts_of_run(project, run(project, "When?").id)
    assert attempt.ending == ("stopped", "revision never judged")
    assert attempt.run.error_code == "VERIFICATION_REVISION_TOOL_BLOCKED"
    (rollout,) = rollouts(project, "playground")
    assert (rollout.enforce.outcomes, rollout.failed) == ({"stopped": 1}, 1)

    with project.database.session() as session:
        session.exec(update(RunRow).values(status="running"))
    assert rollouts(project, "playground") == []
    assert attempts_of_run(project, attempt.run.id)[0].ending == ("sent_back", "")


def test_the_worker_listens_for_the_span_that_the_runtime_records():
    assert VERIFICATION_SPAN == SPAN_NAME
