"""What a step's calls to models have cost."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from studio.runtime.models.watching import Watch
from studio.runtime.orchestrator.executor import AgenticExecutor
from studio.runtime.tracing.records import JudgeCall

_T = TypeVar("_T")
_BYTES_PER_TOKEN = 4


async def watched(watch: Watch, work: Awaitable[_T]) -> _T:
    async def watching() -> _T:
        watch.begin()
        return await work

    # In a task, as a watch lasts as long as its context.
    return await asyncio.create_task(watching())


def cost_of(watch: Watch, prices: AgenticExecutor) -> float:
    tokens = [_tokens(call) for each in watch.calls if (call := each.read()).http_status == 200]
    costs = (read * prices.input_price + said * prices.output_price for read, said in tokens)
    return sum(costs) / 1e6


def _tokens(call: JudgeCall) -> tuple[float, float]:
    """An endpoint that reports no usage is not free, so its text is counted."""
    asked = "".join(message.get("content", "") for message in call.messages)
    return (
        call.input_tokens or _estimate(asked),
        call.output_tokens or _estimate((call.reasoning or "") + (call.reply or "")),
    )


def _estimate(text: str) -> float:
    return len(text.encode(errors="replace")) / _BYTES_PER_TOKEN
