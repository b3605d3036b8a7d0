"""An agentic program: a controller, what it may call, and its bounds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

from studio.runtime.config import LLMConfig
from studio.runtime.orchestrator.checks import (
    OrchestratorConfigError,
    checked_count,
    checked_name,
    checked_names,
    require_amount,
    require_function,
)
from studio.runtime.orchestrator.completion.gate import CompletionGate
from studio.runtime.serving.settings import require_positive

if TYPE_CHECKING:
    from studio.runtime.orchestrator.controller import ControllerState

MOST_STEPS = 100


@dataclass(frozen=True, slots=True)
class AgenticExecutor:
    """Whatever `read_only` doesn't name is taken to have side effects."""

    name: str
    _: KW_ONLY
    llm: LLMConfig | None = None
    """By default, the model that the CONTROLLER_* variables name."""
    instructions: str = ""
    prompt: str | None = None
    """A registry prompt's id, in place of `instructions`."""
    controller: "Callable[[ControllerState], object] | None" = None
    """Your own function, in place of a model."""
    tools: Sequence[object] = ()
    """Functions, LangChain tools, or the names of the workflow's tools."""
    agents: Sequence[str] | Mapping[str, str] = ()
    """Aliases, alone or with what each agent is for."""
    read_only: Sequence[str] = ()
    max_steps: int = 8
    max_tool_calls: int = 6
    timeout_seconds: float = 120.0
    """For each call of the controller or of a local tool."""
    max_seconds: float | None = None
    """For the whole turn, without the time that it waits for a person."""
    max_cost: float | None = None
    """For the whole turn, in the currency of the prices."""
    input_price: float = 0.0
    """Of a million tokens, as `output_price` is."""
    output_price: float = 0.0
    max_repeated_failures: int | None = None
    completion_gate: CompletionGate | None = None

    def __post_init__(self) -> None:
        checked_name("A program's name", self.name)
        checked_count("max_steps", self.max_steps, 1, MOST_STEPS)
        checked_count("max_tool_calls", self.max_tool_calls, 0, MOST_STEPS)
        checked_names("read_only", self.read_only)
        described = isinstance(self.agents, Mapping)
        checked_names("agents", list(self.agents) if described else self.agents)
        if not all(isinstance(purpose, str) for purpose in self.children.values()):
            raise OrchestratorConfigError("agents maps each alias to a sentence about the agent.")
        if not isinstance(self.tools, list | tuple):
            raise OrchestratorConfigError("tools must be a list.")
        try:
            require_positive("timeout_seconds", self.timeout_seconds)
        except (TypeError, ValueError) as error:
            raise OrchestratorConfigError(str(error)) from None
        self._require_one_controller()
        self._require_usable_limits()
        if not isinstance(self.completion_gate, CompletionGate | None):
            raise OrchestratorConfigError("completion_gate must be a CompletionGate.")
        if self.completion_gate and self.completion_gate.required_actions:
            needed = len(self.completion_gate.required_actions)
            if needed > min(self.max_tool_calls, self.max_steps - 1):
                raise OrchestratorConfigError(
                    "The completion_gate has more required_actions than max_steps and "
                    "max_tool_calls leave room for."
                )

    @property
    def children(self) -> Mapping[str, str]:
        return self.agents if isinstance(self.agents, Mapping) else dict.fromkeys(self.agents, "")

    def _require_usable_limits(self) -> None:
        for name in ("input_price", "output_price"):
            require_amount(name, getattr(self, name), may_be_zero=True)
        for name in ("max_seconds", "max_cost"):
            if (limit := getattr(self, name)) is not None:
                require_amount(name, limit)
        if self.max_cost and not (self.input_price or self.output_price):
            raise OrchestratorConfigError(
                "max_cost would never be reached. Set input_price and output_price too."
            )
        if self.max_repeated_failures is not None:
            checked_count("max_repeated_failures", self.max_repeated_failures, 1, MOST_STEPS)

    def _require_one_controller(self) -> None:
        require_function("controller", self.controller)
        if not isinstance(self.llm, LLMConfig | None):
            raise OrchestratorConfigError("llm must be an LLMConfig.")
        if not isinstance(self.instructions, str):
            raise OrchestratorConfigError("instructions must be a string.")
        if self.prompt is not None:
            checked_name("prompt", self.prompt, 256)
        if self.prompt and self.instructions:
            raise OrchestratorConfigError("Give instructions or a prompt's id, and not both.")
        if self.controller and (self.llm or self.instructions or self.prompt):
            raise OrchestratorConfigError("A controller replaces llm, instructions and prompt.")
