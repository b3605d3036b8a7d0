"""A verified workflow that keeps nothing in memory, so that any process can go on with a turn."""

from studio.runtime import create_server
from studio.runtime.evaluation import AgentCallResult
from studio.runtime.orchestrator import (
    AgenticExecutor,
    CallTool,
    Finish,
    VerificationLoop,
    rules_workflow,
)
from studio.runtime.orchestrator.agent import WorkflowAgent
from studio.runtime.orchestrator.config import OrchestratorConfig
from studio.runtime.orchestrator.plan import planned
from studio.runtime.serving import AgentClient, agent_card
from studio.runtime.verification.decision import VerificationCriterion, VerificationDecision

DRAFT, ANSWER = "A rough draft.", "Order 7 is settled."
CALLS = {
    "revised": [CallTool("lookup", {"order": 7})],
    "acting": [CallTool("refund", {"order": 7}), CallTool("clerk", {"text": "File it."})],
}
"""By the request's text. Only `revised` has no side effects, and its first answer is poor."""


def desks(database, did):
    """A maker of apps by name. `did` is awaited inside each part, once that has had its effect."""

    async def lookup(order: int):
        """Find an order."""
        await did("lookup")
        return "Found."

    async def refund(order: int):
        """Pay an order back."""
        await did("refund")
        return "Refunded."

    async def controller(state):
        await did("controller")
        request = state.request["text"]
        if left := CALLS[request][len(state.observations) :]:
            return left[0]
        return Finish(DRAFT if request == "revised" and not state.feedback else ANSWER)

    async def guardrail(response):
        await did("guardrail")
        return True

    class Clerk(AgentClient):
        async def call(self, text="", **message):
            await did("clerk")
            return AgentCallResult("Filed.")

    class Judge(AgentClient):
        async def call(self, text="", **message):
            await did("evaluator")
            passed = message["data"]["candidate"]["text"] == ANSWER
            criteria = (VerificationCriterion("grounded", passed, "Name the order."),)
            decision = VerificationDecision("pass" if passed else "revise", "Judged.", criteria)
            return AgentCallResult(data_parts=[decision.to_dict()])

    program = AgenticExecutor(
        "support",
        controller=controller,
        tools=[lookup, refund],
        agents=["clerk"],
        read_only=["lookup"],
    )
    policy = VerificationLoop.agent(
        evaluator="judge", policy_id="p", agentic_programs=["support"], mode="enforce"
    )
    workflow = rules_workflow(
        name="work", programs=[program], verification=policy, output_guardrails=[guardrail]
    )
    agents = {"clerk": Clerk("http://clerk"), "judge": Judge("http://judge")}
    agent = WorkflowAgent(planned(workflow, OrchestratorConfig(), agents))
    options = {"agent": agent, "database": database, "task_retention_days": None}
    return lambda name: create_server(card=agent_card(name), **options)
