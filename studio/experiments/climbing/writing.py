"""A round as its four files."""

import json

from studio.experiments.climbing import outputs
from studio.experiments.climbing.metrics import metrics_of
from studio.experiments.climbing.patch import patch_of
from studio.experiments.climbing.proposal import proposal_of
from studio.experiments.climbing.round import Round
from studio.runtime.bounded_json import LINE_ENDS


def write_round(round: Round) -> None:
    rows = "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in round.regressions.rows)
    texts = {
        outputs.PROPOSAL: proposal_of(round),
        outputs.METRICS: json.dumps(metrics_of(round), ensure_ascii=False, indent=2) + "\n",
        outputs.CASES: rows.translate(LINE_ENDS),
    }
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    patch = patch_of(round.prompt, [note.text for note in round.notes])
    outputs.write_outputs(round.folder, {**files, outputs.PATCH: patch})
