"""Putting new cases among a project's own, each valid and in canonical form."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from studio.experiments.cases.canonical import canonical
from studio.experiments.cases.names import case_path
from studio.experiments.cases.shape import quoted, shape_faults
from studio.experiments.cases.topology import Topology, locale_folder
from studio.experiments.cases.validation import CheckedFile, check_files, check_text, folded
from studio.runtime.verification.personal_data import Kind, personal_data_in, texts_in
from studio.workspace.errors import InvalidInput, NameTaken
from studio.workspace.files import require_size
from studio.workspace.project import Project
from studio.workspace.writing.saving import Edit

_PERSONAL: dict[Kind, str] = {
    "email": "an email address",
    "phone": "a phone number",
    "card": "a card number",
    "national_id": "a national id number",
    "iban": "a bank account number",
}


@dataclass(frozen=True, slots=True)
class Placed:
    edit: Edit
    outcome: Literal["added", "replaced", "unchanged"]


class Shelf:
    """The project's case files as they were read, with the places of new ones. It saves nothing."""

    def __init__(self, project: Project, topology: Topology) -> None:
        self._topology = topology
        self._taken: set[str] = set()
        self._by_key: dict[str, CheckedFile] = {}
        self._nameless: dict[str, CheckedFile] = {}
        for each in check_files(project, topology):
            self._taken.add(folded(each.file))
            stated = each.document.get("id") if isinstance(each.document, dict) else None
            if isinstance(stated, str):
                self._by_key.setdefault(folded(f"{locale_folder(each.file)}/{stated}"), each)
            else:
                self._nameless[folded(each.file)] = each

    def place(self, document: Mapping[str, Any], *, overwrite: bool = False) -> Placed:
        """Raise `InvalidInput` for an invalid case, and `NameTaken` if another has its id."""
        edit = checked_edit(document, self._topology)
        locale, case_id = document["context"]["locale"], document["id"]
        old = self._by_key.get(folded(f"{locale}/{case_id}"))
        old = old or self._nameless.get(folded(edit.path))
        if old is None:
            path = case_path(locale, case_id, apart=folded(edit.path) in self._taken)
            self._taken.add(folded(path))
            return Placed(Edit(path, edit.text, None), "added")
        edit = Edit(old.file, edit.text, old.checksum)
        if old.text == edit.text or (not overwrite and _is_same(old.document, document)):
            return Placed(edit, "unchanged")
        if not overwrite:
            raise NameTaken(f"{old.file} is a different case with the id {quoted(case_id)}.")
        return Placed(edit, "replaced")


def checked_edit(document: Mapping[str, Any], topology: Topology) -> Edit:
    """The new file of a case that passes every stage but the ids'."""
    try:
        text = canonical(document)
        size = len(text.encode())
    except (UnicodeEncodeError, RecursionError):
        raise InvalidInput("It holds half a character, or is nested too deeply.") from None
    try:
        path = case_path(document["context"]["locale"], document["id"])
    except (LookupError, TypeError):
        raise InvalidInput(" ".join(fault.reason for fault in shape_faults(document))) from None
    require_size("The case", size)
    if issues := check_text(path, text, topology).issues:
        raise InvalidInput(" ".join(issue.reason for issue in issues[:3]))
    return Edit(path, text, None)


def personal_data_of(document: Mapping[str, Any]) -> str:
    """What it seems to hold, in words, or nothing. Whoever reviewed it is named on purpose."""
    content = {key: value for key, value in document.items() if key != "provenance"}
    return " and ".join(_PERSONAL[kind] for kind in personal_data_in(texts_in(content)))


def _is_same(old: object, new: Mapping[str, Any]) -> bool:
    """A row that has moved, or whose file has been renamed, is still the same case."""
    blank: dict[str, Any] = {"provenance": None}
    return isinstance(old, dict) and canonical(old | blank) == canonical({**new, **blank})
