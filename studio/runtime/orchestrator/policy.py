"""A workflow's verification policy."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal, Self, TypeAlias, get_args

from studio.runtime.orchestrator.checks import (
    OrchestratorConfigError,
    checked_choice,
    checked_count,
    checked_name,
    checked_names,
)
from studio.runtime.verification.engine import Rules

MAX_POLICY_ID_CHARS = 256

Mode: TypeAlias = Literal["off", "observe", "enforce"]
MODES: tuple[Mode, ...] = get_args(Mode)


@dataclass(frozen=True, slots=True, kw_only=True)
class VerificationLoop:
    """Which programs' answers another agent judges, and what its verdict does."""

    evaluator: str
    policy_id: str
    agentic_programs: Sequence[str]
    mode: Mode = "observe"
    max_revisions: int = 1
    revision: Literal["continue_without_tools"] = "continue_without_tools"
    on_exhausted: Literal["fail"] = "fail"
    on_truncated: Literal["allow", "review"] = "allow"

    def __post_init__(self) -> None:
        checked_name("evaluator", self.evaluator)
        checked_name("policy_id", self.policy_id, MAX_POLICY_ID_CHARS)
        checked_count("max_revisions", self.max_revisions, 0, 1)
        if not (programs := checked_names("agentic_programs", self.agentic_programs)):
            raise OrchestratorConfigError("agentic_programs is empty, so nothing would be judged.")
        object.__setattr__(self, "agentic_programs", programs)
        for name, choices in (
            ("mode", MODES),
            ("revision", ("continue_without_tools",)),
            ("on_exhausted", ("fail",)),
            ("on_truncated", ("allow", "review")),
        ):
            object.__setattr__(self, name, checked_choice(name, getattr(self, name), choices))

    @classmethod
    def agent(
        cls,
        *,
        evaluator: str,
        policy_id: str,
        agentic_programs: Sequence[str],
        mode: Mode = "observe",
        max_revisions: int = 1,
        revision: Literal["continue_without_tools"] = "continue_without_tools",
        on_exhausted: Literal["fail"] = "fail",
        on_truncated: Literal["allow", "review"] = "allow",
    ) -> Self:
        """`evaluator` is the alias of an A2A agent."""
        return cls(
            evaluator=evaluator,
            policy_id=policy_id,
            agentic_programs=agentic_programs,
            mode=mode,
            max_revisions=max_revisions,
            revision=revision,
            on_exhausted=on_exhausted,
            on_truncated=on_truncated,
        )

    @property
    def digest(self) -> str:
        """The same for one policy, however it was written down."""
        settings = asdict(self) | {"agentic_programs": sorted(self.agentic_programs)}
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()

    @property
    def rules(self) -> Rules:
        return Rules(
            blocking=self.mode == "enforce",
            max_revisions=self.max_revisions,
            trusts_partial=self.on_truncated == "allow",
        )

    def covers(self, program: str | None) -> bool:
        return self.mode != "off" and program in self.agentic_programs
