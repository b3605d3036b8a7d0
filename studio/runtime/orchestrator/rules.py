"""Choosing a turn's route."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from studio.runtime.orchestrator.checks import (
    OrchestratorConfigError,
    checked_name,
    checked_names,
    require_function,
)
from studio.runtime.serving.turns import AgentRequest

Facts: TypeAlias = Mapping[str, Any]

# Thai, Japanese and Chinese put no space between words, and Korean none before a particle.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u9fff"
_WORD = rf"(?<![^\W{_UNSPACED}]){{}}(?![^\W_{_UNSPACED}가-힣])"


@dataclass(frozen=True, slots=True)
class RuleSource:
    """What rules look at. `read`, sync or async, gives the facts of a request."""

    read: Callable[[AgentRequest], object]

    def __post_init__(self) -> None:
        require_function("A RuleSource's argument", self.read)

    @classmethod
    def request(cls) -> Self:
        """The message's `text`, and the fields of its data parts."""
        return cls(_facts_of_request)


async def _facts_of_request(request: AgentRequest) -> Facts:
    fields = {name: value for part in request.data for name, value in part.items()}
    return {**fields, "text": request.text}


@dataclass(frozen=True, slots=True, kw_only=True)
class Rule:
    """Sends a request that meets all of its conditions to a program or to a child agent."""

    agentic: str | None = None
    agent: str | None = None
    keywords: Sequence[str] = ()
    equals: Mapping[str, object] = field(default_factory=dict)
    when: Callable[[Facts], object] | None = None
    read_only: bool = False
    """Whether `agent` may be called again after a crash."""
    name: str | None = None

    def __post_init__(self) -> None:
        if (self.agentic is None) == (self.agent is None):
            raise OrchestratorConfigError("A rule needs `agentic` or `agent`, and not both.")
        for setting in ("agentic", "agent", "name"):
            if (value := getattr(self, setting)) is not None:
                checked_name(setting, value)
        object.__setattr__(self, "keywords", checked_names("keywords", self.keywords))
        if not isinstance(self.equals, Mapping):
            raise OrchestratorConfigError("equals must be a table of fields and their values.")
        if not isinstance(self.read_only, bool) or (self.read_only and self.agentic):
            raise OrchestratorConfigError("A rule's read_only is true or false, about its `agent`.")
        require_function("when", self.when)

    @property
    def route(self) -> str:
        return self.name or (f"agent:{self.agent}" if self.agent else f"agentic:{self.agentic}")

    @property
    def takes_all(self) -> bool:
        return not (self.keywords or self.equals or self.when)

    def fits(self, facts: Facts) -> bool:
        """Apart from `when`, which is the user's code."""
        text = _folded(str(facts.get("text", "")))
        words = (_WORD.format(re.escape(_folded(each))) for each in self.keywords)
        return (not self.keywords or any(re.search(word, text) for word in words)) and all(
            name in facts and _same(facts[name], value) for name, value in self.equals.items()
        )


def reachable(rules: Iterable[Rule]) -> list[Rule]:
    """No request gets past a rule that has no condition."""
    found = []
    for rule in rules:
        found.append(rule)
        if rule.takes_all:
            break
    return found


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _same(found: object, wanted: object) -> bool:
    return found == wanted and isinstance(found, bool) == isinstance(wanted, bool)
