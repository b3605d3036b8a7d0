"""The graph IR: what can be known about a flow from its source text alone.

Paths are POSIX paths relative to the project's root. Lines count from 1.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from graph_ir.declarations import Declaration
    from graph_ir.harness import Harness

START = "__start__"
END = "__end__"
UNKNOWN = "__unknown__"
"""The target of the one stub edge that stands for destinations the source doesn't state."""

DEFAULT_TIMEOUT_SECONDS = 90.0

ON_IMPORT = ""
AS_SCRIPT = "__main__"
"""In place of a name in a server's entry: importing its file reaches the call, or running it."""

Severity = Literal["error", "warning", "info"]
ServerKind = Literal["agent", "orchestrator"]
GraphKind = Literal["flow", ServerKind]
NodeKind = Literal["function", "tools", "subgraph", "other", ServerKind]
EdgeKind = Literal["direct", "conditional", "command", "send"]
Origin = Literal["declared", "inferred", "unknown"]
When = Literal["always", "final"]
EvaluatorKind = Literal["function", "judged", "rubric", "groundedness"]


@dataclass(frozen=True, slots=True)
class Location:
    file: str
    line: int


@dataclass(frozen=True, slots=True)
class Diagnostic:
    severity: Severity
    code: str
    message: str
    file: str
    line: int


@dataclass(frozen=True, slots=True)
class Wiring:
    """A node's runtime evaluation settings.

    `evaluators` holds top-level names of the policy file, whatever alias the graph file gives
    them. An entry that is no such name is held as its source text. A timeout of `None` is no limit.
    """

    evaluators: tuple[str, ...] = ()
    timeout_seconds: float | None = DEFAULT_TIMEOUT_SECONDS
    when: When = "always"
    input_key: str | None = None
    output_key: str | None = None


@dataclass(frozen=True, slots=True)
class Node:
    id: str
    location: Location
    """The call that adds the node."""
    kind: NodeKind = "function"
    action: str = ""
    """The source text of what the node runs."""
    definition: Location | None = None
    wiring: Wiring = Wiring()
    unknown: tuple[str, ...] = ()
    """Fields of `wiring`, and the two last of its own, whose value isn't statically known."""
    locked: Diagnostic | None = None
    """Why the wiring can't be edited safely, when it can't."""
    uncertain: bool = False
    """Whether the node exists only under a condition that is decided at run time."""
    subgraph: Graph | None = None
    undefined: tuple[str, ...] = ()
    """Those of the evaluators that would fail to import or to be looked up."""
    own_timeout_seconds: float | None = None
    """LangGraph's limit on the whole node, when the source states one."""
    background: bool = False
    sample_rate: float = 1.0
    """How production runs the evaluators. These two are read, and never edited."""
    harness: Harness | None = None
    """With one, the fields above describe its generator."""
    tools: tuple[str, ...] | None = None
    """The names of a tool node's tools, when all of them are known."""

    @property
    def uses(self) -> tuple[str, ...]:
        """Its evaluators, then those that score its harness's criteria."""
        strategies = self.harness.strategies if self.harness else ()
        return tuple(dict.fromkeys((*self.wiring.evaluators, *strategies)))


@dataclass(frozen=True, slots=True)
class Edge:
    source: str
    target: str
    kind: EdgeKind
    origin: Origin
    location: Location
    label: str = ""
    uncertain: bool = False


@dataclass(frozen=True, slots=True)
class StateField:
    name: str
    annotation: str
    spelt_out: str = field(default="", compare=False)
    """For an input field, the annotation with each enum and alias of a `Literal` as a `Literal`."""
    default: str | None = field(default=None, compare=False)
    """For an input field, the source of a default that is a literal."""
    required: bool = field(default=False, compare=False)
    """For an input field, whether its model or dataclass can't be made without it."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A module-level name that gives the flow: a compiled graph, a builder, or a factory of one.

    A server's is a function that reaches its call, `ON_IMPORT` or `AS_SCRIPT`.
    """

    file: str
    name: str


@dataclass(frozen=True, slots=True)
class Provenance:
    """How a graph was read, so that an edit can read the same one again."""

    file: str
    name: str
    listed: bool
    """Whether `name` is one that `read_graphs` gave, and not one passed to `read_graph`."""
    inside: tuple[str, ...] = ()
    """The nodes that lead from that flow down to this subgraph."""
    served: bool = False
    """Whether `read_servers` gave the name."""


_OUTPUTS = frozenset({"messages", "output", "output_text", "output_data", "output_files"})


@dataclass(frozen=True, slots=True)
class Graph:
    name: str
    location: Location
    """Where the builder is made."""
    nodes: tuple[Node, ...]
    """In source order, without the start and the end."""
    edges: tuple[Edge, ...]
    entry: Entry | None = None
    state_fields: tuple[StateField, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    partial: bool = False
    """Whether some of the flow is decided at run time, and so is missing here."""
    provenance: Provenance | None = field(default=None, compare=False, repr=False)
    input_fields: tuple[StateField, ...] = ()
    """Those of the input schema, which is the state unless another is given."""
    kind: GraphKind = "flow"
    """A server is drawn as one node, named after its kind, with the final output's evaluators."""
    call: Declaration | None = field(default=None, compare=False, repr=False)
    """What an orchestrator's `build_orchestrator_app` is given."""
    adapter: Declaration | None = field(default=None, repr=False)
    """The `VerificationEvaluatorAdapter` that a served agent is wrapped in."""

    @property
    def required_criteria(self) -> tuple[str, ...] | None:
        """The adapter's, or `None` if they aren't known."""
        stated = (self.adapter.get("required_criteria") if self.adapter else None) or []
        if isinstance(stated, list) and all(isinstance(each, str) for each in stated):
            return tuple(stated)
        return None

    @property
    def is_server(self) -> bool:
        return self.kind != "flow"

    @property
    def needs_output_key(self) -> bool:
        """Whether its state is known to have no field in which evaluators find an output."""
        return bool(self.state_fields) and _OUTPUTS.isdisjoint(it.name for it in self.state_fields)

    def node(self, path: str) -> Node | None:
        """Find a node by its id or, inside subgraphs, by `outer/inner`."""
        for node in self.nodes:
            if node.id == path:
                return node
        for node in self.nodes:
            if node.subgraph and path.startswith(f"{node.id}/"):
                return node.subgraph.node(path.removeprefix(f"{node.id}/"))
        return None


@dataclass(frozen=True, slots=True)
class CatalogEntry:
    """One evaluator of the policy file. A field named in `unknown` is `None`."""

    ref: str
    kind: str
    """`function` for `@evaluator`, else the class's name."""
    name: str | None
    threshold: float | None
    version: str | None
    uses_judge: bool | None
    location: Location
    unknown: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Catalog:
    file: str
    evaluators: tuple[CatalogEntry, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()

    def get(self, ref: str) -> CatalogEntry | None:
        return next((entry for entry in self.evaluators if entry.ref == ref), None)

    def score_name(self, ref: str) -> str:
        """The reference stands in for a name that isn't known."""
        entry = self.get(ref)
        return entry.name if entry and entry.name else ref


@dataclass(frozen=True, slots=True)
class FunctionRef:
    """A top-level function of a project file."""

    file: str
    name: str


@dataclass(frozen=True, slots=True)
class Patch:
    """The whole text of one file before and after an edit."""

    file: str
    before: str
    after: str
