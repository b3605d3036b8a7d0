"""Edits to a flow's shape or mode, and undoing them. Each is proposed with its diff, then saved."""

from fastapi import APIRouter
from starlette.datastructures import FormData
from starlette.responses import Response

from graph_ir import START, FunctionRef
from studio.web.display.rendering import render
from studio.web.errors import describe, status_of
from studio.web.view import Focus, Form, PageView, View
from studio.web.workbench import Bench, Workbench
from studio.workspace.errors import Conflict, Refused, UnsafeEdit
from studio.workspace.flow import Flow, join_path
from studio.workspace.orchestration.mode import plan_mode
from studio.workspace.writing.editing import FlowEdit, Plan, apply, find_graph

router = APIRouter(prefix="/_ui")


@router.post("/structure")
def edit(bench: Bench, view: PageView, form: Form) -> Response:
    focus = _focus(form)
    flow = bench.survey.current().flow(str(form.get("flow")))
    if form.get("action") != "save":
        return show_proposal(bench, view, flow, focus, remember=True)
    is_mode = focus.kind == "mode"
    try:
        plan = _plan_mode(bench, view, flow, focus) if is_mode else _plan(_open(bench, flow), focus)
        saved = apply(bench.project, plan, shown=str(form.get("checksum")))
    except Refused as refusal:
        return show_proposal(bench, view, flow, focus, refusal)
    for file in saved:
        bench.saved(file)
    destination = _afterwards(bench.survey.current().find(flow.name), focus)
    toast = f"Saved {plan.patch.file}." + (" Restart a served app to apply it." if is_mode else "")
    return render("nothing.html", then={"toast": toast, "go": destination})


def show_edge(flow: Flow, focus: Focus) -> Response:
    ends = (focus.node, focus.target)
    graph = find_graph(flow, focus.scope)
    edges = [edge for edge in graph.edges if (edge.source, edge.target) == ends]
    return render("inspector/edge.html", focus=focus, edges=edges, fixed=graph.is_server)


def show_proposal(
    bench: Workbench,
    view: View,
    flow: Flow,
    focus: Focus,
    refusal: Refused | None = None,
    *,
    remember: bool = False,
) -> Response:
    plan, problem = None, refusal
    functions: tuple[FunctionRef, ...] = ()
    try:
        if focus.kind == "mode":
            plan = _plan_mode(bench, view, flow, focus)
        else:
            edit = _open(bench, flow)
            if focus.kind == "add":
                functions = edit.functions(focus.scope)
            if focus.node or focus.kind != "add":
                plan = _plan(edit, focus)
    except Refused as reason:
        problem = problem or reason
    return render(
        "inspector/proposal.html",
        status=status_of(refusal) if refusal else 200,
        then={"remember": {"focus": focus.model_dump()}} if remember else None,
        flow=flow,
        focus=focus,
        functions=functions,
        plan=plan,
        problem=describe(problem) if problem else None,
    )


def _open(bench: Workbench, flow: Flow) -> FlowEdit:
    if flow.stale:
        raise UnsafeEdit(flow.stale)
    return FlowEdit(bench.project, flow.name)


def _plan_mode(bench: Workbench, view: View, flow: Flow, focus: Focus) -> Plan:
    plan = plan_mode(bench.project, flow.name, focus.target)
    if (file := plan.patch.file) in view.unsaved_files:
        message = f"{file} has unsaved changes in the editor. Save or discard them first."
        policy = flow.workflow.policy if flow.workflow else None
        raise Conflict(message, file=file, line=policy.place("mode").line if policy else None)
    return plan


def _focus(form: FormData) -> Focus:
    """A new node's name and function are fields of the form. The function is kept in `target`."""
    focus = Focus.model_validate_json(str(form.get("focus")))
    if focus.kind != "add":
        return focus
    name, function = str(form.get("name", "")).strip(), str(form.get("function", ""))
    return focus.model_copy(
        update={"node": name or function.rpartition(":")[2], "target": function}
    )


def _plan(edit: FlowEdit, focus: Focus) -> Plan:
    scope, node, target = focus.scope, focus.node, focus.target
    match focus.kind:
        case "add":
            file, _, name = target.rpartition(":")
            return edit.add_node(scope, node, FunctionRef(file, name) if target else None)
        case "delete":
            return edit.delete_node(scope, node)
        case "connect":
            return edit.add_edge(scope, node, target)
        case "disconnect":
            return edit.remove_edge(scope, node, target, focus.edge_kind, focus.label)
        case "undo" | "redo":
            return edit.step(focus.kind)
    raise Refused("That is not a change that can be saved.")


def _afterwards(flow: Flow | None, focus: Focus) -> dict[str, object]:
    """Select the node that the edit was about, and open a new node's function for editing."""
    stays = flow and focus.kind in ("add", "connect", "disconnect") and focus.node != START
    node = flow.graph.node(join_path(focus.scope, focus.node)) if flow and stays else None
    if node is None:
        return {"focus": None}
    destination: dict[str, object] = {
        "focus": {"kind": "node", "scope": focus.scope, "node": node.id}
    }
    if focus.kind == "add" and not focus.target and node.definition:
        destination |= {"file": node.definition.file, "line": node.definition.line}
    return destination
