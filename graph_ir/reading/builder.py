"""A stand-in for LangGraph's builder that writes down what it is told."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from graph_ir.model import END, START, ServerKind
from graph_ir.reading.steps import (
    BranchStep,
    EdgeStep,
    Gap,
    NodeStep,
    SequenceStep,
    Step,
    argument_code,
)
from graph_ir.sources import Sources
from graph_ir.static.machine import Machine
from graph_ir.static.operators import in_order, put
from graph_ir.static.values import (
    ANY,
    MISSING,
    Arguments,
    Guard,
    Instance,
    Items,
    Maybe,
    Namespace,
    Native,
    Site,
    Table,
    Value,
    Watched,
    implied,
    options,
    present,
)

BUILDER_CLASSES = {
    "langgraph.StateGraph": False,
    "langgraph.MessageGraph": False,
    "langgraph.Graph": False,
    "studio.GraphBuilder": True,
}
"""Each with whether its nodes take the evaluation keywords."""
_SERVERS: dict[str, ServerKind] = {
    "create_server": "agent",
    "build_orchestrator_app": "orchestrator",
}
SERVER_WORDS = tuple(_SERVERS)
TOPICS = ("StateGraph", "MessageGraph", "GraphBuilder", ".add_node(", ".add_edge(", *SERVER_WORDS)


@dataclass(eq=False)
class Builder(Watched):
    recorder: Recorder
    site: Site
    state: Value
    takes_evaluators: bool
    input: Value = MISSING
    steps: list[Step] = field(default_factory=list)
    default_timeout: Value = MISSING
    default_error_handler: Value = None
    compiled_steps: int | None = None
    """How many steps it had when it was last compiled."""
    ordered: bool = True
    """False once it has been wired in the order of a set."""

    def attribute(self, name: str) -> Value:
        method = _METHODS.get(name)
        if method is None:
            return self._nodes() if name == "nodes" else ANY

        def run(arguments: Arguments) -> Value:
            if arguments.site is None:
                return ANY
            self.ordered &= self.recorder.machine.ordered
            self.recorder.users.setdefault(arguments.site.call, set()).add(self.site.call)
            return method(self, arguments, arguments.site) or self

        return Native(run)

    def _nodes(self) -> Table:
        m, table = self.recorder.machine, Table({})
        m.budget.spend(len(self.steps) // 4)
        for step in self.steps:
            if isinstance(step, Gap):
                put(table, ANY, ANY)
            elif isinstance(step, NodeStep):
                name = m.attribute(step.action, "__name__") if step.name is MISSING else step.name
                put(table, name, ANY, doubtful=not implied(step.site.guards, m.guards))
        table.ordered = self.ordered
        return table

    def escape(self, site: Site) -> None:
        self.steps.append(Gap(site, "the builder is passed to code that can't be followed"))

    def blueprint(self, compile_arguments: Arguments | None = None) -> Blueprint:
        born = self.recorder.machine.budget.steps
        return Blueprint({}, born, self, tuple(self.steps), compile_arguments)


@dataclass(eq=False)
class Blueprint(Namespace):
    """A builder as it stood at one moment: a compiled graph, if that is when it was compiled."""

    builder: Builder
    steps: tuple[Step, ...]
    compile_arguments: Arguments | None

    @property
    def compile_site(self) -> Site | None:
        return self.compile_arguments.site if self.compile_arguments else None

    def attribute(self, name: str) -> Value:
        if name.startswith("with_"):
            return Native(lambda arguments: self)
        return self.builder if name == "builder" else self.variables.get(name, ANY)


@dataclass(frozen=True, slots=True)
class Server:
    """One evaluation of a call that serves an agent or an orchestrator."""

    kind: ServerKind
    site: Site
    arguments: Arguments


class Recorder:
    """An evaluator that knows LangGraph, with every builder and server that it has met."""

    def __init__(self, sources: Sources) -> None:
        self.builders: list[Builder] = []
        self.compiled: list[Blueprint] = []
        self.servers: list[Server] = []
        self.users: dict[ast.Call, set[ast.Call]] = {}
        """For each wiring call, the calls that made the builders it was applied to."""
        library: dict[str, Value] = {name: self._maker(name) for name in BUILDER_CLASSES}
        for package in ("langgraph", "studio"):
            library |= {f"{package}.START": START, f"{package}.END": END}
        library |= {f"studio.{name}": self._server(kind) for name, kind in _SERVERS.items()}
        self.machine = Machine(sources, library, TOPICS)

    def _server(self, kind: ServerKind) -> Native:
        def serve(arguments: Arguments) -> Value:
            if arguments.site:
                self.servers.append(Server(kind, arguments.site, arguments))
            return ANY

        return Native(serve)

    def _maker(self, known: str) -> Native:
        def make(arguments: Arguments) -> Value:
            if arguments.site is None:
                return ANY
            self.builders.append(Builder(self, arguments.site, ANY, BUILDER_CLASSES[known]))
            _initialize(self.builders[-1], arguments, arguments.site)
            return self.builders[-1]

        return Native(make)


def blueprints(value: Value) -> list[Blueprint]:
    """The flows that a value may be, with the fullest reading of each builder."""
    found: dict[Builder, Blueprint] = {}
    for option in options(value):
        bare = option.base if isinstance(option, Instance) else option
        bare = bare.blueprint() if isinstance(bare, Builder) else bare
        if isinstance(bare, Blueprint):
            rival = found.get(bare.builder, bare)
            found[bare.builder] = max(rival, bare, key=lambda blueprint: len(blueprint.steps))
    return list(found.values())


def _required(arguments: Arguments, index: int, *names: str) -> Value:
    value = arguments.get(index, *names)
    return ANY if value is MISSING else value


def _add_node(builder: Builder, arguments: Arguments, site: Site) -> None:
    first, second = _required(arguments, 0, "node", "key"), arguments.get(1, "action")
    code = argument_code(site.call, 0, "node", "key")
    if second in (MISSING, None) and not arguments.open:
        step = NodeStep(site, MISSING, first, None, code, site.scope, arguments)
    else:
        action = ANY if second is MISSING else second
        action_code = argument_code(site.call, 1, "action")
        step = NodeStep(site, first, action, code, action_code, site.scope, arguments)
    builder.steps.append(step)


def _add_sequence(builder: Builder, arguments: Arguments, site: Site) -> None:
    sequence = _required(arguments, 0, "nodes")
    values = in_order(sequence)
    codes: list[ast.expr | None] = [None] * len(values)
    scope = site.scope
    if isinstance(sequence, Items) and sequence.display:
        literal, scope = sequence.display
        if not any(isinstance(code, ast.Starred) for code in literal.elts):
            codes = list(literal.elts)
    order: list[NodeStep | None] = []
    for value, code in zip(values, codes, strict=False):
        doubtful = isinstance(value, Maybe)
        at = replace(site, guards=(*site.guards, Guard())) if doubtful else site
        step = NodeStep(at, MISSING, present(value), None, code, scope, in_sequence=True)
        if isinstance(pair := step.action, Items) and len(pair.values) == 2:
            step.name, step.action = pair.values
            spelled = isinstance(code, ast.Tuple) and len(code.elts) == 2
            step.name_code, step.action_code = (
                code.elts if spelled and isinstance(code, ast.Tuple) else (None, None)
            )
        builder.steps.append(step)
        order.append(None if doubtful else step)
    builder.steps.append(SequenceStep(site, tuple(order)))


def _add_edge(builder: Builder, arguments: Arguments, site: Site) -> None:
    source = _required(arguments, 0, "start_key")
    sources = tuple(source.values) if isinstance(source, Items) else (source,)
    builder.steps.append(EdgeStep(site, sources, _required(arguments, 1, "end_key")))


def _entry_point(builder: Builder, arguments: Arguments, site: Site) -> None:
    builder.steps.append(EdgeStep(site, (START,), _required(arguments, 0, "key")))


def _finish_point(builder: Builder, arguments: Arguments, site: Site) -> None:
    builder.steps.append(EdgeStep(site, (_required(arguments, 0, "key"),), END))


def _branch(builder: Builder, arguments: Arguments, site: Site) -> None:
    path_map = arguments.get(2, "path_map")
    if isinstance(path_map, Table):
        path_map = replace(path_map, entries=dict(path_map.entries))
    elif isinstance(path_map, Items):
        path_map = replace(path_map, values=list(path_map.values))
    elif path_map is MISSING:
        path_map = ANY if arguments.open else None
    source, router = _required(arguments, 0, "source"), _required(arguments, 1, "path")
    builder.steps.append(BranchStep(site, source, router, path_map))


def _entry_branch(builder: Builder, arguments: Arguments, site: Site) -> None:
    _branch(builder, replace(arguments, positional=[START, *arguments.positional]), site)


def _node_defaults(builder: Builder, arguments: Arguments, site: Site) -> None:
    builder.default_timeout = arguments.keywords.get("timeout", builder.default_timeout)
    handler = arguments.keywords.get("error_handler")
    builder.default_error_handler = handler or builder.default_error_handler


def _initialize(builder: Builder, arguments: Arguments, site: Site) -> None:
    builder.state = arguments.get(0, "state_schema")
    stated = arguments.keywords.get("input_schema", arguments.keywords.get("input"))
    builder.input = builder.state if stated is None else stated


def _compile(builder: Builder, arguments: Arguments, site: Site) -> Blueprint:
    compiled = builder.blueprint(arguments)
    compiled.variables["name"] = arguments.keywords.get("name") or "LangGraph"
    builder.compiled_steps = len(builder.steps)
    builder.recorder.compiled.append(compiled)
    return compiled


_METHODS: dict[str, Callable[[Builder, Arguments, Site], Blueprint | None]] = {
    "__init__": _initialize,
    "add_conditional_edges": _branch,
    "add_edge": _add_edge,
    "add_node": _add_node,
    "add_sequence": _add_sequence,
    "compile": _compile,
    "conditional_edge": _branch,
    "edge": _add_edge,
    "node": _add_node,
    "set_conditional_entry_point": _entry_branch,
    "set_entry_point": _entry_point,
    "set_finish_point": _finish_point,
    "set_node_defaults": _node_defaults,
    "validate": lambda builder, arguments, site: None,
}
