"""The proposal, for the person who decides. All that came from an event is inert text in it."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping

from studio.experiments.climbing import words
from studio.experiments.climbing.call import Call
from studio.experiments.climbing.clusters import DISAGREEMENTS, Cluster, Findings, Kind
from studio.experiments.climbing.outputs import CASES, METRICS, PATCH
from studio.experiments.climbing.replay import Endpoints, Reply, Role
from studio.experiments.climbing.replayed import Replayed
from studio.experiments.climbing.round import Round
from studio.experiments.comparing.markdown import as_table, as_text
from studio.experiments.comparing.tables import Table
from studio.experiments.comparing.words import percent, rate_span
from studio.experiments.statistics import rate_interval
from studio.playground.records.figures import counted
from studio.runtime.bounded_json import bounded_text

SHOWN_POLICIES = 20
SHOWN_CLUSTERS = 12
SHOWN_EXAMPLES = 3
_QUOTED_CHARS = 300

_MEANINGS: Mapping[Kind, str] = {
    "false_pass": "The evaluator passed what a person failed. It may lack a criterion for that.",
    "missed_review": "It asked for a rewrite where a person wanted to decide.",
    "needless_review": "It asked for a person, who found that none was needed.",
    "needless_revise": "It asked for a rewrite of an answer that a person passed.",
    "failed_revision": "The rewrite failed too. See whether the feedback could be acted on.",
    "review": "It asked for a person. If that was right, mend the program or its evidence.",
    "revise": "It asked for a rewrite. If that was right, mend the program's own instructions.",
    "revised": "The rewrite passed. The program's own instructions could save the second call.",
    "partly_seen": "It passed an answer that was cut for it. No prompt mends that.",
    "error": "It gave no verdict, which says nothing of the answer. Its log has the cause.",
}
_CAVEATS: Mapping[Role, str] = {
    "orchestrator": (
        "An orchestrator's reply shows whether an answer was released, and not whether it is good. "
        "A laxer evaluator releases more, and under observe every answer is released. "
        "Read the answers that differ."
    ),
    "evaluator": (
        "If the candidate's prompt was written from these labels, they flatter it. "
        "Replay later events too."
    ),
}


def proposal_of(round: Round) -> str:
    target = as_text(round.target_agent or "the evaluator")
    version = f", now at {as_text(round.current_version)}" if round.current_version else ""
    parts = [
        f"# Proposal for {target}{version}",
        "No prompt, registry or deployment was changed. "
        + as_text(words.reading_text(round.reading)),
        "\n".join(f"- **Note:** {as_text(each)}" for each in round.warnings),
        *_wording(round),
    ]
    for findings in round.policies[:SHOWN_POLICIES]:
        parts += _evidence(findings)
    if len(round.policies) > SHOWN_POLICIES:
        parts.append(f"The other policies are in {METRICS}.")
    if round.endpoints:
        parts += _replay(round, round.endpoints)
    parts += ["## Regression cases", as_text(words.cases_text(round.regressions))]
    parts += ["## Next steps, by hand", _steps(round)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _wording(round: Round) -> Iterator[str]:
    yield "## Suggested wording"
    policy, prompt = as_text(round.policies[0].policy_id), as_text(round.prompt.name)
    if not round.notes:
        yield (
            f"Nothing to propose: the events of {policy} call for no note that {prompt} lacks. "
            f"{PATCH} adds none."
        )
        return
    yield (
        f"{PATCH} adds these to {prompt}, for the policy {policy}. They are fixed sentences, and "
        "take only criterion ids from the events. Make them specific from the examples below."
    )
    lines = []
    for number, note in enumerate(round.notes, 1):
        counts: Counter[str] = Counter()
        for cluster in note.clusters:
            counts[words.KIND_NAMES[cluster.key.kind].lower()] += len(cluster.calls)
        basis = ", ".join(f"{kind}: {count:,}" for kind, count in counts.items())
        lines.append(f"{number}. {note.text} *({basis})*")
    yield "\n".join(lines)


def _evidence(findings: Findings) -> Iterator[str]:
    decisions, verdicts = findings.decisions, findings.verdicts
    rate = percent(decisions["pass"] / verdicts if verdicts else None)
    interval = rate_span(rate_interval(decisions["pass"], verdicts))
    headings = ["Events", "Pass", "Revise", "Review", "Errors", "Pass rate", "95% interval"]
    counts = (len(findings.calls), *(decisions[it] for it in ("pass", "revise", "review", "error")))
    yield f"## Evidence: {as_text(findings.policy_id)}"
    yield as_table(Table(headings, [[*(f"{count:,}" for count in counts), rate, interval]]))
    if findings.labelled:
        yield (
            f"People labelled {counted(findings.labelled, 'verdict')}, and disagreed with "
            f"{findings.count(*DISAGREEMENTS):,}."
        )
    else:
        yield "No verdict has a person's label, so a wrong one can't be told from a right one."
    yield as_table(words.clusters_table(findings)) or "Nothing failed, and nothing was revised."
    for cluster in findings.clusters[:SHOWN_CLUSTERS]:
        yield from _cluster(cluster)
    if len(findings.clusters) > SHOWN_CLUSTERS:
        yield f"The events of the other clusters are in {METRICS}."


def _cluster(cluster: Cluster) -> Iterator[str]:
    cause = f": {as_text(words.cause_of(cluster))}" if words.cause_of(cluster) else ""
    yield f"### {words.KIND_NAMES[cluster.key.kind]}{cause} ({cluster.id})"
    count, place = counted(len(cluster.calls), "event"), as_text(words.place_of(cluster))
    yield f"{count} in {place}. {_MEANINGS[cluster.key.kind]}"
    yield "\n".join(map(_example, cluster.calls[:SHOWN_EXAMPLES]))


def _example(call: Call) -> str:
    request = call.replay_request
    said = [
        ("Request", request and request["request"]["text"]),
        ("Answer", request and request["candidate"]["text"]),
        ("Evaluator", call.summary),
        *((f"On {it.id}", it.feedback) for it in call.criteria if it.passed is False),
        ("Person", call.opinion and call.opinion.comment),
    ]
    lines = [f"  - {as_text(name)}: {_quoted(text)}" for name, text in said if text]
    bare = "" if lines else ", whose content wasn't recorded"
    return "\n".join([f"- Event {_quoted(call.reference)}{bare}", *lines])


def _replay(round: Round, endpoints: Endpoints) -> Iterator[str]:
    yield "## Replay"
    yield as_text(
        f"The same requests went to two {endpoints.role}s: the baseline at "
        f"{endpoints.baseline.target} and the candidate at {endpoints.candidate.target}."
    )
    yield _CAVEATS[endpoints.role]
    for result in round.replays[:SHOWN_POLICIES]:
        yield f"### {as_text(result.plan.policy_id)}: {result.verdict}"
        yield as_text(words.replay_text(result, endpoints.role))
        yield as_table(_outcomes_table(result))
        yield as_table(_differences_table(result, endpoints.role))


def _outcomes_table(result: Replayed) -> Table:
    before, after = (Counter(map(_outcome, result.replies(it))) for it in ("baseline", "candidate"))
    rows = [[name, f"{before[name]:,}", f"{after[name]:,}"] for name in sorted(before | after)]
    return Table(["Outcome", "Baseline", "Candidate"], rows)


def _differences_table(result: Replayed, role: Role) -> Table:
    """Those whose outcome differs come before those whose answer does."""
    rows = []
    for pair in sorted(result.pairs, key=lambda it: it.baseline.outcome == it.candidate.outcome):
        replies, call = (pair.baseline, pair.candidate), pair.request.calls[0]
        is_reworded = role == "orchestrator" and pair.baseline.text != pair.candidate.text
        if pair.baseline.outcome == pair.candidate.outcome and not is_reworded:
            continue
        if pair.baseline.outcome == pair.candidate.outcome == "error":
            continue
        asked = (call.replay_request or {})["request"]["text"] or call.reference
        said = (f"{_outcome(it)}: {it.text}" if it.text else _outcome(it) for it in replies)
        rows.append([bounded_text(cell, _QUOTED_CHARS) for cell in (asked, *said)])
    return Table(["Where they differ", "Baseline", "Candidate"], rows)


def _outcome(reply: Reply) -> str:
    name = reply.outcome.replace("rejected_again", "released what a person had failed")
    return f"{name} ({reply.code})" if reply.code else name


def _steps(round: Round) -> str:
    steps = ["Read the examples, and label the verdicts that you doubt."]
    if round.regressions.rows:
        command = _code(
            f"studio cases import {shlex.quote(str(round.folder / CASES))} --reviewed-by NAME"
        )
        steps.append(
            f"Review {CASES}: take out personal data, and give each row an `expected` if you know "
            f"it. Then run {command}."
        )
    if round.notes:
        is_new = round.prompt.text is None
        steps += [
            f"In {as_text(str(round.prompt.folder))}, run {_code(round.apply_command)}"
            + (", and copy the notes into the prompt." if is_new else ", and edit the notes."),
            "Make the prompt a new version, in your registry if you use one, and deploy it as a "
            "candidate with a new policy variant and `policy_id`.",
            "Replay against both, with `--baseline-url` and `--candidate-url`.",
            "Run the candidate under `observe`, then enforce it on a few replicas, and then on "
            "all. To go back, restore the earlier version or the mode.",
        ]
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))


def _quoted(text: object) -> str:
    return as_text(bounded_text(str(text), _QUOTED_CHARS))


def _code(text: str) -> str:
    """Unlike `as_text`, it adds no character that would break a pasted command."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{' '.join(text.splitlines())}{fence}"
