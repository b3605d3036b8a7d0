"""Finding a row by a few of its words."""

import unicodedata
from collections.abc import Callable


def searchable(*texts: str) -> str:
    """In one case and one normal form, as Korean may come composed or not."""
    return unicodedata.normalize("NFC", "\n".join(texts)).casefold()


def holding(typed: str) -> Callable[[str], bool]:
    """Whether a `searchable` text holds every word. No words are in any text."""
    words = searchable(typed).split()
    return lambda text: all(word in text for word in words)
