"""An orchestrator's workflow, as `studio graph` prints it."""

from graph_ir import Location
from studio.workspace.orchestration.facts import Gate, Policy, Program, Route, Workflow

_EFFECTS = {True: "read-only", False: "side-effecting", None: "effects unknown"}


def workflow_json(workflow: Workflow) -> dict[str, object]:
    return {
        "name": workflow.name,
        **_place(workflow.location),
        "config": workflow.config_file if workflow.has_config else None,
        "routes": [_route_json(route) for route in workflow.routes],
        "programs": [_program_json(program) for program in workflow.programs],
        "agents": [
            {"alias": each.alias, "target": each.target, **_place(each.location)}
            for each in workflow.agents
        ],
        "verification": _policy_json(workflow.policy) if workflow.policy else None,
        "unknown": list(workflow.unknown),
    }


def workflow_lines(workflow: Workflow) -> list[str]:
    mode, policy = workflow.standing, workflow.policy
    by = f", by {policy.evaluator or '?'} ({policy.location.file})" if policy else ""
    lines = [f"workflow {workflow.name or '?'}", f"  verification: {mode}{by}"]
    for route in workflow.routes:
        when = "?" if route.conditions is None else ", and ".join(route.conditions)
        note = "" if route.reachable else "  (never reached)"
        lines.append(f"  {f'when {when}' if when else 'always'} -> {route.target or '?'}{note}")
    for program in workflow.programs:
        calls = (f"{it.name or '?'} ({_EFFECTS[it.read_only]})" for it in program.capabilities)
        lines.append(f"  program {program.name or '?'}: {', '.join(calls) or 'no tools'}")
        if gate := program.gate:
            budget = "?" if gate.max_revisions is None else gate.max_revisions
            hooks = "".join(f", {it.point} {it.name or '?'}" for it in gate.hooks)
            engine = gate.judgment_engine or "?"
            lines.append(f"    completion gate: {engine} judge, max_revisions {budget}{hooks}")
    if workflow.unknown:
        lines.append(f"  not statically known: {', '.join(workflow.unknown)}")
    return lines


def _place(at: Location) -> dict[str, object]:
    return {"file": at.file, "line": at.line}


def _route_json(route: Route) -> dict[str, object]:
    return {
        "kind": route.kind,
        "target": route.target,
        "conditions": route.conditions,
        "read_only": route.read_only if route.kind == "agent" else None,
        "reachable": route.reachable,
        "implied": route.implied,
        **_place(route.location),
    }


def _program_json(program: Program) -> dict[str, object]:
    def calls(kind: str) -> list[dict[str, object]]:
        return [
            {"name": each.name, "read_only": each.read_only, **_place(each.location)}
            for each in program.capabilities
            if each.kind == kind
        ]

    return {
        "name": program.name,
        "tools": calls("tool"),
        "agents": calls("agent"),
        "max_steps": program.max_steps,
        "max_tool_calls": program.max_tool_calls,
        "limits": dict(program.limits),
        "completion_gate": _gate_json(program.gate) if program.gate else None,
        **_place(program.location),
    }


def _gate_json(gate: Gate) -> dict[str, object]:
    return {
        "judgment_engine": gate.judgment_engine,
        "max_revisions": gate.max_revisions,
        "requirements": gate.requirements,
        "required_actions": gate.required_actions,
        "personal_sources": gate.personal_sources,
        "hooks": {it.point: {"name": it.name, **_place(it.location)} for it in gate.hooks},
        **_place(gate.location),
    }


def _policy_json(policy: Policy) -> dict[str, object]:
    return {
        "source": policy.source,
        "mode": policy.mode,
        "evaluator": policy.evaluator,
        "policy_id": policy.policy_id,
        "agentic_programs": policy.agentic_programs,
        "max_revisions": policy.max_revisions,
        "on_truncated": policy.on_truncated,
        **_place(policy.location),
    }
