"""Keyword search over the handbook."""

import re
import unicodedata
from pathlib import Path

HANDBOOK = Path(__file__).parent.parent / "handbook"
MAX_PASSAGES = 2
HANGUL = re.compile("[가-힣]")
FILLER = re.compile(
    "a|an|and|are|by|can|do|does|for|get|how|i|in|is|it|long|me|my|of|on|or|our|the|to|we|what"
    "|when|where|will|with|you|your|언제|어디|어떻|얼마|되나|하나|있나|인가|싶어|제가|수|할|제"
)


def terms(text: str) -> set[str]:
    """The stems of the words that carry meaning."""
    words = re.findall(r"\w+", unicodedata.normalize("NFC", text).lower())
    return {_stem(word) for word in words if not FILLER.fullmatch(_head(word))}


def search(question: str, language: str) -> list[dict[str, str]]:
    """The passages that share the most terms with the question, best first."""
    wanted = terms(question)

    def match(passage: dict[str, str]) -> int:
        return len(wanted & terms(passage["title"])) + len(wanted & terms(passage["text"]))

    ranked = sorted(_passages(language), key=match, reverse=True)
    return [passage for passage in ranked[:MAX_PASSAGES] if match(passage) >= 2]


def _passages(language: str) -> list[dict[str, str]]:
    text = (HANDBOOK / f"{language}.md").read_text(encoding="utf-8-sig")
    sections = (section.partition("\n") for section in text.split("\n## ")[1:])
    return [{"title": title.strip(), "text": " ".join(body.split())} for title, _, body in sections]


def _head(word: str) -> str:
    # Korean joins particles and endings to a stem, which is most often two syllables long.
    return word[:2] if HANGUL.match(word) else word


def _stem(word: str) -> str:
    stem = re.sub(r"(?<=\w{3})(ing|ed|s)$", "", _head(word))
    return re.sub(r"([a-z])\1$", r"\1", stem)
