"""The one validation of cases, for `studio cases check`, preflight and the editor.

A file goes through the stages in order, and stops at the first that fails. Nothing is fixed or run.
"""

import hashlib
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from studio.experiments.cases.canonical import canonical
from studio.experiments.cases.case import Case
from studio.experiments.cases.issues import Fault, Issue, Stage
from studio.experiments.cases.parsing import Unparsed, offsets, parse
from studio.experiments.cases.relations import relation_faults
from studio.experiments.cases.shape import MAX_FAULTS, quoted, shape_faults
from studio.experiments.cases.topology import Topology, topology_of
from studio.workspace.errors import Refused
from studio.workspace.files import CASES_FOLDER, is_case_file
from studio.workspace.flow import Flow
from studio.workspace.project import Project
from studio.workspace.survey import Survey

_MAX_REMEMBERED = 200_000
_sound: set[bytes] = set()
"""Digests of the texts that passed every stage which needs nothing but the text."""


@dataclass(frozen=True, slots=True)
class CheckedFile:
    """It has either a case or issues, which are all of one stage."""

    file: str
    case: Case | None = None
    issues: tuple[Issue, ...] = ()
    text: str = ""
    document: Any = None
    """Whatever was parsed, valid or not."""
    checksum: str | None = None


def validate_cases(project: Project, survey: Survey, flow: Flow | None = None) -> list[CheckedFile]:
    """Every file that is taken for a case, by its path. Raise `BadSchema` if that is broken."""
    topology = topology_of(project, survey, flow)
    return with_ids_checked([*check_files(project, topology)])


def check_files(
    project: Project,
    topology: Topology,
    known: Callable[[str], CheckedFile | None] | None = None,
) -> Iterator[CheckedFile]:
    """All but the last stage, which `with_ids_checked` adds. `known` spares it unchanged files."""
    for file, problem in sorted(_discovered(project.root)):
        if problem:
            yield CheckedFile(file, issues=(Issue("read", "unreadable", file, 1, "", problem),))
        else:
            yield (known and known(file)) or _check_file(project, file, topology)


def _check_file(project: Project, file: str, topology: Topology) -> CheckedFile:
    try:
        source = project.files.read(file)
        text = source.text
    except Refused as refusal:
        return CheckedFile(
            file, issues=(Issue("read", refusal.code, file, 1, "", refusal.message),)
        )
    return replace(check_text(file, text, topology), checksum=source.checksum)


def check_text(file: str, text: str, topology: Topology) -> CheckedFile:
    """The stages from parsing to topology, of a text with LF line ends and no BOM."""
    try:
        document = parse(text)
    except Unparsed as error:
        issue = _issue("parse", file, text, error.fault, error.offset)
        return CheckedFile(file, issues=(issue,), text=text)
    issues = _own_issues(file, text, document) or _placed(
        "topology", file, text, topology.faults(file, document)
    )
    return CheckedFile(file, None if issues else Case(file, document), issues, text, document)


def with_ids_checked(files: Sequence[CheckedFile]) -> list[CheckedFile]:
    """Cases that share an id are all invalid: nothing says which of them is the real one."""
    sharing: defaultdict[str, list[Case]] = defaultdict(list)
    for each in files:
        if each.case:
            sharing[folded(each.case.key)].append(each.case)
    return [
        _as_duplicate(each, each.case, sharing[folded(each.case.key)]) if each.case else each
        for each in files
    ]


def folded(name: str) -> str:
    """Without the differences of letter case and Unicode form, which some file systems ignore."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def _as_duplicate(checked: CheckedFile, case: Case, sharing: list[Case]) -> CheckedFile:
    other = next((each for each in sharing if each is not case), None)
    if other is None:
        return checked
    reason = f"{other.file} has the id {quoted(other.document['id'])} too."
    if other.key != case.key:
        reason += " Ids must differ by more than letter case or Unicode form."
    faults = [Fault("duplicate_id", "/id", reason)]
    return replace(checked, case=None, issues=_placed("ids", case.file, checked.text, faults))


def _own_issues(file: str, text: str, document: Any) -> tuple[Issue, ...]:
    digest = hashlib.sha256(text.encode()).digest()
    if digest in _sound:
        return ()
    issues = (
        _placed("schema", file, text, shape_faults(document))
        or _format_issues(file, text, canonical(document))
        or _placed("relations", file, text, relation_faults(document))
    )
    if not issues:
        if len(_sound) >= _MAX_REMEMBERED:
            _sound.clear()
        _sound.add(digest)
    return issues


def _format_issues(file: str, text: str, wanted: str) -> tuple[Issue, ...]:
    if text == wanted:
        return ()
    same = len(os.path.commonprefix([text, wanted]))  # noqa: RUF071 - these are no paths
    line = wanted[wanted.rfind("\n", 0, same) + 1 :].partition("\n")[0]
    if text + "\n" == wanted:
        difference = "it must end with a line break"
    elif same == len(wanted):
        difference = "nothing follows its last line"
    else:
        indent = len(line) - len(line.lstrip())
        difference = f"this line would be `{line.strip()[:60]}`, indented by {indent}"
    reason = f"Not in canonical form: {difference}. `studio cases format` rewrites it."
    number = text.count("\n", 0, same) + 1
    return (Issue("format", "not_canonical", file, number, "", reason),)


def _placed(stage: Stage, file: str, text: str, faults: Iterable[Fault]) -> tuple[Issue, ...]:
    found = list(islice(faults, MAX_FAULTS))
    places = offsets(text) if found else {}
    issues = (_issue(stage, file, text, fault, places.get(fault.pointer, 0)) for fault in found)
    return tuple(sorted(issues, key=lambda issue: issue.line))


def _issue(stage: Stage, file: str, text: str, fault: Fault, offset: int) -> Issue:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset) - 1
    return Issue(stage, fault.code, file, line, fault.pointer, fault.reason, column)


def _discovered(root: Path) -> list[tuple[str, str]]:
    """Each file, and each folder that can't be looked into with why: it may hold cases."""
    found: list[tuple[str, str]] = []

    def unlisted(error: OSError) -> None:
        folder = Path(error.filename).relative_to(root).as_posix()
        found.append((folder, f"This folder can't be read: {error.strerror}."))

    if not (root / CASES_FOLDER).is_dir():
        return found
    for place, folders, names in os.walk(root / CASES_FOLDER, onerror=unlisted):
        prefix = Path(place).relative_to(root).as_posix()
        folders[:] = [name for name in folders if not name.startswith(".")]
        linked = (name for name in folders if Path(place, name).is_symlink())
        found += [(f"{prefix}/{name}", "A linked folder isn't followed.") for name in linked]
        paths = (f"{prefix}/{name}" for name in names if not name.startswith("."))
        found += [(path, "") for path in paths if is_case_file(path)]
    return found
