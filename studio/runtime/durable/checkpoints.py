"""Async methods for one of LangGraph's blocking checkpointers, on any event loop."""

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple


class ThreadedSaver(BaseCheckpointSaver[str]):
    """LangGraph's own async savers belong to the loop that made them, and must be closed there."""

    run: Callable[[Callable[[], Any]], Awaitable[Any]]

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        saved: CheckpointTuple | None = await self.run(partial(self.get_tuple, config))
        return saved

    async def alist(self, *arguments: Any, **options: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await self.run(lambda: [*self.list(*arguments, **options)]):
            yield saved

    async def aput(self, *arguments: Any, **options: Any) -> RunnableConfig:
        config: RunnableConfig = await self.run(partial(self.put, *arguments, **options))
        return config

    async def aput_writes(
        self, config: RunnableConfig, writes: Any, task_id: str, task_path: str = ""
    ) -> None:
        await self.run(partial(self.put_writes, config, writes, task_id, task_path))

    async def adelete_thread(self, thread_id: str) -> None:
        await self.run(partial(self.delete_thread, thread_id))
