"""From what an agent returned to how its turn ends."""

from collections.abc import Iterable, Mapping

from studio.runtime.evaluation.messages import newest_first, read_message
from studio.runtime.evaluation.outputs import (
    AgentCallResult,
    ObservedAgentCallResult,
    Part,
    RuntimeOutput,
)
from studio.runtime.evaluation.projection import project
from studio.runtime.evaluation.states import fields_of
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.serving.turns import Completed, InputRequired, TurnEnd

STATED_FIELDS = ("output_text", "output_data", "output_files", "output")


def turn_end(returned: object) -> TurnEnd:
    if isinstance(returned, InputRequired):
        return returned
    result = returned.result if isinstance(returned, ObservedAgentCallResult) else returned
    if isinstance(result, AgentCallResult) and result.input_required:
        return InputRequired(result.text, result.data_parts, result.files)
    if isinstance(result, Mapping) and result.get("__interrupt__"):
        raise TypeError(
            "The agent returned the state of a flow that has paused. Serve the compiled flow "
            "itself, or return InputRequired with its question."
        )
    answer = answer_in(result)
    if not answer and (is_unread(result) or not _may_be_empty(result)):
        raise TypeError(
            f"The agent returned a {type(result).__name__} with no answer in it. Return a str, a "
            "RuntimeOutput, an AI message, or a mapping with output_text, output_data or "
            "output_files. To send a mapping as data, return RuntimeOutput(data=...)."
        )
    return Completed(answer, returned)


def answer_in(output: object) -> Content:
    """What evaluators would read in an output, less a message's tool calls."""
    seen = project(output, None).context
    is_stated = isinstance(output, RuntimeOutput | AgentCallResult)
    data = seen.output_data if is_stated else _without_calls(seen.output_data)
    return checked_content(seen.output_text, data, seen.output_files)


def is_unread(output: object) -> bool:
    return project(output, None).context.output_unread


def _without_calls(parts: Iterable[Part]) -> list[Part]:
    return [part for part in parts if part.get("type") not in ("tool_call", "invalid_tool_call")]


def _may_be_empty(output: object) -> bool:
    if output is None or isinstance(output, str | RuntimeOutput | AgentCallResult):
        return True
    if (fields := fields_of(output)) is not None and read_message(output) is None:
        return any(name in fields for name in (*STATED_FIELDS, "messages"))
    return any(message.role == "ai" for message in newest_first(output))
