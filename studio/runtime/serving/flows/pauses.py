"""A flow's `interrupt()` as a question, and the caller's reply as its value."""

from typing import Any

from studio.runtime.serving.parts import as_data_part, plain_json
from studio.runtime.serving.turns import AgentRequest, InputRequired

BREAKPOINT = "The flow has paused. Send any message to let it go on."
"""Asked at an `interrupt_before` or `interrupt_after`, which has no value."""


def question_of(value: object) -> InputRequired:
    if isinstance(value, str):
        return InputRequired(value)
    if value is None:
        return InputRequired("The flow needs your input.")
    part = as_data_part(plain_json(value))
    texts = (part.get(name) for name in ("question", "message"))
    return InputRequired(next((text for text in texts if isinstance(text, str)), ""), part)


def resume_value(request: AgentRequest) -> Any:
    """The text, or the fields of the data parts. `{"value": x}` stands for x, such as False."""
    fields = {name: value for part in request.data for name, value in part.items()}
    if fields.keys() == {"value"}:
        return fields["value"]
    if not fields and not request.files:
        return request.text
    beside = {"text": request.text, "files": list(request.files)}
    return {name: value for name, value in beside.items() if value} | fields
