"""Whether a text may hold personal data. Patterns find numbers and addresses, and never a name."""

import re
import unicodedata
from collections.abc import Callable, Collection
from typing import Literal, TypeAlias, get_args
from urllib.parse import unquote

Kind: TypeAlias = Literal["email", "phone", "card", "national_id", "iban"]
KINDS: tuple[Kind, ...] = get_args(Kind)

# Not \b: Korean puts a particle right after a number. A phone's extension may follow too.
_ALONE = r"(?<![0-9A-Za-z])(?=({})(?![0-9A-WYZa-wyz]|\.[0-9]))"
_GAP = r"(?: ?[-.)] ?| )"
_BORN = r"[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])"
_DASHES = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")
_INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x200C, 0x200D, 0x2060, 0xFEFF])
_ESCAPED = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_IMAGES = "png|jpe?g|gif|svg|webp|avif"


def _digits(text: str) -> list[int]:
    return [int(each) for each in text if each.isdigit()]


def _is_card(text: str) -> bool:
    digits = _digits(text)[::-1]
    doubled = (sum(divmod(digit * 2, 10)) for digit in digits[1::2])
    is_years = re.fullmatch(r"(?:(?:19|20)[0-9]{2}[ -]?)+", text)
    return not (is_years or _is_barcode(text)) and (sum(digits[::2]) + sum(doubled)) % 10 == 0


def _is_barcode(text: str) -> bool:
    digits = _digits(text)
    return len(digits) == 13 and (sum(digits[::2]) + 3 * sum(digits[1::2])) % 10 == 0


def _is_resident_number(text: str) -> bool:
    """Unbroken digits are mostly something else, so those need the check digit."""
    if not text.isdigit():
        return True
    *digits, last = _digits(text)
    total = sum(digit * (place % 8 + 2) for place, digit in enumerate(digits))
    return (11 - total % 11) % 10 == last and not (text.startswith("880") and _is_barcode(text))


def _is_iban(text: str) -> bool:
    """The match may have run on into a currency or a bank's code."""
    groups = text.split()
    starts = ("".join(groups[:count]) for count in range(len(groups), 0, -1))
    numbers = ("".join(str(int(c, 36)) for c in it[4:] + it[:4]) for it in starts if len(it) >= 15)
    return any(int(number) % 97 == 1 for number in numbers)


def _is_international(text: str) -> bool:
    """Not a gain or a coordinate."""
    return len(_digits(text)) >= 10 and text.count(".") != 1


_Finder: TypeAlias = tuple[Kind, re.Pattern[str], Callable[[str], bool]]


def _alone(kind: Kind, pattern: str, holds: Callable[[str], bool] = bool) -> _Finder:
    """Matches may overlap, as the one that holds may begin inside one that doesn't."""
    return kind, re.compile(_ALONE.format(pattern)), holds


_FINDERS: list[_Finder] = [
    (
        "email",
        re.compile(
            rf"([\w%+-](?<!\bgit)@(?:[\w-]{{1,63}}\.){{1,8}}(?!(?:{_IMAGES})\b)[A-Za-z]{{2}})"
        ),
        bool,
    ),
    _alone("phone", r"\+[1-9](?:[ .()-]{0,2}[0-9]){9,14}", _is_international),
    _alone("phone", rf"(?<![0-9]\.)0(?:1[016789]|70){_GAP}?[0-9]{{3,4}}{_GAP}?[0-9]{{4}}"),
    _alone("phone", rf"(?:0|82{_GAP})[1-9][0-9]{{0,2}}{_GAP}[0-9]{{3,4}}{_GAP}[0-9]{{4}}"),
    _alone("phone", r"(?:\([2-9][0-9]{2}\) ?[0-9]{3}[ .-]|[2-9][0-9]{2}[ .-][0-9]{3}[.-])[0-9]{4}"),
    _alone("card", r"(?<![0-9]\.)[2-69][0-9]{12,18}", _is_card),
    _alone("card", r"[2-69][0-9]{3}(?:[ -][0-9]{4}){3}", _is_card),
    _alone("card", r"3[0-9]{3}[ -][0-9]{6}[ -][0-9]{4,5}", _is_card),
    # Korea's resident registration number, and the United States' social security number.
    _alone("national_id", rf"(?<![0-9]\.){_BORN} ?-? ?[1-8][0-9]{{6}}", _is_resident_number),
    _alone("national_id", r"(?!000|666|9)[0-9]{3}-(?!00)[0-9]{2}-(?!0000)[0-9]{4}"),
    _alone("iban", r"[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?", _is_iban),
]


def personal_data_in(text: str, kinds: Collection[Kind] = KINDS) -> tuple[Kind, ...]:
    """The kinds that were found, and never the data itself. JSON's and URLs' escapes are read."""
    text = _ESCAPED.sub(lambda it: chr(int(it[1], 16)) if it[1] else " ", unquote(text))
    plain = unicodedata.normalize("NFKC", text).translate(_DASHES | _INVISIBLE)
    found = (
        kind
        for kind, pattern, holds in _FINDERS
        if kind in kinds and any(holds(match[1]) for match in pattern.finditer(plain))
    )
    return tuple(dict.fromkeys(found))


def texts_in(value: object) -> str:
    """A JSON value's keys, strings and numbers, one a line, with none of JSON's escapes."""
    if isinstance(value, dict):
        return texts_in([*value, *value.values()])
    if isinstance(value, list | tuple):
        return "\n".join(map(texts_in, value))
    return "" if value is None else str(value)
