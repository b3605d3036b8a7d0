"""Going on with a conversation whose state its own pydantic model refuses.

LangGraph stores a value before a node's input is checked, and then fails each later run on it.
"""

from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from pydantic import BaseModel, ValidationError


async def sound_start(graph: object, config: RunnableConfig) -> RunnableConfig:
    """Where a new task starts: at the thread's end, or before the task that spoilt its state."""
    if not isinstance(graph, CompiledStateGraph):
        return config
    saver, schemas = graph.checkpointer, graph.builder.schemas
    models = [each for each in schemas if isinstance(each, type) and issubclass(each, BaseModel)]
    if not models or not isinstance(saver, BaseCheckpointSaver):
        return config
    try:
        await graph.aget_state(config)
    except ValidationError:
        thread = config["configurable"]["thread_id"]
        root: RunnableConfig = {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
        for began in [each async for each in saver.alist(root, filter={"source": "input"})]:
            values = began.checkpoint["channel_values"]
            if began.parent_config and all(_holds(model, values) for model in models):
                return began.parent_config
        await saver.adelete_thread(thread)
    return config


def _holds(model: type[BaseModel], values: Mapping[str, Any]) -> bool:
    try:
        model.model_validate({name: values[name] for name in model.model_fields if name in values})
    except ValidationError as error:
        return all(each["type"] == "missing" for each in error.errors())
    return True
