"""What a node or a router runs, beneath the wrappers that it is passed in."""

from dataclasses import dataclass, field, replace

from graph_ir.model import Location, NodeKind
from graph_ir.reading.builder import Blueprint, blueprints
from graph_ir.reading.declaring import tool_name
from graph_ir.static.calls import after_partial
from graph_ir.static.machine import Machine
from graph_ir.static.values import (
    ANY,
    MISSING,
    Arguments,
    Choice,
    Function,
    Instance,
    Items,
    Made,
    Symbol,
    Value,
    as_text,
    made_by,
)

EVALUATED = "studio.evaluated"
HARNESSED = "studio.harnessed"
GENERATOR = "generate"
"""The name of a harness's first parameter."""
_RUNNABLES = ("langchain_core.RunnableLambda", "langgraph.RunnableCallable")
INJECTED = frozenset({"config", "error", "previous", "runtime", "store", "writer"})


@dataclass(slots=True)
class Action:
    core: Value
    name: str | None = None
    """What LangGraph calls a node that is given no name."""
    function: Function | None = None
    subgraph: Blueprint | None = None
    fixed: list[Arguments] = field(default_factory=list)
    """The arguments of the partials around it, outermost first."""
    wrappers: list[Arguments] = field(default_factory=list)
    """The arguments of the `evaluated` calls around it."""
    harnesses: list[Arguments] = field(default_factory=list)
    """The arguments of the `harnessed` calls around it."""
    is_evaluated_inside: bool = False
    """Whether its first `evaluated` call is inside a harness."""

    @property
    def kind(self) -> NodeKind:
        if self.subgraph:
            return "subgraph"
        if made_by(self.core, "langgraph.ToolNode"):
            return "tools"
        return "function" if self.function else "other"

    @property
    def definition(self) -> Location | None:
        if self.function:
            return self.function.location
        if self.subgraph:
            return self.subgraph.builder.site.location
        site = self.core.arguments.site if isinstance(self.core, Made) else None
        return site.location if site else None

    @property
    def tools(self) -> tuple[str, ...] | None:
        node = made_by(self.core, "langgraph.ToolNode")
        listed = node.get(0, "tools") if node else None
        if not isinstance(listed, Items):
            return None
        names = [tool_name(each) if isinstance(each, Function) else None for each in listed.values]
        return None if None in names else tuple(filter(None, names))

    @property
    def likely_name(self) -> str | None:
        """A name from a module that can't be read is probably, but not surely, a function's."""
        return self.core.parts[-1] if isinstance(self.core, Symbol) and self.core.parts else None

    def arguments(self) -> Arguments:
        """Those that LangGraph would call the function with."""
        arguments = Arguments([ANY], injected=INJECTED)
        for fixed in self.fixed:
            arguments = after_partial(fixed, arguments)
        return replace(arguments, site=None)


def unwrap(m: Machine, value: Value) -> Action:
    action = Action(value)
    names: list[str | None] = []
    while isinstance(value := action.core, Made):
        known, arguments = value.callee.known, value.arguments
        if known == EVALUATED:
            action.is_evaluated_inside |= bool(action.harnesses and not action.wrappers)
            action.wrappers.append(arguments)
        elif known == HARNESSED:
            action.harnesses.append(arguments)
        elif known == "functools.partial":
            action.fixed.append(arguments)
            names.append("partial")
        elif known not in _RUNNABLES:
            break
        elif arguments.keywords.get("name") is not None:
            names.append(as_text(arguments.keywords["name"]))
        action.core = arguments.get(0, "action", "func", GENERATOR)
    if isinstance(value, Instance) and value.cls.find("__call__") is not MISSING:
        names.append(value.cls.node.name)
        value = m.attribute(value, "__call__")
    if isinstance(value, Function):
        action.function = value
        names.append(value.name)
    elif tools := made_by(value, "langgraph.ToolNode"):
        names.append(as_text(tools.keywords.get("name", "tools")))
    elif len(flows := blueprints(value)) == 1 and not _may_be_something_else(value):
        action.subgraph = flows[0]
        names.append(as_text(flows[0].variables.get("name")))
    action.name = names[0] if names else None
    return action


def _may_be_something_else(value: Value) -> bool:
    return isinstance(value, Choice) and not all(
        option is None or isinstance(option, Blueprint) for option in value.options
    )
