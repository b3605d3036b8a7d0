"""Flows of any size, in the shapes that strain a canvas."""

from tests.support.projects import PLAIN

WIDTH = 10
NODES = """\
import threading
import time

turn = threading.Lock()


def step(state):
    if state["messages"][0].content == "slowly":
        with turn:
            time.sleep(0.6)
    return {}
"""


def chain(size):
    ends = ["START", *(f'"n{number}"' for number in range(size)), "END"]
    return [f"builder.edge({ends[index]}, {ends[index + 1]})" for index in range(size + 1)]


def fan(size):
    arms = [f'"n{number}"' for number in range(1, size)]
    return [
        'builder.edge(START, "n0")',
        *(f'builder.edge("n0", {arm})' for arm in arms),
        *(f"builder.edge({arm}, END)" for arm in arms),
    ]


def layers(size):
    """Each node leads on to two of the next layer, and every seventh may loop two layers back."""
    width = min(WIDTH, size // 3)
    lines = [f'builder.edge(START, "n{number}")' for number in range(width)]
    for number in range(size):
        beside = number - number % width + (number + 1) % width
        onward = [f'"n{n}"' for n in (number + width, beside + width) if n < size] or ["END"]
        back = [f'"n{number - 2 * width}"'] if number % 7 == 0 and number >= 2 * width else []
        targets = ", ".join(onward + back)
        lines.append(f'builder.conditional_edge("n{number}", lambda _: {onward[0]}, [{targets}])')
    return lines


def large_flow(shape, size, evaluators="short, ready"):
    lines = [
        "from langgraph.graph import MessagesState",
        "from app.evaluation import ready, short",
        "from app.nodes import step",
        "from studio.runtime.flow import END, START, GraphBuilder",
        "builder = GraphBuilder(MessagesState)",
        *(f'builder.node("n{number}", step, evaluators=[{evaluators}])' for number in range(size)),
        *shape(size),
        "graph = builder.compile().with_config(recursion_limit=10_000)",
    ]
    return PLAIN | {"app/graph.py": "\n".join(lines) + "\n", "app/nodes.py": NODES}
