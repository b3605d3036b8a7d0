"""Ids that are made from what people wrote, and the files that new cases go in."""

import hashlib
import re
import unicodedata

from studio.workspace.files import CASES_FOLDER

_SLUG_CHARACTERS = 40
_MAX_NAME_BYTES = 200
_WINDOWS_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)


def as_id(written: str) -> str:
    """Each run of what an id can't hold becomes `-`, or goes if it is at an end."""
    words = re.split(r"[^\w.-]+", unicodedata.normalize("NFC", written))
    return "-".join(filter(None, words)).lstrip(".-")


def derived_id(text: str, identity: str) -> str:
    """The first words of `text`, and a digest that keeps the id apart from all others."""
    words = "-".join(re.findall(r"\w+", unicodedata.normalize("NFC", text).lower()))
    if len(words) > _SLUG_CHARACTERS:
        words = words[: _SLUG_CHARACTERS + 1].rpartition("-")[0] or words[:_SLUG_CHARACTERS]
    return f"{words or 'case'}-{_digest(identity)}"


def as_locale(written: str) -> str:
    """`KO_kr` is `ko-KR`."""
    language, *rest = re.split("[_-]", unicodedata.normalize("NFKC", written).strip().lower())
    parts = (p.upper() if len(p) == 2 else p.title() if len(p) == 4 else p for p in rest)
    return "-".join([language, *parts])


def locale_of(text: str) -> str:
    return "ko" if any("가" <= each <= "힣" for each in text) else "en"


def case_path(locale: str, case_id: str, *, apart: bool = False) -> str:
    """A name that any system can check out. `apart` is for when another case has the plain one."""
    name = _WINDOWS_DEVICE.sub(r"\1_", case_id)
    short = name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    if apart or short != name or name == "langgraph":
        name = f"{short}-{_digest(case_id)}"
    return f"{CASES_FOLDER}/{locale}/{name}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
