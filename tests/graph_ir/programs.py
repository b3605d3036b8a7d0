"""Generated graph files, in the shapes that real ones take."""

from textwrap import indent

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from tests.support.effort import effort

seeded = settings(
    max_examples=effort(40, 120),
    derandomize=True,
    database=None,
    # Shrinking a whole program takes minutes, and the failing one is short enough to read.
    phases=[Phase.generate],
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
IMPORTS = """\
from enum import StrEnum
from functools import partial
from typing import Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from studio.runtime.flow import GraphBuilder

class State(TypedDict):
    text: str

class Worker:
    def run(self, state):
        return {}
"""
WORDS = [
    "plan",
    "act",
    "검토",
    "answer_the_question_with_sources",
    "retrieve_from_the_handbook",
    "x",
]
HOMES = [
    ("b = {cls}(State)\n{body}\ngraph = b", 0, "b"),
    ("def make():\n    b = {cls}(State)\n{body}\n    return b\ngraph = make()", 1, "b"),
    ("def fill(g):\n{body}\ngraph = {cls}(State)\nfill(graph)", 1, "g"),
    ("try:\n    graph = {cls}(State)\n{body}\nfinally:\n    pass", 1, "graph"),
    (
        "class Agent:\n    def __init__(self):\n        self.flow = {cls}(State)\n{body}\n"
        "graph = Agent().flow",
        2,
        "self.flow",
    ),
]


def _layouts(arguments):
    joined, lines = ", ".join(arguments), ",\n    ".join(arguments)
    return [
        f"({joined})",
        f"( {','.join(arguments)} )",
        f"({joined},)",
        f"(\n    {joined}\n)",
        f"(\n    {lines},\n)",
        f"(\n    {lines}\n)",
        f"(  # why 🙂\n    {lines}  # last\n)",
        f"({lines})",
    ]


@st.composite
def programs(draw):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    names = draw(st.lists(st.sampled_from(WORDS), min_size=1, max_size=5, unique=True))
    quote = pick('"', "'")

    def spelled(name):
        if name == "END":
            return pick("END", f"{quote}__end__{quote}")
        index = names.index(name)
        return pick(
            f"{quote}{name}{quote}",
            f"NAME_{index}",
            f"Step.S{index}",
            f"{name}.__name__",
            f'f"{{NAME_{index}}}"',
        )

    def targets():
        return draw(st.lists(st.sampled_from([*names, "END"]), min_size=1, max_size=3, unique=True))

    def literal():
        return f"Literal[{', '.join(t if t == 'END' else repr(t) for t in targets())}]"

    def call(method, *arguments):
        return f".{method}{pick(*_layouts(arguments))}"

    def node(name):
        action = pick(
            name, "partial(Worker.run, None)", "lambda state: {}", "Worker().run", "ToolNode([])"
        )
        return pick(
            call("add_node", name),
            call("add_node", spelled(name), action),
            call("add_node", f"node={spelled(name)}", f"action={action}", "defer=True"),
            call("add_node", spelled(name), action, f"destinations=({spelled(targets()[0])},)"),
        )

    def edge(index, name):
        ends = [spelled(target) for target in targets()]
        mapping = ", ".join(f"{key}: {end}" for key, end in enumerate(ends))
        return pick(
            call("add_edge", spelled(name), ends[0]),
            call("add_edge", f"[{spelled(name)}, {spelled(names[0])}]", ends[0]),
            call("set_finish_point", spelled(name)),
            call("add_conditional_edges", spelled(name), f"route_{index}"),
            call("add_conditional_edges", spelled(name), f"route_{index}", f"{{{mapping}}}"),
            call(
                "add_conditional_edges",
                spelled(name),
                "lambda state: 0",
                f"path_map=[{', '.join(ends)}]",
            ),
        )

    definitions = ["class Step(StrEnum):", *(f"    S{i} = {n!r}" for i, n in enumerate(names))]
    for index, name in enumerate(names):
        returns = pick("", " -> dict", f" -> Command[{literal()}]")
        definitions += [
            f"NAME_{index} = {name!r}",
            f"{pick('', 'async ')}def {name}(state){returns}:\n    return {{}}",
            f"def route_{index}(state) -> {pick(literal(), repr(literal()))}:\n    return state",
        ]
    home, depth, builder = pick(*HOMES)
    together = draw(st.integers(0, min(2, len(names))))
    grouped, single = ", ".join(names[:together]), names[together:]
    statements = [
        pick(
            f"{builder}.add_sequence([{grouped}])",
            f"for action in [{grouped}]:\n    {builder}.add_node(action.__name__, action)",
        )
    ][:together]
    links = [*map(node, single), *(edge(*pair) for pair in enumerate(names))]
    links.append(
        pick(
            call("add_edge", "START", spelled(names[0])), call("set_entry_point", spelled(names[0]))
        )
    )
    if draw(st.booleans()):
        statements.append(f"(\n    {builder}\n{indent(chr(10).join(links), '    ')}\n)")
    else:
        statements += [builder + link + pick("", "  # note", "\n# more") for link in links]
    body = indent("\n".join(statements), "    " * depth)
    text = "\n".join(
        [IMPORTS, *definitions, home.format(cls=pick("StateGraph", "GraphBuilder"), body=body)]
    )
    return text.replace("    ", pick("    ", "\t", "  ")) + pick("", "\n")


# Little else than what edits touch, so that most random changes land on that.
WIRED = """\
from langgraph.graph import END, START, StateGraph

from app.evaluation import brief, cited as sourced
from studio.runtime import create_server
from studio.runtime.flow import (
    Criterion,
    ForbiddenTools,
    GraphBuilder,
    JsonSchema,
    evaluated,  # for plain graphs
    harnessed,
)

def f(state): return {}

inner = StateGraph(dict).add_node("a", evaluated(f, evaluators=[brief], when="final"))
inner.add_sequence([("b", f), ("c", evaluated(f, evaluators=(sourced,)))]).add_edge(START, "a")
b = GraphBuilder(dict)
b.node("one", f, evaluators=[sourced, brief], evaluator_timeout_seconds=2.5, input_key="text")
b.node(
    "two",
    harnessed(
        f,
        criteria=[Criterion("a", "A.", 2), Criterion(name="b", description="B.", strategy=brief)],
        threshold=0.5,
        gates=[ForbiddenTools(["pay", "send"]), JsonSchema({"type": "object"})],
    ),
)
b.node("three", inner.compile()).edge(START, "one").edge(["one", "two"], "three").edge("two", END)
graph = b.compile()
app = create_server(card={"name": "bot"}, agent=f, evaluators=[brief])
"""
