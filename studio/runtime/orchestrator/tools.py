"""What a controller may call: local tools and child agents."""

import inspect
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_function
from pydantic import BaseModel, ValidationError

from studio.runtime.bounded_json import bounded_text
from studio.runtime.evaluation.outputs import RuntimeOutput
from studio.runtime.orchestrator.checks import OrchestratorConfigError, checked_name
from studio.runtime.serving.parts import Content, as_data_part, checked_content

MAX_RESULT_CHARS = 32_000

_RESERVED = ("args", "callbacks", "config", "run_manager")
_CHILD_PARAMETERS = {
    "type": "object",
    "properties": {"text": {"type": "string", "description": "All that the agent needs to know."}},
    "required": ["text"],
}


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    local: BaseTool | None = None
    """None for a child agent."""

    def objection_to(self, arguments: Mapping[str, Any]) -> str | None:
        """Why a call can't be made. Found beforehand, it is known to have had no effect."""
        known = self.parameters.get("properties", {})
        if not self.parameters.get("additionalProperties") and (
            unknown := [name for name in arguments if name not in known]
        ):
            return f"It has no argument {unknown[0]!r}."
        if self.local is None:
            text = arguments.get("text")
            return None if isinstance(text, str) and text.strip() else "It needs a `text`."
        schema = self.local.tool_call_schema
        try:
            if isinstance(schema, type) and issubclass(schema, BaseModel):
                schema.model_validate(arguments)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, it['loc']))}: {it['msg']}." for it in error.errors())
            return " ".join(faults)
        return None


def local_tool(given: object) -> Tool:
    if isinstance(given, BaseTool):
        tool = given
    elif inspect.isfunction(given) or inspect.ismethod(given):
        if not given.__name__.isidentifier():
            raise OrchestratorConfigError("A tool needs a name, so it can't be a lambda.")
        if taken := [name for name in inspect.signature(given).parameters if name in _RESERVED]:
            raise OrchestratorConfigError(
                f"The tool `{given.__name__}` has a parameter `{taken[0]}`, a name that LangChain "
                "keeps for itself. Rename it."
            )
        body: dict[str, Any] = {
            "coroutine" if inspect.iscoroutinefunction(given) else "func": given
        }
        description = inspect.getdoc(given) or given.__name__
        tool = StructuredTool.from_function(**body, description=description)
    else:
        raise OrchestratorConfigError(
            f"A tool is a function or a LangChain tool, not {type(given).__name__}."
        )
    parameters = convert_to_openai_function(tool).get("parameters", {})
    return Tool(checked_name("A tool's name", tool.name), tool.description, parameters, tool)


def child_tool(alias: str, purpose: str) -> Tool:
    return Tool(alias, purpose or f"Asks the agent {alias}.", _CHILD_PARAMETERS)


def content_of(returned: object) -> Content:
    """Raise TypeError or ValueError for what JSON can't hold."""
    if isinstance(returned, RuntimeOutput):
        return checked_content(returned.text, returned.data, returned.files)
    if isinstance(returned, str):
        return checked_content(returned)
    if isinstance(returned, BaseModel):
        returned = returned.model_dump(mode="json")
    return Content() if returned is None else checked_content("", as_data_part(returned))


def without_bytes(content: Content) -> Content:
    files = tuple({k: v for k, v in file.items() if k != "base64"} for file in content.files)
    return Content(content.text, content.data, files)


def observable(content: Content) -> Content:
    """Small enough for a prompt and a checkpoint."""
    content = without_bytes(content)
    data = json.dumps(content.data, ensure_ascii=False) if content.data else ""
    if len(content.text) + len(data) <= MAX_RESULT_CHARS:
        return content
    cut = bounded_text(f"{content.text}\n{data}".strip(), MAX_RESULT_CHARS)
    return Content(f"{cut}\n[The rest was cut.]", (), content.files)
