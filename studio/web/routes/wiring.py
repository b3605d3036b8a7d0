"""Node settings: a node's evaluators and harness, with the diff shown before it is saved."""

from fastapi import APIRouter
from starlette.responses import Response

from graph_ir import END
from studio.web.canvas.overlay import node_records
from studio.web.display.rendering import render
from studio.web.errors import describe, status_of
from studio.web.forms.drafts import Draft
from studio.web.forms.harness_form import HarnessForm
from studio.web.view import Focus, Form, PageView, View
from studio.web.workbench import Bench, Workbench
from studio.workspace import policy
from studio.workspace.errors import Refused
from studio.workspace.flow import Flow
from studio.workspace.writing.editing import FlowEdit, Plan, apply, find_graph, find_node

router = APIRouter(prefix="/_ui")


@router.post("/wiring")
def edit(bench: Bench, view: PageView, form: Form) -> Response:
    focus = Focus.model_validate_json(str(form.get("focus")))
    flow = bench.survey.current().flow(str(form.get("flow")))
    draft, action = Draft.from_form(form), form.get("action")
    if action != "save":
        return show(bench, view, flow, focus, None if action == "discard" else draft)
    try:
        plan = _plan(bench, flow, focus, draft)
        saved = apply(bench.project, plan, shown=str(form.get("checksum")))
    except Refused as refusal:
        return show(bench, view, flow, focus, draft, refusal=refusal)
    for file in saved:
        bench.saved(file)
    flow = bench.survey.current().flow(flow.name)
    return show(bench, view, flow, focus, None, toast=f"Saved {plan.patch.file}.")


@router.post("/policy")
def create_policy(bench: Bench, view: PageView) -> Response:
    path = bench.catalog(bench.flow(view.flow)).file
    bench.saved(policy.create_policy(bench.project, path))
    return render("nothing.html", then={"toast": f"Created {path}.", "go": {"file": path}})


def _plan(bench: Workbench, flow: Flow, focus: Focus, draft: Draft) -> Plan:
    edit = FlowEdit(bench.project, flow.name)
    node = edit.node(focus.path)
    draft = draft.against(node)
    harness = HarnessForm(node.harness, draft.harness).harness()
    return edit.configure(focus.path, draft.wiring(), harness)


def show(
    bench: Workbench,
    view: View,
    flow: Flow,
    focus: Focus,
    draft: Draft | None,
    *,
    refusal: Refused | None = None,
    toast: str | None = None,
) -> Response:
    node, graph = find_node(flow, focus.path), find_graph(flow, focus.scope)
    draft = draft.against(node) if draft else Draft.of(node.wiring)
    plan, problem = None, refusal
    if draft.touched:
        try:
            plan = _plan(bench, flow, focus, draft)
        except Refused as reason:
            problem = problem or reason
    has_policy = flow.catalog.file in flow.files
    catalog = flow.catalog
    if not has_policy:
        catalog = policy.starter_catalog(catalog.file, but=node.wiring.evaluators)
    fields = [field.name for field in graph.state_fields]
    return render(
        "inspector/node.html",
        status=status_of(refusal) if refusal else 200,
        then={"toast": toast} if toast else None,
        flow=flow,
        focus=focus,
        node=node,
        is_server=graph.is_server,
        draft=draft,
        catalog=catalog,
        has_policy=has_policy,
        offered=[entry for entry in catalog.evaluators if entry.ref not in draft.evaluators],
        fields=list(dict.fromkeys(filter(None, [*fields, draft.input_key, draft.output_key]))),
        harness=HarnessForm(node.harness, draft.harness),
        strategies=[entry.ref for entry in flow.catalog.evaluators],
        state_fields=fields,
        is_plain_state=graph.needs_output_key,
        targets=[*(other.id for other in graph.nodes), END],
        records=node_records(bench, view, flow, focus.path),
        plan=plan,
        problem=describe(problem) if problem else None,
    )
