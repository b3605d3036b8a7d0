import pytest

from studio.playground.records.verification.rollout import rollouts
from studio.playground.records.verification.turns import attempts_of_run
from studio.playground.starts import can_retry, next_turn, rerun, retry
from studio.playground.worker.listening import VERIFICATION_SPAN
from studio.runtime.verification.recording import SPAN_NAME
from studio.workspace.errors import Conflict, NotRunnable
from tests.orchestrators import RUNNABLE


def test_a_turn_waits_out_its_evaluator_and_is_revised_without_calling_again(make_project, run):
    toml = RUNNABLE["orchestrator.toml"].replace("observe", "enforce")
    project = make_project(RUNNABLE | {"orchestrator.toml": toml, "down": ""})
    failed = run(project, "When?", next_turn, None)
    assert (failed.status, failed.answer) == ("failed", "")
    assert failed.failure.code == "VERIFICATION_EVALUATOR_UNAVAILABLE"
    assert "Nothing listens there." in failed.failure.cause

    (project.root / "down").unlink()
    done = run(project, "When?", retry, failed)
    assert (done.id, done.status, done.answer) == (failed.id, "completed", "It comes on Friday.")
    assert done.log.count("looked up") == 1
    notes = [visit.note for visit in done.visits if visit.node == "orchestrator/verify"]
    assert notes == [failed.failure.code, "Asks for a revision", "Lets the answer through"]
    attempts = attempts_of_run(project, done.id)
    assert [each.outcome for each in attempts] == ["errored", "revise", "revised"]
    assert attempts[1].candidate == "It comes on <b>Monday</b>."
    (rollout,) = rollouts(project, "playground")
    assert (rollout.enforce.outcomes, rollout.samples) == ({"revised": 1}, 3)

    assert not can_retry(project, done)
    with pytest.raises(Conflict, match="retried"):
        run(project, "When?", retry, failed)
    with pytest.raises(NotRunnable, match="could skip a check"):
        run(project, "When?", rerun, done, ("orchestrator/finalize", 1), None)


def test_the_worker_listens_for_the_span_that_the_runtime_records():
    assert VERIFICATION_SPAN == SPAN_NAME
