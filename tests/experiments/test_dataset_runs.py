import pytest

from studio.experiments.runs import scheduling, underway
from studio.experiments.runs.changes import RunChanged
from studio.experiments.runs.records import delete_run, find_run, list_runs
from studio.experiments.runs.running import ActiveDatasetRun, cancel_run
from studio.playground.records import run_list
from studio.playground.records.footprints import latest_scores
from studio.playground.records.labels.pools import targets_in_run
from studio.playground.records.runs import latest_run, read_run
from studio.playground.records.scores import summarise
from studio.playground.records.verification.rollout import rollouts
from studio.playground.records.verification.turns import attempts_of_run
from studio.runtime.testing import ScriptedJudge
from studio.workspace.errors import Conflict, NotFound
from studio.workspace.survey import survey_project
from tests.experiments.datasets import by_id, case, episode, outcomes, says, start, step
from tests.runtime.orchestrator.gated import verdict
from tests.support.held_flows import HOLDING
from tests.support.orchestrators import RUNNABLE
from tests.support.projects import one_node
from tests.support.waiting import eventually

TOOLS = '''\
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.config import get_config
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import interrupt


@tool
def find(order: str) -> dict:
    """Find an order."""
    Path(f"found-{order}").touch()
    return {"day": "Monday"}


@tool
async def cancel(order: str) -> str:
    """Cancel an order."""
    if interrupt("Are you sure?"):
        get_config()["configurable"]["world"]["cancelled"].append(order)
    return "Done"


def plan(state):
    """The message lists rounds of calls, as `find:1 find:2, cancel:1`."""
    asked = [each for each in state["messages"] if each.type == "human"][-1]
    since = state["messages"][state["messages"].index(asked) :]
    if asked.text == "swallow":
        try:
            find.invoke({"order": "swallowed"})
        except BaseException:
            return {"messages": [("ai", "Friday")]}
    if asked.text == "thread":
        with ThreadPoolExecutor() as pool:
            return {"messages": [("ai", str(pool.submit(find.invoke, "threaded").result()))]}
    rounds = asked.text.split(",")[sum(each.type == "ai" for each in since) :]
    if not rounds:
        return {"messages": [("ai", " ".join(it.text for it in since if it.type == "tool"))]}
    pairs = [each.split(":") for each in rounds[0].split()]
    calls = [{"name": name, "args": {"order": id or None}, "id": name + id} for name, id in pairs]
    return {"messages": [AIMessage("", tool_calls=calls)]}


builder = StateGraph(MessagesState)
builder.add_node("plan", plan)
builder.add_node("tools", ToolNode([find, cancel], handle_tool_errors=True))
builder.add_edge(START, "plan")
builder.add_conditional_edges("plan", tools_condition)
builder.add_conditional_edges(
    "tools", lambda state: END if state["messages"][-1].text == "Direct" else "plan"
)
graph = builder.compile()
'''


def test_tools_are_heard_replayed_or_run_against_a_world(make_project, root, monkeypatch):
    monkeypatch.setattr(underway, "PARALLEL_SECONDS", 0.5)
    two = {"tools": [step("find", "Friday", order="a"), step("find", "Sunday", order="b")]}
    live = {"tools": [step("find", order="1"), step("find", order="2")], **says("Monday")}
    direct = {"tools": [step("find", "Direct", order="d")], **says("Direct")}
    cancelled = [{"pointer": "/cancelled", "is": "equal", "value": ["7", "8"]}]
    yes = {"when": "sure", "say": True}
    talk = episode({"cancelled": []}, cancelled, yes, {"when": "done", "say": "cancel:8"}, yes)
    project = make_project(
        {"app/graph.py": TOOLS}
        | case("live", "find:2 find:1", expected=live)
        | case("live-in-turn", "find:2, find:1", expected=live)
        | case("replayed", "find:b find:a", "replay", expected=two | says("Sunday Friday"))
        | case("other-order", "find:a, find:c", "replay", expected=two | says("Friday"))
        | case("too-early", "find:b, find:a", "replay", expected=two)
        | case("swallow", mode="replay", expected=says("Friday"))
        | case("talk", "cancel:7", "episode", episode=talk)
        | case("invented", "refund:1", expected={"tools": []})
        | case("malformed", "find:, find:1", expected={"tools": [step("find", order="1")]})
        | case("malformed-replay", "cancel:", "replay", expected={"tools": []})
        | case("direct", "find:d", "replay", expected=direct)
        | case("unanswered", "cancel:7", expected=says("Done"))
    )
    run = start(project, repetitions=2, concurrency=16).wait()
    found = {id: (each.status, outcomes(each)) for id, each in by_id(run).items()}
    passed = {"answer": "passed", "tools": "passed", "parameters": "passed"}
    assert found == {
        "live": ("completed", passed),
        "live-in-turn": ("completed", passed | {"parameters": "failed"}),
        "replayed": ("completed", passed),
        "other-order": ("diverged", passed | {"answer": "failed", "parameters": "failed"}),
        "too-early": ("diverged", {"tools": "failed", "parameters": "failed"}),
        "swallow": ("diverged", {"answer": "failed", "tools": "failed"}),
        "talk": ("completed", {"invariants": "passed"}),
        "invented": ("completed", {"tools": "failed"}),
        "malformed": ("completed", {"tools": "failed", "parameters": "failed"}),
        "malformed-replay": ("diverged", {"tools": "failed"}),
        "direct": ("completed", passed),
        "unanswered": ("interrupted", {"answer": "failed"}),
    }
    assert {each.name for each in root.glob("found-*")} == {"found-1", "found-2"}
    diverged = by_id(run)["other-order"]
    assert diverged.first_failing_node == "tools"
    assert (
        'no output for find with {"order": "c"}'
        in read_run(project, diverged.run_id).failure.message
    )


def test_a_tool_on_the_projects_own_thread_is_replayed_too(make_project, root):
    def threaded(day):
        path = {"tools": [step("find", day, order="threaded")], **says(day)}
        return case(day, "thread", "replay", expected=path)

    active = start(make_project({"app/graph.py": TOOLS} | threaded("Friday") | threaded("Sunday")))
    assert [each.answer for each in active.wait().repeats] == ["Friday", "Sunday"]
    assert "one at a time" in active.progress.notes[0]
    assert not list(root.glob("found-*"))


ISOLATED = """\
import threading
from dataclasses import dataclass

from langgraph.graph import MessagesState
from langgraph.store.memory import InMemoryStore

from app.evaluation import ready, short
from studio.runtime.flow import START, GraphBuilder

together, seeded = threading.Barrier(12), InMemoryStore()
seeded.put(("notes",), "seed", {})


@dataclass
class Context:
    locale: str
    device: str = "desk"


def work(state, config, store, runtime):
    own = {name: it for name, it in config["configurable"].items() if not name.startswith("__")}
    store.put(("notes",), own["thread_id"], {})
    print("at", state["messages"][0].text)
    together.wait(20)
    counts = len(state["messages"]), len(store.search(("notes",))), runtime.context
    return {"messages": [("ai", f"{counts} {own['request_context']} {'hidden' in str(config)}")]}


builder = GraphBuilder(MessagesState, Context)
builder.node("work", work, evaluators=[short], evaluator_sample_rate=0.0)
builder.node("never", work, evaluators=[ready])
builder.edge(START, "work")
graph = builder.compile(store=seeded)
"""


def test_repeats_run_at_once_and_apart_and_stay_out_of_the_playground(make_project, monkeypatch):
    monkeypatch.setenv("STUDIO_EVALUATION", "off")
    phone = {"locale": "en", "device": "phone"}
    cases = case("a", context=phone, expected={"answer": {"excludes": ["hidden"]}}) | case("b")
    project = make_project(one_node("") | {"app/graph.py": ISOLATED} | cases)
    run = start(project, repetitions=6, concurrency=12).wait()
    assert {each.answer for each in run.repeats} == {
        f"(1, 2, Context(locale='en', device='{device}')) {context} False"
        for context, device in ((phone, "phone"), ({"locale": "en"}, "desk"))
    }
    assert {name: len(ids) for name, ids in run.policies.items()} == {
        "expected:answer": 1,
        "short": 1,
        "output_ready": 0,
    }
    assert latest_scores(project, "graph", [("work", "short")]) == {}
    record = read_run(project, run.repeats[0].run_id)
    assert (record.input, record.dataset_run, record.status) == ("a", run.id, "completed")
    assert [(it.node, [s.name for s in it.scores]) for it in record.visits] == [("work", ["short"])]
    with project.database.session() as session:
        assert len(targets_in_run(session, record.id)) == 1, "its score can be labelled"
    assert (latest_run(project, None), summarise(project)) == (None, [])
    assert run_list.count_runs(project, run_list.RunFilter()) == 0

    delete_run(project, run.name)
    assert list_runs(project) == []
    with pytest.raises(NotFound):
        read_run(project, record.id)


FAULTY = """\
import asyncio, os, sys, time

async def work(state):
    what = state["messages"][0].text
    await asyncio.sleep({"hangs": 99, "fine": 0.05}.get(what, 0))
    if what == "blocks":
        time.sleep(99)
    if what == "crashes":
        os._exit(7)
    if what == "exits":
        sys.exit(3)
    return {"messages": [("ai", {"fine": "Fine."}[what])]}
"""


def test_a_case_that_hangs_exits_or_crashes_fails_alone(make_project, monkeypatch):
    monkeypatch.setattr(scheduling, "BLOCKED_SECONDS", 0.3)
    files = one_node(FAULTY)
    for what in ("blocks", "crashes", "exits", "fine", "hangs", "raises"):
        files |= case(what, expected=says("fine"))
    found = by_id(start(make_project(files), concurrency=6, timeout_seconds=1.0).wait())
    assert {id: each.failure for id, each in found.items()} == {
        "blocks": "app/nodes.py:7: The run was stopped after 1 seconds.",
        "crashes": "The flow's process exited with code 7 before the run had ended.",
        "exits": "app/nodes.py:11: SystemExit: 3",
        "fine": "",
        "hangs": "The run was stopped after 1 seconds.",
        "raises": "app/nodes.py:12: KeyError: 'raises'",
    }
    assert outcomes(found.pop("fine")) == {"answer": "passed"}
    assert {(it.first_failing_node, it.checks[0].outcome) for it in found.values()} == {
        ("work", "errored")
    }


WAITING = """\
import asyncio, pathlib

async def work(state):
    for file in pathlib.Path().glob("*.md"):
        text = file.read_text()
        if file.stem == "memory":
            file.write_text(text + "More.")
    with open("ran", "a") as notes:
        notes.write(state["messages"][0].text)
    while state["messages"][0].text == "b" and not pathlib.Path("go").exists():
        await asyncio.sleep(0.02)
    return {"messages": [("ai", "Done.")]}
"""
FROM_A_FILE = """\
from pathlib import Path

from studio.runtime.evaluation import evaluator


@evaluator("short", threshold=float(Path("bar").read_text()))
def short(context):
    return 0.75
"""


def test_a_cancelled_run_resumes_only_while_its_terms_are_the_same(make_project, root):
    files = one_node(WAITING, "evaluators=[short]") | {
        "app/evaluation.py": FROM_A_FILE,
        "bar": "0.5",
        "prompt.md": "Be brief.",
        "memory.md": "",
    }
    project = make_project(files | case("a") | case("b") | case("c"))

    def resumed():
        return ActiveDatasetRun.resume(project, survey_project(project), "first").wait()

    active = start(project, name="first", concurrency=1)
    eventually(lambda: active.progress.done and (root / "ran").read_text() == "ab")
    for refused in (resumed, lambda: delete_run(project, "first")):
        with pytest.raises(Conflict, match="first is running"):
            refused()
    cancel_run(project, active.id)
    assert (active.wait().status, len(find_run(project, "first").repeats)) == ("cancelled", 1)

    (root / "go").touch()
    for file, changed, cause in (
        ("cases/en/c.json", case("c", "other")["cases/en/c.json"], r"cases .*en/c \(edited\)"),
        ("app/nodes.py", WAITING.replace("Done", "Over").encode(), "code .*app/nodes.py"),
        ("prompt.md", b"Be kind.", r"code .*: prompt\.md\. Undo"),
        ("bar", b"0.9", "policies .*short"),
    ):
        before = (root / file).read_bytes()
        (root / file).write_bytes(changed)
        with pytest.raises(RunChanged, match=cause):
            resumed()
        (root / file).write_bytes(before)
    assert list(by_id(resumed())) == ["a", "b", "c"]
    assert (root / "ran").read_text() == "abbc"
    assert [it for it in find_run(project, "first").code if not it.endswith(".py")] == ["prompt.md"]
    with pytest.raises(Conflict, match="nothing to resume"):
        resumed()


def test_a_held_answer_fails_and_reaches_no_inbox(make_project, root):
    run = start(make_project(HOLDING | case("a", expected=says("Friday")))).wait()
    (repeat,) = run.repeats
    assert (repeat.status, repeat.answer, repeat.first_failing_node) == ("held", "", "answer")
    assert outcomes(repeat) == {"answer": "failed", "harness": "errored"}
    assert [each.name for each in (root / ".studio").glob("*.db")] == ["studio.db"]


WORKFLOW = '''\
from langgraph.config import get_config

from studio.runtime.orchestrator import (
    AgenticExecutor, CallTool, CompletionGate, Finish, Revise, rules_workflow
)
from studio.runtime.orchestrator.server import build_orchestrator_app
from studio.runtime.serving import AgentClient


def lookup(order: str) -> str:
    """Find the order."""
    get_config()["configurable"]["world"]["asked"] += 1
    return "Monday"


def controller(state):
    calls = [CallTool("lookup", {"order": "7"}), CallTool("carrier", {"text": "When?"})]
    calls = calls[len(state.observations) : 2 if "both" in str(state.request) else 1]
    return calls[0] if calls else Finish(" ".join(it["text"] for it in state.observations))


class Carrier(AgentClient):
    async def call(self, *args, **message):
        raise SystemExit("The child was called.")


def once_more(completion):
    return Revise("Name the day.") if completion.attempt == 1 else None


support = AgenticExecutor(
    "support",
    controller=controller,
    tools=[lookup],
    agents=["carrier"],
    read_only=["lookup", "carrier"],
    completion_gate=CompletionGate(post_verify=once_more),
)
workflow = rules_workflow(name="work", programs=[support])


async def build_app():
    agents = {"carrier": Carrier("http://carrier.invalid")}
    return await build_orchestrator_app(card={"name": "desk"}, run_turn=workflow, agents=agents)
'''


def test_a_workflows_tools_and_children_are_replayed_and_reach_the_world(make_project, monkeypatch):
    path = {"tools": [step("lookup", "Friday", order="7"), step("carrier", "noon", text="When?")]}
    talk = episode(
        {"asked": 0}, [{"pointer": "/asked", "is": "equal", "value": 2}], {"say": "And?"}
    )
    project = make_project(
        {"main.py": WORKFLOW}
        | case("both", mode="replay", expected=path | says("Friday noon"))
        | case("lost", "both", "replay", expected={"tools": path["tools"][:1]})
        | case("talk", mode="episode", episode=talk)
    )
    with ScriptedJudge(verdict()) as judge:
        monkeypatch.setenv("JUDGE_BASE_URL", judge.base_url)
        monkeypatch.setenv("JUDGE_MODEL", "scripted")
        found = by_id(start(project).wait())
    assert [(it.name, it.outcome) for it in found["both"].checks] == [
        (name, "passed")
        for name in ("expected:answer", "expected:tools", "expected:parameters", "completion_gate")
    ]
    assert (found["lost"].status, found["lost"].first_failing_node) == (
        "diverged",
        "orchestrator/call",
    )
    assert outcomes(found["talk"])["invariants"] == "passed"


SERVED = """\
from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

from app.evaluation import short
from studio.runtime.serving import create_server
from studio.runtime.serving.adapters import AgentAdapter


class State(TypedDict):
    question: str
    answer: str


def work(state, config):
    name = interrupt("Who?") if state["question"] == "asks" else "you"
    return {"answer": f"Hello {name} in {config['configurable']['request_context']['locale']}"}


class Checking(AgentAdapter):
    async def dispatch(self, request):
        assert request.metadata["request_context"] == {"locale": "en"}
        return await super().dispatch(request)


graph = StateGraph(State).add_node("work", work).add_edge(START, "work").compile()


async def build_app():
    return await create_server(card={"name": "desk"}, agent=Checking(graph), evaluators=[short])
"""


def test_a_served_flow_gets_the_context_and_its_question_is_answered(make_project):
    greeted = [{"on": "answer", "is": "equal", "value": "hello ada in en"}]
    project = make_project(
        {"main.py": SERVED, "app/evaluation.py": one_node("")["app/evaluation.py"]}
        | case("plain", expected={"actions": ["agent/work"], **says("Hello you in en")})
        | case("asks", mode="episode", episode=episode({}, greeted, {"when": "who", "say": "Ada"}))
    )
    found = by_id(start(project, graph="agent").wait())
    assert outcomes(found["plain"]) == {"answer": "passed", "actions": "passed", "short": "failed"}
    assert outcomes(found["asks"]) == {"invariants": "passed", "short": "failed"}


BRANCHES = '''\
import asyncio

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph

from app.evaluation import short
from studio.runtime.flow import Criterion, harnessed


@tool(response_format="content_and_artifact")
def get(city: str):
    """Look a city up."""
    raise SystemExit("The tool ran.")


async def slow(state):
    await asyncio.sleep(0.4)
    return {"messages": [("system", await get.ainvoke("Seoul"))]}


def quick(state):
    return {"messages": [("system", get.invoke({"city": "Busan"}))]}


def write(state):
    if state["messages"][-1].type == "tool":
        return {"messages": [("ai", state["messages"][-1].text)]}
    call = {"name": "get", "args": {"city": "Jeju"}, "id": "1"}
    return {"messages": [AIMessage("", tool_calls=[call])]}


builder = StateGraph(MessagesState).add_node(slow).add_node(quick)
criteria = [Criterion("short", "It is short.", strategy=short)]
builder.add_node("write", harnessed(write, criteria=criteria, threshold=0.5, tools=[get]))
builder.add_edge(START, "slow").add_edge(START, "quick").add_edge(["slow", "quick"], "write")
graph = builder.compile()
'''


def test_a_replay_serves_parallel_branches_and_a_harness(make_project, monkeypatch):
    monkeypatch.setattr(underway, "PARALLEL_SECONDS", 0.15)
    steps = [step("get", f"Sun in {city}", city=city) for city in ("Seoul", "Busan", "Jeju")]
    files = case("a", mode="replay", expected={"tools": steps, **says("Sun in Jeju")})
    (repeat,) = (
        start(make_project(one_node("") | {"app/graph.py": BRANCHES} | files)).wait().repeats
    )
    assert outcomes(repeat) == dict.fromkeys(("answer", "tools", "parameters", "harness"), "passed")


def test_a_workflows_verification_is_on_its_record_and_not_in_the_rollout(make_project):
    project = make_project(RUNNABLE | case("a", expected={"tools": [step("lookup")]}))
    (repeat,) = start(project).wait().repeats
    assert (outcomes(repeat), repeat.status) == ({"tools": "passed"}, "completed")
    assert [each.event.decision for each in attempts_of_run(project, repeat.run_id)] == ["revise"]
    assert rollouts(project, "playground") == []
