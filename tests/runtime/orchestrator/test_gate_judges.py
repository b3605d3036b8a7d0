import sys
from types import SimpleNamespace

import pytest

from studio.runtime.evaluation import AgentCallResult
from studio.runtime.orchestrator import CallTool, CompletionGate, Rule
from studio.runtime.orchestrator.completion.question import EVIDENCE_CHARS
from studio.runtime.testing import ScriptedJudge
from studio.runtime.tracing import trace
from tests.runtime.orchestrator.desk import LOOKUP
from tests.runtime.orchestrator.gated import PASS

PHONE = "Call 010-1234-5678."


@pytest.mark.parametrize(("text", "is_own"), [("Friday.", False), (PHONE, True)])
async def test_personal_data_goes_to_no_model_but_the_generator(desk, recorder, text, is_own):
    answer = {"action": "final", "text": text, "partial": True}
    with ScriptedJudge(answer, PASS) as own, ScriptedJudge(PASS) as other, trace("turn"):
        gate = CompletionGate(judge_llm=other.config(provider_extra={"tools": [{}]}))
        desk.open(None, program={"controller": None, "llm": own.config(), "completion_gate": gate})
        assert await desk.ask() == text
    (judged,) = [*own.requests[1:], *other.requests]
    assert (other.requests == [], recorder.reports[0].details["self_judged"]) == (is_own, is_own)
    assert judged.material["termination_reason"] == "actionable_partial"
    assert "tools" not in judged.body


@pytest.mark.parametrize(
    ("request_text", "found", "sources"),
    [
        (PHONE, "Friday", []),
        ("When?", {"note": "x" * 20_000 + "\n010-1234-5678"}, []),
        ("When?", "Kim Minsu", ["lookup"]),
    ],
)
async def test_with_a_controller_in_code_no_judge_is_left_for_personal_data(
    gated, tray, request_text, found, sources
):
    def lookup(order: int):
        return found

    gated.gated({"tools": [lookup]}, personal_sources=sources)
    await gated.ask(request_text, says=[LOOKUP, "Friday."])
    assert (tray.last.held.attempts[0].code, gated.heard) == ("personal_data_withheld", [])


async def test_evidence_is_bounded_and_loses_its_secrets_and_the_answer_is_whole(gated):
    def lookup(order: int):
        return {"api_key": "hunter2", "log": "word " * 6_000}

    gated.gated({"tools": [lookup]})
    await gated.ask(says=[LOOKUP, LOOKUP, answer := "long " * 20_000], rulings=[PASS])
    material = gated.heard[0].material
    assert (material["answer"], "hunter2" in gated.heard[0].prompt) == (answer, False)
    assert sum(len(each["text"]) for each in material["evidence"]) < EVIDENCE_CHARS + 100


async def test_no_credential_reaches_the_judge_from_the_request_a_text_or_a_url(gated):
    def lookup(order: int):
        return {"api_key": "hunter2", "log": "word " * 9_000} if order else '{"token": "hunter2"}'

    gated.gated({"tools": [lookup]})
    given = {
        "data": ({"password": "hunter2"},),
        "files": ({"url": "https://a.example/f?s=hunter2"},),
    }
    says = [LOOKUP, CallTool("lookup", {"order": 0}), "Friday."]
    await gated.ask(says=says, rulings=[PASS], **given)
    assert gated.heard[0].prompt.count("[withheld]") == 3
    assert "hunter2" not in gated.heard[0].prompt


async def test_a_personal_source_counts_for_the_rest_of_its_conversation(gated, tray):
    gated.clerk.script.append(AgentCallResult("Lives at 1 Example Road."))
    rules = [Rule(agent="clerk", keywords=["who"]), Rule(agentic="support")]
    gated.gated(workflow={"rules": rules}, personal_sources=["clerk"])
    assert await gated.ask("Who is it?") == "Lives at 1 Example Road."
    await gated.ask(says=["Friday."])
    assert (tray.last.held.attempts[0].code, gated.heard) == ("personal_data_withheld", [])


class Jev:
    """As much of typesafe-sdk 0.7 as the gate uses."""

    Choice = RetryPolicy = dict
    TypeSafeError = ConnectionError

    def __init__(self):
        self.script, self.asked = [], []
        self.AsyncTypeSafeClient = lambda **options: self

    async def __aenter__(self):
        return self

    async def __aexit__(self, *raised):
        pass

    async def system_one(self, state, questions):
        self.asked.append(questions)
        if isinstance(line := self.script.pop(0), Exception):
            raise line
        pairs = zip(questions, line, strict=False)
        return SimpleNamespace(choices={name: SimpleNamespace(choice=it) for name, it in pairs})


@pytest.fixture
def jev(gated, monkeypatch):
    monkeypatch.setitem(sys.modules, "typesafe_sdk", jev := Jev())
    monkeypatch.setenv("TYPESAFE_API_KEY", "key")
    gated.gated(judgment_engine="jev", requirements=["Name a day."])
    return jev


async def test_jev_passes_only_what_is_supported_throughout(gated, jev):
    jev.script += [["insufficient_evidence", "supported"], ["supported", "contradicted"]]
    jev.script.append(["supported", "supported"])
    assert await gated.ask(says=["One.", "Two.", "Three."]) == "Three."
    misses = [state.feedback["rubric_misses"] for state in gated.states[1:]]
    assert misses == [["insufficient_evidence"], ["requirement_1"]]


@pytest.mark.parametrize(
    ("text", "line", "code"),
    [
        ("One.", ["supported"], "judge_reply_invalid"),
        ("One.", ConnectionError(), "judge_unreachable"),
        ("One.", "not installed", "judge_not_configured"),
        (PHONE, None, "personal_data_withheld"),
    ],
)
async def test_without_jevs_verdict_nothing_passes_and_no_llm_is_asked(
    gated, tray, jev, monkeypatch, text, line, code
):
    if line == "not installed":
        monkeypatch.setitem(sys.modules, "typesafe_sdk", None)
    jev.script.append(line)
    await gated.ask(says=[text])
    assert (tray.last.held.reason, tray.last.held.attempts[0].code) == ("verification_error", code)
    assert (gated.heard, len(gated.states), line is None and jev.asked != []) == ([], 1, False)
