"""Reading the scores and verification events in trace files. All are imported, or none is."""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from studio.playground.records.production.staging import Merged, Staging
from studio.playground.records.verification.rows import columns_of
from studio.runtime.bounded_json import bounded_text
from studio.runtime.langchain_run import node_path
from studio.runtime.tracing import EvaluationReport, Observation, ObservationRef, Score
from studio.runtime.tracing.lines import MAX_LINE_BYTES, LineError, TornLine, from_line
from studio.runtime.verification.errors import VerificationContractError
from studio.runtime.verification.event import VerificationEvent
from studio.runtime.verification.recording import SCORE_NAME, SPAN_NAME, event_in
from studio.workspace.errors import FileAccessFailed, InvalidInput, TooLarge
from studio.workspace.project import Project

# Storing them is one transaction, which a run in the Playground must be able to wait for.
MAX_SCORES = 1_000_000
MAX_EVENTS = 250_000
STANDARD_INPUT = Path("-")

_EARLIEST, _LATEST = datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
_BLANK = re.compile(rb"(\xef\xbb\xbf)?\s*")
_EVENT_SCHEMA = b'"llamon.orchestrator.verification-event.'
_OTHER_KINDS = {
    re.compile(rb'(\xef\xbb\xbf)?(\{\s*"format_version"|"?(run|trace)_id"?[,;])'): (
        "This is what `studio scores export` writes, which can't be imported. "
        "Import the file that your app writes with TRACE_BACKEND=jsonl."
    ),
    re.compile(rb"\x1f\x8b"): "The file is compressed. Try: zcat FILE | studio scores import -",
    re.compile(rb".*\}\r+\{"): "Its lines end in CR alone. Save it with LF or CRLF line ends.",
}


@dataclass(slots=True)
class TraceFile:
    name: str
    """As it was typed."""
    unfinished_line: int | None = None
    torn_lines: list[int] = field(default_factory=list)


def import_scores(
    project: Project, paths: Sequence[Path], *, skip_torn: bool = False
) -> list[tuple[TraceFile, Merged]]:
    files = [TraceFile("<stdin>" if path == STANDARD_INPUT else str(path)) for path in paths]
    with project.database.session() as session:
        staging = Staging(session.connection())
        for path, file in zip(paths, files, strict=True):
            whence = file.name if path == STANDARD_INPUT else os.path.realpath(path)
            staging.begin_file(bounded_text(whence))
            for number, line in _lines(path):
                _take(line, staging, file, number, skip_torn)
        merged = staging.merge()
    project.database.checkpoint()
    return list(zip(files, merged, strict=True))


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as stream:
            for number, line in enumerate(
                iter(partial(stream.readline, MAX_LINE_BYTES + 1), b""), 1
            ):
                if not _BLANK.fullmatch(line):
                    yield number, line
                # The rest of a line that is still being written must not be read as the next one.
                if not line.endswith(b"\n") and len(line) <= MAX_LINE_BYTES:
                    return
    except OSError as error:
        raise FileAccessFailed(f"Can't read {path}: {error.strerror}.") from None


def _take(line: bytes, staging: Staging, file: TraceFile, number: int, skip_torn: bool) -> None:
    try:
        if event := _exported_event(line):
            _stage_event(event, None, staging)
        else:
            _stage(from_line(line), staging)
    except VerificationContractError as error:
        message = f"Nothing was imported. The verification event can't be read: {error}"
        raise InvalidInput(message, file=file.name, line=number) from None
    except LineError as error:
        cause = next((why for kind, why in _OTHER_KINDS.items() if kind.match(line)), error)
        is_torn = isinstance(cause, TornLine) or line == b"{"
        if is_torn and not line.endswith(b"\n"):
            file.unfinished_line = number
        elif is_torn and skip_torn:
            file.torn_lines.append(number)
        else:
            advice = " To import the other lines, add --skip-torn." * is_torn
            message = f"Nothing was imported. {cause}{advice}"
            raise InvalidInput(message, file=file.name, line=number) from None
    if staging.scores > MAX_SCORES or staging.events > MAX_EVENTS:
        raise TooLarge(
            f"Nothing was imported. One command reads at most {MAX_SCORES:,} scores and "
            f"{MAX_EVENTS:,} verification events. "
            "Import the lines before this one, and then the rest.",
            file=file.name,
            line=number,
        )


def _stage(record: Observation | Score | EvaluationReport, staging: Staging) -> None:
    match record:
        case EvaluationReport():
            staging.add_score(
                **_target(record.target),
                record_id=record.id,
                recorded_at=_seconds(record.started_at),
                node=node_path(record.langgraph_checkpoint_ns or "") or record.langgraph_node,
                name=record.name,
                policy_id=record.policy_id,
                definition_digest=record.definition_digest,
                version=record.version,
                threshold=record.threshold,
                score=record.score,
                pass_status=record.pass_status,
                outcome=record.outcome,
                error_code=record.error_code,
                duration_seconds=record.duration_seconds,
                reason=record.reason,
                details=_json(record.details),
            )
        # It repeats its event, and as a plain score it would pool the policies.
        case Score(metadata={"verification_policy": _}) if record.name == SCORE_NAME:
            pass
        case Observation() if record.name == SPAN_NAME and (event := event_in(record.output)):
            _stage_event(event, record.trace_id, staging)
        # An evaluator's score line only repeats a part of its evaluation line.
        case Score(evaluation_id=None):
            staging.add_score(
                **_target(record.target),
                record_id=record.id,
                recorded_at=_seconds(record.recorded_at),
                name=record.name,
                data_type=record.data_type.lower(),
                value=_json(_value(record)),
                reason=record.comment,
                details=_json(record.metadata),
            )
        case Observation(kind="trace" | "span"):
            scored_as = "" if record.kind == "trace" else record.id
            content = _json(record.input), _json(record.output)
            staging.add_target(record.trace_id, scored_as, record.name, *content)


def _exported_event(line: bytes) -> VerificationEvent | None:
    """An event that is a line of its own. The reader of trace lines explains any that is broken."""
    if _EVENT_SCHEMA not in line or len(line) > MAX_LINE_BYTES:
        return None
    try:
        document = json.loads(line.decode("utf-8-sig"))
        _json(document).encode()
    except (ValueError, RecursionError):
        return None
    is_event = isinstance(document, dict) and "schema" in document
    return VerificationEvent.from_dict(document) if is_event else None


def _stage_event(event: VerificationEvent, trace_id: str | None, staging: Staging) -> None:
    columns = columns_of(event) | {"recorded_at": _seconds(event.recorded_at)}
    staging.add_event(**columns, trace_id=trace_id)


def _target(target: ObservationRef) -> dict[str, str]:
    return {"trace_id": target.trace_id, "observation_id": target.observation_id or ""}


def _seconds(moment: datetime) -> float:
    if not _EARLIEST <= moment < _LATEST:
        raise LineError(f"The record's time is in the year {moment.year}, which can't be right.")
    return moment.timestamp()


def _value(score: Score) -> bool | float | str:
    if isinstance(score.value, str):
        return score.value
    if abs(score.value) > sys.float_info.max:
        raise LineError('"value" is too large a number.')
    return bool(score.value) if score.data_type == "BOOLEAN" else float(score.value)


_json = json.JSONEncoder(ensure_ascii=False).encode
