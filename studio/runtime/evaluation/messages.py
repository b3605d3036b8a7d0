"""Chat messages in each form that LangChain accepts: objects, dicts, pairs and strings."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from studio.runtime.evaluation.outputs import Part
from studio.runtime.langchain_run import loaded_instance

_ROLES = {
    **dict.fromkeys(("human", "user", "HumanMessageChunk"), "human"),
    **dict.fromkeys(("ai", "assistant", "AIMessageChunk"), "ai"),
    **dict.fromkeys(("system", "developer", "tool", "function", "remove"), "other"),
}
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_TOOL_BLOCKS = ("tool_call", "tool_use")
_FILE_BLOCKS = (
    *("audio", "document", "file", "image", "image_url", "text-plain", "video"),
    *("input_audio", "input_file", "input_image"),
)


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    """`human`, `ai` or `other`."""
    content: object
    id: object = None
    calls: Sequence[object] = ()

    @property
    def text(self) -> str:
        return content_text(self.content)

    @property
    def files(self) -> tuple[Part, ...]:
        return tuple(_blocks(self.content, _FILE_BLOCKS))

    @property
    def tool_calls(self) -> tuple[Part, ...]:
        # A provider's content blocks repeat the calls that the message lists.
        calls = self.calls or list(_blocks(self.content, _TOOL_BLOCKS))
        return tuple(_tool_call(call) for call in calls if isinstance(call, Mapping))


def read_message(value: Any) -> Message | None:
    """The message that an object, a dict or a `(role, content)` pair stands for, if any."""
    if loaded_instance(value, "langchain_core.messages.base", "BaseMessage"):
        role = _role(getattr(value, "role", None)) or _role(value.type) or "other"
        calls = [*getattr(value, "tool_calls", ()), *getattr(value, "invalid_tool_calls", ())]
        return Message(role, value.content, value.id, calls)
    if isinstance(value, Mapping):
        named = _role(value.get("role", value.get("type")))
        if named is None or not ("content" in value or "tool_calls" in value):
            return None
        listed = value.get("tool_calls")
        calls = list(listed) if isinstance(listed, list | tuple) else []
        return Message(named, value.get("content"), value.get("id"), calls)
    if isinstance(value, tuple | list) and len(value) == 2 and (named := _role(value[0])):
        return Message(named, value[1])
    return None


def newest_first(messages: Any) -> Iterator[Message]:
    """Read a `messages` field backwards. As in LangGraph, a bare string is a human's."""
    several = isinstance(messages, list | tuple) and read_message(messages) is None
    for item in reversed(messages) if several else [messages]:
        if message := Message("human", item) if isinstance(item, str) else read_message(item):
            yield message


def content_text(content: object) -> str:
    """A string, or the text blocks of a list joined. Reasoning blocks are not the answer."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list | tuple):
        return ""
    return "".join(_block_text(block) for block in content)


def _role(name: object) -> str | None:
    return _ROLES.get(name) if isinstance(name, str) else None


def _block_text(block: object) -> str:
    if isinstance(block, Mapping) and block.get("type") in _TEXT_BLOCKS:
        block = block.get("text")
    return block if isinstance(block, str) else ""


def _blocks(content: object, kinds: Sequence[str]) -> Iterator[Part]:
    if isinstance(content, list | tuple):
        yield from (b for b in content if isinstance(b, Mapping) and b.get("type") in kinds)


def _tool_call(call: Part) -> Part:
    """One shape, LangChain's, for its own calls and for OpenAI's and Anthropic's."""
    if call.get("type") == "invalid_tool_call":
        return call
    function = call.get("function")
    if isinstance(function, Mapping):
        name, arguments = function.get("name"), function.get("arguments")
        if isinstance(arguments, str):
            with suppress(ValueError, RecursionError):
                arguments = json.loads(arguments)
    else:
        name, arguments = call.get("name"), call.get("args", call.get("input"))
    return {"name": name, "args": arguments, "id": call.get("id"), "type": "tool_call"}
