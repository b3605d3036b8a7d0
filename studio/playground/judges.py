"""The judges of a flow: what the project's files say they are, and trying them in a worker."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from graph_ir import SourceError, Sources
from graph_ir.judges import StatedJudge, read_judges
from studio.playground.launch import Setup
from studio.playground.protocol import JudgeTest, Score
from studio.playground.spare import Spare
from studio.playground.trials.trial import ActiveOrder
from studio.runtime.config import fields_from
from studio.runtime.credentials import shown_url
from studio.runtime.models.errors import RegistryError
from studio.runtime.models.file_registry import FILE_NAME, FileRegistry
from studio.runtime.project_files import nearest_file
from studio.workspace.flow import Flow
from studio.workspace.project import Project
from studio.workspace.reading import Reading


@dataclass(frozen=True, slots=True)
class Judge:
    """With neither a model nor a problem, only running the project's code would tell."""

    model: str | None = None
    endpoint: str | None = None
    origin: str = ""
    """Where it is set."""
    problem: str | None = None
    refs: tuple[str, ...] = ()
    """The evaluators that ask it."""


def judges_of(project: Project, flow: Flow, setup: Setup) -> tuple[Judge, ...]:
    """Nothing is run. If no evaluator has a judge: the one that a new evaluator would get."""
    sources = Sources(Reading(project.files).text, flow.roots, flow.catalog.file)
    try:
        stated = read_judges(sources, flow.catalog, setup.environment)
    except SourceError:
        stated = {entry.ref: None for entry in flow.catalog.evaluators if entry.uses_judge}
    if not stated:
        return (_described(StatedJudge(), setup),)
    if any("set_registry" in (sources.text(file) or "") for file in flow.files):
        stated = {ref: each if each and each.model else None for ref, each in stated.items()}
    asked_by: dict[Judge, list[str]] = defaultdict(list)
    for ref, each in stated.items():
        asked_by[_described(each, setup) if each else Judge(origin="your code")].append(ref)
    return tuple(replace(judge, refs=tuple(refs)) for judge, refs in asked_by.items())


def _described(stated: StatedJudge, setup: Setup) -> Judge:
    def read(name: str) -> str | None:
        return setup.environment.get(f"{stated.prefix}_{name}", "").strip() or None

    given = {"model": stated.model, "base_url": stated.base_url, "id": stated.id}
    found = fields_from(read, given)
    if found.get("id"):
        return _registered(found["id"], setup)
    model, url = found.get("model"), found.get("base_url")
    unset = [name for name, value in (("MODEL", model), ("BASE_URL", url)) if not value]
    problem = " and ".join(f"{stated.prefix}_{name}" for name in unset)
    problem = problem and f"{problem} {'are' if len(unset) > 1 else 'is'} not set."
    if url and not shown_url(url):
        problem = "The base URL is not a web address such as http://localhost:11434/v1."
    origin = "your code" if stated.model else f"{stated.prefix}_* variables"
    return Judge(model, shown_url(url), origin, problem or None)


def _registered(id: str, setup: Setup) -> Judge:
    named = setup.environment.get("STUDIO_REGISTRY")
    path = setup.folder / named if named else nearest_file(FILE_NAME, setup.folder)
    if path is None:
        problem = f"There is no {FILE_NAME} to look {id} up in."
        return Judge(origin=f"the registry id {id}", problem=problem)
    origin = f"[models.{id}] in {path.name}"
    try:
        entry = FileRegistry(path).entry("models", id, "model", "base_url")
    except RegistryError as error:
        return Judge(origin=origin, problem=str(error))
    return Judge(entry["model"], shown_url(entry["base_url"]), origin)


class ActiveJudgeTest(ActiveOrder):
    """Each result holds one judge's scores for a right answer and for a wrong one."""

    def __init__(
        self,
        project: Project,
        flow: Flow,
        setup: Setup,
        on_change: Callable[[], None],
        spare: Spare,
    ) -> None:
        self.subject = subject_of(judges_of(project, flow, setup), setup.environment)
        policy = flow.catalog.file if (project.root / flow.catalog.file).is_file() else None
        super().__init__(setup, JudgeTest(str(project.root), flow.roots, policy), on_change, spare)

    @property
    def verdict(self) -> str:
        """`running`, `failed`, `doubtful` or `passed`."""
        if self.ended is None:
            return "running"
        found = {finding(each.scores) for each in self.tried} or {"failed"}
        found |= {"failed"} if self.ended.failure else set()
        return next(each for each in ("failed", "doubtful", "passed") if each in found)


def subject_of(judges: tuple[Judge, ...], environment: Mapping[str, str]) -> int:
    """A test's result holds for as long as this stays the same."""
    return hash((judges, frozenset(environment.items())))


def finding(scores: tuple[Score, ...]) -> str:
    match [each.score for each in scores]:
        case [float(right), float(wrong)]:
            return "passed" if right > wrong else "doubtful"
    return "failed"
