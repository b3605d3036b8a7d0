"""Changing a flow: plan a patch, show it, then save it."""

import math
import posixpath
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, ParamSpec

import graph_ir
from graph_ir import (
    EditRefused,
    FunctionRef,
    Graph,
    Harness,
    Node,
    Patch,
    SourceError,
    Sources,
    Wiring,
)
from studio.workspace.errors import Conflict, InvalidInput, NotFound, Refused, UnsafeEdit
from studio.workspace.files import SourceFile
from studio.workspace.flow import Flow
from studio.workspace.policy import (
    STARTER_POLICY,
    create_policy,
    require_free_name,
    require_in_starter,
)
from studio.workspace.project import Project
from studio.workspace.reading import Reading
from studio.workspace.survey import survey_project
from studio.workspace.text import encode
from studio.workspace.writing.history import Cause, compare_version, list_changes, read_version
from studio.workspace.writing.saving import Saved, require_restorable, restore, save_text
from studio.workspace.writing.undoing import find_steps

RECENT_VERSIONS = 8
_P = ParamSpec("_P")


@dataclass(frozen=True, slots=True)
class Plan:
    patch: Patch
    checksum: str
    """Of the file that the patch was made for."""
    cause: Cause
    new_policy: Patch | None = None
    """The policy file to create first, when the project has none."""
    version: int | None = None
    """The version whose exact bytes the patch brings back, if it does."""

    @property
    def changes(self) -> bool:
        return self.patch.before != self.patch.after


class FlowEdit:
    """One flow, as the files on disk have it now. `scope` is a subgraph node's path, or empty.

    Without a `flow_name`, a `node` that only one server has chooses that server.
    """

    def __init__(
        self,
        project: Project,
        flow_name: str | None,
        as_if: SourceFile | None = None,
        *,
        node: str = "",
    ) -> None:
        self._project = project
        self._reading = Reading(project.files, as_if)
        self._survey = survey_project(project, self._reading)
        owners = [flow for flow in self._survey.flows if flow.graph.node(node)]
        if flow_name is None and len(owners) == 1 and owners[0].graph.is_server:
            flow_name = owners[0].name
        self.flow = self._survey.flow(flow_name)
        self._sources = Sources(self._reading.text, self.flow.roots, self.flow.catalog.file)

    def node(self, path: str) -> Node:
        return find_node(self.flow, path)

    def graph_of(self, path: str) -> Graph:
        """The flow's graph, or the subgraph that holds this node."""
        return self._graph(path.removesuffix(self.node(path).id).removesuffix("/"))

    def functions(self, scope: str) -> tuple[FunctionRef, ...]:
        graph = self._graph(scope)
        folder = posixpath.dirname(graph.location.file)
        neighbours = [
            path
            for path in self._reading.listing.files
            if path.endswith(".py") and posixpath.dirname(path) == folder
        ]
        return graph_ir.node_functions(self._sources, graph, neighbours)

    def wire(self, path: str, wanted: Wiring) -> Plan:
        current = self.node(path).wiring
        if not wanted.evaluators:
            # The other settings mean nothing without evaluators, and go with the last one.
            wanted = Wiring() if current.evaluators else current
        plan = self._patch_wiring(path, wanted)
        earlier = self._text_before_wiring(path, wanted, plan.patch) if plan.changes else None
        return replace(plan, patch=replace(plan.patch, after=earlier)) if earlier else plan

    def _text_before_wiring(self, path: str, wanted: Wiring, patch: Patch) -> str | None:
        """A recent version with the wanted wiring, if wiring it as now gives the file as it is.

        The text alone can't show what we didn't add, such as an import that was there already.
        """
        for version, _ in reversed(list_changes(self._project, {patch.file}, RECENT_VERSIONS)):
            with suppress(Refused):
                old = SourceFile(patch.file, read_version(self._project, version.id)[1].content)
                if old.text == patch.after or version.replaced_by.wired_node != path:
                    break
                then = FlowEdit(self._project, self.flow.name, old)
                if then.node(path).wiring == wanted:
                    again = then._patch_wiring(path, self.node(path).wiring).patch.after
                    return old.text if again == patch.before else None
        return None

    def _patch_wiring(self, path: str, wanted: Wiring) -> Plan:
        current = self.node(path).wiring
        cause = Cause(_describe(path, current, wanted), "flow", path)
        policy = self.flow.catalog.file
        attaches = not set(wanted.evaluators) <= set(current.evaluators)
        for problem in self.flow.diagnostics:
            if attaches and problem.code == "shadows_studio":
                raise UnsafeEdit(problem)
        if self._reading.exists(policy) or not attaches:
            return self._plan(cause, graph_ir.wire, self._sources, self.flow.graph, path, wanted)
        require_free_name(self._project, policy)
        require_in_starter(policy, [it for it in wanted.evaluators if it not in current.evaluators])
        sources = self._sources.with_text(policy, STARTER_POLICY)
        plan = self._plan(cause, graph_ir.wire, sources, self.flow.graph, path, wanted)
        return replace(plan, new_policy=Patch(policy, "", STARTER_POLICY))

    def set_harness(self, path: str, wanted: Harness | None) -> Plan:
        had = self.node(path).harness
        for problem in self.flow.diagnostics:
            if wanted and not had and problem.code == "shadows_studio":
                raise UnsafeEdit(problem)
        words = f"changing the harness of {path}" if had else f"putting {path} in a harness"
        cause = Cause(words if wanted else f"taking {path} out of its harness", "flow")
        return self._plan(cause, graph_ir.set_harness, self._sources, self.flow.graph, path, wanted)

    def configure(self, path: str, wiring: Wiring, harness: Harness | None) -> Plan:
        """Set a node's evaluators and its harness in one change."""
        node = self.node(path)
        if harness == node.harness:
            return self.wire(path, wiring)
        first = self.set_harness(path, harness)
        if wiring == node.wiring:
            return first
        file = first.patch.file
        between = SourceFile(file, encode(file, first.patch.after, like=b""))
        second = FlowEdit(self._project, self.flow.name, between)._patch_wiring(path, wiring)
        if not second.changes:
            return first
        if second.patch.file != file:
            raise InvalidInput(
                f"The harness is in {file} and the evaluators are in {second.patch.file}. "
                "Change and save one, then the other."
            )
        cause = replace(second.cause, words=f"{first.cause.words} and {second.cause.words}")
        patch = replace(first.patch, after=second.patch.after)
        return Plan(patch, first.checksum, cause, second.new_policy)

    def add_node(self, scope: str, name: str, function: FunctionRef | None) -> Plan:
        cause, graph = Cause(f"adding the node {name}", "flow"), self._graph(scope)
        return self._plan(cause, graph_ir.add_node, self._sources, graph, name, function)

    def delete_node(self, scope: str, name: str) -> Plan:
        cause = Cause(f"deleting the node {name}", "flow")
        return self._plan(cause, graph_ir.delete_node, self._sources, self._graph(scope), name)

    def add_edge(self, scope: str, source: str, target: str) -> Plan:
        cause = Cause(f"connecting {end_name(source)} to {end_name(target)}", "flow")
        return self._plan(
            cause, graph_ir.add_edge, self._sources, self._graph(scope), source, target
        )

    def remove_edge(self, scope: str, source: str, target: str, kind: str, label: str) -> Plan:
        graph = self._graph(scope)
        ends = f"from {end_name(source)} to {end_name(target)}"
        for edge in graph.edges:
            if (edge.source, edge.target, edge.kind, edge.label) == (source, target, kind, label):
                cause = Cause(f"removing the edge {ends}", "flow")
                return self._plan(cause, graph_ir.remove_edge, self._sources, graph, edge)
        raise NotFound(f"The flow {self.flow.name} has no edge {ends}.")

    def step(self, direction: Literal["undo", "redo"]) -> Plan:
        steps = find_steps(self._project, self.flow)
        step = steps.undo if direction == "undo" else steps.redo
        if step is None:
            raise NotFound(f"There is nothing to {direction}. History has every earlier version.")
        version, old, current = compare_version(self._project, step.version.id)
        require_restorable(version.id, old)
        self._refuse_lost_evaluators(old)
        patch = Patch(version.path, current.text if current else "", old.text)
        cause = replace(step.change, words=f"{direction}ing {step.change.words}", kind=direction)
        return Plan(patch, step.expected, cause, version=version.id)

    def _refuse_lost_evaluators(self, old: SourceFile) -> None:
        """An earlier version may wire an evaluator that has since been renamed or removed."""
        then = survey_project(self._project, Reading(self._project.files, old))
        known = {problem.message for problem in self._survey.diagnostics}
        for problem in then.diagnostics:
            is_lost = (problem.code, problem.severity) == ("unresolved_evaluator", "error")
            if is_lost and problem.message not in known:
                raise UnsafeEdit(problem)

    def _graph(self, scope: str) -> Graph:
        return find_graph(self.flow, scope)

    def _plan(
        self, cause: Cause, edit: Callable[_P, Patch], *args: _P.args, **kwargs: _P.kwargs
    ) -> Plan:
        for error in self._survey.broken:
            if error.file in self.flow.essential_files:
                raise UnsafeEdit(error)
        try:
            patch = edit(*args, **kwargs)
        except (EditRefused, SourceError) as refusal:
            raise UnsafeEdit(refusal.diagnostic) from None
        file = self._reading.file(patch.file)
        assert file, "the patch was made from this reading"
        return Plan(patch, file.checksum, cause)


def apply(project: Project, plan: Plan, shown: str | None = None) -> list[Saved]:
    """`shown` is the checksum that the diff was made for, if the user agreed to one earlier."""
    file = plan.patch.file
    if shown not in (None, plan.checksum):
        message = f"{file} changed on disk, so nothing was saved. Check the diff and save again."
        raise Conflict(message)
    if plan.version is not None:
        return [restore(project, plan.version, plan.checksum, plan.cause)]
    created = [create_policy(project, plan.new_policy.file)] if plan.new_policy else []
    return [*created, save_text(project, file, plan.patch.after, plan.checksum, plan.cause)]


def find_graph(flow: Flow, scope: str) -> Graph:
    graph = find_node(flow, scope).subgraph if scope else flow.graph
    if graph is None:
        raise NotFound(f"The node {scope} is not a subgraph.")
    return graph


def find_node(flow: Flow, path: str) -> Node:
    if node := flow.graph.node(path):
        return node
    if flow.graph.is_server:
        kind = flow.graph.kind
        raise NotFound(f"There is no node {path!r}. For the {kind}'s final output, name {kind}.")
    names = ", ".join(node.id for node in flow.graph.nodes[:30]) or "none that can be read"
    raise NotFound(f"The flow {flow.name} has no node {path!r}. Its nodes: {names}.")


def read_timeout(typed: str) -> float | None:
    """Seconds as typed, or `None` for no limit."""
    if typed.strip().lower() == "none":
        return None
    try:
        seconds = float(typed)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise InvalidInput(
            f"The timeout must be a positive number of seconds, such as 2.5, not {typed!r}."
        )
    return seconds


def end_name(node_id: str) -> str:
    names = {graph_ir.START: "Start", graph_ir.END: "End", graph_ir.UNKNOWN: "Unknown"}
    return names.get(node_id, node_id)


def _describe(node: str, old: Wiring, new: Wiring) -> str:
    added = [ref for ref in new.evaluators if ref not in old.evaluators]
    removed = [ref for ref in old.evaluators if ref not in new.evaluators]
    if added and not removed:
        return f"attaching {', '.join(added)} to {node}"
    if removed and not added:
        return f"detaching {', '.join(removed)} from {node}"
    return f"changing the evaluation of {node}"
