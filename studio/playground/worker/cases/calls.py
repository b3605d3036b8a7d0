"""Hearing the flow's calls of tools and child agents and, in a replay, standing in for them."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from functools import wraps
from itertools import count
from typing import Any, cast

from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tools import BaseTool
from langgraph.prebuilt import ToolNode
from pydantic import JsonValue

from studio.playground.protocol import Called, Calling
from studio.playground.worker.cases.line import Line
from studio.playground.worker.values import to_json
from studio.playground.worker.visits import current_visit
from studio.runtime.evaluation.attempt import evaluating
from studio.runtime.evaluation.outputs import AgentCallResult, ObservedAgentCallResult
from studio.runtime.serving.parts import as_data_part, checked_content
from studio.runtime.tracing.spans import observe

LineOf = Callable[[str], Line | None]
"""The case that calls the tool of this name. `None` while the project is being loaded."""

_CHILD = "agent:"
_ANSWER_FIELDS = {"text", "data", "files", "input_required"}

_in_a_call: ContextVar[bool] = ContextVar("in_a_call", default=False)
_batch: ContextVar[int | None] = ContextVar("batch", default=None)


class _Call:
    def __init__(self, line: Line, tool: str, parameters: Mapping[str, object]) -> None:
        self._line, self._tool = line, tool
        self._parameters = cast("dict[str, JsonValue]", to_json(parameters))
        self.replays = line.order.replays

    def make(self, real: Callable[[], Any], shown: Callable[[Any], object]) -> Any:
        with self._open() as calling:
            if self.replays:
                return self._line.wait_for(calling.number, calling)
            self._line.send(calling)
            return self._returned(calling, real(), shown)

    async def amake(
        self, real: Callable[[], Awaitable[Any]], shown: Callable[[Any], object]
    ) -> Any:
        with self._open() as calling:
            if self.replays:
                return await asyncio.wrap_future(self._line.ask(calling.number, calling))
            self._line.send(calling)
            return self._returned(calling, await real(), shown)

    def refuse(self) -> None:
        """The flow asked for it, though no tool will answer."""
        with self._open() as calling:
            self._line.send(calling)

    def _returned(self, calling: Calling, output: Any, shown: Callable[[Any], object]) -> Any:
        self._line.send(Called(calling.number, to_json(shown(output))))
        return output

    @contextmanager
    def _open(self) -> Iterator[Calling]:
        line = self._line
        line.require_open()
        number = next(line.call_numbers)
        line.open_calls.add(number)
        beside, token = tuple(line.open_calls - {number}), _in_a_call.set(True)
        try:
            lanes = _lanes(number)
            yield Calling(number, self._tool, self._parameters, current_visit(), lanes, beside)
        finally:
            _in_a_call.reset(token)
            line.open_calls.discard(number)


def _lanes(number: int) -> dict[str, str]:
    """Quick calls that are made in parallel may not overlap, so their place has to tell."""
    settings = (var_child_runnable_config.get() or {}).get("configurable", {})
    tasks = settings.get("checkpoint_ns", "")
    lanes = {
        str(step): tasks.removeprefix(around).lstrip("|").partition("|")[0]
        for around, step in settings.get("checkpoint_map", {}).items()
    }
    return lanes if (batch := _batch.get()) is None else lanes | {f"tools-{batch}": str(number)}


def _call_of(line_of: LineOf, tool: str, parameters: Callable[[], Any]) -> _Call | None:
    """What a tool or an evaluator calls is its own business, and no step of the flow's."""
    line = None if _in_a_call.get() or evaluating.get() else line_of(tool)
    return _Call(line, tool, parameters()) if line else None


def intercept_tools(line_of: LineOf) -> None:
    run, arun = BaseTool.run, BaseTool.arun

    def standing_in(tool: BaseTool, given: Any) -> BaseTool:
        call = _call_of(line_of, tool.name, lambda: _parameters(tool, given))
        return _stand_in(tool, call) if call else tool

    def run_heard(tool: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        return run(standing_in(tool, tool_input), tool_input, *args, **kwargs)

    async def arun_heard(tool: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        return await arun(standing_in(tool, tool_input), tool_input, *args, **kwargs)

    _replace(BaseTool, run=run_heard, arun=arun_heard)
    _number_batches()
    _hear_unknown_tools(line_of)


def _hear_unknown_tools(line_of: LineOf) -> None:
    validate = ToolNode._validate_tool_call

    def heard(node: ToolNode, asked: Any) -> Any:
        refusal = validate(node, asked)
        if refusal and (call := _call_of(line_of, asked["name"], lambda: asked["args"])):
            call.refuse()
        return refusal

    _replace(ToolNode, _validate_tool_call=heard)


def _stand_in(tool: BaseTool, call: _Call) -> BaseTool:
    """The tool but for its body, so that gates, validation and messages work as they do."""
    has_artifact = tool.response_format == "content_and_artifact"

    def shown(output: Any) -> object:
        return output[0] if has_artifact and isinstance(output, tuple) and output else output

    def given(output: Any) -> Any:
        return (output, None) if has_artifact and call.replays else output

    # LangChain reads from a body's signature whether to pass it the config.
    @wraps(tool._run)
    def body(*args: Any, **kwargs: Any) -> Any:
        return given(call.make(lambda: tool._run(*args, **kwargs), shown))

    @wraps(tool._arun)
    async def async_body(*args: Any, **kwargs: Any) -> Any:
        return given(await call.amake(lambda: tool._arun(*args, **kwargs), shown))

    def parsed(*args: Any, **kwargs: Any) -> Any:
        try:
            return tool._to_args_and_kwargs(*args, **kwargs)
        except Exception:
            call.refuse()
            raise

    twin = copy(tool)
    vars(twin).update(_run=body, _arun=async_body, _to_args_and_kwargs=parsed)
    return twin


def _parameters(tool: BaseTool, given: Any) -> Mapping[str, object]:
    if not isinstance(given, Mapping):
        return {next(iter(tool.args), "input"): given}
    without_injected = getattr(tool, "_filter_injected_args", dict)
    return cast("Mapping[str, object]", without_injected(dict(given)))


def _number_batches() -> None:
    """A `ToolNode` makes all of a message's calls in parallel."""
    invoke, ainvoke, numbers = ToolNode.invoke, ToolNode.ainvoke, count()

    @contextmanager
    def batch() -> Iterator[None]:
        token = _batch.set(next(numbers))
        try:
            yield
        finally:
            _batch.reset(token)

    @wraps(ainvoke)
    async def ainvoke_numbered(*args: Any, **kwargs: Any) -> Any:
        with batch():
            return await ainvoke(*args, **kwargs)

    _replace(ToolNode, invoke=batch()(invoke), ainvoke=ainvoke_numbered)


def intercept_children(line_of: LineOf) -> None:
    """Once the project is loaded, and only if it has what calls them."""
    if (module := sys.modules.get("studio.runtime.serving.client")) is None:
        return
    observed_call = module.AgentClient.observed_call

    async def heard(client: Any, text: str = "", *, name: str = "agent-call", **rest: Any) -> Any:
        def sent() -> object:
            parts = checked_content(text, rest.get("data", ()), rest.get("files", ()))
            return _stated(text=text, data=parts.data, files=parts.files)

        def real() -> Any:
            return observed_call(client, text, name=name, **rest)

        alias = name.removeprefix(_CHILD)
        if alias == name or (call := _call_of(line_of, alias, sent)) is None:
            return await real()
        if not call.replays:
            return await call.amake(real, lambda observed: _output_of(observed.result))
        with observe(name) as observation:
            return ObservedAgentCallResult(_result_of(await call.amake(real, str)), observation)

    _replace(module.AgentClient, observed_call=heard)


def _stated(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value or name == "text"}


def _output_of(result: AgentCallResult) -> object:
    said = _stated(
        text=result.text,
        data=result.data_parts,
        files=result.files,
        input_required=result.input_required,
    )
    return said if len(said) > 1 else result.text


def _result_of(output: Any) -> AgentCallResult:
    if isinstance(output, str):
        return AgentCallResult(output)
    if not (isinstance(output, dict) and "text" in output and output.keys() <= _ANSWER_FIELDS):
        return AgentCallResult("", (as_data_part(output),))
    said = checked_content(output["text"], output.get("data", ()), output.get("files", ()))
    return AgentCallResult(said.text, said.data, said.files, bool(output.get("input_required")))


def _replace(cls: type, **methods: object) -> None:
    for name, method in methods.items():
        setattr(cls, name, method)
