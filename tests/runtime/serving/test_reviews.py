import asyncio

import httpx
import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import Send, interrupt

from studio.runtime.durable.inbox import Inbox
from studio.runtime.durable.location import configured_store
from studio.runtime.flow import harnessed
from studio.runtime.orchestrator import build_orchestrator_app
from studio.runtime.serving import AgentClient, agent_card
from studio.runtime.serving.tasks import service
from studio.runtime.verification.review.errors import AlreadyDecided
from studio.runtime.verification.review.records import Decision
from tests.runtime.flow.harness.flows import DAY, State, Writer
from tests.runtime.serving.calling import Caller, remark, state, text, until


class Desk:
    """A flow that holds every answer, and then sends it."""

    def __init__(self, asks=False):
        self.writer, self.sent = Writer("DRAFT"), []
        keys = {"input_key": "question", "output_key": "answer"}
        node = harnessed(self.writer, criteria=[DAY], max_retries=0, **keys)

        def send(state):
            self.sent.append(interrupt("By post?") if asks else state["answer"])

        builder = StateGraph(State).add_node("write", node).add_node(send)
        self.flow = builder.add_edge(START, "write").add_edge("write", "send").compile()


def review_of(task):
    assert state(task) == "input_required"
    assert "DRAFT" not in str(task)
    (part,) = task["status"]["message"]["parts"]
    assert part["data"]["code"] == "EXTERNAL_VERIFICATION_REQUIRED"
    return part["data"]["review_id"]


def decide(task, database=None, **decision):
    inbox = Inbox(configured_store(database))
    return inbox.decide(review_of(task), Decision(**{"approved": True} | decision))


async def ended(caller, task):
    async with asyncio.timeout(20):
        while state(task := await caller.get(task)) == "working":
            await asyncio.sleep(0.005)
    return task


async def test_an_approval_outlives_a_restart_and_completes_the_task_once_on_any_replica(
    serve, database, monkeypatch
):
    monkeypatch.setattr(service, "UPKEEP_SECONDS", 0.01)
    desk = Desk()
    first = await serve(desk.flow, database=database)
    task = await first.send("When?")
    for address in ({"taskId": task["id"]}, {"contextId": task["contextId"]}):
        plea = await first.send("approve", {"approved": True, "value": True}, **address)
        assert review_of(plea) == review_of(task)
    one, other = [await serve(desk.flow, database=database) for _ in range(2)]
    async with (
        one.app.router.lifespan_context(one.app),
        other.app.router.lifespan_context(other.app),
    ):
        decide(task, database, text="On Friday.")
        await until(lambda: desk.sent)
        assert text(await ended(other, task)) == "On Friday."
        assert text(await one.send("Any news?", taskId=task["id"])) == "On Friday."
    assert (desk.sent, len(desk.writer.states)) == (["On Friday."], 1)
    (review,) = Inbox(configured_store(database)).page(["approved"], 9)
    assert (review.task_state, bool(review.taken_at)) == ("completed", True)


async def test_a_rejection_fails_the_task_and_the_conversation_goes_on(serve):
    caller = await serve(Desk().flow)
    decide(task := await caller.send("When?"), approved=False, comment="PRIVATE")
    failed = await ended(caller, task)
    assert remark(failed) == ("A reviewer turned the answer down.", "REVIEW_REJECTED")
    assert review_of(await caller.send("When?", contextId=task["contextId"])) != review_of(task)


async def test_cancelling_withdraws_the_review(serve):
    caller = await serve(Desk().flow)
    task = await caller.send("When?")
    await caller.rpc("CancelTask", id=task["id"])
    with pytest.raises(AlreadyDecided, match="withdrawn"):
        decide(task)


async def test_asking_for_news_never_answers_a_question_that_the_caller_has_not_seen(
    serve, monkeypatch
):
    monkeypatch.setattr(service, "UPKEEP_SECONDS", 0.01)
    desk = Desk(asks=True)
    caller = await serve(desk.flow)
    inbox = Inbox(configured_store(None))
    async with caller.app.router.lifespan_context(caller.app):
        decide(task := await caller.send("When?"))
        await until(lambda: inbox.page(["approved"], 1)[0].taken_at)
        assert remark(await caller.send("Any news?", taskId=task["id"]))[0] == "By post?"
        assert state(await caller.send("Yes", taskId=task["id"])) == "completed"
    assert desk.sent == ["Yes"]


async def test_a_decision_is_no_answer_to_the_next_question_of_the_same_node(serve):
    writer = Writer("DRAFT")
    node = harnessed(writer, criteria=[DAY], max_retries=0, input_key="question")

    async def write(state):
        return {"answer": f"{(await node.ainvoke(state))['answer']}, {interrupt('Send it?')}"}

    caller = await serve(StateGraph(State).add_node(write).add_edge(START, "write").compile())
    decide(task := await caller.send("When?"))
    assert remark(await ended(caller, task))[0] == "Send it?"
    assert text(await caller.send("Yes", taskId=task["id"])) == "DRAFT, Yes"
    assert len(writer.states) == 1


async def test_a_rejection_of_any_branch_ends_the_task(serve):
    node = harnessed(Writer("DRAFT"), criteria=[DAY], max_retries=0, input_key="question")
    builder = StateGraph(State).add_node("write", node)
    builder.add_conditional_edges(START, lambda state: [Send("write", state)] * 2)
    caller = await serve(builder.compile())
    task, inbox = await caller.send("When?"), Inbox(configured_store(None))
    (other,) = [each.id for each in inbox.page(["pending"], 9) if each.id != review_of(task)]
    inbox.decide(other, Decision(approved=False))
    assert remark(await ended(caller, task))[1] == "REVIEW_REJECTED"
    assert inbox.count(["pending"]) == 0


async def test_a_parent_gets_its_childs_answer_once_that_is_approved(serve):
    child = await serve(Desk().flow)
    client = AgentClient("http://child", transport=httpx.ASGITransport(child.app))

    async def lead(turn):
        return await turn.call("child")

    app = await build_orchestrator_app(
        card=agent_card("lead"), run_turn=lead, agents={"child": client}
    )
    parent = Caller(app)
    task = await parent.send("When?")
    review = decide(task)
    await ended(child, {"id": review.owner.task_id})
    assert text(await parent.send("Any news?", taskId=task["id"])) == "DRAFT"
