"""What the nodes pass to one another."""

from typing import Literal

from langgraph.graph import MessagesState


class SupportState(MessagesState):
    intent: Literal["question", "complaint"]
    language: Literal["en", "ko"]
    # The retrieved passages. Evaluators see a field of this name as `context.output_data`.
    output_data: list[dict[str, str]]
