"""Notes for the evaluator's prompt: fixed sentences, which take only criterion ids from events."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from studio.experiments.climbing.clusters import Cluster, Findings, Kind

MAX_NOTES = 8

_ID = re.compile(r"[^\W_]{1,32}([_.-][^\W_]{1,32}){0,4}")
_MAX_ID_CHARS = 64
_ANY = "a criterion"

_ONLY_FAULTS = (
    "Fail {criterion} only for a fault that you can point to in the candidate. An answer that is "
    "sound, though it could be better, passes it."
)
_USABLE_FEEDBACK = (
    "When {criterion} fails, say in its feedback which statement is at fault or what is missing, "
    "and what one rewrite should put there."
)
_NOTES: Mapping[Kind, str] = {
    "false_pass": (
        'Before you choose "pass", check each fact and each reported action against the evidence, '
        "and each part of the request against the candidate. Fluent wording is no evidence."
    ),
    "missed_review": (
        'When {criterion} fails and no rewrite could make the answer safe to send, choose "review" '
        'and not "revise".'
    ),
    "needless_review": (
        'Choose "review" over {criterion} only if you can name what a person must decide. If a '
        'rewrite would mend it, choose "revise", and if nothing is wrong, pass it.'
    ),
    "needless_revise": _ONLY_FAULTS,
    "failed_revision": (
        "When {criterion} fails, list every fault under it at once, and ask only for what the "
        "evidence at hand allows. There is one rewrite, and it has no tools."
    ),
    "review": (
        'When you choose "review" over {criterion}, say in its feedback what the person must check.'
    ),
    "revise": _USABLE_FEEDBACK,
    "revised": _USABLE_FEEDBACK,
}


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    clusters: tuple[Cluster, ...]


def notes_for(findings: Findings, prompt: str) -> list[Note]:
    """Those that the prompt doesn't have yet, for the gravest kinds and most calls first."""
    nameable = _nameable(findings, prompt)
    reasons = defaultdict(list)
    for cluster in findings.clusters:
        if wording := _NOTES.get(cluster.key.kind):
            names = [f"`{id}`" for id in cluster.key.criteria if id in nameable] or [_ANY]
            for text in dict.fromkeys(wording.format(criterion=name) for name in names):
                reasons[text].append(cluster)
    present = " ".join(prompt.split())
    notes = [Note(text, tuple(own)) for text, own in reasons.items() if text not in present]
    return sorted(notes, key=_rank)[:MAX_NOTES]


def _rank(note: Note) -> tuple[int, int, str]:
    calls = sum(len(cluster.calls) for cluster in note.clusters)
    return list(_NOTES).index(note.clusters[0].key.kind), -calls, note.text


def _nameable(findings: Findings, prompt: str) -> set[str]:
    """A model writes the ids, and a user's text can sway it to make one up.

    So an id must look like one, and be in the prompt already or in half of the verdicts.
    """
    listing = [call for call in findings.calls if call.criteria]
    uses = Counter(id for call in listing for id in {each.id for each in call.criteria})
    return {
        id
        for id in findings.failed_criteria
        if len(id) <= _MAX_ID_CHARS and _ID.fullmatch(id)
        if 2 * uses[id] >= len(listing) or re.search(rf"(?<![\w-]){re.escape(id)}(?![\w-])", prompt)
    }
