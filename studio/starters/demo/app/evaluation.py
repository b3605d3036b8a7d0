"""The evaluation policy: what a good output is, and the score that passes."""

import re

from app.handbook import terms
from studio.runtime.evaluation import (
    EvaluationContext,
    EvaluationResult,
    OutputReadyEvaluator,
    evaluator,
)

CITATION = re.compile(r"\[[^\]]+\]$")
IDEAL_LENGTH = 160


@evaluator("context_relevance", threshold=0.5)
def context_relevance(context: EvaluationContext) -> EvaluationResult | None:
    """The share of the question's terms that the retrieved passages hold."""
    wanted = terms(context.input_text)
    if not wanted:
        return None
    found = terms(" ".join(f"{p['title']} {p['text']}" for p in context.output_data))
    return EvaluationResult(
        score=len(wanted & found) / len(wanted),
        reason=f"{len(wanted & found)} of {len(wanted)} terms found",
        details={"missing": sorted(wanted - found)},
    )


@evaluator("citation_coverage", threshold=0.8)
def citation_coverage(context: EvaluationContext) -> EvaluationResult | None:
    """The share of the answer's statements that end in a citation."""
    statements = context.output_text.splitlines()
    if not statements:
        return None
    uncited = [line for line in statements if not CITATION.search(line)]
    cited = len(statements) - len(uncited)
    return EvaluationResult(
        score=cited / len(statements),
        reason=f"{cited} of {len(statements)} statements cited",
        details={"uncited": uncited},
    )


@evaluator("conciseness", threshold=0.7)
def conciseness(context: EvaluationContext) -> EvaluationResult | None:
    """Full marks up to the ideal length, and half marks at twice that."""
    length = len(context.output_text)
    if not length:
        return None
    return EvaluationResult(score=min(1.0, IDEAL_LENGTH / length), reason=f"{length} characters")


output_ready = OutputReadyEvaluator()
