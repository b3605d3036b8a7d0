"""A chat turn's messages: as they stream, and as they stand in the state afterwards."""

from collections.abc import Mapping
from typing import Any

from studio.playground.protocol import Said, Streamed
from studio.playground.worker.values import to_json
from studio.runtime.evaluation.messages import Message, newest_first, read_message
from studio.runtime.langchain_run import node_path

MAX_TEXT = 100_000
MAX_MESSAGES = 200


def streamed(chunk: object, metadata: Mapping[str, Any]) -> Streamed | None:
    message = read_message(chunk)
    if message is None or message.role != "ai" or not message.text:
        return None
    node = node_path(metadata.get("langgraph_checkpoint_ns", ""))
    return Streamed(str(message.id), node, message.text[:MAX_TEXT])


def said_after(output: object, message_id: str) -> tuple[Said, ...]:
    """If the flow has dropped the turn's own message, the last human one stands in for it."""
    messages = list(newest_first(_state(output).get("messages")))
    own = (index for index, message in enumerate(messages) if message.id == message_id)
    human = (index for index, message in enumerate(messages) if message.role == "human")
    count = next(own, next(human, len(messages)))
    return tuple(map(_said, reversed(messages[: min(count, MAX_MESSAGES)])))


def answer_in(output: object) -> str:
    """The reply, if the state ends in one."""
    state = _state(output)
    last = next(newest_first(state.get("messages")), None)
    text = last.text if last and last.role == "ai" else state.get("output_text")
    return text[:MAX_TEXT] if isinstance(text, str) else ""


def _state(output: object) -> Mapping[str, Any]:
    return output if isinstance(output, Mapping) else {"messages": output}


def _said(message: Message) -> Said:
    calls = [{"name": call.get("name"), "args": call.get("args")} for call in message.tool_calls]
    return Said(message.role, message.text[:MAX_TEXT], to_json(calls) or None)  # type: ignore[arg-type]
