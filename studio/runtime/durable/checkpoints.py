"""LangGraph's SQLite checkpointer, for async runs on any event loop."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.sqlite import SqliteSaver

T = TypeVar("T")


class ThreadedSaver(SqliteSaver):
    """LangGraph's own async saver belongs to the loop that made it, and must be closed there."""

    def __init__(
        self, connection: sqlite3.Connection, serde: SerializerProtocol, thread: Executor
    ) -> None:
        super().__init__(connection, serde=serde)
        self._thread = thread

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self._run(partial(self.get_tuple, config))

    async def alist(self, *arguments: Any, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await self._run(lambda: [*self.list(*arguments, **options)]):
            yield saved

    async def aput(self, *arguments: Any, **options: Any) -> RunnableConfig:
        return await self._run(partial(self.put, *arguments, **options))

    async def aput_writes(
        self, config: RunnableConfig, writes: Any, task_id: str, task_path: str = ""
    ) -> None:
        await self._run(partial(self.put_writes, config, writes, task_id, task_path))

    async def adelete_thread(self, thread_id: str) -> None:
        await self._run(partial(self.delete_thread, thread_id))

    async def _run(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)
