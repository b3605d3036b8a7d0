"""Small projects for tests, written as real files."""

from textwrap import dedent

POLICY = """\
from studio.runtime.evaluation import OutputReadyEvaluator, evaluator


@evaluator("short", threshold=0.8)
def short(context):
    return 0.75


ready = OutputReadyEvaluator()
"""

GRAPH = """\
from langgraph.graph import END, START, MessagesState, StateGraph


def answer(state):
    return {"messages": [("ai", "Hello.")]}


builder = StateGraph(MessagesState)
builder.add_node("answer", answer)  # the only step
builder.add_edge(START, "answer")
builder.add_edge("answer", END)
graph = builder.compile()
"""

PLAIN = {"app/__init__.py": "", "app/graph.py": GRAPH, "app/evaluation.py": POLICY}


def write_files(root, files):
    for path, content in files.items():
        target = root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return root


def contents(root):
    """The bytes of each file outside `.studio/`, and `None` for each folder."""
    places = {place.relative_to(root).as_posix(): place for place in root.rglob("*")}
    return {
        path: place.read_bytes() if place.is_file() else None
        for path, place in places.items()
        if path.partition("/")[0] != ".studio"
    }


def one_node(definition, wiring=""):
    """A project whose flow is the one function `work`, defined from line 1 of app/nodes.py."""
    graph = f"""\
        from langgraph.graph import MessagesState

        from app.evaluation import *
        from app.nodes import work
        from studio.runtime.flow import START, GraphBuilder

        builder = GraphBuilder(MessagesState)
        builder.node("work", work, {wiring})
        builder.edge(START, "work")
        graph = builder.compile()
        """
    return PLAIN | {"app/graph.py": graph, "app/nodes.py": definition}


# A model that says two words, and the third once the project has a file named `go`.
STREAMING = """\
import pathlib, time

from langchain_core.language_models import GenericFakeChatModel

class Model(GenericFakeChatModel):
    def _stream(self, *args, **kwargs):
        for chunk in super()._stream(*args, **kwargs):
            while chunk.text == "three" and not pathlib.Path("go").exists():
                time.sleep(0.01)
            yield chunk

def work(state):
    Model(messages=iter(["A private draft"])).with_config(tags=["nostream"]).invoke("")
    return {"messages": [Model(messages=iter(["One two three"])).invoke(state["messages"])]}
"""


SERVER = """\
from app.agent import agent
from studio.runtime import create_server

card = {"name": "bot"}


async def build_app():
    return await create_server(card=card, agent=agent)
"""


def served(definition, main=SERVER):
    """A project that serves the `agent` defined from line 1 of app/agent.py."""
    files = {"app/__init__.py": "", "app/evaluation.py": POLICY}
    return files | {"main.py": main, "app/agent.py": definition}
