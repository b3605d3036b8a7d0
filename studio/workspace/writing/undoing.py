"""Undo and redo for a flow's files, read from their history, so that they outlast a restart."""

from collections.abc import Iterator
from dataclasses import dataclass

from graph_ir import Graph
from studio.workspace.flow import Flow
from studio.workspace.project import Project
from studio.workspace.writing import history

DEPTH = 500
_FORGOTTEN = history.Cause("an earlier edit")


@dataclass(frozen=True, slots=True)
class Step:
    """Restoring `version` takes the step, if the file still has the checksum `expected`."""

    version: history.Version
    expected: str
    change: history.Cause
    """The edit that the step takes back or makes again."""


@dataclass(frozen=True, slots=True)
class Steps:
    undo: Step | None
    redo: Step | None


NO_STEPS = Steps(None, None)


def find_steps(project: Project, flow: Flow) -> Steps:
    """An edit made outside Studio is never stepped over: it would be lost."""
    paths = set(map(project.files.real_path, set(_files(flow.graph))))
    changes = history.list_changes(project, paths | flow.files, DEPTH)
    # A file whose last piece of wiring was removed is no longer seen in the graph.
    paths |= {version.path for version, _ in changes if version.replaced_by.kind == "flow"}
    undo: list[Step] = []
    redo: list[Step] = []
    for version, result in (change for change in changes if change[0].path in paths):
        cause = version.replaced_by
        if cause.kind in ("undo", "redo"):
            taken, opened = (undo, redo) if cause.kind == "undo" else (redo, undo)
            opened.append(Step(version, result, _take(taken, version.path)))
        else:
            undo.append(Step(version, result, cause))
            redo.clear()
    return Steps(_if_possible(project, undo), _if_possible(project, redo))


def _take(steps: list[Step], path: str) -> history.Cause:
    """Remove this file's last step. Taken in a flow that shares the file, it needn't be on top."""
    for index in reversed(range(len(steps))):
        if steps[index].version.path == path:
            return steps.pop(index).change
    return _FORGOTTEN


def _if_possible(project: Project, steps: list[Step]) -> Step | None:
    if steps and project.files.has_checksum(steps[-1].version.path, steps[-1].expected):
        return steps[-1]
    return None


def _files(graph: Graph) -> Iterator[str]:
    yield graph.location.file
    yield from (edge.location.file for edge in graph.edges if edge.kind == "direct")
    for node in graph.nodes:
        yield node.location.file
        if node.subgraph:
            yield from _files(node.subgraph)
