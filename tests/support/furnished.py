"""A project with a record of every kind, in which each name and each text tries to be more."""

import json
import os
from contextlib import contextmanager
from dataclasses import dataclass
from typing import get_args
from unittest import mock

from studio.experiments.runs.records import read_dataset_run
from studio.playground.records.production.importing import import_scores
from studio.runtime.testing import ScriptedJudge
from studio.web.app import create_app
from studio.web.view import View
from studio.web.workbench import Workbench
from studio.workspace.project import Project
from tests.experiments.datasets import case, document, says
from tests.runtime.verification.samples import request
from tests.support import traces
from tests.support.browsing import Ask, Walk, serving
from tests.support.commands import run_studio
from tests.support.forks import forking_workers
from tests.support.orchestrators import RUNNABLE
from tests.support.projects import write_files
from tests.support.waiting import eventually

SIGN = "x-mark"
NAME = f"""=1+1 "'><{SIGN} hx-post=x> {SIGN}=1 [a](b) {{{{7*7}}}}"""
"""A formula, an element, an attribute whether or not its neighbour is quoted, and a link."""
NODE = f"{NAME}\x1b]0;\x07\x9b"
TEXT = f"{NODE} </textarea></script>]]> | **b** &lt;\r\n{SIGN}: 1\n# end"
TOKEN = "the-token"

_GRAPH = f"""\
from typing import Annotated, Literal, TypedDict

from langgraph.graph.message import add_messages
from langgraph.types import interrupt

from app.evaluation import broken, echo, judged
from studio.runtime.flow import END, START, Criterion, GraphBuilder, harnessed

State = TypedDict("State", {{"messages": Annotated[list, add_messages], {NODE!r}: str}})


def work(state):
    print({TEXT!r})
    asked = state["messages"][-1].text
    if asked.endswith("fail"):
        raise ValueError({TEXT!r})
    if asked.endswith("ask"):
        interrupt({TEXT!r})
    call = {{"name": {NODE!r}, "args": {{{NODE!r}: {TEXT!r}}}, "id": "1"}}
    said = {{"role": "ai", "content": {TEXT!r} + asked, "tool_calls": [call]}}
    return {{"messages": [said], {NODE!r}: {TEXT!r}}}


def write(state):
    return {{"messages": [("ai", {TEXT!r} + state["messages"][-1].text)]}}


def route(state):
    return {NODE!r} if "hold" in state["messages"][-1].text else "end"


inner = GraphBuilder(State)
inner.node({NODE!r}, write)
inner.edge(START, {NODE!r})

builder = GraphBuilder(State)
builder.node({NODE!r}, work, evaluators=[echo, judged, broken])
builder.node({NODE + "sub"!r}, inner.compile())
builder.node(
    {NODE + "held"!r},
    harnessed(write, criteria=[Criterion({NAME!r}, {TEXT!r})], max_retries=1),
)
builder.edge(START, {NODE + "sub"!r})
builder.edge({NODE + "sub"!r}, {NODE!r})
builder.conditional_edge({NODE!r}, route, {{{NODE!r}: {NODE + "held"!r}, "end": END}})
graph = builder.compile()
"""

POLICY = f"""\
from studio.runtime.config import LLMConfig
from studio.runtime.evaluation import EvaluationResult, RubricEvaluator, evaluator


@evaluator({NAME!r}, version={NAME!r}, threshold=0.5)
def echo(context):
    return EvaluationResult(1.0, {TEXT!r}, {{{NODE!r}: {TEXT!r}}})


@evaluator({NAME + "broken"!r})
def broken(context):
    raise ValueError({TEXT!r})


judged = RubricEvaluator(
    {NAME + "judged"!r}, {{{NAME!r}: {TEXT!r}}}, judge_llm=LLMConfig.from_env(), threshold=0.5
)
"""
EDITED_POLICY = POLICY.replace("Result(1.0", "Result(0.0")

_WORKFLOW = RUNNABLE["main.py"].replace('"It comes on <b>Monday</b>."', repr(TEXT))
_WORKFLOW = _WORKFLOW.replace('"The order says <i>Friday</i>."', repr(NAME))

FILES = {
    "langgraph.json": json.dumps({"graphs": {NAME: "./app/graph.py:graph"}}),
    "pyproject.toml": f"[tool.studio]\nmin_valid_share = 0.5\nsamples = [{json.dumps(TEXT)}]\n",
    "app/__init__.py": "",
    "app/graph.py": _GRAPH.encode(),
    "app/evaluation.py": POLICY.encode(),
    "main.py": _WORKFLOW.encode(),
    "orchestrator.toml": RUNNABLE["orchestrator.toml"].replace('"observe"', '"enforce"'),
    f"{NAME}/{NAME}.md": TEXT.encode(),
    **case("one", TEXT, tags=[NAME], description=TEXT, expected=says(NAME + "missing")),
    **case("two", f"{TEXT} fail", tags=[NAME]),
}
# A case's id is a plain word, so this one can only be listed as invalid.
_INVALID = {f"cases/en/{NAME}.json": json.dumps(document(NAME, **{NAME: TEXT}))}


@dataclass
class Furnished:
    project: Project
    app: object
    client: object
    judge: ScriptedJudge
    printed: list
    """What the commands that made the records printed."""
    views: list
    """Where a walk starts: the places that only typing or a key leads to."""

    def studio(self, *arguments, status=0):
        said = run_studio(*arguments, "--project", self.project.root, status=status)
        self.printed += [] if "--json" in arguments else [said]
        return said

    def walk(self, alike):
        return Walk(self.client, self.views, alike)

    def post(self, url, form=None, **view):
        reply = Ask("POST", url, {"flow": NAME} | view, form).send(self.client)
        assert reply.is_success, reply.text
        return json.loads(reply.headers.get("Studio-Then", "{}"))

    def wait_for(self, region, text, **view):
        ask = Ask("GET", f"/_ui/{region}", {"flow": NAME} | view)
        eventually(lambda: text in ask.send(self.client).text)


def _verdict(asked):
    if isinstance(asked.criteria, dict):
        scores = {name: {"reason": TEXT, "score": 0.25} for name in asked.criteria}
        return {"scores": scores, "reason": TEXT}
    return {"reason": TEXT, "details": {}, "score": 0.25}


@contextmanager
def furnished(folder):
    root = write_files(folder / NAME, FILES)
    with (
        ScriptedJudge(_verdict) as judge,
        mock.patch.dict(os.environ, judge.environment() | {"JUDGE_MODEL": NAME}),
        forking_workers(),
        Project(root) as project,
    ):
        app = create_app(Workbench(project), TOKEN)
        with serving(app, TOKEN) as client:
            home = Furnished(project, app, client, judge, [], [])
            _run(home)
            _import(home, folder)
            _label(home)
            yield home


def _run(home):
    flow, root = ("--graph", NAME), home.project.root
    home.studio("eval", "run", *flow, "--name", NAME)
    (root / "app/graph.py").write_text(_GRAPH.replace('endswith("fail")', 'endswith("fail!")'))
    later = home.studio("eval", "run", *flow, "--name", f"{NAME}2", "--json")
    (root / "app/evaluation.py").write_text(EDITED_POLICY)
    home.studio("eval", "export", NAME, "--output", root / f"{NAME}.json")
    home.studio("run", "--graph", "orchestrator", "--input", TEXT)
    for ending, status in (("fail!", 1), ("ask", 3), ("hold", 3), ("hold", 3)):
        home.studio("run", *flow, "--input", f"{TEXT} {ending}", status=status)
    write_files(root, _INVALID)
    for path, text in ((f"{NAME}/{NAME}.md", TEXT * 2), ("app/evaluation.py", POLICY)):
        address = home.client.base_url.copy_with(path=f"/api/files/{path}")
        checksum = home.client.get(address).headers["etag"]
        home.client.put(address, content=text, headers={"If-Match": checksum}).raise_for_status()
    home.post("/_ui/reload")
    thread = home.post("/_ui/chat", {"message": TEXT})["go"]["thread"]
    home.wait_for("run", 'data-status="completed"')
    home.post("/_ui/trial", {"path": "app/evaluation.py", "draft": EDITED_POLICY})
    home.wait_for("trial", "flip")
    home.post("/_ui/judge/test")
    home.wait_for("page", "A wrong answer", page={"kind": "judge"})
    runs = [place["go"]["run"] for place in home.client.get("/_ui/palette/runs").json()]
    runs.append(read_dataset_run(home.project, later["id"]).repeats[0].run_id)
    pages = [
        {"kind": "dataset-run", "options": {"id": later["id"]}},
        {"kind": "compare", "options": {"a": runs[0], "b": runs[1]}},
        {"kind": "compare", "options": {"a": runs[0], "b": TEXT}},
        {"kind": "dataset-run", "options": {"id": f"file:{NAME}.json"}},
        {"kind": "dataset-run", "options": {"id": f"file:{TEXT}"}},
        {"kind": "runs", "options": {"search": TEXT}},
        {"kind": TEXT},
    ]
    home.views += [{"flow": "orchestrator"}, {"flow": NAME, "thread": thread}]
    sides = get_args(View.model_fields["side"].annotation)
    home.views += [{"flow": NAME, "side": side} for side in sides]
    home.views += [{"flow": NAME, "source": "production"}]
    home.views += [{"flow": NAME, "opened": [f"{NODE}held", f"{NODE}sub"]}]
    home.views += [{"flow": NAME, "run": run} for run in runs]
    home.views += [{"flow": NAME, "page": page} for page in pages]


def _import(home, folder):
    texts = dict.fromkeys(("reason", "version", "policy_id", "langgraph_checkpoint_ns"), NODE)
    turn = {"mode": "enforce", "policy_id": NAME, "workflow": NAME, "turn_id": NAME}
    lines = [
        traces.evaluation(1, 0.5, NAME, details={NODE: TEXT}, **texts),
        traces.recorded(1, NODE, NAME, "CATEGORICAL", comment=TEXT),
        traces.span(1, {NODE: TEXT}, TEXT),
        traces.verified(2, "revise", "revise", replay_request=request(TEXT), **turn),
        traces.verified(2, attempt=2, revisions=1, replay_request=request(TEXT * 2), **turn),
    ]
    import_scores(home.project, [traces.write_trace(folder / f"{NAME}.jsonl", *lines)])


def _label(home):
    reviews = [each["id"] for each in home.studio("review", "list", "--json")["reviews"]]
    pages = [{"kind": "inbox", "options": {"review": review}} for review in reviews]
    pages.append({"kind": "verification", "options": {"source": "production", "turn": NAME}})
    home.views += [{"flow": NAME, "page": page} for page in pages]
    home.studio("review", "reject", reviews[0], "--comment", TEXT, "--reviewer", NAME)
    home.studio("verification", "rate", NAME, "worse", "--comment", TEXT, "--source", "production")
    for policy in home.studio("labels", "policies", "--json")["policies"]:
        if policy["name"].endswith("judged"):
            queue = {"kind": "labels", "options": {"policy": policy["policy_id"]}}
            home.views.append({"flow": NAME, "page": queue})
        sample = ("labels", "sample", policy["policy_id"], "--of", "all", "--count", 1, "--json")
        for score in home.studio(*sample)["scores"]:
            home.studio("labels", "set", score["id"], "wrong", "--comment", TEXT)
