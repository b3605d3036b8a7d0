"""The LLM engine. A change to its wording is a new `PROMPT_VERSION`."""

from dataclasses import replace

from studio.runtime.bounded_json import bounded_text
from studio.runtime.config import LLMConfig
from studio.runtime.evaluation.judging import verdicts
from studio.runtime.evaluation.judging.errors import IdsExtraError, VerdictConflictError
from studio.runtime.evaluation.judging.judge import EvaluationJudge, Task
from studio.runtime.orchestrator.completion.hooks import MAX_SENTENCE_CHARS
from studio.runtime.orchestrator.completion.question import Opinion, Question, numbered

PROMPT_VERSION = 1

_RUBRIC = {
    "request_unmet": "The answer does what the request asks, or says truthfully why it can't.",
    "incomplete": "No part of the request is passed over in silence.",
    "unsupported_claim": "What the answer says was done or looked up is shown by the evidence.",
    "contradicted": "The answer contradicts neither the evidence nor itself.",
}
_COMPLETION = Task(
    "completion",
    "You are a judge. An agent wants to stop, and give the answer in the material. Decide whether "
    "it may. The criteria map each code to something that must hold. The evidence is all that the "
    "agent's calls returned. If the termination_reason is actionable_partial, the agent admits "
    "that it did only part: that meets the request if it says what is left and how to go on.",
    '- "reflection": what is wrong and what the next attempt should do, or why it passes, in one '
    "to three sentences.\n"
    '- "rubric_misses": a list of the codes of the criteria that do not hold.\n'
    '- "retryable": true if the agent could mend it by itself, and false if that takes a person.\n'
    '- "passed": true if rubric_misses is empty, and otherwise false.',
)
_OF_TOOLS = ("tools", "tool_choice", "functions", "function_call")


async def ask_llm(config: LLMConfig, question: Question) -> Opinion:
    criteria = _RUBRIC | numbered(question.requirements)
    schema = verdicts.closed_object(
        reflection=verdicts.TEXT,
        rubric_misses={"type": "array", "items": {"type": "string", "enum": list(criteria)}},
        retryable={"type": "boolean"},
        passed={"type": "boolean"},
    )
    extra = {name: it for name, it in config.provider_extra.items() if name not in _OF_TOOLS}
    judge = EvaluationJudge(replace(config, provider_extra=extra))
    reply = await judge.ask(_COMPLETION, schema, criteria, question.material)
    misses = verdicts.field(reply, "rubric_misses", list)
    if not all(isinstance(code, str) and code in criteria for code in misses):
        raise IdsExtraError("The reply names a criterion that it was not given.")
    if verdicts.field(reply, "passed", bool) == bool(misses):
        raise VerdictConflictError('The reply\'s "passed" contradicts its "rubric_misses".')
    return Opinion(
        tuple(dict.fromkeys(misses)),
        bounded_text(verdicts.field(reply, "reflection", str), MAX_SENTENCE_CHARS),
        verdicts.field(reply, "retryable", bool),
    )
