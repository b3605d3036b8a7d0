"""What a registry is."""

from collections.abc import Awaitable
from dataclasses import dataclass, field

from studio.runtime.config import LLMConfig
from studio.runtime.models.errors import RegistryError


@dataclass(frozen=True, slots=True)
class AgentAddress:
    url: str
    token: str | None = field(default=None, repr=False)


class Registry:
    """Override what yours knows, sync or async. Each id is looked up once, on its own thread."""

    def model(self, id: str) -> LLMConfig | Awaitable[LLMConfig]:
        raise RegistryError(f"{type(self).__name__} has no model {id!r}.")

    def prompt(self, id: str) -> str | Awaitable[str]:
        raise RegistryError(f"{type(self).__name__} has no prompt {id!r}.")

    def agent(self, id: str) -> AgentAddress | Awaitable[AgentAddress]:
        raise RegistryError(f"{type(self).__name__} has no agent {id!r}.")
