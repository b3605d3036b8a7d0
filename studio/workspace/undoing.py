"""Undo and redo for a flow's file, read from its history, so that they outlast a restart."""

from collections.abc import Iterator
from dataclasses import dataclass

from graph_ir import Graph
from studio.workspace import history
from studio.workspace.project import Project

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


def find_steps(project: Project, graph: Graph) -> Steps:
    """An edit made outside Studio is never stepped over: it would be lost."""
    undo: list[Step] = []
    redo: list[Step] = []
    for version, result in history.list_changes(project, set(_files(graph)), DEPTH):
        cause = version.replaced_by
        if cause.kind == "edit":
            undo.append(Step(version, result, cause))
            redo.clear()
        else:
            taken, opened = (undo, redo) if cause.kind == "undo" else (redo, undo)
            opened.append(Step(version, result, taken.pop().change if taken else _FORGOTTEN))
    return Steps(_if_possible(project, undo), _if_possible(project, redo))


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
