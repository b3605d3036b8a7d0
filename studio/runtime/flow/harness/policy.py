"""A harness's settings, checked as the graph is built."""

import re
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from studio.runtime.config import LLMConfig
from studio.runtime.credentials import is_web_address
from studio.runtime.evaluation.base import checked_label
from studio.runtime.evaluation.judging.evidence import EvidenceSource
from studio.runtime.evaluation.result import checked_fraction
from studio.runtime.evaluation.spec import checked_timeout
from studio.runtime.flow.harness.criteria import Criterion
from studio.runtime.flow.harness.gates import Gate, RequireApproval
from studio.runtime.verification.engine import Objection, Rules

MAX_RETRIES = 10
MAX_TOOL_ROUNDS = 100

OnExhausted: TypeAlias = Literal["hold", "fail"]
OnBypassed: TypeAlias = Literal["hold", "fail", "pass"]


@dataclass(frozen=True, slots=True, kw_only=True)
class HarnessPolicy:
    criteria: tuple[Criterion, ...]
    threshold: float
    max_retries: int
    gates: tuple[Gate, ...]
    judge_provider: str | LLMConfig
    judge_model: str | None
    criteria_version: str
    on_exhausted: OnExhausted
    on_bypassed: OnBypassed
    input_key: str | None
    output_key: str | None
    evidence_key: str | None
    record_key: str | None
    evidence: EvidenceSource | None
    max_tool_rounds: int
    max_transport_retries: int
    generator_model: str | None
    timeout_seconds: float | None
    source_file: str | None
    """Of the graph, from which the project's `.env` is found."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "threshold", checked_fraction("threshold", self.threshold))
        checked_label("criteria_version", self.criteria_version)
        checked_timeout("timeout_seconds", self.timeout_seconds)
        for name, most in (
            ("max_retries", MAX_RETRIES),
            ("max_transport_retries", MAX_RETRIES),
            ("max_tool_rounds", MAX_TOOL_ROUNDS),
        ):
            if type(count := getattr(self, name)) is not int or not 0 <= count <= most:
                raise ValueError(f"{name} must be a whole number from 0 to {most}.")
        if self.on_exhausted not in ("hold", "fail"):
            raise ValueError('on_exhausted must be "hold" or "fail".')
        if self.on_bypassed not in ("hold", "fail", "pass"):
            raise ValueError('on_bypassed must be "hold", "fail" or "pass".')
        keys = ("input_key", "output_key", "evidence_key", "record_key")
        for name in (*keys, "judge_model", "generator_model"):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, str) and value.strip()):
                raise ValueError(f"{name} must be a name, or None.")
        if self.record_key and self.record_key in (self.input_key, self.output_key, "messages"):
            raise ValueError("record_key needs a field of its own.")
        if self.evidence is not None and self.evidence_key is not None:
            raise ValueError("Give evidence or evidence_key, and not both.")
        self.judge_config()

    @property
    def rules(self) -> Rules:
        choices: dict[Objection, str] = {
            "exhausted": self.on_exhausted,
            "unjudged": self.on_bypassed,
        }
        return Rules(
            max_revisions=self.max_retries,
            holds=frozenset(name for name, choice in choices.items() if choice == "hold"),
            passes_unjudged=self.on_bypassed == "pass",
        )

    @property
    def can_hold(self) -> bool:
        return bool(self.rules.holds) or any(isinstance(it, RequireApproval) for it in self.gates)

    def judge_config(self) -> LLMConfig:
        """Read from the variables as they are now."""
        provider, model = self.judge_provider, self.judge_model
        if isinstance(provider, LLMConfig):
            return replace(provider, model=model) if model else provider
        if isinstance(provider, str) and is_web_address(provider):
            return LLMConfig.from_env(source_file=self.source_file, base_url=provider, model=model)
        if isinstance(provider, str) and re.fullmatch(r"[A-Za-z]\w*", provider, re.ASCII):
            return LLMConfig.from_env(provider.upper(), source_file=self.source_file, model=model)
        raise ValueError(
            'judge_provider must be a prefix of variables such as "JUDGE", a base URL, or an '
            "LLMConfig."
        )
