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


_OPENING = """\
from typing import Literal, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    text: str
    count: int
"""
_FUNCTION = """

def step_{0}(state: State) -> dict:
    return {{"count": state["count"] + {0}}}
"""
_ROUTER = """

def after_{0}(state: State) -> Literal["step_{1}", "step_{2}"]:
    return "step_{1}" if state["count"] % 2 else "step_{2}"
"""


def written_out(size):
    """A plain StateGraph with a function for each node, and a router after every tenth."""
    forks = range(0, size - 2, 10)
    definitions = [
        *(_FUNCTION.format(number) for number in range(size)),
        *(_ROUTER.format(number, number + 1, number + 2) for number in forks),
    ]
    wiring = [
        "builder = StateGraph(State)",
        *(f'builder.add_node("step_{number}", step_{number})' for number in range(size)),
        'builder.add_edge(START, "step_0")',
        *(
            f'builder.add_conditional_edges("step_{number}", after_{number})'
            if number in forks
            else f'builder.add_edge("step_{number}", "step_{number + 1}")'
            for number in range(size - 1)
        ),
        f'builder.add_edge("step_{size - 1}", END)',
        "graph = builder.compile()",
    ]
    source = "".join([_OPENING, *definitions, "\n\n", *(f"{line}\n" for line in wiring)])
    return PLAIN | {"app/graph.py": source}


def among_modules(files, total):
    """These files, and modules that they don't import, twenty to a package, to make up `total`."""
    module = _OPENING.replace("StateGraph", "MessagesState") + "".join(
        _FUNCTION.format(number) for number in range(20)
    )
    paths = (f"shop/part_{n // 20}/module_{n % 20}.py" for n in range(total - len(files)))
    return files | {path: f"# {path}\n{module}" for path in paths}
