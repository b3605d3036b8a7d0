"""The Playground's left side: the input form and the chat, and starting a run from either."""

from contextlib import suppress

from fastapi import APIRouter
from starlette.responses import Response

from studio.playground import starts
from studio.playground.inputs import can_chat, controls_of, message_field, recent_inputs
from studio.playground.records.runs import read_run
from studio.playground.records.threads import list_threads, read_thread, turn_outcomes
from studio.playground.records.verification.turns import last_attempts
from studio.store.errors import StoreError
from studio.web.display.rendering import render
from studio.web.view import Form, PageView
from studio.web.workbench import Bench
from studio.workspace.errors import InvalidInput

SHOWN_TURNS = 100

router = APIRouter(prefix="/_ui")


@router.get("/fields")
def fields(bench: Bench, view: PageView) -> Response:
    flow = bench.flow(view.flow)
    return render(
        "playground/fields.html",
        flow_name=flow.name if flow else "",
        kind=flow.graph.kind if flow else "flow",
        controls=controls_of(flow.graph) if flow else [],
        can_chat=bool(flow and can_chat(flow.graph)),
    )


@router.get("/samples")
def samples(bench: Bench) -> Response:
    return render("playground/samples.html", samples=bench.survey.current().settings.samples)


@router.get("/recall")
def recall(bench: Bench, view: PageView) -> Response:
    flow, inputs = bench.flow(view.flow), []
    with suppress(StoreError):  # The run beside it says what is wrong.
        inputs = recent_inputs(bench.project, flow.name) if flow else []
    return render("playground/recall.html", inputs=inputs)


@router.get("/threads")
def threads(bench: Bench, view: PageView) -> Response:
    flow, listed = bench.flow(view.flow), []
    with suppress(StoreError):
        listed = list_threads(bench.project, flow.name) if flow else []
    return render("playground/threads.html", threads=listed, chosen=view.thread)


@router.get("/chat")
def chat(bench: Bench, view: PageView) -> Response:
    flow = bench.flow(view.flow)
    turns = read_thread(bench.project, flow.name, view.thread) if flow and view.thread else []
    shown = [turn.id for turn in turns[-SHOWN_TURNS:]]
    return render(
        "playground/chat.html",
        turns=turns[-SHOWN_TURNS:],
        unshown=max(len(turns) - SHOWN_TURNS, 0),
        streamed=bench.runner.streamed(turns[-1].id) if turns else [],
        scored=turn_outcomes(bench.project, shown) if turns else {},
        verified=last_attempts(bench.project, shown) if turns else {},
        chosen=view.run,
    )


@router.post("/runs")
def start_run(bench: Bench, view: PageView, form: Form) -> Response:
    bench.runner.start(bench.runner.prepare(bench.flow_name(view.flow), str(form.get("input", ""))))
    return render("nothing.html", then={"go": {"run": None}})


@router.post("/chat")
def send_message(bench: Bench, view: PageView, form: Form) -> Response:
    """A message to a flow that waits for an answer is that answer."""
    flow, text, project = bench.flow(view.flow), str(form.get("message", "")), bench.project
    turns = read_thread(project, flow.name, view.thread) if flow and view.thread else []
    questions = turns[-1].questions if turns else ()
    asked = [question.id for question in questions if question.id and not question.review_id]
    if asked and turns[-1].status == "interrupted":
        if len(asked) > 1:
            raise InvalidInput(
                "The flow asks several things. Answer each in the run beside the chat."
            )
        run = read_run(project, turns[-1].id)
        launch = starts.resume(
            project, bench.runner.prepare(run.graph, run.input), run, {asked[0]: text}
        )
    else:
        # Only with the first message, or a field that has a reducer would grow with each.
        fields = "" if turns else str(form.get("fields", ""))
        typed = starts.as_message(text, fields, message_field(flow.graph) if flow else "messages")
        launch = bench.runner.prepare(bench.flow_name(view.flow), typed)
        launch = starts.next_turn(project, launch, view.thread)
    bench.runner.start(launch)
    turn = launch.request.turn
    return render("nothing.html", then={"go": {"run": None, "thread": turn and turn.thread}})
