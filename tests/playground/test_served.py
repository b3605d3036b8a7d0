import asyncio
import json
from contextlib import asynccontextmanager, suppress

import pytest

from studio.playground.launch import prepare_launch
from studio.playground.protocol import Place
from studio.playground.records.runs import read_run
from studio.playground.records.visits import read_visit
from studio.playground.starts import next_turn, rerun, resume
from studio.playground.trials.trial import ActiveTrial
from studio.playground.trials.trial_plan import plan_trial
from studio.playground.worker.capture import begin, serving
from studio.playground.worker.code import RunProblem
from studio.playground.worker.messages import as_fields, read_message
from studio.runtime import create_server
from studio.workspace.errors import NotRunnable
from studio.workspace.survey import survey_project
from tests.support.projects import SERVER, one_node, served
from tests.support.waiting import eventually

POLICY = """\
from studio.runtime.evaluation import EvaluationResult, evaluator

@evaluator("seen")
def seen(context):
    asked = f"{context.input_text} {list(context.input_data)}"
    return EvaluationResult(1.0, f"{asked} > {context.output_text}")
"""
MAIN = """\
from app.agent import agent
from app.evaluation import seen
from studio.runtime import create_server
from studio.runtime.serving import serve

async def build_app():
    return await create_server(
        card={"name": "bot"}, agent=agent, evaluators=[seen],
        evaluator_background=True, evaluator_sample_rate=0.0,
    )
"""
ASKING = """\
from studio.runtime.serving import InputRequired

def agent(request):
    print("got", request.text)
    if request.text == "fail":
        raise ValueError("no")
    if not request.resumed and request.data:
        return InputRequired("Which order?", state={"for": request.data[0]["user"]})
    return f"{request.text} {request.state}"
"""


def reasons(record):
    return [(score.node, score.reason) for score in record.scores]


def test_an_agent_asks_is_answered_and_is_scored_once_then_tried_and_run_again(
    make_project, run, root
):
    project = make_project(served(ASKING, MAIN) | {"app/evaluation.py": POLICY})
    typed = '{"text": "Refund", "user": "kim"}'
    waiting = run(project, typed)
    (question,) = waiting.questions
    assert (waiting.status, question.value, waiting.scores) == ("interrupted", "Which order?", ())

    done = run(project, typed, resume, waiting, {question.id: "007"})
    assert done.answer == "007 {'for': 'kim'}"
    assert reasons(done) == [("agent", "Refund\n007 [{'user': 'kim'}] > 007 {'for': 'kim'}")]
    assert [(visit.key, visit.status) for visit in done.visits] == [(("agent", 1), "completed")]
    assert read_visit(project, done.id, ("agent", 1)).prints == "got Refund\ngot 007\n"

    draft = POLICY.replace("1.0", "0.25")
    trial = ActiveTrial(plan_trial(project, None, "app/evaluation.py", draft, runs=20), lambda: 0)
    trial.wait()
    (tried,) = trial.tried
    assert [(s.score, s.reason) for s in tried.scores] == [(0.25, done.scores[0].reason)]

    failed = run(project, typed, rerun, done, ("agent", 1), json.dumps({"text": "fail"}))
    assert (failed.failure.place, failed.scores) == (Place("app/agent.py", 6), ())
    assert [visit.status for visit in failed.visits] == ["failed"]
    assert [path.name for path in (root / ".studio").glob("*.db")] == ["studio.db"]


def test_an_orchestrator_that_serves_as_it_is_imported_streams_to_a_chat(make_project, start, root):
    turn = """\
        import pathlib, time

        def agent(turn):
            yield "One "
            while not pathlib.Path("go").exists():
                time.sleep(0.01)
            yield "two"
        """
    main = MAIN.replace("create_server", "build_orchestrator_app").replace("agent=", "run_turn=")
    main = main.replace("runtime import", "runtime.orchestrator.server import")
    files = served(turn, f"{main}\nserve(build_app, port=0)\n") | {"app/evaluation.py": POLICY}
    project = make_project(files)
    active = start(project, "Count", next_turn, None)
    eventually(lambda: [message.text for message in active.streamed.values()] == ["One "])
    (root / "go").touch()
    active.wait()
    assert reasons(read_run(project, active.id)) == [("orchestrator", "Count [] > One two")]


def test_a_served_flow_keeps_its_thread_its_interrupts_and_its_nodes_scores(make_project, run):
    work = """\
        from langgraph.types import interrupt

        def work(state):
            asked = [message.text for message in state["messages"] if message.type == "human"]
            asked += [interrupt("Sure?")] if asked[-1] == "b" else []
            return {"messages": [("ai", "+".join(asked))]}
        """
    main = MAIN.replace("app.agent import", "app.graph import graph as")
    files = one_node(work, "evaluators=[seen]") | {"app/evaluation.py": POLICY, "main.py": main}
    project = make_project(files)
    first = run(project, "a", next_turn, None, flow="agent")
    assert reasons(first) == [("agent", "a [] > a"), ("agent/work", "a [] > a")]
    waiting = run(project, "b", next_turn, first.thread, flow="agent")
    done = run(project, "b", resume, waiting, {waiting.questions[0].id: "yes"}, flow="agent")
    assert done.answer == "a+b+yes"
    assert [visit.key for visit in done.visits] == [("agent", 1), ("agent/work", 1)]

    edited = json.dumps({"messages": [{"role": "user", "content": "c"}]})
    again = run(project, "b", rerun, done, ("agent/work", 1), edited, flow="agent")
    assert reasons(again) == [("agent", "b\nyes [] > c"), ("agent/work", "c [] > c")]


def test_a_server_that_only_a_script_reaches_is_run_as_one(make_project, run):
    main = SERVER.replace("build_app()", "build_app(port)")
    project = make_project(served("def agent(request):\n    return 7", main))
    survey = survey_project(project)
    with pytest.raises(NotRunnable, match="takes no arguments"):
        prepare_launch(project, survey.settings, survey.flow(), "Hi")
    script = "if __name__ == '__main__':\n    import asyncio\n    asyncio.run(build_app(1))\n"
    (project.root / "main.py").write_text(main + script)
    failure = run(project).failure
    assert "with no answer in it" in failure.message
    assert failure.place == Place("main.py", 8), "the call, as the agent has returned"
    survey = survey_project(project)
    request = prepare_launch(project, survey.settings, survey.flow(), "Hi").request
    assert request.level == 3, "an older worker isn't asked to do this"


def test_what_a_program_opens_around_its_call_stays_open_for_the_turn():
    events = []

    @asynccontextmanager
    async def client():
        try:
            yield
        finally:
            events.append("closed")

    async def main():
        async with client():
            await create_server(card={"name": "bot"}, agent=repr)
            events.append("served")

    def swallowing():
        with suppress(BaseException):
            asyncio.run(main())

    async def turn(begun):
        async with serving(begun, "main.py") as reached:
            events.append(reached.served.name)

    asyncio.run(turn(begin(main)))
    assert events == ["bot", "closed"]
    assert begin(swallowing).served.name == "bot"
    with pytest.raises(RunProblem, match="without reaching"):
        asyncio.run(turn(begin(lambda: asyncio.sleep(0))))


def test_json_gives_a_message_its_parts():
    def read(typed):
        return as_fields(read_message(typed))

    assert read("Hi") == read({"text": "Hi", "data": []}) == {"text": "Hi"}
    assert read({"messages": "Hi", "a": 1}) == {"text": "Hi", "data": [{"a": 1}]}
    assert read({"data": {"a": 1}, "b": 2}) == {"text": "", "data": [{"a": 1}, {"b": 2}]}
    for wrong in ({"text": 1}, {"data": [1]}, {"files": [{"name": "a"}]}):
        with pytest.raises(RunProblem, match="is no message"):
            read_message(wrong)
