"""Whether the flow as it is now can go on from an earlier run's checkpoints.

Where it can't, LangGraph finds nothing to do and returns, which would pass for a completed run.
"""

from collections.abc import Iterable

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot

from studio.playground.worker.checkpoints import address
from studio.playground.worker.code import RunProblem
from studio.playground.worker.loading import Runnable

_ADVICE = "Undo that, or re-run from an earlier node."


def graph_around(graph: Runnable, path: str) -> Runnable | None:
    """The graph that the node is in, unless a function hides it. The node must still be there."""
    if path in graph.nodes:
        return graph
    for name, node in graph.nodes.items():
        if path.startswith(f"{name}/"):
            match node.subgraphs:
                case [Pregel() as inner]:
                    return graph_around(inner, path.removeprefix(f"{name}/"))
            return None
    raise RunProblem("node_gone", f"The flow no longer has the node {path}.")


def require_joins(
    saver: BaseCheckpointSaver[str], thread: str, namespace: str, graph: Runnable | None
) -> None:
    """A join's channel is named after its branches, so an edited one forgets who has arrived."""
    saved = saver.get_tuple(address(thread, namespace))
    for name, arrived in saved.checkpoint["channel_values"].items() if saved and graph else ():
        if name.startswith("join:") and arrived and graph and name not in graph.channels:
            raise _rewired(name.rpartition(":")[2])


def require_questions(state: StateSnapshot, ids: Iterable[str], node: str) -> None:
    """An interrupt's id derives from the edges into its node."""
    if not state.tasks or not {i.id for task in state.tasks for i in task.interrupts} >= set(ids):
        raise _rewired(node)


def _rewired(node: str) -> RunProblem:
    return RunProblem("flow_changed", f"The edges into {node} have changed since. {_ADVICE}")
