"""A workflow whose controller and evaluator say what a test has lined up for them."""

import uuid
from dataclasses import replace

from langgraph.checkpoint.memory import InMemorySaver

from studio.runtime.evaluation import AgentCallResult
from studio.runtime.orchestrator import (
    AgenticExecutor,
    CallTool,
    Finish,
    HumanReviewPort,
    VerificationLoop,
    rules_workflow,
)
from studio.runtime.orchestrator.agent import WorkflowAgent
from studio.runtime.orchestrator.config import OrchestratorConfig
from studio.runtime.orchestrator.plan import planned
from studio.runtime.serving import AgentClient, AgentRequest, InputRequired, TurnFailed
from studio.runtime.verification.review import desk as review_desk
from studio.runtime.verification.review.records import Decision, Owner, Review

LOOKUP, REFUND = CallTool("lookup", {"order": 7}), CallTool("refund", {"order": 7})


class Death(BaseException):
    """Nothing catches it, so no further checkpoint is written."""


def decision(word):
    criterion = {"id": "grounded", "passed": word == "pass", "feedback": "Cite the order."}
    schema = "llamon.orchestrator.verification-decision.v1"
    return {"schema": schema, "decision": word, "summary": "Judged.", "criteria": [criterion]}


def next_in(script):
    line = script.pop(0)
    if isinstance(line, BaseException):
        raise line
    return line


class Peer(AgentClient):
    def __init__(self, url):
        super().__init__(url)
        self.url, self.script, self.calls = url, [], []

    async def address(self):
        return next_in([self.url])

    async def call(self, text="", **message):
        self.calls.append({"text": text, **message})
        line = next_in(self.script)
        return AgentCallResult(data_parts=[decision(line)]) if isinstance(line, str) else line


class Tray(review_desk.Desk):
    """An inbox in memory."""

    def __init__(self):
        super().__init__(Owner())
        self.reviews, self.taken = {}, []

    @property
    def last(self):
        return [*self.reviews.values()][-1]

    def decide(self, approved=True, text=None):
        status, decision = (
            "approved" if approved else "rejected",
            Decision(approved=approved, text=text),
        )
        self.reviews[self.last.id] = replace(self.last, status=status, decision=decision)

    async def hold(self, review_id, held, **options):
        self.reviews.setdefault(
            review_id, Review(id=review_id, owner=self.owner, held=held, held_at=0)
        )

    async def find(self, review_id):
        return self.reviews.get(review_id)

    async def kept(self, review_id):
        return None

    async def take(self, review_id):
        self.taken.append(review_id)
        return self.taken.count(review_id) == 1


class Desk:
    def __init__(self):
        self.judge, self.clerk = Peer("http://judge"), Peer("http://clerk")
        self.script, self.states, self.effects = [], [], []
        self.saver = InMemorySaver()
        self.open()

    def open(self, mode="enforce", policy=(), program=(), **options):
        """As after a restart: the checkpoints stay."""

        async def lookup(order: int):
            """Find an order."""
            self.effects.append("lookup")
            return {"order": order, "total": 9000}

        async def refund(order: int):
            """Pay an order back."""
            self.effects.append("refund")
            return "Refunded."

        async def controller(state):
            self.states.append(state)
            line = next_in(self.script)
            return Finish(line) if isinstance(line, str) else line

        settings = {"tools": [lookup, refund], "agents": ["clerk"], "read_only": ["lookup"]}
        executor = AgenticExecutor("support", controller=controller, **settings)
        loop = mode and VerificationLoop.agent(
            evaluator="judge", policy_id="p1", agentic_programs=["support"], mode=mode
        )
        workflow = rules_workflow(
            name="work",
            programs=[replace(executor, **dict(program))],
            verification=loop and replace(loop, **dict(policy)),
            **options,
        )
        plan = planned(workflow, OrchestratorConfig(), {"judge": self.judge, "clerk": self.clerk})
        self.agent = WorkflowAgent(plan).kept_in(self.saver, "")

    async def ask(self, text="Where is order 7?", says=(), verdicts=(), **fields):
        """The answer's text, the question, or the failure's code."""
        self.script += says
        self.judge.script += verdicts
        ids = {"task_id": uuid.uuid4().hex, "message_id": uuid.uuid4().hex}
        self.request = AgentRequest(text, **{"context_id": "c"} | ids | fields)
        return await self.recover()

    async def recover(self):
        try:
            end = await self.agent.take_turn(self.request)
        except TurnFailed as failure:
            self.failure = failure
            return failure.code
        except Death:
            return "died"
        return end if isinstance(end, InputRequired) else end.answer.text

    async def work(self):
        return await self.agent.work_in("c")

    async def memory(self):
        return [
            (each.status, each.source, each.text) for each in (await self.work()).memory.results
        ]


class Reviewers(HumanReviewPort):
    def __init__(self, *decisions):
        self.decisions, self.asked = list(decisions), []

    def review(self, candidate):
        self.asked.append(candidate.id)
        return next_in(self.decisions)
