"""From a turn's question, candidate and evidence to a request that an evaluator may be sent."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from studio.runtime.serving.answers import STATED_FIELDS, answer_in, is_unread
from studio.runtime.serving.parts import Content, checked_content
from studio.runtime.serving.turns import AgentRequest
from studio.runtime.verification.evidence import Evidence, content_digest, evidence_within
from studio.runtime.verification.fields import canonical_bytes
from studio.runtime.verification.parts import file_reference, shown_within
from studio.runtime.verification.request import (
    MAX_PARTS,
    MAX_REQUEST_BYTES,
    MAX_TEXT_CHARS,
    VERIFICATION_REQUEST_SCHEMA,
    validate_verification_request,
)
from studio.runtime.verification.scrubbing import scrubbed

__all__ = ["Evidence", "Projected", "content_digest", "project_request", "verification_request"]


class Projected(NamedTuple):
    request: dict[str, Any]
    truncated: bool
    """Whether the evaluator is not shown some of the candidate, other than a link's address."""


def verification_request(
    *,
    policy_id: str,
    agentic_program: str,
    request: object,
    candidate: object,
    evidence: Mapping[str, object] | None = None,
    task_state: str | None = "completed",
) -> dict[str, Any]:
    """The request that an orchestrator would send. `evidence` maps ids to results, best first.

    A message or a result is text, a mapping of data, or anything that an agent may return.
    """
    if not isinstance(evidence, Mapping | None):
        raise TypeError(f"evidence must map ids to results, not be a {type(evidence).__name__}.")
    return project_request(
        policy_id=policy_id,
        agentic_program=agentic_program,
        request=_content(request, "request"),
        candidate=_content(candidate, "candidate"),
        evidence=[
            Evidence(str(id), _content(result, f"evidence[{id!r}]"))
            for id, result in (evidence or {}).items()
        ],
        task_state=task_state,
    ).request


def project_request(
    *,
    policy_id: str,
    agentic_program: str,
    request: Content,
    candidate: Content,
    evidence: Sequence[Evidence],
    task_state: str | None = "completed",
) -> Projected:
    """Fill a request with the most valuable things first, each within the room that is left.

    Only the ids and the task state can make it raise `VerificationContractError`.
    """
    text, text_is_whole = scrubbed(candidate.text, MAX_TEXT_CHARS)
    draft = validate_verification_request(
        {
            "schema": VERIFICATION_REQUEST_SCHEMA,
            "policyId": policy_id,
            "agenticProgram": agentic_program,
            "request": {"text": "", "data": [], "files": []},
            "candidate": {
                "text": text,
                "data": [],
                "files": [],
                "taskState": task_state,
                "digest": content_digest(candidate),
            },
            "evidence": [],
        }
    )
    draft["request"]["text"] = _text_within(request.text, _room(draft))

    parts_are_whole = _add_parts(draft["candidate"], candidate, _room(draft))
    if not parts_are_whole and (evidence or request.data or request.files):
        # It is cut in any case, so it mustn't also crowd out what it is judged against.
        size = canonical_bytes([draft["candidate"]["data"], draft["candidate"]["files"]])
        _add_parts(draft["candidate"], candidate, max((size + _room(draft)) // 2, 0))

    _add_parts(draft["request"], request, _room(draft) // 4)
    draft["evidence"] = evidence_within(evidence, _room(draft))
    draft["request"] |= {"data": [], "files": []}
    _add_parts(draft["request"], request, _room(draft))
    return Projected(validate_verification_request(draft), not (text_is_whole and parts_are_whole))


def _room(draft: dict[str, Any]) -> int:
    return MAX_REQUEST_BYTES - canonical_bytes(draft)


def _text_within(text: str, max_bytes: int) -> str:
    limit = MAX_TEXT_CHARS
    while canonical_bytes(clean := scrubbed(text, limit).text) > max_bytes:
        limit = limit * 9 // 10
    return clean


def _add_parts(side: dict[str, Any], content: Content, max_bytes: int) -> bool:
    """Set the data and files of one side of the request, and say whether they are whole."""
    references = [file_reference(file) for file in content.files[: MAX_PARTS + 1]]
    files = shown_within(references, max_bytes // 2 if content.data else max_bytes)
    data = shown_within(content.data, max_bytes - canonical_bytes(files.parts))
    side |= {"data": data.parts, "files": files.parts}
    return data.whole and files.whole and not any(file.get("base64") for file in content.files)


def _content(value: object, argument: str) -> Content:
    if isinstance(value, Content | AgentRequest):
        return checked_content(value.text, value.data, value.files)
    if isinstance(value, Mapping) and not any(
        name in value for name in (*STATED_FIELDS, "messages")
    ):
        return checked_content("", value)
    if not (content := answer_in(value)) and is_unread(value):
        raise TypeError(
            f"{argument} must be text, a mapping or what an agent may return, "
            f"not {type(value).__name__}."
        )
    return content
