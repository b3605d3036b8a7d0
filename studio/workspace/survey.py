"""What a project holds: its flows, their evaluator catalogs, and the problems in them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import graph_ir
from graph_ir import Catalog, Diagnostic, Entry, Graph, Location, SourceError, Sources
from studio.workspace import discovery
from studio.workspace.derived import Derived
from studio.workspace.discovery import Lead
from studio.workspace.errors import BadSettings, InvalidInput, NotFound, UnsafeEdit
from studio.workspace.files import MAX_ENTRIES
from studio.workspace.flow import Flow, told_apart
from studio.workspace.project import Project
from studio.workspace.reading import Reading
from studio.workspace.settings import SETTINGS_FILE, Settings, parse_settings, project_path

_RUNTIME = re.compile(r"\b(studio\.runtime|llamon_agent)\.evaluation\b")
_SEVERITIES = ("error", "warning", "info")


@dataclass(frozen=True, slots=True)
class Survey:
    settings: Settings
    flows: tuple[Flow, ...]
    """The flows proper, and after them the servers."""
    catalog: Catalog
    """The first flow's catalog or, without a flow, the default policy file's."""
    diagnostics: tuple[Diagnostic, ...]
    broken: tuple[Diagnostic, ...]
    """Those of the diagnostics that say a file can't be read or parsed."""
    flow_files: frozenset[str] = frozenset()
    """Where flows were looked for."""

    @property
    def servers(self) -> tuple[Flow, ...]:
        return tuple(flow for flow in self.flows if flow.graph.is_server)

    @property
    def main_flows(self) -> tuple[Flow, ...]:
        """What a command that names none is about: the flows proper, else the servers.

        A server doesn't stand in for a flow whose file is broken.
        """
        own = tuple(flow for flow in self.flows if not flow.graph.is_server)
        may_hide_one = any(problem.file in self.flow_files for problem in self.broken)
        return own if own or may_hide_one else self.flows

    def server_of(self, flow: Flow) -> Flow | None:
        return next((server for server in self.flows if server.serves(flow)), None)

    def find(self, name: str | None) -> Flow | None:
        return next((flow for flow in self.flows if flow.name == name), None)

    def problems_of(self, flow: Flow) -> tuple[Diagnostic, ...]:
        """All but those that are another flow's alone."""
        own = set(flow.diagnostics)
        others = {found for other in self.flows for found in other.diagnostics} - own
        return tuple(
            found
            for found in self.diagnostics
            if (
                found not in others and (found.file in flow.files or not found.file.endswith(".py"))
            )
            or found in own
        )

    def flow(self, name: str | None = None) -> Flow:
        """The flow of this name or, without a name, the only one of the main flows."""
        if flow := self.find(name):
            return flow
        if name is None and len(self.main_flows) == 1:
            return self.main_flows[0]
        names = ", ".join(flow.name for flow in self.flows)
        if name is None and len(self.main_flows) > 1:
            raise InvalidInput(f"The project has several flows ({names}). Choose one with --graph.")
        if self.broken:
            raise UnsafeEdit(self.broken[0])
        if self.flows:
            raise NotFound(f"There is no flow named {name!r}. The project has: {names}.")
        raise UnsafeEdit(self.diagnostics[0])


def survey_project(project: Project, reading: Reading | None = None) -> Survey:
    """Read the project as it is on disk, or as `reading` has it. Nothing in it is run."""
    return _Surveyor(reading or Reading(project.files)).survey(project.graph_file)


def ordered(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    def rank(found: Diagnostic) -> tuple[int, str, int, str]:
        return _SEVERITIES.index(found.severity), found.file, found.line, found.message

    return tuple(sorted(set(diagnostics), key=rank))


class _Surveyor:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._problems: list[Diagnostic] = []
        self._broken: dict[str, Diagnostic] = {}
        self._settings = self._read_settings()

    def survey(self, graph_file: str | None) -> Survey:
        leads, problems = discovery.find_leads(self._reading, self._settings, graph_file)
        for problem in problems:
            self._problems.append(problem)
            self._note_if_broken(problem.file)
        flows: list[Flow] = []
        servers: dict[Location, Flow] = {}
        for lead in leads:
            # A manifest may list one builder twice on purpose; a search may merely find it twice.
            places = set() if lead.variable else {flow.graph.location for flow in flows}
            for flow in self._follow(lead):
                at = flow.graph.location
                if not lead.served:
                    flows += [] if at in places else [flow]
                elif at not in servers or (flow.graph.entry and not servers[at].graph.entry):
                    servers[at] = flow
        flows = told_apart([*flows, *servers.values()])
        self._problems += [found for flow in flows for found in flow.diagnostics]
        catalog = flows[0].catalog if flows else self._default_catalog(leads)
        self._problems += catalog.diagnostics
        self._note_gaps(graph_file, found_flow=bool(flows))
        # The reader words a syntax error its own way; one report per broken file is enough.
        others = [
            problem
            for problem in self._problems
            if not (problem.file in self._broken and problem.code == "syntax_error")
        ]
        broken = ordered(self._broken.values())
        problems_found = ordered([*broken, *others])
        searched = frozenset(lead.file for lead in leads if not lead.served)
        return Survey(self._settings, tuple(flows), catalog, problems_found, broken, searched)

    def _read_settings(self) -> Settings:
        if self._note_if_broken(SETTINGS_FILE):
            return Settings()
        try:
            return parse_settings(self._reading.text(SETTINGS_FILE) or "")
        except BadSettings as mistake:
            self._broken[SETTINGS_FILE] = mistake.diagnostic()
            return Settings()

    def _follow(self, lead: Lead) -> list[Flow]:
        if self._note_if_broken(lead.file):
            return []
        if not self._reading.exists(lead.file):
            at = lead.named_at or Location(lead.file, 1)
            message = f"{lead.file} is named as a flow, but there is no such file in the project."
            self._problems.append(Diagnostic("error", "flow_not_found", message, at.file, at.line))
            return []
        roots = discovery.import_roots(self._reading, lead)
        try:
            flows = self._read_flows(lead, roots, lead.file)
            # The policy belongs beside the builder, which a re-exporting file hides at first.
            if lead.variable and self._policy(lead, flows[0].graph.location.file) != (
                flows[0].catalog.file
            ):
                flows = self._read_flows(lead, roots, flows[0].graph.location.file)
            if flows and lead.served and (beside := self._policy_of_agent(lead, flows[0])):
                flows = self._read_flows(lead, roots, beside)
            if flows and (borrowed := self._borrowed_policy(flows[0])):
                flows = self._read_flows(lead, roots, borrowed)
        except SourceError as error:
            self._note_unreadable(error)
            return []
        return [self._checked(flow) for flow in flows]

    def _policy_of_agent(self, lead: Lead, server: Flow) -> str | None:
        """The policy belongs beside the agent's code, unless only the server's file has one."""
        at = server.graph.nodes[0].definition
        path = self._policy(lead, at.file) if at else server.catalog.file
        is_better = self._reading.exists(path) or not self._reading.exists(server.catalog.file)
        return path if is_better and path != server.catalog.file else None

    def _borrowed_policy(self, flow: Flow) -> str | None:
        """A flow without a policy file may share a subgraph with one that has."""
        if flow.catalog.file in flow.files:
            return None
        named = (path for path in sorted(flow.files) if path.endswith("/evaluation.py"))
        return next((p for p in named if _RUNTIME.search(self._reading.text(p) or "")), None)

    def _checked(self, flow: Flow) -> Flow:
        if flow.catalog.file in self._broken:
            found = list(flow.graph.diagnostics)
        else:
            found = [*graph_ir.check_graph(flow.graph, flow.catalog), *flow.catalog.diagnostics]
        found += self._shadowing(flow)
        flow = self._with_workflow(replace(flow, diagnostics=tuple(found)))
        return replace(flow, unreadable=flow.files & set(self._broken))

    def _with_workflow(self, flow: Flow) -> Flow:
        if flow.graph.call is None:
            return flow
        # Other projects are read without loading the runtime.
        from studio.workspace.orchestration.reading import with_workflow

        found = with_workflow(self._reading, flow, flow.graph.call)
        for path in found.files - flow.files:
            self._note_if_broken(path)
        return found

    def _shadowing(self, flow: Flow) -> list[Diagnostic]:
        message = (
            "This is imported as `studio`, which hides Flow Eval Studio's `studio.runtime` from "
            "your app. Rename it before attaching evaluators."
        )
        return [
            Diagnostic("error", "shadows_studio", message, path, 1)
            for root in flow.roots
            for name in ("studio/__init__.py", "studio.py")
            if self._reading.exists(path := project_path(root, name))
            and not self._reading.exists(project_path(root, "studio/runtime/flow/__init__.py"))
        ]

    def _read_flows(self, lead: Lead, roots: tuple[str, ...], graph_file: str) -> list[Flow]:
        used: set[str] = set()

        def read(path: str) -> str | None:
            if self._reading.exists(path):
                used.add(path)
                self._note_if_broken(path)
            return self._reading.text(path)

        sources = Sources(read, roots, self._policy(lead, graph_file))
        graphs = _GRAPHS.of(sources, lead)
        catalog = self._read_catalog(sources)
        return [Flow(graph, catalog, lead.home, roots, frozenset(used)) for graph in graphs]

    def _default_catalog(self, leads: list[Lead]) -> Catalog:
        lead = leads[0] if leads else Lead(discovery.DEFAULT_GRAPH_FILE)
        roots = discovery.import_roots(self._reading, lead)
        return self._read_catalog(Sources(self._reading.text, roots, self._policy(lead, lead.file)))

    def _read_catalog(self, sources: Sources) -> Catalog:
        self._note_if_broken(sources.policy_file)
        try:
            return graph_ir.read_catalog(sources)
        except SourceError as error:
            self._note_unreadable(error)
            return Catalog(sources.policy_file)

    def _policy(self, lead: Lead, graph_file: str) -> str:
        return discovery.policy_file(self._reading, self._settings, lead.home, graph_file)

    def _note_if_broken(self, path: str) -> bool:
        if problem := self._reading.problem(path):
            self._broken[path] = problem
        return problem is not None

    def _note_unreadable(self, error: SourceError) -> None:
        self._broken.setdefault(error.diagnostic.file, error.diagnostic)

    def _note_gaps(self, graph_file: str | None, *, found_flow: bool) -> None:
        if not self._reading.listing.complete:
            message = f"Only the first {MAX_ENTRIES:,} files were looked at. Open a smaller folder."
            self._problems.append(Diagnostic("warning", "project_too_large", message, "", 1))
        if not (found_flow or self._broken or any(p.severity == "error" for p in self._problems)):
            message = (
                "No flow was found. Studio looks in langgraph.json, then app/graph.py, then any "
                "Python file that builds a StateGraph or calls create_server. Name the file with "
                "--file, or try `studio demo`."
            )
            if graph_file:
                message = f"No StateGraph is built in {graph_file}, and no agent is served there."
            message += (
                " Name an agent that a library builds, as create_agent does, in pyproject.toml: "
                '[tool.studio] graph = "app/graph.py:graph".'
            )
            self._problems.append(Diagnostic("error", "no_flow", message, "", 1))


def _read_graphs(sources: Sources, lead: Lead) -> tuple[Graph, ...]:
    if lead.variable:
        graph = graph_ir.read_graph(sources, lead.file, lead.variable)
        graph = graph or _undrawn(lead, lead.variable)
        entry = Entry(lead.file, lead.variable)
        return (replace(graph, name=lead.name or entry.name, entry=entry),)
    read = graph_ir.read_servers if lead.served else graph_ir.read_graphs
    return read(sources, lead.file)


_GRAPHS = Derived(_read_graphs)


def _undrawn(lead: Lead, variable: str) -> Graph:
    message = (
        f"No builder was found behind `{variable}`, so this flow can't be drawn. If a library or "
        "run-time code builds it, it can still be run."
    )
    note = Diagnostic("warning", "flow_not_readable", message, lead.file, 1)
    return Graph(variable, Location(lead.file, 1), (), (), diagnostics=(note,), partial=True)
