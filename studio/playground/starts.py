"""Launches that go on from a recorded run: resuming, retrying or re-running it, and chatting."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from studio.playground.claims import journal_path
from studio.playground.launch import Launch, read_input, read_json, require_size
from studio.playground.protocol import Edit, Reply, Rerun, Resume, Retry, Turn, VisitKey
from studio.playground.records.runs import Run
from studio.playground.records.threads import ChatTurn, read_thread, turns_until
from studio.playground.records.visits import read_visit
from studio.playground.reviews.held_runs import decided_questions
from studio.workspace.errors import Conflict, InvalidInput, NotFound, NotRunnable
from studio.workspace.project import Project

_WORDS: dict[str, JsonValue] = {"true": True, "false": False, "null": None, "none": None}


def has_states(project: Project, run_id: str) -> bool:
    return journal_path(project, run_id).is_file()


def rerun(project: Project, launch: Launch, run: Run, visit: VisitKey, state: str | None) -> Launch:
    """`state` is the visit's input as JSON text, if it may have been edited."""
    if run.status == "running":
        raise Conflict("The run is still under way. Wait for it, or cancel it.")
    if run.is_workflow and "/" in visit[0]:
        raise NotRunnable(
            "A workflow's step can't be re-run alone, as that could skip a check or repeat a "
            "call. Re-run from the orchestrator."
        )
    if run.find(visit) is None:
        raise NotFound(f"The run has no visit {visit[1]} to {visit[0]}.")
    shown, edit = read_visit(project, run.id, visit).input, None
    if state is not None:
        typed = read_json(require_size(state, "edited state"), "edited state")
        edit = Edit(shown, typed) if json.dumps(typed) != json.dumps(shown) else None
    start = Rerun(_states_of(project, run), visit, edit)
    launch = _with(launch, start=start, turn=_turn(_thread_for(project, run), run.previous))
    return replace(launch, previous=run.previous, rerun_of=run.id)


def repeat(project: Project, launch: Launch, run: Run) -> Launch:
    """The same input from the start. In a chat, on the state that the turn before left."""
    if run.thread is None:
        return replace(launch, rerun_of=run.id)
    turns = turns_until(project, run.previous)
    return replace(_after(project, launch, _thread_for(project, run), turns), rerun_of=run.id)


def resume(project: Project, launch: Launch, run: Run, typed: Mapping[str, str]) -> Launch:
    """`typed` holds answers by the interrupt's id. One that is blank goes on waiting."""
    if run.status == "held":
        raise Conflict("This run is held for review. Decide that in the inbox.")
    asked = [question.id for question in run.questions if question.id and not question.review_id]
    if run.status != "interrupted" or not typed.keys() <= set(asked):
        raise Conflict("This run no longer waits for that answer.")
    # An agent is answered with a message, in which 42 is a text like any other.
    read = read_input if launch.request.served else read_answer
    answers: dict[str, JsonValue] = {id: read(text) for id, text in typed.items() if text.strip()}
    if asked and not answers:
        advice = "" if launch.request.served else ' For an empty text, type "".'
        raise InvalidInput(f"The answer is empty.{advice}")
    return _resumed(project, launch, run, answers)


def release(project: Project, launch: Launch, run: Run) -> Launch:
    """Go on with a held run. Its flow reads the decisions from the store, and is told none."""
    if run.status != "held":
        raise Conflict("This run is no longer held.")
    if len(decided_questions(project, run.id, run.questions)) < len(run.questions):
        raise Conflict("This run still waits for a review. Decide that in the inbox.")
    return _resumed(project, launch, run, {})


def _resumed(project: Project, launch: Launch, run: Run, answers: dict[str, JsonValue]) -> Launch:
    answers = answers | dict.fromkeys(decided_questions(project, run.id, run.questions), "")
    journal = _states_of(project, run)
    start = Resume(journal, answers, tuple(question.node for question in run.questions))
    turn = _turn(run.thread, run.previous)
    return _with(launch, run_id=run.id, journal=journal, start=start, turn=turn)


def can_retry(project: Project, run: Run) -> bool:
    """A conversation gives up a turn's kept work at its next message."""
    is_retryable = bool(run.failure and run.failure.retryable)
    return is_retryable and has_states(project, run.id) and _is_last_turn(project, run)


def retry(project: Project, launch: Launch, run: Run) -> Launch:
    """The same message in the same conversation, which goes on from the step that failed."""
    if not can_retry(project, run):
        raise Conflict("This run can't be retried any more. Run its input again.")
    journal, turn = _states_of(project, run), _turn(run.thread, run.previous)
    return _with(launch, run_id=run.id, journal=journal, start=Retry(journal), turn=turn)


def next_turn(project: Project, launch: Launch, thread: str | None) -> Launch:
    """Without a `thread`, or with one that is gone, this starts a new one."""
    turns = read_thread(project, launch.setup.graph, thread) if thread else []
    if turns and turns[-1].status == "running":
        raise Conflict("The last turn is still under way. Wait for it, or cancel it.")
    if turns and any(question.review_id for question in turns[-1].questions):
        raise Conflict("The last turn is held for review. Decide it in the inbox, or cancel it.")
    return _after(project, launch, thread if thread and turns else secrets.token_hex(6), turns)


def _after(project: Project, launch: Launch, thread: str | None, turns: list[ChatTurn]) -> Launch:
    previous = turns[-1].id if turns else None
    # A turn that failed as the project was imported left no state, and changed none.
    last = next((turn.id for turn in reversed(turns) if has_states(project, turn.id)), None)
    start = Reply(str(journal_path(project, last))) if last else None
    return replace(_with(launch, start=start, turn=_turn(thread, previous)), previous=previous)


def as_message(text: str, fields: str = "", key: str = "messages") -> str:
    """The input for a chat message, with other `fields` as a JSON object. A message that starts
    with `{` is no JSON input."""
    message, others = require_size(text, "message"), read_input(fields) if fields else {}
    if not message:
        raise InvalidInput("The message is empty.")
    if isinstance(others, dict) and (others or message.startswith("{")):
        return json.dumps({**others, key: message}, ensure_ascii=False)
    return text


def read_answer(typed: str) -> JsonValue:
    """JSON if it reads as JSON, else text. `False` as text would count as a yes in most flows."""
    text = require_size(typed, "answer")
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return read_json(text, "answer")
    except InvalidInput as error:
        if text[:1] + text[-1:] in ("{}", "[]"):
            raise InvalidInput(f"{error} To send it as text, put it in quotes.") from None
        return text


def _thread_for(project: Project, run: Run) -> str | None:
    """Running a chat's last turn again replaces it. An earlier one branches into a new thread."""
    if run.thread is None:
        return None
    return run.thread if _is_last_turn(project, run) else secrets.token_hex(6)


def _is_last_turn(project: Project, run: Run) -> bool:
    if run.thread is None:
        return True
    return [turn.id for turn in read_thread(project, run.graph, run.thread)[-1:]] == [run.id]


def _states_of(project: Project, run: Run) -> str:
    if not has_states(project, run.id):
        raise NotRunnable("This run's states weren't kept. Run the flow from its start.")
    return str(journal_path(project, run.id))


def _turn(thread: str | None, previous: str | None) -> Turn | None:
    return Turn(thread, f"turn-after-{previous or 'none'}") if thread else None


def _with(launch: Launch, **fields: Any) -> Launch:
    return replace(launch, request=replace(launch.request, **fields))
