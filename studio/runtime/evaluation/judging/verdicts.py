"""Reading a judge's reply. What is in any doubt is an error, and never a score."""

import json
import math
import re
from collections.abc import Collection, Sequence
from typing import Any, TypeVar

from studio.runtime.evaluation.judging.errors import (
    IdsExtraError,
    IdsRepeatedError,
    ScoreNotFiniteError,
    ScoreOutOfRangeError,
)
from studio.runtime.models.errors import InvalidReplyError, RefusedError, TruncatedError

_T = TypeVar("_T")

# Each family of models marks its thinking in its own way.
_TAG = "(?:seed:)?(?:think|thinking|thought|reasoning)"
_OPENS = rf"<{_TAG}>|\[THINK]|◁think▷|<\|channel\|?>"
_CLOSES = rf"</{_TAG}>|\[/THINK]|◁/think▷|<channel\|>|<\|channel\|>final[^{{]{{0,64}}<\|message\|>"
_THINK_OPENS = re.compile(_OPENS, re.IGNORECASE)
_THINK_CLOSES = re.compile(_CLOSES, re.IGNORECASE)
_ENDS_THINKING = re.compile(rf"(?:{_CLOSES})(?=\r?\n|\{{|```|$)", re.IGNORECASE)
_ANOTHER_OBJECT = re.compile(r"""\{\s{0,64}["']""")
# Not in the middle of a sentence, where an object may be quoted from the judged text.
_OBJECT_STARTS = re.compile(r'(?:^|```\w{0,16})[ \t]{0,64}(?=\{\s{0,64}["}])', re.MULTILINE)
# It only chooses between two errors: a refusal worded otherwise is an invalid reply.
_DECLINES = re.compile(
    r"(I['’]m |I am )?sorry|I apologi[sz]e|I (can['’]?t|cannot|won['’]t|will not)\b|죄송",
    re.IGNORECASE,
)
_JSON_NAMES = {dict: "an object", list: "a list", str: "a string", bool: "true or false"}


def read_object(reply: str) -> dict[str, Any]:
    """The one JSON object of a reply: bare or fenced, after any thinking."""
    text = _after_thinking(reply.removeprefix("\ufeff").strip())
    start = _OBJECT_STARTS.search(text)
    if start is None:
        if _DECLINES.match(text):
            raise RefusedError("The model declined, in words of its own.")
        raise InvalidReplyError(
            "The reply holds no JSON object." if text else "The reply is empty."
        )
    try:
        found, end = _DECODER.raw_decode(text, start.end())
    except json.JSONDecodeError as error:
        # Some endpoints report an ordinary stop when they have run out of tokens.
        if error.pos >= len(text) or "}" not in text[error.pos :]:
            raise TruncatedError("The reply ends in the middle of its JSON.") from None
        raise InvalidReplyError(f"The reply is not valid JSON: {error}.") from None
    except InvalidReplyError:
        raise
    except (ValueError, RecursionError):
        raise InvalidReplyError("The reply's JSON is too deep, or a number too long.") from None
    # The first may have been a draft.
    if _ANOTHER_OBJECT.search(text, end):
        raise InvalidReplyError("The reply holds more than one JSON object.")
    return dict(found)


def _after_thinking(text: str) -> str:
    if text.startswith(("{", "```")):
        return text
    # A chat template may have opened the block, so that the reply only closes it.
    if closes := (_THINK_CLOSES if _THINK_OPENS.match(text) else _ENDS_THINKING).search(text):
        return text[closes.end() :].strip()
    if _THINK_OPENS.search(text):
        raise TruncatedError("The reply ends while the model is still thinking.")
    return text


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise IdsRepeatedError("An object in the reply has one field twice.")
    return found


# Not strict: models write line breaks inside strings.
_DECODER = json.JSONDecoder(object_pairs_hook=_unique, strict=False)


def field(holder: object, name: str, kind: type[_T]) -> _T:
    value = holder.get(name) if isinstance(holder, dict) else None
    if not isinstance(value, kind):
        raise InvalidReplyError(f'The reply needs "{name}" as {_JSON_NAMES[kind]}.')
    return value


def choice(holder: object, name: str, allowed: Collection[str]) -> str:
    value = field(holder, name, str).strip().lower()
    if value not in allowed:
        raise InvalidReplyError(f'The reply\'s "{name}" is not one of {", ".join(allowed)}.')
    return value


def score_in(holder: dict[str, Any]) -> float:
    score = holder.get("score")
    if isinstance(score, str) and score.lower().lstrip("+-") in ("nan", "inf", "infinity"):
        score = math.nan
    if isinstance(score, bool) or not isinstance(score, int | float):
        raise InvalidReplyError('The reply needs "score" as a number.')
    if isinstance(score, float) and not math.isfinite(score):
        raise ScoreNotFiniteError("A score in the reply is NaN or infinite.")
    if not 0 <= score <= 1:
        raise ScoreOutOfRangeError("A score in the reply is below 0 or above 1.")
    return float(score)


def require_known_once(named: Sequence[str], known: Collection[str], what: str) -> None:
    if any(id not in known for id in named):
        raise IdsExtraError(f"The reply names {what} that it was not given.")
    if len(set(named)) < len(named):
        raise IdsRepeatedError(f"The reply names {what} twice.")


def closed_object(**properties: object) -> dict[str, object]:
    """A JSON Schema as strict endpoints want it. Models write the fields in this order."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


TEXT = {"type": "string"}
SCORE = {"type": "number", "minimum": 0, "maximum": 1}
