"""Projects whose flows hold an answer, as no judge is set. Each generation is noted in a file."""

_HEAD = """\
from pathlib import Path

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from studio.runtime.flow import Criterion, harnessed

CRITERIA = [Criterion("clear", "It is easy to follow.")]


def write(state):
    with Path("generated").open("a") as notes:
        notes.write("once\\n")
    return {"messages": [("ai", "It comes on <b>Friday</b>.")]}


def ask(state):
    return {"messages": [("ai", interrupt("Which order?"))]}


builder = StateGraph(MessagesState)
builder.add_node("answer", harnessed(write, criteria=CRITERIA))
builder.add_edge(START, "answer")
"""
_BRANCHES = """\
builder.add_node("second", harnessed(write, criteria=CRITERIA))
builder.add_node("ask", ask)
builder.add_edge(START, "second")
builder.add_edge(START, "ask")
"""
_FOOT = "graph = builder.compile()\n"

ANSWER = "It comes on <b>Friday</b>."
HOLDING = {"app/__init__.py": "", "app/graph.py": _HEAD + _FOOT}
HOLDING_TWO_AND_ASKING = HOLDING | {"app/graph.py": _HEAD + _BRANCHES + _FOOT}


def generations(root):
    return len((root / "generated").read_text().split())
