"""Reading a file's flows, the one behind a name, or its servers."""

from dataclasses import replace

from graph_ir.collector import collector_paused
from graph_ir.errors import SourceError, warning
from graph_ir.model import Diagnostic, Entry, Graph, Provenance
from graph_ir.reading.builder import Blueprint, Recorder
from graph_ir.reading.drawing import Drafter, Drawing
from graph_ir.reading.search import Search, behind
from graph_ir.reading.servers import draw_servers
from graph_ir.sources import Sources


def read_graphs(sources: Sources, path: str) -> tuple[Graph, ...]:
    """Every flow of the file, in source order. One that is a node of another is listed only there.

    Raises `SourceError` if the file is missing, doesn't parse, or is past a limit.
    """
    drawings = _draw_all(Recorder(sources), path)
    nested = {inner.blueprint.steps[:1] for outer in drawings for inner in outer.descendants()}
    sites = {inner.graph.location for outer in drawings for inner in outer.descendants()}
    return tuple(
        drawing.graph
        for drawing in drawings
        if drawing.graph.location not in sites
        or (drawing.blueprint.steps[:1] not in nested and _has_own_variable(drawing))
    )


def read_graph(sources: Sources, path: str, name: str) -> Graph | None:
    """The flow that a module-level variable or factory gives, or `None` if no builder is behind it.

    Raises `SourceError` as `read_graphs` does, and for a broken module that may hide the builder.
    """
    drawing = _draw_named(Recorder(sources), path, name)
    return drawing.graph if drawing else None


def read_servers(sources: Sources, path: str) -> tuple[Graph, ...]:
    """The `create_server` and `build_orchestrator_app` calls that the file makes or leads to.

    Raises `SourceError` as `read_graphs` does.
    """
    return tuple(drawing.graph for drawing in draw_servers(Recorder(sources), path))


def redraw(
    sources: Sources, provenance: Provenance, *, every_branch: bool = False
) -> Drawing | None:
    """Read again the flow that a graph is, or is inside."""
    recorder = Recorder(sources)
    recorder.machine.every_branch = every_branch
    if provenance.served:
        drawings = draw_servers(recorder, provenance.file)
        return next((each for each in drawings if each.graph.name == provenance.name), None)
    if provenance.listed:
        return next(iter(_draw_all(recorder, provenance.file, only=provenance.name)), None)
    return _draw_named(recorder, provenance.file, provenance.name)


@collector_paused()
def _draw_all(recorder: Recorder, path: str, only: str | None = None) -> list[Drawing]:
    with recorder.machine.within_limits(path):
        flows = Search(recorder, recorder.machine.modules.load(path)).run()
        return [
            _draw(found.blueprint, Provenance(path, found.name, listed=True), found.entry)
            for found in flows
            if only in (None, found.name)
        ]


@collector_paused()
def _draw_named(recorder: Recorder, path: str, name: str) -> Drawing | None:
    modules = recorder.machine.modules
    with recorder.machine.within_limits(path):
        flows = behind(recorder, modules.load(path), name)
        if not flows:
            if modules.broken:
                raise SourceError(next(iter(modules.broken.values())))
            return None
        fullest = max(flows, key=lambda flow: len(flow.steps))
        drawing = _draw(fullest, Provenance(path, name, listed=False), Entry(path, name))
    if len(flows) > 1:
        message = (
            f"`{name}` is one of {len(flows)} flows, chosen at run time. The largest is drawn."
        )
        _note(drawing, warning("partial_graph", message, drawing.graph.location))
        drawing.graph = replace(drawing.graph, partial=True)
    return drawing


def _draw(blueprint: Blueprint, provenance: Provenance, entry: Entry | None) -> Drawing:
    machine = blueprint.builder.recorder.machine
    machine.later = True
    machine.budget.renew()
    drawing = Drafter(blueprint, provenance).draw(provenance.name)
    drawing.graph = replace(drawing.graph, entry=entry)
    _note(drawing, *machine.modules.broken.values())
    return drawing


def _note(drawing: Drawing, *problems: Diagnostic) -> None:
    drawing.graph = replace(drawing.graph, diagnostics=(*drawing.graph.diagnostics, *problems))


def _has_own_variable(drawing: Drawing) -> bool:
    """One factory can make both a subgraph and, in another call, a flow that stands alone."""
    entry = drawing.graph.entry
    modules = drawing.blueprint.builder.recorder.machine.modules
    return bool(entry and modules.load(entry.file).variables.get(entry.name) is drawing.blueprint)
