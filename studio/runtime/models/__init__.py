"""Calling a model, and the registry that gives names to models, prompts and agents."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = [
    "AgentAddress",
    "FileRegistry",
    "ModelError",
    "ModelReply",
    "Registry",
    "RegistryError",
    "complete",
    "resolve_agent",
    "resolve_model",
    "resolve_prompt",
    "set_registry",
]

if TYPE_CHECKING:
    from studio.runtime.models.chat import complete
    from studio.runtime.models.completion import ModelReply
    from studio.runtime.models.errors import ModelError, RegistryError
    from studio.runtime.models.file_registry import FileRegistry
    from studio.runtime.models.registry import AgentAddress, Registry
    from studio.runtime.models.resolving import (
        resolve_agent,
        resolve_model,
        resolve_prompt,
        set_registry,
    )
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "AgentAddress": "registry",
            "FileRegistry": "file_registry",
            "ModelError": "errors",
            "ModelReply": "completion",
            "Registry": "registry",
            "RegistryError": "errors",
            "complete": "chat",
            "resolve_agent": "resolving",
            "resolve_model": "resolving",
            "resolve_prompt": "resolving",
            "set_registry": "resolving",
        },
    )
