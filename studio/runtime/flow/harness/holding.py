"""A visit's place in the inbox. What it holds is kept there, and in no checkpoint of the flow."""

from dataclasses import dataclass
from typing import Any, Literal

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.base import SerializerProtocol
from pydantic import TypeAdapter

from studio.runtime.flow.harness.gates import Usage
from studio.runtime.flow.harness.record import HarnessRecord, HarnessStopped
from studio.runtime.verification.engine import Progress
from studio.runtime.verification.review.desk import current_desk
from studio.runtime.verification.review.records import Held, Review


@dataclass(frozen=True, slots=True, kw_only=True)
class Standing:
    """How far a visit had come when it began to wait."""

    version: Literal[1] = 1
    record: HarnessRecord
    progress: Progress
    usage: tuple[Usage, ...]
    corrections: dict[str, str]
    key: str
    has_message: bool


@dataclass(frozen=True, slots=True)
class Kept:
    standing: Standing
    transcript: list[Any]
    update: Any


_STANDING = TypeAdapter(Standing)


class Holds:
    """LangGraph runs a resumed node from its start, under the same task id. That is the key."""

    def __init__(self, config: RunnableConfig, *also: str) -> None:
        settings = config.get("configurable", {})
        self._serde = _lasting_serde(settings.get("__pregel_checkpointer"))
        self._thread = str(settings.get("thread_id"))
        self._key = (self._thread, settings.get("checkpoint_ns"), *also)
        self._desk = current_desk()
        self._count = 0

    @property
    def next_id(self) -> str:
        return self._desk.review_id(*self._key, self._count)

    @property
    def has_one_runner(self) -> bool:
        """Whether a second pass can only be a replay, which must get the same answer again."""
        return bool(self._desk.owner.task_id or self._desk.owner.run_id)

    async def latest(self) -> Review | None:
        latest = None
        while review := await self._desk.find(self.next_id):
            latest, self._count = review, self._count + 1
        return latest

    async def hold(self, held: Held, kept: Kept) -> None:
        standing = _STANDING.dump_json(kept.standing)
        try:
            kind, data = self._serde.dumps_typed([standing, kept.transcript, kept.update])
        except Exception as error:
            raise _not_kept("could not be stored, as a checkpoint can't hold it") from error
        packed = kind.encode() + b"\0" + data
        await self._desk.hold(self.next_id, held, kept=packed, thread_id=self._thread)

    async def kept(self, review: Review) -> Kept:
        kind, _, data = (await self._desk.kept(review.id) or b"").partition(b"\0")
        try:
            standing, *rest = self._serde.loads_typed((kind.decode(), data))
            return Kept(_STANDING.validate_json(standing), *rest)
        except Exception as error:
            raise _not_kept("can't be read by the code as it is now") from error

    async def take(self, review: Review) -> bool:
        return await self._desk.take(review.id)


def _lasting_serde(saver: object) -> SerializerProtocol:
    """The checkpointer's own, so that what it encrypts or refuses to load, we do too."""
    if lasting := getattr(saver, "lasting_serde", None):
        return lasting  # type: ignore[no-any-return]
    if not isinstance(saver, BaseCheckpointSaver) or isinstance(saver, InMemorySaver):
        raise HarnessStopped(
            "This harness can hold an answer for a person, and so needs a durable store. Serve "
            "the flow with create_server(), or compile it with a SQLite or PostgreSQL "
            'checkpointer. To hold nothing, set on_exhausted="fail" and on_bypassed="fail".',
            code="HARNESS_NEEDS_DURABLE_STORE",
        )
    return saver.serde


def _not_kept(why: str) -> HarnessStopped:
    return HarnessStopped(f"The held answer {why}.", code="HARNESS_NOT_KEPT")
