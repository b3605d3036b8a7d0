"""The case that a recorded run suggests, for a person to review before it is saved."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from studio.experiments.cases.adding import Placed, Shelf
from studio.experiments.cases.names import derived_id, locale_of
from studio.experiments.cases.parsing import Unparsed, parse
from studio.experiments.cases.topology import Topology
from studio.playground.launch import read_input
from studio.playground.records.runs import Run
from studio.playground.records.visits import read_visit
from studio.runtime.verification.personal_data import personal_data_in, texts_in
from studio.workspace.errors import InvalidInput
from studio.workspace.project import Project
from studio.workspace.survey import Survey
from studio.workspace.writing.history import Cause
from studio.workspace.writing.saving import save_all

_MAX_ACTIONS, _MAX_TOOLS, _MAX_PHRASES = 200, 100, 100
_CUT = "…"


@dataclass(frozen=True, slots=True, kw_only=True)
class Draft:
    run_id: str
    graph: str | None
    id: str
    locale: str
    input: Any
    answer: Mapping[str, Any]
    actions: tuple[str, ...]
    steps: tuple[Mapping[str, Any], ...]
    mode: str
    tags: tuple[str, ...] = ()
    reviewed_by: str = ""
    cautions: tuple[str, ...] = ()
    """Why running the case may not go as the run did."""


def draft_of(project: Project, run: Run, survey: Survey) -> Draft:
    """What the run did is only a suggestion of what is right. One that failed suggests nothing."""
    if run.status == "running":
        raise InvalidInput("This run hasn't ended yet. Save it as a case once it has.")
    given, is_whole = read_input(run.input), run.status == "completed"
    words = texts_in(list(given.values()) if isinstance(given, dict) else given)
    steps = tuple(_tool_steps(project, run)) if is_whole else ()
    steps = steps if len(steps) <= _MAX_TOOLS else ()
    phrases = list(filter(None, map(str.strip, run.answer.split("\n"))))[:_MAX_PHRASES]
    return Draft(
        run_id=run.id,
        graph=run.graph if len(survey.main_flows) > 1 else None,
        # A file's name is seen in more places than its content.
        id=derived_id("" if personal_data_in(words) else words, run.input),
        locale=locale_of(words),
        input=given,
        answer={"contains": phrases} if is_whole and phrases else {},
        actions=tuple(visit.node for visit in run.visits[:_MAX_ACTIONS]) if is_whole else (),
        steps=steps,
        mode="replay" if _can_replay(steps) else "live",
        cautions=tuple(_cautions(run)),
    )


def document_of(draft: Draft) -> dict[str, Any]:
    if draft.mode == "replay" and not _can_replay(draft.steps):
        raise InvalidInput("A replay needs tool calls, each with the output that was seen.")
    is_live = draft.mode == "live"
    steps = [{k: v for k, v in it.items() if not (is_live and k == "output")} for it in draft.steps]
    path = {"answer": dict(draft.answer), "actions": list(draft.actions), "tools": steps}
    optional = {
        "tags": list(draft.tags),
        "graph": draft.graph,
        "expected": {name: part for name, part in path.items() if part},
    }
    return {name: value for name, value in optional.items() if value} | {
        "version": 1,
        "id": draft.id,
        "mode": draft.mode,
        "context": {"locale": draft.locale},
        "input": draft.input,
        "provenance": {
            "source": "run",
            "reference": draft.run_id,
            **({"reviewed_by": draft.reviewed_by} if draft.reviewed_by else {}),
            "created_at": date.today().isoformat(),
        },
    }


def save_case(
    project: Project, topology: Topology, document: Mapping[str, Any], *, overwrite: bool = False
) -> Placed:
    placed = Shelf(project, topology).place(document, overwrite=overwrite)
    if placed.outcome != "unchanged":
        save_all(project, [placed.edit], Cause("saving a run as a case"))
    return placed


def _cautions(run: Run) -> Iterator[str]:
    if run.status != "completed":
        yield "This run didn't complete, so only its input is taken. Say what should happen."
    if run.previous:
        yield "This run is a later turn of a chat. The case starts with none of the earlier ones."
    if run.rerun_from:
        yield "This run began midway through another. The case starts from the input."
    if run.answers:
        yield "A person answered a question in this run. Only an episode can give that reply."


def _tool_steps(project: Project, run: Run) -> Iterator[dict[str, Any]]:
    """From the messages that the nodes gave, which may repeat those that they were given."""
    asked: dict[str, dict[str, Any]] = {}
    returned: dict[str, dict[str, Any]] = {}
    earlier: set[str] = set()
    for index, visit in enumerate(run.visits):
        detail = read_visit(project, run.id, visit.key)
        if index == 0 and not run.rerun_from:
            earlier = {str(call.get("id")) for call in _calls_in(detail.input)}
        for call in _calls_in(detail.output):
            asked.setdefault(str(call.get("id")), call)
        for message in _messages(detail.output, "tool"):
            returned.setdefault(str(message.get("tool_call_id")), message)
    for key, call in asked.items():
        if key in returned and key not in earlier:
            yield _step(call, returned[key], run.id)


def _step(call: Mapping[str, Any], reply: Mapping[str, Any], run_id: str) -> dict[str, Any]:
    """It has no output if the tool failed, or if the record has cut what it returned."""
    step: dict[str, Any] = {"tool": call["name"]}
    if parameters := {key: value for key, value in call["args"].items() if not _is_cut(value)}:
        step["parameters"] = parameters
    if reply.get("status") != "error" and not _is_cut(content := reply.get("content")):
        step["output"] = {
            "value": _as_returned(content),
            "verified_by": "trace",
            "reference": run_id,
        }
    return step


def _can_replay(steps: Sequence[Mapping[str, Any]]) -> bool:
    return bool(steps) and all("output" in step for step in steps)


def _calls_in(value: Any) -> Iterator[dict[str, Any]]:
    for message in _messages(value, "ai"):
        listed = message.get("tool_calls")
        for call in listed if isinstance(listed, list) else ():
            if isinstance(call, dict) and "name" in call and isinstance(call.get("args"), dict):
                yield call


def _messages(value: Any, kind: str) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and value.get("type") == kind:
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _messages(item, kind)


def _is_cut(value: Any) -> bool:
    """A record cuts no text to under 100 characters, and marks what it leaves out."""
    if isinstance(value, dict | list):
        return any(map(_is_cut, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and value.endswith(_CUT) and not 1 < len(value) <= 100


def _as_returned(content: Any) -> Any:
    """A tool's data is in its message as JSON text. As data, a later step can refer into it."""
    if isinstance(content, str) and content.startswith(("{", "[")):
        with suppress(Unparsed):
            if json.dumps(data := parse(content), ensure_ascii=False) == content:
                return data
    return content
