"""What can be wrong with a judge's verdict, or with what it was to be given."""

from studio.runtime.evaluation.errors import EvaluationError
from studio.runtime.models.errors import InvalidReplyError


class JudgeInputError(EvaluationError, TypeError, ValueError):
    code = "judge_input_invalid"
    summary = "What the judge was to be given is not JSON, or is over its limit of size or depth."


class OutputUnreadError(EvaluationError):
    code = "output_unread"
    summary = (
        "No text or data was found in the output, so there is nothing to judge. Name the field "
        "that holds the answer in output_key, or return it as output_text."
    )


class EvidenceUnavailableError(EvaluationError):
    """The evidence could not be fetched, or is not in a form that can be cited."""

    code = "evidence_unavailable"
    summary = "The evidence adapter failed, or gave an unsupported, blank or repeated item."


class ScoreNotFiniteError(InvalidReplyError):
    code = "judge_score_not_finite"
    summary = "The judge gave NaN or infinity as a score."


class ScoreOutOfRangeError(InvalidReplyError):
    code = "judge_score_out_of_range"
    summary = "The judge gave a score that is not from 0 to 1."


class IdsMissingError(InvalidReplyError):
    code = "judge_ids_missing"
    summary = "The judge left out a criterion, or called a claim supported and cited nothing."


class IdsExtraError(InvalidReplyError):
    code = "judge_ids_extra"
    summary = "The judge named a criterion or a piece of evidence that it was not given."


class IdsRepeatedError(InvalidReplyError):
    code = "judge_ids_repeated"
    summary = "The judge named a criterion, a piece of evidence or a field twice."


class VerdictConflictError(InvalidReplyError):
    code = "judge_verdict_conflicting"
    summary = "The judge's answer mode contradicts its own claims, or the output."
