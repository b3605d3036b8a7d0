"""A text file's bytes as text."""

import io
import unicodedata

from studio.workspace.errors import BadEncoding

KOREAN = "cp949"
_READ = ["utf_8", "utf_16", KOREAN]
# Much of their text is valid CP949 too: `don’t` would pass for `don뭪` if it had no rival.
_RIVALS = ["cp1252", "cp932"]


def encoding_of(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # Guessing the language is off, as English words would outvote a few Korean ones.
    readings = from_bytes(
        content, cp_isolation=_READ + _RIVALS, threshold=100, language_threshold=2
    )
    best = min((each.encoding for each in readings), key=lambda it: it != "utf_8", default="")
    if best not in _READ:
        raise BadEncoding(
            "It isn't UTF-8, and its encoding is in doubt. Save it as UTF-8, or name it: "
            "--encoding cp1252 for Western Excel's, or --encoding cp949 for Korean Excel's."
        )
    return best


def decoded(content: bytes, encoding: str) -> str:
    """Cleaned, and without a BOM."""
    try:
        text = content.decode(encoding)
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
