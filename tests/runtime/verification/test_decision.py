import pytest

from studio.runtime.verification import VerificationContractError, VerificationDecision
from tests.runtime.orchestrator.desk import decision
from tests.runtime.verification.samples import MISSING, changed, fits


def criteria(count):
    return [{"id": f"c{n}", "passed": True, "feedback": "가" * 500} for n in range(count)]


@pytest.mark.parametrize(
    "given",
    [
        *map(decision, ("pass", "revise", "review")),
        changed(decision("pass"), "criteria", criteria(32)),
    ],
)
def test_a_valid_decision_is_read_whole(given):
    assert VerificationDecision.from_dict(given).to_dict() == given
    assert fits("decision", given)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        *((path, MISSING) for path in (*decision("pass"), "criteria.0.feedback")),
        ("reasoning", "private"),
        ("criteria.0.score", 1),
        ("schema", "llamon.orchestrator.verification-decision.v2"),
        ("decision", "PASS"),
        ("decision", "revise"),
        ("decision", "review"),
        ("summary", None),
        ("criteria", []),
        ("criteria", criteria(33)),
        ("criteria.0.id", " "),
        ("criteria.0.passed", False),
        ("criteria.0.passed", 1),
        ("criteria.0.passed", "true"),
        ("criteria.0.feedback", "private" * 72),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "",
)
def test_any_other_is_refused_by_the_reader_and_the_schema(path, value):
    wrong = changed(decision("pass"), path, value)
    with pytest.raises(VerificationContractError) as refusal:
        VerificationDecision.from_dict(wrong)
    assert "private" not in str(refusal.value)
    assert not fits("decision", wrong)


def test_an_id_may_not_repeat():
    with pytest.raises(VerificationContractError, match="one id twice"):
        VerificationDecision.from_dict(changed(decision("pass"), "criteria", criteria(1) * 2))


def test_feedback_is_bounded_and_fits_its_schema():
    given = changed(decision("revise"), "summary", "long " * 1000)
    assert fits("feedback", VerificationDecision.from_dict(given).feedback_part())
