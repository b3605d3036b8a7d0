"""The Playground's checkpointer. It stands in for the project's own, and keeps the journal."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy, deepcopy
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    copy_checkpoint,
)
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from studio.playground.worker.code import RunProblem
from studio.playground.worker.journal import Entry, Journal, Remembered, Saved, Wrote
from studio.playground.worker.packing import Lost, Packer, unpack
from studio.playground.worker.steps import Steps
from studio.runtime.hiding import without_keys

MAX_STORE_ITEMS = 100_000


class JournalSaver(InMemorySaver):
    def __init__(self, journal: Journal, steps: Steps) -> None:
        super().__init__(serde=_ByReference())
        self._journal = journal
        self._steps = steps
        self.lasting_serde = _Pickled()
        """Tells a harness that these checkpoints outlive the process, and how to keep its own."""

    def restore(self, thread: str, entries: Iterable[Entry]) -> None:
        for entry in entries:
            if isinstance(entry, Saved):
                values = {name: unpack(name, value) for name, value in entry.values.items()}
                checkpoint = cast(Checkpoint, entry.checkpoint | {"channel_values": values})
                config = address(thread, entry.namespace, entry.parent_id)
                super().put(config, checkpoint, unpack("metadata", entry.metadata), entry.versions)
                self._steps.saved(
                    entry.namespace, checkpoint["id"], values, entry.versions, tell=False
                )
            elif isinstance(entry, Wrote):
                writes = [(name, unpack(name, value)) for name, value in entry.writes]
                config = address(thread, entry.namespace, entry.checkpoint_id)
                super().put_writes(config, writes, entry.task_id, entry.task_path)
                self._steps.inherit(entry.namespace, entry.task_id, writes)

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        """LangGraph changes the checkpoint that it loads, and ours are held by reference."""
        saved = super().get_tuple(config)
        return saved and saved._replace(checkpoint=copy_checkpoint(saved.checkpoint))

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        stored = super().put(config, checkpoint, metadata, new_versions)
        at, values, pack = config["configurable"], checkpoint["channel_values"], self._journal.pack
        saved = Saved(
            at["checkpoint_ns"],
            at.get("checkpoint_id"),
            {**checkpoint, "channel_values": {}},
            pack(metadata),
            dict(new_versions),
            {name: pack(values[name]) for name in new_versions if name in values},
        )
        self._journal.add(saved)
        self._steps.saved(saved.namespace, checkpoint["id"], values, new_versions, tell=True)
        return stored

    def put_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        super().put_writes(config, writes, task_id, task_path)
        at = config["configurable"]
        namespace = at.get("checkpoint_ns", "")
        # An exception may not unpickle, and LangGraph's own savers keep only its text too.
        packed = [
            (name, self._journal.pack(without_keys(repr(value)) if name == "__error__" else value))
            for name, value in writes
        ]
        self._journal.add(Wrote(namespace, at["checkpoint_id"], task_id, task_path, packed))
        self._steps.wrote(namespace, task_id, task_path, writes)


def address(thread: str, namespace: str, checkpoint_id: str | None = None) -> RunnableConfig:
    at = {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}
    return {"configurable": at}


def restore_store(store: BaseStore | None, entries: Iterable[Entry]) -> None:
    """A store in memory would forget between turns, as each has a process of its own."""
    remembered = [entry for entry in entries if isinstance(entry, Remembered)]
    if isinstance(store, InMemoryStore) and remembered:
        for namespace, key, packed in remembered[-1].items:
            value, present = _needed(unpack(key, packed)), store.get(namespace, key)
            if present is None or present.value != value:  # A put may pay for an embedding.
                store.put(namespace, key, value)


def private_store(store: BaseStore | None) -> BaseStore:
    """A copy of a store in memory, with what the project put in it as it was loaded."""
    if not isinstance(store, InMemoryStore):
        return store or InMemoryStore()
    own = copy(store)
    own._data, own._vectors = deepcopy(store._data), copy(store._vectors)
    # Putting its items again would pay for their embeddings. A vector is replaced, never changed.
    for namespace, items in store._vectors.items():
        own._vectors[namespace] = defaultdict(dict, {key: dict(it) for key, it in items.items()})
    return own


def keep_store(store: BaseStore | None, journal: Journal) -> None:
    if isinstance(store, InMemoryStore):
        items = store.search((), limit=MAX_STORE_ITEMS)
        journal.add(Remembered([(i.namespace, i.key, journal.pack(i.value)) for i in items]))


class _ByReference:
    """Keeps values as they are: a flow that has no checkpointer needn't be serialisable."""

    def __init__(self) -> None:
        self._values: dict[bytes, Any] = {}

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        key = str(id(obj)).encode()
        self._values[key] = obj
        return "reference", key

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return _needed(self._values[data[1]])


class _Pickled:
    def __init__(self) -> None:
        self._pack = Packer().pack

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        if isinstance(packed := self._pack(obj), str):
            raise ValueError(f"It {packed}.")
        return "playground", packed

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return _needed(unpack("held answer", data[1]))


def _needed(value: Any) -> Any:
    if isinstance(value, Lost):
        raise RunProblem("state_not_kept", f"The state's {value}. Run the flow from its start.")
    return value
