"""The code editor's help with a file's unsaved text. Columns count UTF-16 units, as it does."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, FastAPI, Request
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import JSONResponse, Response

from graph_ir import Catalog, Severity
from graph_ir.model import EvaluatorKind
from studio.experiments.cases.canonical import canonical
from studio.experiments.cases.issues import Issue
from studio.experiments.cases.topology import Topology
from studio.experiments.cases.validation import check_text
from studio.web.display.lenses import lenses_of
from studio.web.display.rendering import render
from studio.web.workbench import Bench, Workbench
from studio.workspace import policy
from studio.workspace.anchors import follow_lines
from studio.workspace.errors import InvalidInput, Refused, TooLarge
from studio.workspace.files import is_case_file, require_size
from studio.workspace.findings import MAX_HELPED_CHARACTERS, Finding, find_mistakes, is_helped
from studio.workspace.flow import Flow
from studio.workspace.symbols.libraries import library_folders
from studio.workspace.symbols.process import JediProcess
from studio.workspace.symbols.protocol import Definition, Kind, Question


class Draft(BaseModel):
    model_config = ConfigDict(frozen=True)

    path: str
    text: Annotated[str, Field(pattern=r"^[^\r]*$")]
    flow: str | None = None


class NewEvaluator(Draft):
    kind: EvaluatorKind = "function"


class Spot(Draft):
    line: Annotated[int, Field(ge=1)]
    column: Annotated[int, Field(ge=0)]
    name: str = ""


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.jedi = jedi = JediProcess()
    try:
        yield
    finally:
        await jedi.close()


router = APIRouter(prefix="/_ui/code", lifespan=_lifespan)


@router.post("/review")
def review(bench: Bench, draft: Draft) -> Response:
    """Whether the file is a policy, what is wrong in it, and the links above its lines."""
    path, lines = _checked_path(bench, draft), draft.text.split("\n")
    catalogs = [bench.catalog(bench.flow(draft.flow)), *(f.catalog for f in _flows(bench, draft))]
    catalog = next((each for each in catalogs if each.file in (path, draft.path)), None)
    mistakes = find_mistakes(path, draft.text)
    if is_case_file(path):
        issues = bench.cases.draft_issues(path, draft.text.removeprefix("\ufeff"))
        mistakes = [_as_finding(issue, lines, is_savable=not mistakes) for issue in issues]
    findings = [
        {
            "severity": found.severity,
            "message": found.message,
            "code": found.code,
            "line": found.line,
            "start": _units(lines[found.line - 1][: found.start]),
            "end": _units(lines[found.line - 1][: found.end]),
        }
        for found in mistakes
    ]
    return JSONResponse(
        {
            "policy": catalog is not None,
            "savable": not any(found.refuses_save for found in mistakes),
            "findings": findings,
            "lenses": _lenses(bench, draft, catalog),
        }
    )


@router.post("/format-case")
def format_case(bench: Bench, draft: Draft) -> Response:
    """The draft as `studio cases format` would write it."""
    text, topology = draft.text.removeprefix("\ufeff"), Topology(bench.project.files)
    checked = check_text(_checked_path(bench, draft), text, topology)
    if checked.issues and (first := checked.issues[0]).stage in ("parse", "schema"):
        raise InvalidInput(f"Mend line {first.line} first: {first.reason}")
    return JSONResponse({"text": canonical(checked.document)})


@router.post("/policy")
def find_or_create_policy(
    bench: Bench, flow: Annotated[str | None, Body(embed=True)] = None
) -> Response:
    path = bench.catalog(bench.flow(flow)).file
    created = bench.project.files.find(path) is None
    if created:
        bench.saved(policy.create_policy(bench.project, path))
    return JSONResponse({"path": path, "created": created})


@router.post("/new-evaluator")
def new_evaluator(bench: Bench, draft: NewEvaluator) -> Response:
    path, flow = _checked_path(bench, draft), next(iter(_flows(bench, draft)), None)
    roots = flow.roots if flow else ("",)
    start = policy.start_evaluator(bench.project, roots, path, draft.text, draft.kind)
    imports = [
        {"from": _units(draft.text[: c.start]), "to": _units(draft.text[: c.end]), "insert": c.text}
        for c in start.imports
    ]
    names = {"name": start.name, "decorator": start.decorator, "context": start.context_class}
    return JSONResponse({**names, "names": start.names, "imports": imports})


@router.post("/symbols/{kind}")
async def symbols(request: Request, bench: Bench, kind: Kind, spot: Spot) -> Response:
    """Async, so that questions which wait for jedi hold none of the server's threads."""
    question = await run_in_threadpool(_question, bench, kind, spot)
    jedi: JediProcess = request.app.state.jedi
    answer = await jedi.ask(question, request.is_disconnected)
    if found := answer.get("definition"):
        return JSONResponse({"definition": {**found, "path": _project_path(bench, found)}})
    return JSONResponse(answer)


def _as_finding(issue: Issue, lines: list[str], *, is_savable: bool) -> Finding:
    """It marks the rest of its line. Only text that is no JSON can't be saved."""
    line = lines[issue.line - 1]
    start, end = len(line) - len(line.lstrip()), len(line.rstrip(", "))
    if issue.column is not None and issue.column < end:
        start = issue.column
    # Form is no mistake of meaning, and it is off for most of the time that one types.
    severity: Severity = "warning" if issue.stage == "format" else "error"
    return Finding(
        severity, issue.reason, issue.line, start, max(start, end), issue.code, is_savable
    )


def _checked_path(bench: Workbench, draft: Draft) -> str:
    require_size(draft.path, len(draft.text))
    return bench.project.files.real_path(draft.path)


def _flows(bench: Workbench, draft: Draft) -> list[Flow]:
    """Those that were read from the file come first, and of those the one on the canvas."""
    shown = bench.flow(draft.flow)
    flows = bench.survey.current().flows
    return sorted(flows, key=lambda flow: (draft.path not in flow.files, flow is not shown))


def _lenses(bench: Workbench, draft: Draft, catalog: Catalog | None) -> dict[str, object]:
    """While something doesn't parse they aren't `certain`, and the editor keeps those it has."""
    flows = [flow for flow in _flows(bench, draft) if draft.path in flow.files]
    lenses = lenses_of(draft.path, flows, catalog.evaluators if catalog else ())
    saved, stale = bench.survey.file(draft.path), any(flow.stale for flow in flows)
    if stale or not (saved and lenses and is_helped(draft.path, draft.text)):
        return {"rows": [], "certain": not stale}
    followed, shown = follow_lines(saved.text, draft.text, lenses), bench.flow(draft.flow)
    rows = []
    for was, line in followed.lines.items():
        row = render("editor/lens.html", lens=lenses[was], flow_name=shown and shown.name)
        rows.append({"line": line, "html": bytes(row.body).decode()})
    return {"rows": rows, "certain": followed.certain}


def _question(bench: Workbench, kind: Kind, spot: Spot) -> Question:
    path, root = _checked_path(bench, spot), bench.project.root
    if not is_helped(path, spot.text):
        raise TooLarge(f"This works in Python files of up to {MAX_HELPED_CHARACTERS:,} characters.")
    lines = spot.text.split("\n")
    if spot.line > len(lines) or spot.column > _units(lines[spot.line - 1]):
        raise InvalidInput(f"The text has no column {spot.column} on line {spot.line}.")
    before = lines[spot.line - 1].encode("utf-16-le")[: 2 * spot.column]
    flow = next(iter(_flows(bench, spot)), None)
    own = [root / folder for folder in (flow.roots if flow else ("src", ""))]
    if not (root / path).with_name("__init__.py").exists():
        own.append((root / path).parent)  # A script imports its neighbours.
    return Question(
        kind=kind,
        file=str(root / path),
        text=spot.text,
        line=spot.line,
        column=len(before.decode("utf-16-le", errors="ignore")),
        name=spot.name,
        root=str(root),
        folders=[str(each) for each in (*own, *library_folders(bench.interpreter(flow).path))],
    )


def _project_path(bench: Workbench, found: Definition) -> str | None:
    """The definition's file, if it is one that the editor may open."""
    try:
        relative = Path(found["file"] or "").relative_to(bench.project.root)
        return bench.project.files.real_path(relative.as_posix())
    except (ValueError, Refused):
        return None


def _units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
