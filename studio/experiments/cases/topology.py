"""Whether a case fits its folder and the project's flows. What is unknown is never a fault."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from graph_ir import Graph
from studio.experiments.cases.issues import Fault
from studio.experiments.cases.relations import allowed_paths
from studio.experiments.cases.shape import hint, quoted
from studio.workspace.files import CASES_FOLDER, Files
from studio.workspace.flow import Flow, every_node, join_path
from studio.workspace.project import Project
from studio.workspace.survey import Survey


@dataclass(frozen=True, slots=True)
class Topology:
    files: Files
    flows: tuple[Flow, ...] = ()
    is_complete: bool = False
    """Whether the project is known to have no other flows."""
    chosen: Flow | None = None
    """What a case that names no graph is to run in. Without one, any of the flows will do."""
    _words: dict[str, frozenset[str]] = field(default_factory=dict)

    def faults(self, file: str, document: Mapping[str, Any]) -> list[Fault]:
        return [*_folder_faults(file, document["context"]["locale"]), *self._flow_faults(document)]

    def _flow_faults(self, document: Mapping[str, Any]) -> list[Fault]:
        if name := document.get("graph"):
            flows = [flow for flow in self.flows if flow.name == name]
            if not flows and self.is_complete:
                names = hint(name, (flow.name for flow in self.flows))
                reason = f"The project has no flow {quoted(name)}. {names}"
                return [Fault("unknown_graph", "/graph", reason)]
        elif self.chosen:
            flows = [self.chosen]
        else:
            flows = list(self.flows) if self.is_complete else []
        return min((list(self._step_faults(flow, document)) for flow in flows), key=len, default=[])

    def _step_faults(self, flow: Flow, document: Mapping[str, Any]) -> Iterator[Fault]:
        if flow.unreadable or flow.stale or flow.graph.is_server:
            return
        for at, path in allowed_paths(document):
            for index, action in enumerate(path.get("actions", ())):
                if _lacks_node(flow.graph, action):
                    nodes = (join_path(scope, node.id) for scope, node in every_node(flow.graph))
                    reason = f"{flow.name} has no node {quoted(action)}. {hint(action, nodes)}"
                    yield Fault("unknown_action", f"{at}/actions/{index}", reason.rstrip())
            tools = _tools_of(flow.graph) if path.get("tools") else None
            for index, name in enumerate(step["tool"] for step in path.get("tools", ())):
                # Any function may call a tool that no tool node lists.
                if tools and name not in tools and name not in self._words_of(flow):
                    reason = f"{flow.name} has no tool {quoted(name)}. {hint(name, tools)}"
                    yield Fault("unknown_tool", f"{at}/tools/{index}/tool", reason)

    def _words_of(self, flow: Flow) -> frozenset[str]:
        if flow.name not in self._words:
            source = b"\n".join(map(self.files.peek, flow.files)).decode(errors="replace")
            self._words[flow.name] = frozenset(re.findall(r"\w+", source)).union(
                re.findall(r"[\w-]+", source)
            )
        return self._words[flow.name]


def topology_of(project: Project, survey: Survey, flow: Flow | None) -> Topology:
    is_complete = bool(survey.flows) and not (survey.broken or project.graph_file)
    # A server stands in for no flow here, or a misspelt node would pass as one of its unknown ones.
    only = survey.main_flows[0] if len(survey.main_flows) == 1 and is_complete else None
    return Topology(project.files, survey.flows, is_complete, flow or only)


def locale_folder(file: str) -> str | None:
    _, folder, *rest = file.split("/")
    return folder if rest else None


def _folder_faults(file: str, locale: str) -> Iterator[Fault]:
    folder, home = locale_folder(file), f"{CASES_FOLDER}/{locale}/"
    if folder is None:
        reason = f"A case belongs in its locale's folder. Move this one to {home}."
        yield Fault("wrong_folder", "/context/locale", reason)
    elif folder != locale:
        reason = (
            f'The locale is "{locale}", but the file is in {CASES_FOLDER}/{folder}/. '
            f"Change the locale, or move it to {home}."
        )
        yield Fault("wrong_folder", "/context/locale", reason)


def _tools_of(graph: Graph) -> list[str] | None:
    """Those of its tool nodes, unless it has a part whose tools aren't known."""
    nodes = [node for _, node in every_node(graph)]
    graphs = [graph, *(node.subgraph for node in nodes if node.subgraph)]
    is_opaque = (node.kind in ("tools", "other") and node.tools is None for node in nodes)
    if any(each.partial for each in graphs) or any(is_opaque):
        return None
    return [name for node in nodes for name in node.tools or ()]


def _lacks_node(graph: Graph, path: str) -> bool:
    if graph.partial or graph.node(path):
        return False
    for node in graph.nodes:
        if path.startswith(f"{node.id}/"):
            # A function may call a graph of its own, which isn't drawn.
            return bool(node.subgraph and _lacks_node(node.subgraph, path[len(node.id) + 1 :]))
    return True
