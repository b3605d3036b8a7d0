"""Small orchestrator projects: one to read, and `RUNNABLE`."""

MAIN = """\
from pathlib import Path

from app.flow import workflow
from studio.runtime.orchestrator.server import build_orchestrator_app

ROOT = Path(__file__).resolve().parent


async def build_app():
    return await build_orchestrator_app(
        card={"name": "desk"}, run_turn=workflow, config=ROOT / "orchestrator.toml"
    )
"""

FLOW = '''\
from studio.runtime.orchestrator import AgenticExecutor, Rule, VerificationLoop, rules_workflow


def lookup(order: str) -> str:
    """Find an order."""


def refund(order: str) -> str:
    """Pay an order back."""


workflow = rules_workflow(
    name="work",
    tools=[lookup, refund],
)
'''

POLICY = """\
[verification.work]
mode = "observe"  # until Friday
evaluator = "judge"
policy_id = "quality-v1"
agentic_programs = ["support"]
"""

TOML = f"""\
version = 1

[agents]
judge = "registry:judge"
orders = "http://127.0.0.1:8101"

[agentic.support]
instructions = \"\"\"
[verification.work]
mode = "observe"
\"\"\"
tools = ["lookup", "refund"]
agents = ["orders"]
read_only = ["lookup"]

[[rules.work]]
keywords = ["refund"]
agentic = "support"

[[rules.work]]
agent = "orders"

{POLICY}"""

WITHOUT_POLICY = TOML.removesuffix(POLICY)

CODE_POLICY = """\
verification=VerificationLoop.agent(
        evaluator="judge",
        policy_id="quality-v1",
        agentic_programs=["support"],
        mode="enforce",
    )"""


def orchestrator(toml=TOML, keywords="", main=MAIN):
    """`keywords` go into the `rules_workflow` call, from line 15 of app/flow.py."""
    flow = FLOW.replace("refund],\n", f"refund],\n    {keywords},\n") if keywords else FLOW
    files = {"app/__init__.py": "", "app/flow.py": flow, "main.py": main}
    return files | ({} if toml is None else {"orchestrator.toml": toml})


RUNNABLE = {
    "orchestrator.toml": f"version = 1\n\n{POLICY}",
    "main.py": '''\
from pathlib import Path

from studio.runtime.evaluation import AgentCallResult
from studio.runtime.orchestrator import AgenticExecutor, CallTool, Finish, rules_workflow
from studio.runtime.orchestrator.server import build_orchestrator_app
from studio.runtime.serving import AgentClient, AgentUnavailableError
from studio.runtime.verification import VerificationCriterion, VerificationDecision


def lookup() -> str:
    """Find the order."""
    print("looked up")
    return "Friday"


def controller(state):
    if not state.observations:
        return CallTool("lookup")
    return Finish("It comes on Friday." if state.feedback else "It comes on <b>Monday</b>.")


class Judge(AgentClient):
    async def call(self, text="", *, data, **message):
        if Path("down").exists():
            raise AgentUnavailableError("Nothing listens there.")
        passed = "Friday" in data["candidate"]["text"]
        criterion = VerificationCriterion("grounded", passed, "The order says <i>Friday</i>.")
        decision = VerificationDecision("pass" if passed else "revise", "Judged.", (criterion,))
        return AgentCallResult("", (decision.to_dict(),))


support = AgenticExecutor("support", controller=controller, tools=[lookup], read_only=["lookup"])
workflow = rules_workflow(name="work", programs=[support])


async def build_app():
    return await build_orchestrator_app(
        card={"name": "desk"}, run_turn=workflow, agents={"judge": Judge("http://judge.invalid")}
    )
''',
}
