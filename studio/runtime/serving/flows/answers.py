"""Which part of a flow's final state is its answer. The rest never reaches the caller."""

from collections.abc import Mapping
from typing import Any

from langgraph.graph.state import CompiledStateGraph

from studio.runtime.evaluation.messages import read_message
from studio.runtime.evaluation.states import fields_of
from studio.runtime.serving.answers import STATED_FIELDS, answer_in, is_unread
from studio.runtime.serving.parts import Content, as_data_part, checked_content, plain_json
from studio.runtime.serving.turns import Completed

_USUAL_FIELDS = ("answer", "reply", "response", "structured_response", "messages", "result")


class AnswerRule:
    """Chosen from the flow's schema, so that a flow with no answer is refused at start-up."""

    def __init__(self, graph: object, output_key: str | None) -> None:
        self._has_fields = False
        self._stated: list[str] = []
        self._candidates: list[str] = []
        self._declared: list[str] = []
        if isinstance(graph, CompiledStateGraph) and graph.output_channels != "__root__":
            self._choose(graph, output_key)
        elif output_key is not None:
            self._has_fields, self._candidates = True, [output_key]

    @property
    def fields(self) -> list[str]:
        return [*self._stated, *self._candidates, *self._declared]

    def completed(self, state: object) -> Completed:
        values = fields_of(state) if self._has_fields else None
        if values is None:
            answer = _content_of(state)
            is_same = answer_in(state) == answer
            return Completed(answer, state if is_same else {"result": state, **_stated(answer)})
        answer = self._answer(values)
        output = {name: value for name, value in values.items() if name not in STATED_FIELDS}
        output |= {name: values[name] for name in self._stated if name in values}
        if answer_in({name: output.get(name) for name in (*STATED_FIELDS, "messages")}) != answer:
            # Evaluators must read the answer that the caller got.
            output.pop("output", None)
            if not answer.text:
                output.pop("messages", None)
            output |= _stated(answer)
        return Completed(answer, output)

    def _choose(self, graph: CompiledStateGraph[Any, Any, Any, Any], key: str | None) -> None:
        self._has_fields = True
        fields = list(graph.output_channels)
        if key is not None:
            if key not in fields:
                raise ValueError(f"output_key is {key!r}, but the flow gives {', '.join(fields)}.")
            self._candidates = [key]
            return
        self._stated = [name for name in STATED_FIELDS if name in fields]
        self._candidates = [name for name in _USUAL_FIELDS if name in fields]
        if self.fields:
            return
        if graph.builder.output_schema is graph.builder.state_schema:
            raise ValueError(
                f"Which of the flow's fields is its answer: {', '.join(fields)}? Name it with "
                "output_key, or give the flow an output_schema."
            )
        if len(fields) == 1:
            self._candidates = fields
        else:
            self._declared = fields

    def _answer(self, values: Mapping[str, Any]) -> Content:
        if self._declared:
            stated = {name: values[name] for name in self._declared if name in values}
            return checked_content("", stated or ())
        answer = answer_in({name: values.get(name) for name in self._stated})
        if not answer and "output" in self._stated:
            answer = _content_of(values.get("output"))
        if answer.text:
            return answer
        found = (_content_of(values.get(name), name) for name in self._candidates)
        rest = next(filter(None, found), Content())
        return Content(rest.text, answer.data + rest.data, answer.files + rest.files)


def _stated(answer: Content) -> dict[str, object]:
    data, files = list(answer.data), list(answer.files)
    return {"output_text": answer.text, "output_data": data, "output_files": files}


def _content_of(value: object, name: str = "") -> Content:
    """A value that is known to be the answer: what isn't text or messages is sent as data."""
    if value is None or (isinstance(value, list | tuple | dict) and not value):
        return Content()
    if isinstance(value, str):
        return answer_in(value)
    if answer := answer_in({"messages": value} if name == "messages" else value):
        return answer
    fields = fields_of(value) or {}
    items = value if isinstance(value, list) else [value]
    is_chat = name == "messages" or any(map(read_message, items))
    is_state = any(key in fields for key in (*STATED_FIELDS, "messages")) and not is_unread(value)
    if is_chat or is_state:
        return Content()
    return checked_content("", as_data_part(plain_json(value)))
