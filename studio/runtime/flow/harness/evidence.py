"""The evidence that a harness was told to show its judge, and nothing else of the state."""

import json
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from pydantic_core import to_jsonable_python

from studio.runtime.evaluation.judging.errors import EvidenceUnavailableError
from studio.runtime.evaluation.judging.evidence import EvidenceItem, gather_evidence
from studio.runtime.evaluation.messages import read_message
from studio.runtime.evaluation.states import field_value
from studio.runtime.flow.harness.drafts import Draft
from studio.runtime.flow.harness.policy import HarnessPolicy
from studio.runtime.flow.harness.requests import Request
from studio.runtime.flow.harness.wording import is_tool_result, update_fields


async def chosen_evidence(
    policy: HarnessPolicy, request: Request, draft: Draft, own_messages: Sequence[Any]
) -> dict[str, str]:
    """Texts by id. `own_messages` are those that the visit has made."""
    if (key := policy.evidence_key) is None:
        return await gather_evidence(policy.evidence or (), draft.context)
    items: Sequence[str | EvidenceItem]
    if key == request.chat_key:
        items = _tool_results([*request.messages, *own_messages])
    elif key in (fields := {**request.fields, **update_fields(draft.update)}):
        value = field_value(fields, key)
        listed = value if isinstance(value, list | tuple) else [value]
        items = _with_own_ids(listed) or list(map(_item, listed))
    else:
        raise EvidenceUnavailableError(f"The state has no {key!r}, which evidence_key names.")
    present = [each for each in items if not isinstance(each, str) or each.strip()]
    return await gather_evidence(present, draft.context)


def _tool_results(messages: Sequence[Any]) -> list[str]:
    """Those since the last human message."""
    read = [(each, message) for each in reversed(messages) if (message := read_message(each))]
    latest = takewhile(lambda pair: pair[1].role != "human", read)
    return [message.text for each, message in latest if is_tool_result(each)][::-1]


def _with_own_ids(values: Sequence[Any]) -> list[EvidenceItem]:
    """Only if each has just an `id` of its own and a `text`, so that nothing is left out."""
    items = [
        EvidenceItem(each["id"], each["text"])
        for each in values
        if isinstance(each, Mapping)
        and each.keys() == {"id", "text"}
        and all(isinstance(part, str) and part.strip() for part in each.values())
    ]
    return items if len({each.id for each in items}) == len(values) else []


def _item(value: Any) -> str | EvidenceItem:
    if value is None or isinstance(value, str | EvidenceItem):
        return value or ""
    if isinstance(text := getattr(value, "page_content", None), str):
        return text
    try:
        return json.dumps(to_jsonable_python(value), ensure_ascii=False)
    except ValueError:
        raise EvidenceUnavailableError(f"A {type(value).__name__} is no evidence.") from None
