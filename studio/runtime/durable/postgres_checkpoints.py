"""LangGraph's PostgreSQL checkpointer, on the connection that holds its worker's lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import ChannelVersions, Checkpoint, CheckpointMetadata
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.serde.base import SerializerProtocol

from studio.runtime.durable.checkpoints import ThreadedSaver
from studio.runtime.durable.postgres_link import Link


@dataclass(frozen=True, slots=True)
class _Boxed:
    """LangGraph would store the value as JSONB, which has no NUL or NaN and forgets an enum."""

    value: object


class LinkedSaver(ThreadedSaver, PostgresSaver):
    def __init__(self, link: Link, serde: SerializerProtocol) -> None:
        PostgresSaver.__init__(self, link.raw, serde=serde)
        self._link = link

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        values = {name: _boxed(value) for name, value in checkpoint["channel_values"].items()}
        return super().put(config, {**checkpoint, "channel_values": values}, metadata, new_versions)

    def _dump_blobs(
        self, thread_id: str, checkpoint_ns: str, values: dict[str, Any], versions: ChannelVersions
    ) -> Any:
        bare = {name: it.value if isinstance(it, _Boxed) else it for name, it in values.items()}
        return super()._dump_blobs(thread_id, checkpoint_ns, bare, versions)

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Any]:
        with self._link.used(), super()._cursor(pipeline=pipeline) as cursor:
            yield cursor


def _boxed(value: object) -> object:
    is_inlined = isinstance(value, str | int | float)
    return _Boxed(value) if is_inlined and type(value) not in (bool, int) else value
