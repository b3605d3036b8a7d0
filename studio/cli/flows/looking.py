"""`graph`, `catalog` and `check`: they read the project, and run none of it."""

import json
import math
from collections.abc import Sequence
from typing import Annotated

import typer

import graph_ir
from graph_ir import CatalogEntry, Diagnostic, Graph, Harness, InCode, Node
from graph_ir.harness import Settings
from studio.cli import output
from studio.cli.flows.workflows import workflow_json, workflow_lines
from studio.cli.options import HERE, FileOption, GraphOption, JsonOption, ProjectOption
from studio.workspace.flow import Flow
from studio.workspace.survey import survey_project

NOT_KNOWN = "Not statically known"


def graph(
    project: ProjectOption = HERE,
    graph: GraphOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
    mermaid: Annotated[bool, typer.Option("--mermaid", help="Print a Mermaid flowchart.")] = False,
) -> None:
    """Show the project's flows and agents: nodes, edges and evaluators."""
    with output.opened(project, file, as_json) as opened:
        survey = survey_project(opened)
        flows = [survey.flow(graph)] if graph else survey.main_flows
    if as_json:
        graphs = [
            _flow_json(flow) | ({"mermaid": graph_ir.to_mermaid(flow.graph)} if mermaid else {})
            for flow in flows
        ]
        servers = [_flow_json(server) for server in survey.servers]
        diagnostics = output.diagnostics_json(survey.diagnostics)
        output.print_json({"graphs": graphs, "servers": servers, "diagnostics": diagnostics})
    else:
        shown = flows if graph or mermaid else survey.flows
        if shown:
            texts = (graph_ir.to_mermaid(it.graph) if mermaid else _flow_text(it) for it in shown)
            output.say("\n\n".join(text.rstrip() for text in texts))
        output.print_diagnostics(survey.diagnostics, to_stderr=True)
    raise typer.Exit(0 if flows else output.FAILED)


def catalog(
    project: ProjectOption = HERE,
    graph: GraphOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the evaluators in the policy file."""
    with output.opened(project, file, as_json) as opened:
        survey = survey_project(opened)
        found = survey.flow(graph).catalog if graph else survey.catalog
        absent = "" if (opened.root / found.file).exists() else ", which does not exist yet"
    problems = [problem for problem in survey.diagnostics if problem.file == found.file]
    if as_json:
        output.print_json(
            {
                "file": found.file,
                "evaluators": [_entry_json(entry) for entry in found.evaluators],
                "diagnostics": output.diagnostics_json(problems),
            }
        )
    else:
        if found.evaluators:
            headings = ["Reference", "Kind", "Score name", "Threshold", "Version", "Judge", "At"]
            output.print_table(headings, map(_entry_row, found.evaluators))
        elif not problems:
            output.say(f"No evaluators in {found.file}{absent}.")
        output.print_diagnostics(problems, to_stderr=True)
    raise typer.Exit(output.FAILED if set(problems) & set(survey.broken) else 0)


def check(
    project: ProjectOption = HERE,
    graph: GraphOption = None,
    file: FileOption = None,
    as_json: JsonOption = False,
) -> None:
    """Report problems in the flows and the policy. Exits with 1 if any is an error."""
    with output.opened(project, file, as_json) as opened:
        survey = survey_project(opened)
        problems = survey.problems_of(survey.flow(graph)) if graph else survey.diagnostics
    if as_json:
        output.print_json({"diagnostics": output.diagnostics_json(problems)})
    else:
        output.print_diagnostics(problems, to_stderr=False)
        output.say(_tally(problems))
    raise typer.Exit(output.FAILED if any(p.severity == "error" for p in problems) else 0)


def _node_json(node: Node) -> dict[str, object]:
    wiring = node.wiring
    return {
        "id": node.id,
        "file": node.location.file,
        "line": node.location.line,
        "kind": node.kind,
        "evaluator_timeout_seconds": wiring.timeout_seconds,
        "when": wiring.when,
        "input_key": wiring.input_key,
        "output_key": wiring.output_key,
        "evaluator_background": node.background,
        "evaluator_sample_rate": node.sample_rate,
        **dict.fromkeys(_json_names(node.unknown)),
        "evaluators": list(wiring.evaluators),
        "unknown": _json_names(node.unknown),
        "uncertain": node.uncertain,
        "subgraph": _graph_json(node.subgraph) if node.subgraph else None,
        **({"harness": _harness_json(node.harness)} if node.harness else {}),
    }


def _harness_json(harness: Harness) -> dict[str, object]:
    """A clause that can't be read is left out, and its list is then named in `unknown`."""
    lists = {"criteria": harness.criteria, "gates": harness.gates}
    partial = [name for name, clauses in lists.items() if not all(each.kind for each in clauses)]
    return {
        "criteria": [_settings_json(each) for each in harness.criteria if each.kind],
        "gates": [{"kind": g.kind, **_settings_json(g)} for g in harness.gates if g.kind],
        **_settings_json(harness),
        "unknown": [*partial, *harness.unknown],
    }


def _settings_json(owner: Settings) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, parameter in owner.parameters.items():
        value = owner.get(name)
        if isinstance(value, InCode) or (isinstance(value, float) and not math.isfinite(value)):
            found[name] = None
        else:
            found[name] = json.loads(str(value)) if value and parameter.shape == "schema" else value
    line = owner.location.line if owner.location else None
    return found | {"line": line, "unknown": list(owner.unknown)}


def _json_names(fields: Sequence[str]) -> list[str]:
    prefixed = ("timeout_seconds", "background", "sample_rate")
    return [f"evaluator_{name}" if name in prefixed else name for name in fields]


def _flow_json(flow: Flow) -> dict[str, object]:
    graph, found = flow.graph, _graph_json(flow.graph)
    if graph.kind == "orchestrator":
        found["workflow"] = workflow_json(flow.workflow) if flow.workflow else None
    elif graph.kind == "agent":
        contract = {"required_criteria": graph.required_criteria}
        found["verification_evaluator"] = contract if graph.adapter else None
    return found


def _graph_json(graph: Graph) -> dict[str, object]:
    return {
        "name": graph.name,
        "kind": graph.kind,
        "file": graph.location.file,
        "line": graph.location.line,
        "partial": graph.partial,
        "nodes": [_node_json(node) for node in graph.nodes],
        "edges": [
            {
                "source": edge.source,
                "target": edge.target,
                "kind": edge.kind,
                "origin": edge.origin,
                "label": edge.label,
                "uncertain": edge.uncertain,
                "file": edge.location.file,
                "line": edge.location.line,
            }
            for edge in graph.edges
        ],
    }


def _flow_text(flow: Flow) -> str:
    graph = flow.graph
    note = ", drawn in part: some of it is decided at run time" if graph.partial else ""
    note += ", served over A2A: its evaluators score the final output" if graph.is_server else ""
    heading = f"{graph.name} ({graph.location.file}:{graph.location.line}){note}"
    workflow = workflow_lines(flow.workflow) if flow.workflow else []
    return "\n".join([heading, *_outline(graph, "  "), *(f"  {line}" for line in workflow)])


def _outline(graph: Graph, indent: str) -> list[str]:
    nodes = {node.id: node for node in graph.nodes}
    lines = []
    for name in dict.fromkeys([graph_ir.START, *nodes, *(edge.source for edge in graph.edges)]):
        node = nodes.get(name)
        refs = ", ".join(node.wiring.evaluators) if node else ""
        doubt = "  (uncertain)" if node and node.uncertain else ""
        harness = f"  (harness: {_harness_text(node.harness)})" if node and node.harness else ""
        lines.append(f"{indent}{name}{doubt}{harness}" + (f"  [{refs}]" if refs else ""))
        for edge in graph.edges:
            if edge.source == name:
                notes = [edge.label, "" if edge.origin == "declared" else edge.origin]
                notes += ["uncertain"] if edge.uncertain else []
                remark = ", ".join(filter(None, notes))
                arrow = "->" if edge.kind == "direct" else "?>"
                lines.append(
                    f"{indent}  {arrow} {edge.target}" + (f"  ({remark})" if remark else "")
                )
        if node and node.subgraph:
            lines += _outline(node.subgraph, f"{indent}  | ")
    return lines


def _harness_text(harness: Harness) -> str:
    names = (each.stated.get("name") for each in harness.criteria)
    criteria = ", ".join(name if isinstance(name, str) else "?" for name in names)
    gates = ", ".join(gate.kind or "?" for gate in harness.gates)
    return (criteria or "no criteria") + (f"; gates: {gates}" if gates else "")


def _entry_json(entry: CatalogEntry) -> dict[str, object]:
    return {
        "ref": entry.ref,
        "kind": entry.kind,
        "name": entry.name,
        "threshold": entry.threshold,
        "version": entry.version,
        "uses_judge": entry.uses_judge,
        "file": entry.location.file,
        "line": entry.location.line,
        "unknown": list(entry.unknown),
    }


def _entry_row(entry: CatalogEntry) -> list[str]:
    shown = {
        "name": entry.name,
        "threshold": entry.threshold,
        "version": entry.version,
        "uses_judge": "yes" if entry.uses_judge else "no",
    }
    cells = [
        NOT_KNOWN if field in entry.unknown else "-" if value is None else str(value)
        for field, value in shown.items()
    ]
    return [entry.ref, entry.kind, *cells, f"{entry.location.file}:{entry.location.line}"]


def _tally(problems: Sequence[Diagnostic]) -> str:
    counts = {kind: sum(p.severity == kind for p in problems) for kind in ("error", "warning")}
    parts = [f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts.items() if count]
    return f"{', '.join(parts)}." if parts else "No problems."
