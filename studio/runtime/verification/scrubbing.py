"""Text as an evaluator may see it: with a marker for each URL and each long run of base64."""

import re
from typing import NamedTuple

from studio.runtime.bounded_json import bounded_text

URL_MARKER = "[url]"
BASE64_MARKER = "[base64]"

MIN_BASE64_CHARS = 100
MAX_LINK_CHARS = 2_048
MAX_LINK_FOREIGN_CHARS = 40
"""In a language without spaces, more than this may be a sentence that was taken for a URL."""
MAX_READ_CHARS = 65_536
"""What lies further on is not read: so much can't fit unless nearly all of it is removed."""

# Every repeat is bounded or possessive, so that time is linear in the text.
_IN_URL = r"""[^\s<>"`|()\[\]，。、；：！？（）「」『』【】“”]"""
_URL_REST = rf"(?:{_IN_URL}|\({_IN_URL}{{0,200}}+\)|\[{_IN_URL}{{0,200}}+\])++"
_URL = re.compile(
    rf"(?P<inline>(?<![a-z0-9])data:(?:[a-z]{{1,20}}/[a-z0-9.+-]{{1,80}})?(?:;[^\s;,]{{1,40}}){{0,4}},"
    rf"{_URL_REST})|(?:[a-z][a-z0-9+]{{0,23}}+:(?:\\?/){{2}}|(?<![a-z0-9@.])www\.){_URL_REST}",
    re.IGNORECASE,
)
_B64 = "[A-Za-z0-9+/_-]"
_ENCODED = re.compile(
    rf"(?<!{_B64})(?:(?P<token>eyJ{_B64}{{8,}}+\.{_B64}{{8,}}+\.{_B64}*+)"
    # Mail and PEM files wrap their base64 at 76 and 64 characters.
    rf"|{_B64}{{60,}}+(?:\r?\n{_B64}{{60,}}+)*+(?:\r?\n{_B64}++(?==|\r?\n-----))?={{0,2}})"
)
_SEPARATORS = re.compile(r"[\s+/_=-]+")
_WORD = re.compile(
    r"[a-z]*+|[0-9]*+|[A-Z]{1,24}+|(?:[A-Z]?[a-z]{2,24}+){1,6}+[0-9]{0,4}|[0-9a-f]{1,64}"
)
_FOREIGN = re.compile(r"[^\x00-\x7f]")


class Scrubbed(NamedTuple):
    text: str
    whole: bool
    """Whether all that is missing is the addresses of ordinary links."""


def scrubbed(text: str, limit: int) -> Scrubbed:
    """At most `limit` characters. The markers go in first, so no cut leaves half a secret."""
    whole = len(text) <= MAX_READ_CHARS

    def for_url(match: re.Match[str]) -> str:
        nonlocal whole
        address, after = _address(match[0])
        foreign = len(_FOREIGN.findall(address))
        if match["inline"] or len(address) > MAX_LINK_CHARS or foreign > MAX_LINK_FOREIGN_CHARS:
            whole = False
        return URL_MARKER + after

    def for_encoded(match: re.Match[str]) -> str:
        nonlocal whole
        if not match["token"] and not _is_base64(match[0]):
            return match[0]
        whole = False
        return BASE64_MARKER

    clean = _ENCODED.sub(for_encoded, _URL.sub(for_url, text[:MAX_READ_CHARS]))
    if len(text) > MAX_READ_CHARS:
        clean += "…"
    return Scrubbed(bounded_text(clean, limit), whole and len(clean) <= limit)


def _address(found: str) -> tuple[str, str]:
    """The URL itself, and the punctuation or the words that follow it with no space."""
    last_delimiter = max(map(found.rfind, "/?#&="))
    glued = _FOREIGN.search(found, last_delimiter + 1)
    address = found[: glued.start() if glued else None].rstrip(".,;:!?'*")
    return address, found[len(address) :]


def _is_base64(run: str) -> bool:
    """A path, a rule of dashes and a column of digests have the same alphabet."""
    return len(run) >= MIN_BASE64_CHARS and not all(map(_WORD.fullmatch, _SEPARATORS.split(run)))
