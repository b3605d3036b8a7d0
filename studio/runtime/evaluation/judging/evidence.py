"""The evidence that an answer is checked against, in each form that it may be given."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from contextvars import copy_context
from dataclasses import dataclass
from itertools import count
from typing import TypeAlias

from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.judging.errors import EvidenceUnavailableError
from studio.runtime.evaluation.spec import is_async_callable
from studio.runtime.evaluation.workers import DaemonExecutor

MAX_ITEMS = 1_000


@dataclass(frozen=True, slots=True)
class EvidenceItem:
    """A passage, and the id by which the judge cites it."""

    id: str
    text: str


Evidence: TypeAlias = str | EvidenceItem | Sequence[str | EvidenceItem]
EvidenceSource: TypeAlias = Evidence | Callable[[EvaluationContext], Evidence | Awaitable[Evidence]]


async def gather_evidence(source: EvidenceSource, context: EvaluationContext) -> dict[str, str]:
    """Texts by id."""
    if not callable(source):
        return _by_id(source)
    try:
        found = (
            source(context) if is_async_callable(source) else await _on_a_thread(source, context)
        )
        if inspect.isawaitable(found):
            found = await found
    except EvidenceUnavailableError:
        raise
    except Exception as error:
        raise EvidenceUnavailableError(f"The adapter raised {type(error).__name__}.") from error
    return _by_id(found)


async def _on_a_thread(adapter: Callable[..., object], context: EvaluationContext) -> object:
    # Not the loop's own executor, for which a hung adapter would keep the process from ending.
    with DaemonExecutor() as thread:
        return await asyncio.wrap_future(thread.submit(copy_context().run, adapter, context))


def _by_id(evidence: object) -> dict[str, str]:
    if isinstance(evidence, str):
        evidence = [evidence] if evidence.strip() else []
    elif isinstance(evidence, EvidenceItem):
        evidence = [evidence]
    if not isinstance(evidence, Sequence) or isinstance(evidence, bytes | bytearray):
        raise _unsupported(evidence)
    if len(evidence) > MAX_ITEMS:
        raise EvidenceUnavailableError(f"There are over {MAX_ITEMS:,} pieces of evidence.")
    taken = [each.id for each in evidence if isinstance(each, EvidenceItem)]
    free_ids = (id for number in count(1) if (id := f"e{number}") not in taken)
    found: dict[str, str] = {}
    for place, each in enumerate(evidence, 1):
        item = EvidenceItem(next(free_ids), each) if isinstance(each, str) else each
        if not isinstance(item, EvidenceItem):
            raise _unsupported(item)
        if not all(isinstance(part, str) and part.strip() for part in (item.id, item.text)):
            raise EvidenceUnavailableError(f"Evidence {place} needs an id and a text, as strings.")
        if item.id in found:
            raise EvidenceUnavailableError(f"Evidence {place} has the id of an earlier one.")
        found[item.id] = item.text
    return found


def _unsupported(value: object) -> EvidenceUnavailableError:
    return EvidenceUnavailableError(
        f"Evidence is a string, an EvidenceItem or a list of those, not {type(value).__name__}."
    )
