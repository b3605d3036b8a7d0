"""A program's completion gate, as its code or its TOML states it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Literal, TypeAlias, get_args

from studio.runtime.config import LLMConfig
from studio.runtime.evaluation.policy import digest_text
from studio.runtime.orchestrator.checks import (
    OrchestratorConfigError,
    checked_choice,
    checked_count,
    checked_name,
    checked_names,
    require_amount,
    require_function,
)
from studio.runtime.orchestrator.completion.hooks import Completion, checked_requirements
from studio.runtime.verification.engine import Objection, Rules

MOST_REVISIONS = 10
MOST_JUDGE_SECONDS = 120.0
HOOKS = ("pre_verify", "post_verify", "stop")

Hook: TypeAlias = Callable[[Completion], object] | str | None
"""A function, or the name of one in the workflow's `hooks`."""
Engine: TypeAlias = Literal["llm", "jev"]

# Older settings. None of them turns the judge off.
_ALSO_LLM = ("llm_judge", "off", "rule_based")


@dataclass(frozen=True, slots=True, kw_only=True)
class CompletionGate:
    """What a program's answer must pass. Whatever can't be mended waits for a person."""

    requirements: Sequence[str] = ()
    required_actions: Sequence[str] = ()
    """Tools and agents that must have been called, with a result."""
    max_revisions: int = 2
    judgment_engine: str = "llm"
    judge_llm: LLMConfig | None = None
    """By default, the model that the JUDGE_* variables name."""
    judge_timeout_seconds: float = MOST_JUDGE_SECONDS
    personal_sources: Sequence[str] = ()
    """Tools and agents whose results count as personal data, whatever they look like."""
    pre_verify: Hook = None
    post_verify: Hook = None
    stop: Hook = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "requirements", checked_requirements(self.requirements))
        for name in ("required_actions", "personal_sources"):
            object.__setattr__(self, name, checked_names(name, getattr(self, name)))
        object.__setattr__(self, "judgment_engine", engine_named(self.judgment_engine))
        checked_count("max_revisions", self.max_revisions, 0, MOST_REVISIONS)
        require_amount("judge_timeout_seconds", self.judge_timeout_seconds)
        if self.judge_timeout_seconds > MOST_JUDGE_SECONDS:
            raise OrchestratorConfigError("judge_timeout_seconds may be 120 at most.")
        if not isinstance(self.judge_llm, LLMConfig | None):
            raise OrchestratorConfigError("judge_llm must be an LLMConfig.")
        if self.judge_llm and self.judgment_engine == "jev":
            raise OrchestratorConfigError(
                'judgment_engine is "jev", which never falls back to an LLM. Take the model out.'
            )
        for name in HOOKS:
            if isinstance(hook := getattr(self, name), str):
                checked_name(name, hook)
            else:
                require_function(name, hook)

    @property
    def rules(self) -> Rules:
        return Rules(
            max_revisions=self.max_revisions,
            holds=frozenset(get_args(Objection)),
            judges_malformed=True,
            has_hooks=True,
        )

    @property
    def digest(self) -> str:
        """Of its settings and its hooks' names: the same in every process, and in TOML."""
        settings = {each.name: getattr(self, each.name) for each in fields(self)}
        settings |= {name: _name_of(settings[name]) for name in HOOKS}
        settings["judge_llm"] = self.judge_llm and self.judge_llm.describe()
        settings["judge_timeout_seconds"] = float(self.judge_timeout_seconds)
        return digest_text(json.dumps(settings, sort_keys=True))


def _name_of(hook: Hook) -> str | None:
    return getattr(hook, "__name__", type(hook).__name__) if callable(hook) else hook


def engine_named(setting: object) -> Engine:
    if isinstance(setting, str) and setting.strip().lower() in _ALSO_LLM:
        return "llm"
    engines: tuple[Engine, ...] = get_args(Engine)
    return checked_choice("judgment_engine", setting, engines)
