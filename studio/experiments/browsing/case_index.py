"""The project's case files as a list, valid or not."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from studio.experiments.browsing.searching import holding, searchable
from studio.experiments.cases.issues import Issue
from studio.experiments.cases.topology import locale_folder
from studio.experiments.cases.validation import CheckedFile


@dataclass(frozen=True, slots=True)
class ListedCase:
    file: str
    locale: str
    """Its folder's name, which a misplaced file may lack."""
    name: str
    """Its id or, if it is invalid, its file's name."""
    issues: Sequence[Issue] = ()
    input: str = ""
    mode: str = ""
    tags: Sequence[str] = ()
    device: str = ""


class CaseIndex:
    def __init__(self, files: Sequence[CheckedFile]) -> None:
        self.cases = sorted(map(_listed, files), key=lambda it: (not it.issues, it.locale, it.name))
        """The invalid ones come first."""
        self.files = {each.case.key: each.file for each in files if each.case}
        self.model_labelled = {
            each.file
            for each in files
            if each.case and each.case.document["provenance"].get("labelled_by") == "model"
        }
        valid = [each for each in self.cases if not each.issues]
        self.locales = Counter(each.locale for each in valid)
        self.tags = Counter(tag for each in valid for tag in each.tags)
        self.devices = Counter(each.device for each in valid if each.device)

    @cached_property
    def by_locale(self) -> Mapping[str, list[ListedCase]]:
        found = defaultdict(list)
        for case in self.cases:
            found[case.locale].append(case)
        return dict(sorted(found.items()))

    def find(self, *, locale: str = "", tag: str = "", text: str = "") -> list[ListedCase]:
        holds = holding(text)
        return [
            case
            for case in self.cases
            if locale in ("", case.locale)
            and tag in ("", *case.tags)
            and (not text or holds(searchable(case.file, case.name, case.input, *case.tags)))
        ]


def _listed(checked: CheckedFile) -> ListedCase:
    file, locale = checked.file, locale_folder(checked.file) or ""
    if checked.case is None:
        return ListedCase(file, locale, file.rpartition("/")[2], checked.issues)
    document = checked.case.document
    given = document.get("input", "")
    return ListedCase(
        file,
        locale,
        document["id"],
        input=given if isinstance(given, str) else json.dumps(given, ensure_ascii=False),
        mode=document.get("mode", ""),
        tags=document.get("tags", ()),
        device=document["context"].get("device", ""),
    )
