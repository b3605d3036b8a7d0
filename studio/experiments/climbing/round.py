"""One round: what was read, what was found in it, and what is proposed."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from studio.experiments.climbing.clusters import Findings, findings_of
from studio.experiments.climbing.outputs import PATCH
from studio.experiments.climbing.patch import Prompt
from studio.experiments.climbing.reading import Reading
from studio.experiments.climbing.regressions import Regressions, regressions_of
from studio.experiments.climbing.replay import Endpoints
from studio.experiments.climbing.replayed import Replayed
from studio.experiments.climbing.wording import Note, notes_for

_GENERATED = "Made by app.evaluator_policy"


@dataclass(frozen=True, slots=True, kw_only=True)
class Round:
    target_agent: str | None
    current_version: str | None
    prompt: Prompt
    folder: Path
    """Of the outputs."""
    reading: Reading
    policies: Sequence[Findings]
    """The notes are drawn from the first alone."""
    notes: Sequence[Note]
    regressions: Regressions
    endpoints: Endpoints | None = None
    replays: Sequence[Replayed] = ()
    """One for each policy, if there are endpoints."""

    @property
    def apply_command(self) -> str:
        """For the prompt's folder. Without -p1, Git takes a subfolder named like it for itself."""
        patch = self.folder / PATCH
        if patch.is_relative_to(self.prompt.folder):
            patch = patch.relative_to(self.prompt.folder)
        return shlex.join(
            ["git", "apply", "-p1", f"./{patch}" if str(patch)[0] == "-" else str(patch)]
        )

    @property
    def warnings(self) -> list[str]:
        reading = self.reading
        said = [f"Left out {it.file}:{it.line}. {it.reason}" for it in reading.first_damage[:5]]
        if reading.damaged > len(said):
            said.append(f"Left out {reading.damaged - len(said):,} more damaged records.")
        if len(self.policies) > 1:
            said.append(
                f"The events are of {len(self.policies):,} policies, and the patch draws only on "
                f"{self.policies[0].policy_id}. Choose another with --policy."
            )
        if _GENERATED in (self.prompt.text or ""):
            said.append(
                f"{self.prompt.name} is made from a template, and an edit to it would be lost. "
                "Give the .template.md file beside it as --current-prompt."
            )
        for side in ("baseline", "candidate"):
            failed = [
                it for own in self.replays for it in own.replies(side) if it.outcome == "error"
            ]
            if failed:
                first = f"The first: {failed[0].code}. {failed[0].text}"
                said.append(f"The {side} gave an error for {len(failed):,} of its calls. {first}")
        return said


def round_of(
    reading: Reading,
    prompt: Prompt,
    folder: Path,
    target_agent: str | None = None,
    current_version: str | None = None,
) -> Round:
    policies = findings_of(reading.calls)
    return Round(
        target_agent=target_agent,
        current_version=current_version,
        prompt=prompt,
        folder=folder,
        reading=reading,
        policies=policies,
        notes=notes_for(policies[0], prompt.text or ""),
        regressions=regressions_of(policies),
    )
