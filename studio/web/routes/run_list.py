"""The page that lists runs, and deleting and pruning them."""

from typing import Any, get_args

from fastapi import APIRouter
from starlette.responses import Response

from studio.playground.records.deleting import Deletion, delete_runs, prune_runs
from studio.playground.records.figures import counted
from studio.playground.records.run_list import (
    RunFilter,
    Trouble,
    count_runs,
    filter_choices,
    find_runs,
)
from studio.web.canvas.board import score_places
from studio.web.display.rendering import render
from studio.web.forms.page_options import whole_number
from studio.web.view import Form, Page, PageView, View
from studio.web.workbench import Bench, Workbench
from studio.workspace.errors import InvalidInput, Refused
from studio.workspace.flow import every_node, join_path
from studio.workspace.watching import Changes

MAX_SEARCH_CHARACTERS = 500

router = APIRouter()


def show(bench: Workbench, view: View, page: Page) -> Response:
    flow = bench.flow(view.flow)
    graph = flow.name if flow and page.options.get("flows") != "all" else None
    number = whole_number(page, "page") or 1
    choices = filter_choices(bench.project, graph)
    context: dict[str, Any] = {
        "page": page,
        "flow": flow,
        "graph": graph,
        "flows": {each.name for each in bench.survey.current().flows},
        "has_other_flows": bool(flow and choices.graphs - {flow.name}),
    }
    if "prune" in page.options:
        rule = _prune_rule(page, graph)
        found = find_runs(bench.project, rule, number) if rule else None
        total = count_runs(bench.project, RunFilter(graph))
        return render("pages/prune.html", found=found, total=total, **context)
    wanted = RunFilter(
        graph,
        text=page.options.get("search", "")[:MAX_SEARCH_CHARACTERS],
        only=next((each for each in get_args(Trouble) if each == page.options.get("only")), None),
        evaluator=page.options.get("evaluator", ""),
        node=page.options.get("node", ""),
    )
    nodes = {join_path(scope, node.id) for scope, node in every_node(flow.graph)} if flow else set()
    attached = {name for _, name in score_places(flow.graph, flow.catalog)} if flow else set()
    return render(
        "pages/runs.html",
        found=find_runs(bench.project, wanted, number),
        wanted=wanted,
        is_filtered=wanted != RunFilter(graph),
        evaluators=sorted({*choices.evaluators, *attached, wanted.evaluator} - {""}),
        nodes=sorted({*choices.nodes, *nodes, wanted.node} - {""}),
        longest_search=MAX_SEARCH_CHARACTERS,
        **context,
    )


@router.post("/runs/delete")
def delete(bench: Bench, view: PageView, form: Form) -> Response:
    deletion = delete_runs(bench.project, map(str, form.getlist("run")))
    return _report(bench, view, deletion)


@router.post("/runs/prune")
def prune(bench: Bench, view: PageView, form: Form) -> Response:
    """The form repeats the rule and the flow that were shown, which the view may have left."""
    shown = Page(kind="runs", options={name: str(value) for name, value in form.items()})
    rule = _prune_rule(shown, shown.options.get("graph") or None)
    newest = whole_number(shown, "newest")
    if rule is None or newest is None:
        raise InvalidInput("Give a whole number of runs or of days.")
    return _report(bench, view, prune_runs(bench.project, rule, newest))


def _prune_rule(page: Page, graph: str | None) -> RunFilter | None:
    match page.options.get("prune"), whole_number(page, "keep"), whole_number(page, "days"):
        case "count", int(keep), _:
            return RunFilter(graph, beyond_newest=keep)
        case "age", _, int(days):
            return RunFilter(graph, older_than_days=days)
    return None


def _report(bench: Workbench, view: View, deletion: Deletion) -> Response:
    deleted, running = len(deletion.deleted), len(deletion.running)
    if running and not deleted:
        raise Refused("A run that is still running can't be deleted. Wait for it, or cancel it.")
    bench.changed(Changes(frozenset(), records=True))
    said = f"Deleted {counted(deleted, 'run')}." if deleted else "Already deleted."
    if running:
        said += f" Kept {running:,} that {'is' if running == 1 else 'are'} still running."
    go = {"run": None} if view.run in deletion.deleted else None
    return render("nothing.html", then={"toast": said, "go": go})
