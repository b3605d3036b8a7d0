"""A text file's bytes as text."""

import io
import unicodedata

from studio.workspace.errors import BadEncoding

KOREAN = "cp949"
_CANDIDATES = ["ascii", "utf-8", "utf-8-sig", "utf-16", KOREAN]
# Much text in these, and in cp1252, is valid CP949 too. With cp1252 itself among them, an English
# file with a few Korean rows would be taken for that.
_RIVALS = ["gb18030", "cp932", "cp1251"]


def encoding_of(content: bytes) -> str:
    from chardet import detect

    encoding = detect(
        content,
        max_bytes=len(content) + 1,
        include_encodings=[*_CANDIDATES, *_RIVALS],
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    if encoding is None or encoding in _RIVALS:
        raise BadEncoding(
            "Its encoding is in doubt. Save it as UTF-8, or name it: --encoding cp1252 for "
            "Western Excel's, or --encoding cp949 for Korean Excel's."
        )
    return encoding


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
