"""Which cases a run would take, and whether it may start."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from studio.experiments.cases.case import Case, Population, Selection
from studio.experiments.cases.issues import Issue
from studio.experiments.cases.relations import allowed_paths
from studio.experiments.cases.schema import BadSchema, case_schema
from studio.experiments.cases.shape import hint, quoted
from studio.experiments.cases.topology import locale_folder
from studio.experiments.cases.validation import CheckedFile, folded, validate_cases
from studio.workspace.errors import InvalidInput, Refused, UnsafeEdit
from studio.workspace.files import CASES_FOLDER
from studio.workspace.flow import Flow
from studio.workspace.project import Project
from studio.workspace.settings import SETTINGS_FILE
from studio.workspace.survey import Survey

MAX_REPETITIONS = 100


class MissingDataset(Refused):
    code = "missing_dataset"


class TooFewValid(Refused):
    code = "too_few_valid"


class NothingSelected(Refused):
    code = "nothing_selected"


@dataclass(frozen=True, slots=True)
class Preflight:
    population: Population
    cases: tuple[Case, ...]
    """The selected ones, in the order of their keys."""
    issues: tuple[Issue, ...]
    stop: Refused | None
    """Why nothing may run."""
    files: tuple[CheckedFile, ...] = ()


def preflight(
    project: Project, survey: Survey, flow: Flow | None, selection: Selection, repetitions: int = 1
) -> Preflight:
    """Without a flow, no case is excluded for its `graph`."""
    if not 1 <= repetitions <= MAX_REPETITIONS:
        raise InvalidInput(f"Repetitions must be from 1 to {MAX_REPETITIONS}.")
    try:
        case_schema()
    except BadSchema as broken:
        return Preflight(Population(repetitions=repetitions), (), (), broken)
    files = validate_cases(project, survey, flow)
    valid = [each.case for each in files if each.case]
    cases = sorted((c for c in valid if is_selected(c, flow, selection)), key=lambda c: c.key)
    multi_step = sum(map(is_multi_step, cases))
    population = Population(
        discovered=len(files),
        valid=len(valid),
        invalid=len(files) - len(valid),
        excluded=len(valid) - len(cases),
        selected=len(cases),
        repetitions=repetitions,
        single_step=len(cases) - multi_step,
        multi_step=multi_step,
    )
    issues = tuple(issue for each in files for issue in each.issues)
    stop = (
        settings_mistake(survey)
        or _missing(files, selection)
        or _too_few_valid(population, survey.settings.min_valid_share, issues)
        or _unselected(valid, cases, flow, selection)
    )
    return Preflight(population, tuple(cases), issues, stop, tuple(files))


def settings_mistake(survey: Survey) -> Refused | None:
    """The defaults that stand in for broken settings may be another policy, or another flow."""
    return next((UnsafeEdit(each) for each in survey.broken if each.file == SETTINGS_FILE), None)


def is_selected(case: Case, flow: Flow | None, selection: Selection) -> bool:
    """It must fit each kind of choice, by any one of its values."""
    document, context = case.document, case.document["context"]
    return (
        (flow is None or document.get("graph", flow.name) == flow.name)
        and _fits(selection.locales, [context["locale"]])
        and _fits(selection.devices, [context.get("device", "")])
        and _fits(selection.tags, document.get("tags", ()))
        and _fits(selection.ids, [document["id"], case.key])
    )


def is_multi_step(case: Case) -> bool:
    """Whether it needs more than one decision: each tool call is one, and so is the answer."""
    if episode := case.document.get("episode"):
        return bool(episode["user_policy"]["replies"])
    paths = allowed_paths(case.document)
    return any(len(path.get("tools", ())) + ("answer" in path) > 1 for _, path in paths)


def _fits(wanted: Sequence[str], own: Iterable[str]) -> bool:
    return not wanted or not set(map(folded, wanted)).isdisjoint(map(folded, own))


def _missing(files: Sequence[CheckedFile], selection: Selection) -> Refused | None:
    if not files:
        return MissingDataset(
            f"The project has no cases. They are JSON files in {CASES_FOLDER}/<locale>/: make some "
            "with `studio cases import`, or with Save as case on a run."
        )
    locales = sorted({folder for each in files if (folder := locale_folder(each.file))})
    for locale in selection.locales:
        if not _fits([locale], locales):
            known = f" The locales are: {', '.join(locales)}." if locales else ""
            return MissingDataset(f"There are no cases in {CASES_FOLDER}/{locale}/.{known}")
    return None


def _too_few_valid(counts: Population, least: float, issues: Sequence[Issue]) -> Refused | None:
    if counts.valid / counts.discovered >= least:
        return None
    first = issues[0]
    return TooFewValid(
        f"Only {counts.valid:,} of {counts.discovered:,} cases are valid, and min_valid_share is "
        f"{least:g}. `studio cases check` lists the issues. The first is in {first.file}, on line "
        f"{first.line}: {first.reason}"
    )


def _unselected(
    valid: Sequence[Case], cases: Sequence[Case], flow: Flow | None, selection: Selection
) -> Refused | None:
    # A misspelt id among good ones would shrink the population unnoticed.
    names = {name for case in valid for name in (case.document["id"], case.key)}
    known = set(map(folded, names)) if selection.ids else set()
    for name in selection.ids:
        if folded(name) not in known:
            near = hint(name, sorted(names))
            return NothingSelected(f"There is no valid case {quoted(name)}. {near}".rstrip())
    if cases:
        return None
    if not valid:
        return NothingSelected("No case is valid. `studio cases check` lists the issues.")
    chosen = {
        "flow": (flow.name,) if flow else (),
        "locale": selection.locales,
        "device": selection.devices,
        "tag": selection.tags,
        "id": selection.ids,
    }
    words = ", ".join(f"{kind} {' or '.join(values)}" for kind, values in chosen.items() if values)
    return NothingSelected(f"No valid case fits the selection: {words}.")
