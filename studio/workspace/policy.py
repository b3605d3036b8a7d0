"""The policy file that Studio writes for a project that has none, and a new evaluator's start."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import graph_ir
from graph_ir import Catalog, Diagnostic, EditRefused, SourceError, Sources
from graph_ir.model import EvaluatorKind
from studio.workspace.errors import NameTaken, UnsafeEdit
from studio.workspace.project import Project
from studio.workspace.reading import Reading
from studio.workspace.writing.history import Cause
from studio.workspace.writing.saving import Saved, save_text

STARTER_POLICY = '''\
"""The evaluation policy: what a good output is, and the score that passes."""

from studio.runtime.evaluation import EvaluationContext, OutputReadyEvaluator, evaluator

MAX_CHARACTERS = 1000


@evaluator("conciseness", threshold=0.5)
def conciseness(context: EvaluationContext) -> float | None:
    """A score from 0.0 to 1.0, or None when there is nothing to evaluate."""
    if not context.output_text:
        return None
    return min(1.0, MAX_CHARACTERS / len(context.output_text))


output_ready = OutputReadyEvaluator()
'''


def starter_catalog(path: str, but: Collection[str]) -> Catalog:
    """What creating the file would offer. A name that is wired already means something else."""
    found = graph_ir.read_catalog(Sources({path: STARTER_POLICY}.get, ("",), path))
    return Catalog(path, tuple(entry for entry in found.evaluators if entry.ref not in but))


def require_in_starter(path: str, refs: Sequence[str]) -> None:
    """For a project with no policy file, which attaching one of the starter's evaluators makes."""
    offered = [entry.ref for entry in starter_catalog(path, but=()).evaluators]
    for ref in refs:
        if ref not in offered:
            message = (
                f"There is no {path} yet. Write that file and declare `{ref}` in it, or attach "
                f"{' or '.join(offered)}, which creates it."
            )
            raise UnsafeEdit(Diagnostic("error", "unknown_evaluator", message, path, 1))


def require_free_name(project: Project, path: str) -> None:
    """A module and a folder of one name hide each other."""
    folder = path.removesuffix(".py")
    if next((project.root / folder).rglob("*.py"), None):
        raise NameTaken(
            f"A new {path} would clash with the folder {folder}/. Name another policy file in "
            f'pyproject.toml: policy = "{folder}_policy.py" under [tool.studio].'
        )


def create_policy(project: Project, path: str) -> Saved:
    require_free_name(project, path)
    return save_text(project, path, STARTER_POLICY, None, Cause("creating the policy file"))


def start_evaluator(
    project: Project, roots: Sequence[str], path: str, draft: str, kind: EvaluatorKind
) -> graph_ir.EvaluatorStart:
    """A free name, and the imports that the draft lacks. Nothing is written."""
    sources = Sources(Reading(project.files).text, roots, path).with_text(path, draft)
    try:
        return graph_ir.start_evaluator(sources, kind)
    except (EditRefused, SourceError) as error:
        raise UnsafeEdit(error.diagnostic) from None
