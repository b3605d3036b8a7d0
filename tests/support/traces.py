"""Lines of a production trace file. A turn's number gives its ids and its time."""

from datetime import UTC, datetime
from zlib import crc32

from studio.runtime.tracing import EvaluationReport, Observation, ObservationRef, Score
from studio.runtime.tracing.lines import to_line
from studio.runtime.verification import VerificationCriterion, VerificationEvent
from tests.support.records import score


def trace_id(turn):
    return f"a{turn:031x}"


def _target(turn):
    return ObservationRef(trace_id(turn), f"b{turn:015x}")


def _time(turn):
    return datetime.fromtimestamp(1_750_000_000 + turn, UTC)


def evaluation(turn, value, name="short", **fields):
    """`value` is a number, or the outcome of a sample without one."""
    usual = score(value, name)
    del usual["visit"]
    node = usual.pop("node")
    usual |= dict.fromkeys(("definition_digest", "version", "error_code", "reason")) | {
        "id": f"{crc32(name.encode()):08x}{turn:08x}",
        "pass_status": {"passed": True, "failed": False}.get(usual["outcome"]),
        "details": {},
        "target": _target(turn),
        "started_at": _time(turn),
        "langgraph_node": node,
        "langgraph_checkpoint_ns": f"{node}:1",
    }
    return to_line(EvaluationReport(**usual | fields))


def recorded(turn, value, name, data_type, **fields):
    usual = {"id": f"{crc32(name.encode()):08x}{turn:024x}", "recorded_at": _time(turn)}
    usual |= {"target": _target(turn), "metadata": {}}
    return to_line(Score(name=name, value=value, data_type=data_type, **usual | fields))


def span(turn, given=None, gave=None, **fields):
    """What the turn's scores are about."""
    usual = {"name": "answer", "kind": "span", "parent_id": None, "metadata": {}}
    usual |= {"trace_id": trace_id(turn), "id": _target(turn).observation_id}
    usual |= {"started_at": _time(turn), "duration_seconds": 1.0}
    return to_line(Observation(input=given, output=gave, **usual | fields))


def event(turn, decision="pass", does="accept", attempt=1, **fields):
    """`does` is what enforce does with it."""
    usual = dict.fromkeys(("workflow", "policy_digest", "agentic_program", "route_decision"), "w")
    criterion = VerificationCriterion("grounded", decision == "pass", "Cite it.")
    usual |= {"event_id": f"{turn}/{attempt}", "turn_id": f"turn-{turn}", "policy_id": "p1"}
    usual |= {"mode": "observe", "evaluator": "http://judge", "revisions": 0, "action": "accept"}
    usual |= {"candidate_digest": "d", "latency_seconds": turn, "recorded_at": _time(turn)}
    usual |= {"criteria": () if decision == "error" else (criterion,)}
    stated = {"decision": decision, "enforce_action": does, "attempt": attempt}
    return VerificationEvent(**usual | stated | fields)


def verified(turn, *arguments, **fields):
    output = {"event": event(turn, *arguments, **fields).to_dict()}
    return span(turn, gave=output, name="orchestrator.verification")


def write_trace(path, *lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path
