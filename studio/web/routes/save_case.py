"""Save as case: a run's draft, which a person reviews and edits before it is written."""

from dataclasses import replace
from typing import Any

from fastapi import APIRouter
from starlette.datastructures import FormData
from starlette.responses import Response

from studio.experiments.cases.adding import checked_edit, personal_data_of
from studio.experiments.cases.canonical import canonical
from studio.experiments.cases.drafting import Draft, document_of, draft_of, save_case
from studio.experiments.cases.names import as_locale
from studio.experiments.cases.parsing import Unparsed, parse
from studio.experiments.cases.topology import Topology, topology_of
from studio.playground.launch import read_input
from studio.playground.records.runs import read_run
from studio.web.display.rendering import render
from studio.web.errors import status_of
from studio.web.view import Form
from studio.web.workbench import Bench, Workbench
from studio.workspace.errors import InvalidInput, NameTaken, Refused
from studio.workspace.watching import Changes

router = APIRouter(prefix="/_ui/runs/{run_id}/case")


@router.get("")
def dialog(bench: Bench, run_id: str) -> Response:
    try:
        draft, topology = _draft(bench, run_id)
    except Refused as refusal:
        return render("nothing.html", then={"warning": refusal.message})
    return render("playground/save-case.html", draft=draft, **_preview(draft, topology))


@router.post("/preview")
def preview(bench: Bench, run_id: str, form: Form) -> Response:
    draft, topology = _draft(bench, run_id)
    return render("playground/save-case-preview.html", **_preview(draft, topology, form))


@router.post("")
def save(bench: Bench, run_id: str, form: Form) -> Response:
    draft, topology = _draft(bench, run_id)
    draft = _edited(draft, form)
    # The box may have been ticked for an id that has since been changed.
    key = f"{draft.locale}/{draft.id}"
    overwrite = form.get("overwrite") == key
    try:
        placed = save_case(bench.project, topology, document_of(draft), overwrite=overwrite)
    except NameTaken as taken:
        page = "playground/save-case-taken.html"
        return render(page, status=status_of(taken), message=taken.message, taken=key)
    path = placed.edit.path
    bench.changed(Changes(frozenset({path}), records=True))
    toast = f"{path} is this case already." if placed.outcome == "unchanged" else f"Saved {path}."
    return render("nothing.html", status=201, then={"go": {"file": path}, "toast": toast})


def _draft(bench: Workbench, run_id: str) -> tuple[Draft, Topology]:
    run, survey = read_run(bench.project, run_id), bench.survey.current()
    topology = topology_of(bench.project, survey, survey.find(run.graph))
    return draft_of(bench.project, run, survey), topology


def _preview(draft: Draft, topology: Topology, form: FormData | None = None) -> dict[str, Any]:
    shown = {"path": "", "text": "", "problem": "", "personal": ""}
    try:
        draft = draft if form is None else _edited(draft, form)
        document = document_of(draft)
        shown |= {"text": canonical(document), "personal": personal_data_of(document)}
        # That the name is missing is no mistake until Save is pressed.
        signed = replace(draft, reviewed_by=draft.reviewed_by or "someone")
        shown["path"] = checked_edit(document_of(signed), topology).path
    except Refused as refusal:
        shown["problem"] = refusal.message
    return shown


def _edited(draft: Draft, form: FormData) -> Draft:
    def typed(name: str) -> str:
        return str(form.get(name, "")).replace("\r\n", "\n").strip()

    def listed(name: str, separator: str) -> list[str]:
        return list(filter(None, map(str.strip, typed(name).split(separator))))

    answer: dict[str, object] = {}
    if typed("answer"):
        is_whole = typed("match") == "equals"
        answer = {"equals": typed("answer")} if is_whole else {"contains": listed("answer", "\n")}
    return replace(
        draft,
        id=typed("id"),
        locale=as_locale(typed("locale")),
        input=read_input(typed("input")),
        answer=answer,
        actions=tuple(listed("actions", ",")),
        steps=_steps(typed("steps")) if typed("tools") in ("live", "replay") else (),
        mode="replay" if typed("tools") == "replay" else "live",
        tags=tuple(listed("tags", ",")),
        reviewed_by=typed("reviewed_by"),
    )


def _steps(text: str) -> tuple[dict[str, Any], ...]:
    try:
        steps = parse(text or "[]")
    except Unparsed as error:
        line = text.count("\n", 0, error.offset) + 1
        raise InvalidInput(f"Tool calls, line {line}: {error.fault.reason}") from None
    if not (isinstance(steps, list) and all(isinstance(step, dict) for step in steps)):
        raise InvalidInput("The tool calls must be a list of objects.")
    return tuple(steps)
