"""Which fields of a data part an evaluator is not sent: credentials, and raw content."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Literal

_MAX_NAME_CHARS = 1_000
_WORDS = re.compile(r"base64|b64|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\da-zA-Z_]+")

_CREDENTIAL = re.compile(
    r"pass(word|wd|phrase|code)|secret(?!ar)|credential|authori[sz]ation|cookie|connectionstring"
    r"|(api|access|private|signing|encryption|session|ssh|auth|license|master|subscription)key"
    r"|(api|access|refresh|auth|bearer|session|id|csrf)token|비밀번호|암호(?!화폐|자산)|인증키"
)
_CREDENTIAL_WORD = re.compile(r".*token|auth|oauth|bearer|jwt|pwd|otp|cvv|cvc|dsn|creds|토큰")
_RAW = re.compile(r"base64|b64|원문")
_RAW_WORD = re.compile(
    r"raw(text|data|body|html|json|file|input|output|response|result|value|payload)?"
    r"|ocr.*|.*(?<!dis)contents?|content(text|data|body|html)|.*bytes|bytearray|blob|binary"
)
# As the last word, these make a name describe the thing and not hold it: `content_type`.
_DESCRIBES = re.compile(
    r"type|length|size|count|limit|usage|status|format|language|policy|at|date|time|expiry|method"
    r"|materials?"
)


def is_withheld(name: str, holder: Mapping[str, object]) -> bool:
    """Whether `holder[name]` stays behind, by its name in any spelling and by what it holds."""
    value = holder[name]
    if name.lower() == "value" and isinstance(value, str):
        # A header or a variable, as {"name": "Authorization", "value": ...}.
        labels = (holder.get(key) for key in ("name", "Name", "key", "Key"))
        return any(isinstance(label, str) and _kind(label) == "credential" for label in labels)
    match _kind(name):
        case "credential":
            return not isinstance(value, bool)
        case "raw":
            # `size_bytes` and `ocr_confidence` hold no document.
            return not isinstance(value, int | float)
    return False


def is_credential(name: str) -> bool:
    return _kind(name) == "credential"


def _kind(name: str) -> Literal["credential", "raw"] | None:
    return _kind_of_short(name[-_MAX_NAME_CHARS:])


@lru_cache(maxsize=1024)
def _kind_of_short(name: str) -> Literal["credential", "raw"] | None:
    name = unicodedata.normalize("NFKC", name)
    words = [word.lower() for word in _WORDS.findall(name)]
    if len(words) > 1 and _DESCRIBES.fullmatch(words[-1]):
        return None
    joined = "".join(filter(str.isalnum, name.lower()))
    words.append(joined)
    if _CREDENTIAL.search(joined) or any(map(_CREDENTIAL_WORD.fullmatch, words)):
        return "credential"
    return "raw" if _RAW.search(joined) or any(map(_RAW_WORD.fullmatch, words)) else None
