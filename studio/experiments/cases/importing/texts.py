"""A text file's bytes as text."""

import io
import unicodedata

from studio.workspace.errors import BadEncoding

_ENCODINGS = ["utf_8", "utf_16", "cp949"]
_NAME_IT = "Save it as UTF-8, or name its encoding, as in --encoding cp1252."


def decoded(content: bytes, encoding: str | None) -> str:
    """Cleaned, and without a BOM."""
    try:
        text = content.decode(encoding) if encoding else _in_known_encoding(content)
    except LookupError:
        raise BadEncoding(f"There is no text encoding named {encoding!r}.") from None
    except UnicodeError as error:
        raise BadEncoding(f"It isn't {encoding} text: {error}.") from None
    if "\0" in text:
        line = text.partition("\0")[0].count("\n") + 1
        raise BadEncoding(
            f"Line {line} holds a NUL character. Remove it or, if this is UTF-16 without a byte "
            "order mark, pass --encoding utf-16-le."
        )
    return cleaned(text.lstrip("\ufeff"))


def cleaned(text: str) -> str:
    """As it would be typed: LF line ends, composed characters, and no no-break spaces."""
    text = io.StringIO(text, newline=None).read()
    return unicodedata.normalize("NFC", text).replace("\xa0", " ")


def _in_known_encoding(content: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(content, cp_isolation=_ENCODINGS, threshold=100).best()
    if match is None or (match.encoding == "cp949" and not _has_common_hangul(str(match))):
        raise BadEncoding(f"It isn't UTF-8, UTF-16 or clearly Korean CP949. {_NAME_IT}")
    return str(match)


def _has_common_hangul(text: str) -> bool:
    """A Western `don’t` is valid CP949 too, but reads as a syllable that nobody writes."""
    return any("가" <= each <= "힣" and len(each.encode("euc_kr")) == 2 for each in set(text))
