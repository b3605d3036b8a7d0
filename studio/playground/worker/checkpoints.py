"""The Playground's checkpointer. It stands in for the project's own, and sees each route taken."""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.constants import END, START
from langgraph.types import Send as SendToNode

from studio.playground.protocol import Routed
from studio.playground.worker.channel import Send
from studio.playground.worker.visits import Visits, node_path

_UNFINISHED = {"__error__", "__interrupt__"}


class RouteWatchingSaver(InMemorySaver):
    """A task's writes are the only record of which node led to which."""

    def __init__(self, visits: Visits, send: Send) -> None:
        super().__init__(serde=_ByReference())
        self._visits = visits
        self._send = send
        self._seen: set[Routed] = set()

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        super().put_writes(config, writes, task_id, task_path)
        scope = node_path(config["configurable"].get("checkpoint_ns", ""))
        prefix = f"{scope}/" if scope else ""
        visit = self._visits.of_task(task_id)
        source = visit[0] if visit else prefix + START if task_path.endswith(START) else None
        if source is None or any(channel in _UNFINISHED for channel, _ in writes):
            return
        for target in list(_targets(writes)) or [END]:
            if (route := Routed(source, prefix + target)) not in self._seen:
                self._seen.add(route)
                self._send(route)


class _ByReference:
    """Keeps values as they are: a flow that has no checkpointer needn't be serialisable."""

    def __init__(self) -> None:
        self._values: dict[bytes, Any] = {}

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        key = str(id(obj)).encode()
        self._values[key] = obj
        return "reference", key

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return self._values[data[1]]


def _targets(writes: Sequence[tuple[str, Any]]) -> Iterator[str]:
    for channel, value in writes:
        if channel.startswith(("branch:to:", "join:")):
            yield channel.rpartition(":")[2]
        elif isinstance(value, SendToNode):
            yield value.node
