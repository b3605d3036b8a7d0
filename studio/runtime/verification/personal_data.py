"""Whether a text may hold personal data. Patterns find numbers and addresses, and never a name."""

import re
import unicodedata
from collections.abc import Callable, Collection
from typing import Literal, TypeAlias, get_args

Kind: TypeAlias = Literal["email", "phone", "card", "national_id", "iban"]
KINDS: tuple[Kind, ...] = get_args(Kind)

# Not \b: Korean puts a particle right after a number.
_ALONE = r"(?<![0-9A-Za-z])(?<![0-9]\.)(?:{})(?![0-9A-Za-z]|\.[0-9])"
_DASHES = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")
_INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x200C, 0x200D, 0x2060, 0xFEFF])


def _digits(text: str) -> list[int]:
    return [int(each) for each in text if each.isdigit()]


def _is_card(text: str) -> bool:
    digits = _digits(text)[::-1]
    doubled = (sum(divmod(digit * 2, 10)) for digit in digits[1::2])
    return 13 <= len(digits) <= 19 and (sum(digits[::2]) + sum(doubled)) % 10 == 0


def _is_iban(text: str) -> bool:
    plain = text.replace(" ", "")
    return int("".join(str(int(each, 36)) for each in plain[4:] + plain[:4])) % 97 == 1


def _alone(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(_ALONE.format(pattern)) for pattern in patterns]


_FINDERS: dict[Kind, tuple[list[re.Pattern[str]], Callable[[str], bool]]] = {
    "email": ([re.compile(r"[\w%+-]@(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2}")], bool),
    "phone": (
        _alone(
            r"\+[1-9][0-9]{0,2}(?:[ .-]?\([0-9]{1,4}\))?(?:[ .-]?[0-9]){7,12}",
            r"01[016789][ .-]?[0-9]{3,4}[ .-]?[0-9]{4}",
            r"\(?0[1-9][0-9]?\)?[ .-][0-9]{3,4}[ .-][0-9]{4}",
            r"(?:\([2-9][0-9]{2}\) ?|[2-9][0-9]{2}[ .-])[0-9]{3}[ .-][0-9]{4}",
        ),
        bool,
    ),
    "card": (
        _alone(
            r"[2-69][0-9]{12,18}",
            r"[2-69][0-9]{3}(?:[ -][0-9]{4}){3}",
            r"3[0-9]{3}[ -][0-9]{6}[ -][0-9]{4,5}",
        ),
        _is_card,
    ),
    "national_id": (
        _alone(
            # Korea's resident registration number, and the United States' social security number.
            r"[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01]) ?-? ?[1-8][0-9]{6}",
            r"(?!000|666|9)[0-9]{3}-(?!00)[0-9]{2}-(?!0000)[0-9]{4}",
        ),
        bool,
    ),
    "iban": (_alone(r"[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?"), _is_iban),
}


def personal_data_in(text: str, kinds: Collection[Kind] = KINDS) -> tuple[Kind, ...]:
    """The kinds that were found, and never the data itself."""
    plain = unicodedata.normalize("NFKC", text).translate(_DASHES | _INVISIBLE)
    return tuple(
        kind
        for kind, (patterns, holds) in _FINDERS.items()
        if kind in kinds
        and any(holds(found[0]) for pattern in patterns for found in pattern.finditer(plain))
    )


def texts_in(value: object) -> str:
    """A JSON value's keys, strings and numbers, one a line, with none of JSON's escapes."""
    if isinstance(value, dict):
        return texts_in([*value, *value.values()])
    if isinstance(value, list | tuple):
        return "\n".join(map(texts_in, value))
    return "" if value is None else str(value)
