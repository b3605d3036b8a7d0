"""A round in plain sentences, for the proposal and the terminal alike."""

from collections.abc import Mapping

from studio.experiments.climbing.clusters import Cluster, Findings, Kind
from studio.experiments.climbing.reading import Reading
from studio.experiments.climbing.regressions import Regressions
from studio.experiments.climbing.replay import Role
from studio.experiments.climbing.replayed import Replayed
from studio.experiments.comparing.tables import Table
from studio.experiments.comparing.words import confidence, points, span
from studio.playground.records.figures import counted

KIND_NAMES: Mapping[Kind, str] = {
    "false_pass": "False pass",
    "missed_review": "Missed review",
    "needless_review": "Needless review",
    "needless_revise": "Needless revise",
    "failed_revision": "Revision failed",
    "review": "Needs a review",
    "revise": "Needs a revision",
    "revised": "Passed once revised",
    "partly_seen": "Only partly seen",
    "error": "Evaluator error",
}
MEASURES: Mapping[Role, str] = {
    "orchestrator": "released an answer",
    "evaluator": "agreed with the person",
}


def reading_text(reading: Reading) -> str:
    left_out = _listed(
        (reading.duplicates, "duplicate"),
        (reading.skipped, "unrelated record"),
        (reading.damaged, "damaged record"),
        (reading.other_policies.total(), "other policy's record"),
    )
    read = f"Read {counted(len(reading.calls), 'event')} from {' and '.join(reading.sources)}."
    return f"{read} Skipped {left_out}." if left_out else read


def cases_text(cases: Regressions) -> str:
    said = f"{counted(len(cases.rows), 'regression case')}, one for each request with a finding."
    if cases.without_content:
        said += (
            f" No case was made of {counted(cases.without_content, 'finding')} with no recorded "
            "request, which needs TRACE_CAPTURE_CONTENT=true."
        )
    if cases.over_limit:
        said += f" That is the most that one import takes, so {cases.over_limit:,} more were left."
    return said


def clusters_table(findings: Findings) -> Table:
    rows = [
        [it.id, KIND_NAMES[it.key.kind], f"{len(it.calls):,}", place_of(it), cause_of(it) or "–"]
        for it in findings.clusters
    ]
    return Table(["Cluster", "Finding", "Events", "Program, route", "Criteria or error"], rows)


def place_of(cluster: Cluster) -> str:
    return f"{cluster.key.program or '–'}, {cluster.key.route or '–'}"


def cause_of(cluster: Cluster) -> str:
    return cluster.key.error_code or ", ".join(cluster.key.criteria)


def replay_text(result: Replayed, role: Role) -> str:
    said = []
    if result.scored:
        said.append(
            f"Of {counted(result.scored, 'request')} with a result from both, the baseline "
            f"{MEASURES[role]} on {result.baseline_successes:,} and the candidate on "
            f"{result.candidate_successes:,}: {points(result.delta)} points, with a "
            f"{confidence(result.confidence)} interval of {span(result.interval)}."
        )
    if result.verdict == "inconclusive" and (result.gained or result.lost) and not result.note:
        said.append("What changed could be chance.")
    left_out = result.plan.left_out
    reasons = (
        (left_out["no_request"], "event", " with no replay request"),
        (left_out["needs_files"], "event", " whose files weren't recorded"),
        (left_out["repeated"], "event", " repeating a request"),
        (left_out["over_limit"], "request", " over --replay-limit"),
    )
    unsent = ", ".join(counted(count, noun) + why for count, noun, why in reasons if count)
    return " ".join(filter(None, [*said, result.note, unsent and f"Not sent: {unsent}."]))


def _listed(*counts: tuple[int, str]) -> str:
    return ", ".join(counted(count, noun) for count, noun in counts if count)
