import uuid

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from studio.runtime.evaluation.judging.rubric import Marked
from studio.runtime.flow import HarnessStopped, NoPersonalData, TokenLimit
from studio.runtime.flow.harness import judging
from studio.runtime.models.errors import InvalidReplyError
from studio.runtime.verification.review.errors import InvalidDecision
from studio.runtime.verification.review.records import Decision
from tests.runtime.flow.harness.flows import ASKED, CHAT, CLEAR, DAY, THREAD, Writer, chat, flow


def held(graph, given=ASKED, config=THREAD):
    (notice,) = graph.invoke(given, config)["__interrupt__"]
    assert notice.value["code"] == "EXTERNAL_VERIFICATION_REQUIRED"
    return notice.value["review_id"]


@pytest.mark.parametrize("saver", [None, InMemorySaver()])
def test_a_policy_that_can_hold_is_refused_without_a_durable_store(saver):
    writer = Writer("Friday")
    with pytest.raises(HarnessStopped, match="durable store"):
        flow(writer, saver, on_bypassed="hold").invoke(ASKED, THREAD)
    assert writer.states == []


def test_only_a_persons_approval_releases_the_stored_answer_and_only_once(saver, twin, inbox):
    writer = Writer("Soon.", "Later.", "Some day.")
    review_id = held(flow(writer, saver))
    graph = flow(writer, saver)
    other = graph.copy(twin())
    for plea in (True, "approve", {"approved": True, "review_id": review_id}):
        assert held(graph, Command(resume=plea)) == review_id
    (review,) = inbox.page(["pending"], 9)
    assert (review.held.reason, review.held.place) == ("retries_exhausted", "write")
    assert [each.candidate.text for each in review.held.attempts] == list(writer.answers)

    inbox.decide(review_id, Decision(approved=True))
    state = graph.invoke(None, THREAD)
    assert (state["answer"], state["record"]["status"]) == ("Some day.", "approved")
    assert state["record"]["attempts"][-1]["verdict"] == "failed"
    assert state["record"]["transitions"][-2:] == ["hold", "accept"]
    with pytest.raises(HarnessStopped, match="released already"):
        other.invoke(None, THREAD)
    assert len(writer.states) == 3
    assert held(graph) != review_id


@pytest.mark.parametrize(
    "draft", [AIMessage("Soon.", additional_kwargs={"parsed": "Soon."}), ("ai", "")]
)
def test_an_edit_takes_the_answers_place(saver, inbox, draft):
    graph = chat(lambda state: Command(update={"messages": [draft]}), saver, max_retries=0)
    inbox.decide(held(graph, CHAT), Decision(approved=True, text="On Monday."))
    state = graph.invoke(None, THREAD)
    assert (state["messages"][-1].content, state["record"]["was_edited"]) == ("On Monday.", True)
    assert "Soon" not in str(state)


def test_an_edit_still_meets_the_gates_and_data_or_nothing_cannot_be_edited_or_approved(
    saver, inbox
):
    graph = flow(Writer("Soon."), saver, gates=[NoPersonalData()])
    inbox.decide(held(graph), Decision(approved=True, text="Ask kim@example.com"))
    with pytest.raises(HarnessStopped, match="personal data"):
        graph.invoke(None, THREAD)
    with pytest.raises(InvalidDecision, match="be edited"):
        inbox.decide(held(flow(Writer({"day": 1}), saver)), Decision(approved=True, text="x"))
    with pytest.raises(InvalidDecision, match="empty"):
        inbox.decide(held(flow(Writer(""), saver)), Decision(approved=True))


JUDGE_RESULTS = st.sampled_from([0.0, 0.79, 0.8, 1.0, InvalidReplyError(), TimeoutError()])
DRAFTS = st.sampled_from(["Friday", "Friday", "Soon", "", "Friday kim@example.com"])
ENDS = st.sampled_from(["hold", "fail"])


@settings(
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.data(), st.integers(0, 3), ENDS, ENDS, st.sampled_from([0, 99, 99, 99]), st.booleans())
def test_no_failed_or_unjudged_answer_leaves_without_a_persons_decision(
    saver, inbox, monkeypatch, data, retries, on_exhausted, on_bypassed, tokens, approved
):
    drafts = data.draw(st.lists(DRAFTS, min_size=4, max_size=4))
    results = data.draw(st.lists(JUDGE_RESULTS, min_size=4, max_size=4))
    writer = Writer(*drafts)

    async def judge(*_):
        if isinstance(result := results[len(writer.states) - 1], Exception):
            raise result
        return Marked({"clear": result}, {"clear": ""}, "")

    monkeypatch.setattr(judging, "ask_for_scores", judge)
    policy = {"max_retries": retries, "on_exhausted": on_exhausted, "on_bypassed": on_bypassed}
    gates = [NoPersonalData(), TokenLimit(tokens)]
    graph = flow(writer, saver, criteria=[DAY, CLEAR], threshold=0.9, gates=gates, **policy)
    thread = {"configurable": {"thread_id": uuid.uuid4().hex}}

    def outcome(given):
        try:
            return graph.invoke(given, thread)
        except HarnessStopped:
            return graph.get_state(thread).values

    state, tried = outcome(ASKED), len(writer.states)
    last = drafts[tried - 1]
    assert tried <= retries + 1
    assert ("answer" in state) == bool(
        tried and last == "Friday" and results[tried - 1] in (0.8, 1)
    )
    if notices := state.get("__interrupt__"):
        assert "answer" not in outcome(Command(resume=True))
        decision = Decision(approved=approved and bool(last))
        inbox.decide(notices[0].value["review_id"], decision)
        assert outcome(None).get("answer") == (last if decision.approved else None)
        assert len(writer.states) == tried
