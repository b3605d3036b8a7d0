import pytest

from studio.runtime.evaluation import AgentCallResult
from studio.runtime.serving import (
    AgentFailedError,
    AgentProtocolError,
    AgentTimeoutError,
    AgentUnavailableError,
)
from studio.runtime.tracing import TraceBackend, trace, use_trace_backend
from studio.runtime.verification import VerificationEvent
from tests.runtime.orchestrator.desk import LOOKUP, REFUND, CallTool, decision

QUESTION = AgentCallResult("Which order?", [decision("pass")], input_required=True)
STOPS = [
    (["review"], "REVIEW_REQUIRED"),
    ([AgentCallResult("VERIFICATION_EVALUATOR_INVALID_REQUEST")], "EVALUATOR_INVALID"),
    ([AgentCallResult(data_parts=[decision("pass")] * 2)], "EVALUATOR_INVALID"),
    ([AgentCallResult(data_parts=[decision("maybe")])], "EVALUATOR_INVALID"),
    ([QUESTION], "EVALUATOR_INVALID"),
    ([AgentFailedError("down", retryable=True)], "EVALUATOR_FAILED"),
    ([AgentProtocolError("401")], "EVALUATOR_FAILED"),
    (["revise", "revise"], "EXHAUSTED"),
    (["revise", "review"], "EXHAUSTED"),
    (["revise", AgentFailedError("down")], "EVALUATOR_FAILED"),
]
OUTAGES = [
    ([AgentTimeoutError()], "EVALUATOR_TIMEOUT"),
    ([AgentUnavailableError()], "EVALUATOR_UNAVAILABLE"),
]


class Heard(TraceBackend):
    def __init__(self):
        self.observations = []

    def on_observation(self, observation):
        self.observations.append(observation)

    @property
    def events(self):
        spans = [each for each in self.observations if each.name == "orchestrator.verification"]
        return [VerificationEvent.from_dict(span.output["event"]) for span in spans]


@pytest.fixture
def heard():
    with use_trace_backend(backend := Heard()):
        yield backend


async def test_a_revision_has_the_observations_and_the_feedback_and_no_tools(desk, heard):
    assert (
        await desk.ask(says=[LOOKUP, "Draft.", "Better."], verdicts=["revise", "pass"]) == "Better."
    )
    _, first, second = desk.states
    assert (second.available_tools, second.tools_enabled) == ([], False)
    assert second.observations == first.observations != []
    assert second.feedback["schema"] == "llamon.orchestrator.verification-feedback.v1"
    assert second.previous_answer["text"] == "Draft."
    assert await desk.memory() == [
        ("quarantined", "answer", "Draft."),
        ("committed", "tool:lookup", ""),
        ("committed", "answer", "Better."),
    ]
    assert (await desk.work()).execution.status == "accepted"
    assert [(it.attempt, it.revisions, it.action, it.evaluator) for it in heard.events] == [
        (1, 0, "revise", "http://judge"),
        (2, 1, "accept", "http://judge"),
    ]


@pytest.mark.parametrize(("verdicts", "code"), STOPS)
async def test_enforce_stops_rolls_back_and_quarantines(desk, verdicts, code):
    assert (
        await desk.ask(says=[LOOKUP, "One.", "Two."], verdicts=verdicts) == f"VERIFICATION_{code}"
    )
    assert not desk.failure.retryable
    assert not any(word in desk.failure.message for word in ("One.", "Two.", "Which", "Cite"))
    assert {status for status, *_ in await desk.memory()} == {"quarantined"}
    execution = (await desk.work()).execution
    assert (execution.status, execution.candidate) == ("rolled_back", None)
    desk.script.clear()
    await desk.ask(says=["Anew."], verdicts=["pass"])
    assert (desk.states[-1].memory, desk.states[-1].observations) == ([], [])
    assert desk.judge.calls[-1]["data"]["evidence"] == []


@pytest.mark.parametrize(("verdicts", "code"), [*STOPS[:7], *OUTAGES, (["revise"], None)])
async def test_observe_proceeds_and_records_what_enforce_would_do(desk, heard, verdicts, code):
    desk.open("observe")
    assert await desk.ask(says=["One."], verdicts=verdicts) == "One."
    assert await desk.memory() == [("committed", "answer", "One.")]
    (event,) = heard.events
    assert (event.action, event.failure_code) == ("accept", code and f"VERIFICATION_{code}")
    assert event.enforce_action != "accept"
    assert (event.decision == "error") == ("EVALUATOR" in (code or ""))


@pytest.mark.parametrize("call", [REFUND, CallTool("clerk", {"text": "Look."})])
async def test_what_is_not_declared_read_only_makes_a_revision_unsafe(desk, call):
    desk.clerk.script.append(AgentCallResult("Done."))
    assert (
        await desk.ask(says=[call, "One."], verdicts=["revise"]) == "VERIFICATION_REVISION_UNSAFE"
    )
    assert len(desk.states) == 2


async def test_a_tool_is_not_run_in_a_revision(desk):
    code = await desk.ask(says=["One.", LOOKUP], verdicts=["revise"])
    assert (code, desk.effects) == ("VERIFICATION_REVISION_TOOL_BLOCKED", [])


async def test_no_revision_is_tried_without_a_budget(desk):
    desk.open(policy={"max_revisions": 0})
    assert await desk.ask(says=["One."], verdicts=["revise"]) == "VERIFICATION_EXHAUSTED"


@pytest.mark.parametrize("setting", ["allow", "review"])
async def test_a_pass_on_a_cut_candidate_is_recorded_and_may_be_refused(desk, heard, setting):
    desk.open(policy={"on_truncated": setting})
    long = "word " * 500
    expected = long if setting == "allow" else "VERIFICATION_REVIEW_REQUIRED"
    assert await desk.ask(says=[long], verdicts=["pass"]) == expected
    assert await desk.ask(says=["Short."], verdicts=["pass"]) == "Short."
    assert [event.candidate_truncated for event in heard.events] == [True, False]


async def test_off_and_no_policy_make_the_same_calls_and_traces(desk, heard):
    traces = []
    for mode in (None, "off"):
        desk.open(mode)
        heard.observations.clear()
        with trace("turn"):
            assert await desk.ask(says=[LOOKUP, "One."]) == "One."
        traces.append([(each.name, each.metadata) for each in heard.observations])
    assert traces[0] == traces[1]
    assert traces[0][-1] == ("turn", {"route_decision": "agentic:support"})
    assert (desk.judge.calls, (await desk.work()).verification) == ([], None)


async def test_children_get_the_memory_and_the_evaluator_gets_only_evidence(desk):
    await desk.ask(says=[LOOKUP, "One."], verdicts=["pass"])
    desk.clerk.script.append(AgentCallResult("Sent."))
    await desk.ask(says=[CallTool("clerk", {"text": "Send."}), "Two."], verdicts=["pass"])
    remembered = desk.clerk.calls[0]["metadata"]["workMemory"]
    assert [each["source"] for each in remembered] == ["tool:lookup", "answer"]
    assert desk.states[-1].memory == remembered
    assert set(desk.judge.calls[-1]) == {"text", "data"}
    assert [each["id"] for each in desk.judge.calls[-1]["data"]["evidence"]] == [
        "agent:clerk#1",
        "earlier:answer#2",
        "earlier:tool:lookup#1",
    ]
