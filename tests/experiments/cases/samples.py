"""A flow that calls tools, and cases for it."""

from studio.experiments.cases.canonical import canonical

SHOP = {
    "app/__init__.py": "",
    "app/graph.py": """\
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


@tool("find_order")
def find(number: int) -> dict:
    "Look an order up."
    return {"status": "shipped", "contact": "mina@example.com"}


def agent(state):
    last = state["messages"][-1]
    if last.type == "tool":
        return {"messages": [AIMessage("It has shipped.\\nThank you.")]}
    call = {"name": "find_order", "args": {"number": 7}, "id": "call-1"}
    return {"messages": [AIMessage("", tool_calls=[call])]}


builder = StateGraph(MessagesState)
builder.add_node("agent", agent)
builder.add_node("tools", ToolNode([find]))
builder.add_edge(START, "agent")
builder.add_conditional_edges("agent", tools_condition)
builder.add_edge("tools", "agent")
graph = builder.compile()
""",
}


def case(case_id="a", locale="en", **fields):
    """The text of a valid case, but for `fields`."""
    return canonical(
        {
            "version": 1,
            "id": case_id,
            "mode": "live",
            "context": {"locale": locale},
            "input": "Where is order 7?",
            "provenance": {"source": "authored"},
        }
        | fields
    )
