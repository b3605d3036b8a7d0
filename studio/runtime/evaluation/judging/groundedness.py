"""`GroundednessEvaluator`: the share of an answer's claims that its evidence supports."""

from collections.abc import Collection
from typing import Any

from studio.runtime.bounded_json import bounded_text
from studio.runtime.config import LLMConfig
from studio.runtime.evaluation.context import EvaluationContext
from studio.runtime.evaluation.judging import verdicts
from studio.runtime.evaluation.judging.errors import IdsMissingError, VerdictConflictError
from studio.runtime.evaluation.judging.evidence import EvidenceSource, gather_evidence
from studio.runtime.evaluation.judging.judge import Task
from studio.runtime.evaluation.judging.judged import JudgedEvaluator
from studio.runtime.evaluation.judging.prompts import channels, require_read
from studio.runtime.evaluation.result import EvaluationResult
from studio.runtime.tracing.backend import captures_content, current_backend, is_local

_MODES = ("answered", "abstained", "non_answer", "empty")
_SUPPORT = ("supported", "contradicted", "unsupported", "not_factual")

GROUNDEDNESS = Task(
    "groundedness",
    "You are a judge. The material holds an input, the output that answered it, and evidence. Use "
    "the evidence alone, and none of your own knowledge.\n"
    "1. Split the output into single claims. A claim is supported if the evidence states or "
    "plainly implies it, and then you cite the ids of that evidence. It is contradicted if the "
    "evidence says otherwise, and unsupported if the evidence is silent. A greeting, a heading, a "
    "courtesy, and a statement that the answer is not known are not_factual.\n"
    "2. Choose the answer_mode: answered if there is any factual claim; else abstained if the "
    "output says that it cannot answer; else non_answer if it evades; empty if it says nothing.\n"
    "3. Say whether the evidence is sufficient to answer the input.",
    '- "claims": a list with one object for each claim, none twice. Each has "text", the claim; '
    '"evidence_ids", a list of the ids that you cite, which may be empty; and "verdict", one of '
    f"{', '.join(_SUPPORT)}.\n"
    f'- "answer_mode": one of {", ".join(_MODES)}.\n'
    '- "evidence_sufficient": true or false.\n'
    '- "reason": why, in one or two sentences.',
    is_only_recorded=True,
)


class GroundednessEvaluator(JudgedEvaluator):
    """`evidence` is text, `EvidenceItem`s, or a sync or async function of the context."""

    def __init__(
        self,
        evidence: EvidenceSource,
        *,
        judge_llm: LLMConfig | None = None,
        name: str = "groundedness",
        threshold: float = 0.8,
        version: str = "v1",
        reason_language: str | None = None,
        llm: LLMConfig | None = None,
    ) -> None:
        super().__init__(name, threshold, version, judge_llm, llm, reason_language)
        self.evidence = evidence

    def _policy(self) -> list[object]:
        return [GROUNDEDNESS.name]

    async def _judge(self, context: EvaluationContext) -> EvaluationResult:
        evidence = await gather_evidence(self.evidence, context)
        if not evidence:
            return _not_evaluated("evidence_empty", "There is no evidence to check against.")
        require_read(context)
        if not (context.output_text.strip() or context.output_data):
            if context.output_files:
                return _not_evaluated("output_only_files", "The judge can't read files.")
            details = {"answerMode": "empty", "factualClaims": 0, "supportedClaims": 0}
            return EvaluationResult(0.0, "There is evidence, and the output is empty.", details)
        material = {
            "input": channels(context, "input"),
            "output": channels(context, "output"),
            "evidence": [{"id": id, "text": text} for id, text in evidence.items()],
        }
        return _scored(await self.judge.ask(GROUNDEDNESS, _SCHEMA, None, material), evidence)


def _one_of(values: Collection[str]) -> dict[str, object]:
    return {"type": "string", "enum": list(values)}


# The ids aren't listed in it: an endpoint compiles each new schema, which takes seconds.
_CLAIM = verdicts.closed_object(
    text=verdicts.TEXT,
    evidence_ids={"type": "array", "items": verdicts.TEXT},
    verdict=_one_of(_SUPPORT),
)
_SCHEMA = verdicts.closed_object(
    claims={"type": "array", "items": _CLAIM},
    answer_mode=_one_of(_MODES),
    evidence_sufficient={"type": "boolean"},
    reason=verdicts.TEXT,
)


def _not_evaluated(code: str, reason: str) -> EvaluationResult:
    return EvaluationResult(None, reason, {"status": "not_evaluated", "reasonCode": code})


def _scored(verdict: dict[str, Any], evidence: Collection[str]) -> EvaluationResult:
    mode = verdicts.choice(verdict, "answer_mode", _MODES)
    sufficient = verdicts.field(verdict, "evidence_sufficient", bool)
    claims = [_claim(each, evidence) for each in verdicts.field(verdict, "claims", list)]
    factual = [claim for claim in claims if claim["verdict"] != "not_factual"]
    if mode == "empty":
        raise VerdictConflictError("The reply calls the output empty, and it is not.")
    if (mode == "answered") != bool(factual):
        raise VerdictConflictError(f"The reply says {mode}, with {len(factual)} factual claims.")
    supported = sum(claim["verdict"] == "supported" for claim in factual)
    score = supported / len(factual) if factual else float(mode == "abstained" and not sufficient)
    details = {
        "answerMode": mode,
        "evidenceSufficient": sufficient,
        "factualClaims": len(factual),
        "supportedClaims": supported,
        # Those that lowered the score come first, as a long list is cut.
        "claims": sorted(factual, key=lambda claim: claim["verdict"] == "supported"),
    }
    return EvaluationResult(score, verdicts.field(verdict, "reason", str), details)


def _claim(claim: object, evidence: Collection[str]) -> dict[str, object]:
    support = verdicts.choice(claim, "verdict", _SUPPORT)
    # An id such as "3" may come back as a number.
    cited = [str(id) for id in verdicts.field(claim, "evidence_ids", list)]
    verdicts.require_known_once(cited, evidence, "a piece of evidence")
    if support == "supported" and not cited:
        raise IdsMissingError("The reply calls a claim supported, and cites no evidence.")
    text = bounded_text(verdicts.field(claim, "text", str), 300)
    # Details are always recorded, and claim by claim they would spell the answer out.
    backend = current_backend()
    may_quote = backend is None or is_local(backend) or captures_content(backend)
    return {**({"text": text} if may_quote else {}), "verdict": support, "evidenceIds": cited}
