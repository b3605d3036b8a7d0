"""The fields of a graph's state."""

from graph_ir.model import StateField
from graph_ir.static.values import Class, Symbol, Table, Value, made_by

_MESSAGES = StateField("messages", "Annotated[list[AnyMessage], add_messages]")
_WITH_MESSAGES = {"langgraph.MessagesState", "langgraph.AgentState", "langchain.AgentState"}


def state_fields(schema: Value) -> tuple[StateField, ...]:
    if isinstance(schema, Symbol):
        return (_MESSAGES,) if schema.known in _WITH_MESSAGES else ()
    if isinstance(schema, Class):
        inherited = {"messages": _MESSAGES} if schema.foreign_bases & _WITH_MESSAGES else {}
        own = {
            name: StateField(name, " ".join(source.segment(annotation).split()))
            for name, (annotation, source) in schema.annotations().items()
        }
        return tuple(
            f for f in (inherited | own).values() if not f.annotation.startswith("ClassVar")
        )
    arguments = made_by(schema, "typing.TypedDict")
    table = arguments.get(1) if arguments else None
    if isinstance(table, Table):
        return tuple(
            StateField(name, kind.parts[-1] if isinstance(kind, Symbol) and kind.parts else "")
            for name, kind in table.entries.items()
            if isinstance(name, str)
        )
    return ()
