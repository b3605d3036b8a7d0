"""Rewriting cases in canonical form. It changes how they are written, and no value."""

from collections.abc import Sequence
from dataclasses import dataclass

from studio.experiments.cases.canonical import canonical
from studio.experiments.cases.issues import Issue
from studio.experiments.cases.topology import Topology
from studio.experiments.cases.validation import check_files
from studio.workspace.project import Project
from studio.workspace.writing.diffs import unified
from studio.workspace.writing.history import Cause
from studio.workspace.writing.saving import Edit, save_all


@dataclass(frozen=True, slots=True)
class Formatting:
    discovered: int
    edits: tuple[Edit, ...]
    diff: str
    issues: Sequence[Issue]
    """Of the files that fail an earlier stage, which are left as they are."""


def plan_formatting(project: Project) -> Formatting:
    files = list(check_files(project, Topology(project.files)))
    edits, diffs = [], []
    issues: list[Issue] = []
    for each in files:
        stage = each.issues[0].stage if each.issues else None
        if stage == "format":
            edits.append(Edit(each.file, text := canonical(each.document), each.checksum))
            diffs.append(unified(each.file, each.text, text))
        elif stage in ("read", "parse", "schema"):
            issues += each.issues
    return Formatting(len(files), tuple(edits), "".join(diffs), issues)


def apply_formatting(project: Project, plan: Formatting) -> None:
    save_all(project, plan.edits, Cause("formatting the cases"))
