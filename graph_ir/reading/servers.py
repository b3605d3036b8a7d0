"""Finding the calls that serve an agent or an orchestrator, and drawing each as one node."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from graph_ir.declarations import Declaration
from graph_ir.errors import SourceError, error, warning
from graph_ir.model import (
    AS_SCRIPT,
    END,
    ON_IMPORT,
    START,
    Diagnostic,
    Edge,
    Entry,
    Graph,
    Location,
    Node,
    Provenance,
    StateField,
)
from graph_ir.reading.actions import Action, unwrap
from graph_ir.reading.builder import SERVER_WORDS, Builder, Recorder, Server
from graph_ir.reading.declaring import ADAPTER, declared_alike
from graph_ir.reading.drawing import Drafter, Drawing, Placed
from graph_ir.reading.evaluation import NODE_ONLY, Evaluation, read_evaluation
from graph_ir.reading.search import is_main_guard, required
from graph_ir.reading.steps import NodeStep, argument_code
from graph_ir.static import definitions
from graph_ir.static.values import ANY, MISSING, Arguments, Function, Instance, Scope, made_by

_Def = ast.FunctionDef | ast.AsyncFunctionDef
_SERVED = {"agent": "agent", "orchestrator": "run_turn"}
_TURN_METHODS = ("dispatch", "invoke", "stream", "__call__")
_REQUEST = (StateField("text", "str"), StateField("data", "list[dict]"))


def draw_servers(recorder: Recorder, path: str) -> list[Drawing]:
    m = recorder.machine
    with m.within_limits(path):
        found = _Search(recorder, m.modules.load(path)).run()
        m.later = True
        counts: Counter[str] = Counter()
        drawings = []
        for server, entry in found:
            counts[server.kind] += 1
            name = server.kind + (f"_{counts[server.kind]}" if counts[server.kind] > 1 else "")
            m.budget.renew()
            drawings.append(
                _draw(recorder, server, Provenance(path, name, True, served=True), entry)
            )
        return drawings


class _Search:
    """Tries the ways to reach a call, from the one that runs the least code to the most."""

    def __init__(self, recorder: Recorder, module: Scope) -> None:
        self._recorder = recorder
        self._m = recorder.machine
        self._module = module
        self._source = module.source
        self._found: dict[ast.Call, tuple[Server, Entry | None]] = {}

    def run(self) -> list[tuple[Server, Entry | None]]:
        m, module = self._m, self._module
        self._note(ON_IMPORT, since=0)
        factories = {
            name: value
            for name, value in module.variables.items()
            if isinstance(value, Function)
            and value.original.scope is module
            and not required(value.original.node)
        }
        for name in sorted(factories, key=lambda name: not self._mentions(factories[name].node)):
            function = factories[name]
            self._probe(name, partial(m.call, function, Arguments()), function.node)
        for statement in self._source.tree.body:
            if is_main_guard(statement) and isinstance(statement, ast.If):
                script = Scope({}, m.budget.steps, self._source, module)
                self._probe(AS_SCRIPT, partial(m.run, statement.body, script), statement)
        for node in ast.walk(self._source.tree):
            if isinstance(node, _Def) and node not in m.entered and self._mentions(node):
                function = definitions.function(m, node, module)
                self._probe(None, partial(m.call, function, Arguments(open=True)), node)
        return sorted(self._found.values(), key=lambda pair: pair[0].site.call.lineno)

    def _mentions(self, code: ast.stmt | ast.Lambda) -> bool:
        return any(word in self._source.segment(code) for word in SERVER_WORDS)

    def _probe(
        self, name: str | None, attempt: Callable[[], object], code: ast.stmt | ast.Lambda
    ) -> None:
        since = len(self._recorder.servers)
        self._m.budget.renew()
        try:
            with self._m.within_limits(self._source.path):
                attempt()
        except SourceError:
            if self._mentions(code):
                raise
        self._m.guards = ()
        self._note(name, since)

    def _note(self, name: str | None, since: int) -> None:
        """A run stops at the first call that it reaches, so it is no way to a later one."""
        for server in self._recorder.servers[since:]:
            call, entry = server.site.call, None if name is None else Entry(self._source.path, name)
            if call not in self._found or (entry and not self._found[call][1]):
                self._found[call] = server, entry
            if not server.site.guards:
                name = None


def _draw(
    recorder: Recorder, server: Server, provenance: Provenance, entry: Entry | None
) -> Drawing:
    m, kind, site, at = recorder.machine, server.kind, server.site, server.site.location
    served, code = (
        server.arguments.get(None, _SERVED[kind]),
        argument_code(site.call, None, _SERVED[kind]),
    )
    step = NodeStep(site, kind, served, None, code, site.scope, server.arguments)
    # What `evaluated` wraps is scored by that wrapper, whatever the server is given.
    adapted = made_by(served, f"studio.{ADAPTER}") if kind == "agent" else None
    action = replace(unwrap(m, adapted.get(0, "agent") if adapted else served), wrappers=[])
    adapter = declared_alike(m, ADAPTER, [adapted]) if adapted else None
    evaluation = read_evaluation(m, _without_node_keywords(step), action, takes_keywords=True)
    evaluation.unknown = [name for name in evaluation.unknown if name not in NODE_ONLY]
    _lock_if_repeated(server, evaluation)
    inner = None
    if action.subgraph:
        inner = Drafter(action.subgraph, replace(provenance, inside=(kind,))).draw(kind)
    node = Node(
        kind,
        at,
        kind,
        site.source.segment(code) if code else "",
        _definition(action) or (adapter.location if adapter else None),
        evaluation.wiring,
        tuple(evaluation.unknown),
        evaluation.locked,
        bool(site.guards),
        inner.graph if inner else None,
        tuple(evaluation.undefined),
        background=evaluation.background,
        sample_rate=evaluation.sample_rate,
    )
    graph = Graph(
        provenance.name,
        at,
        (node,),
        (Edge(START, kind, "direct", "declared", at), Edge(kind, END, "direct", "declared", at)),
        entry,
        diagnostics=(
            *evaluation.problems,
            *_mistakes(server, adapter),
            *m.modules.broken.values(),
        ),
        provenance=provenance,
        input_fields=_REQUEST,
        kind=kind,
        call=_call(recorder, server) if kind == "orchestrator" else None,
        adapter=adapter,
    )
    blueprint = Builder(recorder, site, ANY, takes_evaluators=True).blueprint()
    return Drawing(graph, blueprint, {kind: Placed(node, step, evaluation, inner)}, {})


def _call(recorder: Recorder, server: Server) -> Declaration | None:
    again = [other for other in recorder.servers if other.site.call is server.site.call]
    calls = [each.arguments for each in (server, *again)]
    return declared_alike(recorder.machine, "build_orchestrator_app", calls)


def _without_node_keywords(step: NodeStep) -> NodeStep:
    keywords = {k: v for k, v in step.arguments.keywords.items() if k not in NODE_ONLY}
    return replace(step, arguments=replace(step.arguments, keywords=keywords))


def _lock_if_repeated(server: Server, evaluation: Evaluation) -> None:
    if server.site.loops:
        message = "This call is made in a loop, so it can't be changed here. Edit it in the code."
        evaluation.lock(warning("wiring_not_editable", message, server.site.location))


def _definition(action: Action) -> Location | None:
    """An object's is the method that takes a turn, else its class."""
    core = action.core
    if not isinstance(core, Instance) or action.subgraph:
        return action.definition
    methods = (core.cls.find(name) for name in _TURN_METHODS)
    own = (method.location for method in methods if isinstance(method, Function))
    return next(own, core.cls.scope.source.at(core.cls.node))


def _mistakes(server: Server, adapter: Declaration | None) -> Iterator[Diagnostic]:
    arguments, at = server.arguments, server.site.location
    if adapter and arguments.get(None, "upstream_parts_policy") == "append":
        message = (
            'An evaluator\'s reply is its one decision, and upstream_parts_policy="append" would '
            'add parts to it. Use "replace".'
        )
        yield error("invalid_server", message, at)
    if arguments.positional:
        message = f"This call takes keywords only. Write card=... and {_SERVED[server.kind]}=..."
        yield error("invalid_server", message, at)
    elif not arguments.open:
        for keyword in ("card", _SERVED[server.kind]):
            if arguments.get(None, keyword) is MISSING:
                yield error("invalid_server", f"This call needs {keyword}=... Add it.", at)
    for keyword in NODE_ONLY:
        # `create_server` has an `output_key` of its own: the field that holds a flow's answer.
        if keyword in arguments.keywords and (server.kind, keyword) != ("agent", "output_key"):
            message = f"A server scores its whole final output, and takes no {keyword}. Remove it."
            yield error("invalid_server", message, at)
