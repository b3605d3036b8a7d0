"""What a scripted judge is asked, and what it can be told to say."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

from studio.runtime.evaluation.judging.groundedness import GROUNDEDNESS
from studio.runtime.evaluation.judging.rubric import RUBRIC

_REASON = "Scripted."


@dataclass(frozen=True, slots=True)
class JudgeRequest:
    path: str
    headers: Mapping[str, str]
    """By their names in lower case."""
    body: Mapping[str, Any]

    @property
    def criteria(self) -> Any:
        """The text given to `judge.score`, or a rubric."""
        return self._element("criteria")

    @property
    def material(self) -> Any:
        """What is being judged."""
        return self._element("material")

    @property
    def prompt(self) -> str:
        """The text of all messages."""
        return "\n".join(str(each.get("content")) for each in self.body.get("messages", ()))

    def _element(self, name: str) -> Any:
        found = re.search(rf"<{name}>\n([^<]*)\n</{name}>", self.prompt)
        return json.loads(found[1]) if found else None


@dataclass(frozen=True, slots=True)
class ScriptedReply:
    """`content` is a score, JSON as a mapping, or raw text. It is also an error's message."""

    content: float | Mapping[str, Any] | str = ""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    finish_reason: str = "stop"
    refusal: str | None = None
    input_tokens: int | None = None
    """By default, the number of words in the prompt."""

    def text_for(self, request: JudgeRequest) -> str:
        if isinstance(self.content, str):
            return self.content
        given = self.content
        return json.dumps(given if isinstance(given, Mapping) else _verdict(float(given), request))


Said: TypeAlias = float | Mapping[str, Any] | str | ScriptedReply
Line: TypeAlias = Said | Callable[[JudgeRequest], Said]


def _verdict(score: float, request: JudgeRequest) -> dict[str, object]:
    """A well-formed reply to whichever kind of judge is asking, which comes to `score`."""
    if request.prompt.startswith(RUBRIC.instructions):
        scores = {id: {"reason": _REASON, "score": score} for id in request.criteria}
        return {"scores": scores, "reason": _REASON}
    if not request.prompt.startswith(GROUNDEDNESS.instructions):
        return {"reason": _REASON, "details": {}, "score": score}
    supported, count = Fraction(score).limit_denominator(100).as_integer_ratio()
    cited = {"verdict": "supported", "evidence_ids": [request.material["evidence"][0]["id"]]}
    uncited = {"verdict": "unsupported", "evidence_ids": []}
    return {
        "claims": [
            {"text": f"Claim {number + 1}.", **(cited if number < supported else uncited)}
            for number in range(count)
        ],
        "answer_mode": "answered",
        "evidence_sufficient": True,
        "reason": _REASON,
    }
