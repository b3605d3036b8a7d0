"""Finding the event in a record of an export, a trace file or Langfuse."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from studio.experiments.climbing.call import Call, Opinion, call_of
from studio.experiments.climbing.flattened import is_flattened, opened, read_flattened
from studio.runtime.bounded_json import bounded_text
from studio.runtime.serving.parts import narrowed
from studio.runtime.verification.errors import VerificationContractError
from studio.runtime.verification.event import VERIFICATION_EVENT_SCHEMA, VerificationEvent
from studio.runtime.verification.recording import SCORE_NAME, SPAN_NAME

_EVENT_SCHEMAS = VERIFICATION_EVENT_SCHEMA.removesuffix("v1")
_TRACE_IDS = ("trace_id", "traceId", "turn_id", "turnId", "event_id", "id")
_LISTS = ("data", "observations", "events")
_MAX_NESTING = 4
_OPINIONS = {
    "pass": Opinion(True),
    "fail": Opinion(False),
    "revise": Opinion(False, "revise"),
    "review": Opinion(False, "review"),
}


def records_in(value: object, place: str = "", depth: int = 0) -> Iterator[tuple[str, object]]:
    """Each with its place in the value, such as `data[3]`."""
    if depth > _MAX_NESTING:
        yield place, value
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from records_in(item, f"{place}[{index}]", depth + 1)
    elif isinstance(value, dict) and (lists := [n for n in _LISTS if _is_records(value.get(n))]):
        # A Langfuse trace is a record itself, and has its observations inside.
        if "id" in value or "schema" in value or is_flattened(value):
            yield place, value
        for name in lists:
            yield from records_in(value[name], f"{place}.{name}".lstrip("."), depth + 1)
    else:
        yield place, value


def call_in(record: object) -> Call | None:
    """`None` for a record of something else. A damaged one raises `VerificationContractError`."""
    if not isinstance(record, dict) or record.get("name") == SCORE_NAME:
        return None
    # A data frame gives each row every column, a gap as NaN, and a count beside a gap as 1.0.
    record = {k: narrowed(v) if isinstance(v, float) else v for k, v in record.items()}
    output, metadata = opened(record.get("output")), opened(record.get("metadata"))
    layers = [each for each in (record, metadata, output) if isinstance(each, dict)]
    inner = (opened(layer.get("event")) for layer in layers)
    event: Any = next((each for each in (*layers, *inner) if _is_event(each)), None)
    given = {k: v for layer in (*layers, event or {}) for k, v in layer.items() if v is not None}
    named = (record.get(name) for name in _TRACE_IDS if record is not event or "trace" in name)
    trace_id = next((bounded_text(str(id), 200) for id in named if id not in (None, "")), None)
    # Another producer's event may name its fields otherwise, and still has the flat ones.
    if event and (event.get("eventId") or not is_flattened(given)):
        call = call_of(VerificationEvent.from_dict(event), trace_id)
    elif is_flattened(given):
        call = read_flattened(given, trace_id)
    elif record.get("name") == SPAN_NAME and isinstance(output, str) and output.startswith("{"):
        raise VerificationContractError("The span's output is not valid JSON.")
    else:
        return None
    return replace(call, opinion=_opinion(given, call))


def _is_records(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _is_event(value: object) -> bool:
    if not isinstance(value, dict):
        return False
    is_named = str(value.get("schema")).startswith(_EVENT_SCHEMAS)
    return is_named or all(value.get(name) for name in ("eventId", "policyId", "decision"))


def _opinion(given: Mapping[str, Any], call: Call) -> Opinion | None:
    label = given.get("human_label", given.get("humanLabel", ""))
    word = label.strip().lower() if isinstance(label, str) else None
    if word == "":
        return None
    if word in ("right", "wrong"):
        opinion = Opinion((call.decision == "pass") == (word == "right"))
    elif word in _OPINIONS:
        opinion = _OPINIONS[word]
    else:
        raise VerificationContractError(
            "human_label must be what the answer deserved (pass, fail, revise or review), "
            "or what the verdict was (right or wrong)."
        )
    comment = given.get("human_comment", given.get("humanComment"))
    # An error has no verdict to agree with.
    if call.decision == "error":
        return None
    return replace(opinion, comment=bounded_text(comment)) if isinstance(comment, str) else opinion
