"""Comparing texts as a reader would: without regard to letter case, spacing or Unicode form."""

import re
import unicodedata
from typing import NamedTuple

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff")) | {0x2018: "'", 0x2019: "'"}
_HANGUL = re.compile("[가-힣]+")
# Thai, Lao, Myanmar, Khmer, Japanese and Chinese put no spaces between their words.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff]")
_KOREAN_POWERS = "십백천만억"
_PARTICLES = (
    "은 는 이 가 을 를 의 에 에서 에게 께 께서 한테 로 으로 와 과 랑 이랑 하고 도 만 뿐 부터 까지 "
    "마다 보다 처럼 같이 만큼 조차 마저 밖에 대로 나 이나 든 이든 든지 이든지 라도 이라도 란 이란 "
    "서 써 요 들 님 씩 쯤 째 간 동안 정도 이내 이상 이하 미만 이후 이전 안 내 후 전 중 시 다 고 며 "
    "야 죠 인 일 임 한 할 함 해 된 될 됨 돼 면 지"
)
_ENDINGS = (
    "입니 이다 이에 이었 이라 이며 이고 이면 이지 이어 이므 이니 이야 이죠 이네 인가 인데 인지 "
    "예요 였 라고 라는 라서 합니 하다 하여 하며 하면 하지 하는 하기 하게 하니 하므 하세 하시 하신 "
    "하실 하셔 하셨 하십 하겠 하였 하려 하도 하나 한다 해요 해서 해야 해도 해드 해주 했 됩니 되 "
    "된다 돼요 됐 드리 드립 드려 드렸 드릴 받 습니 니다"
)
_FOLLOWING = re.compile(
    rf"(?:{'|'.join(_PARTICLES.split())}){{1,4}}\Z"
    rf"|(?:{'|'.join(_PARTICLES.split())}){{0,2}}(?:{'|'.join(_ENDINGS.split())})"
)


class _Squeezed(NamedTuple):
    text: str
    """With a space only where it keeps two words, or two numbers, from being one."""
    gaps: frozenset[int]
    """Where the other spaces were."""


def is_same_text(first: str, second: str) -> bool:
    return _squeezed(first).text == _squeezed(second).text


def contains(text: str, phrase: str) -> bool:
    """Not as a part of a longer word or number. A Korean particle or ending may follow it."""
    whole, part = _squeezed(text), _squeezed(phrase).text
    start = whole.text.find(part) if part else -1
    while start >= 0:
        end = start + len(part)
        if _is_edge(whole, start) and (_is_edge(whole, end) or _is_inflection(whole, end)):
            return True
        start = whole.text.find(part, start + 1)
    return False


def _squeezed(text: str) -> _Squeezed:
    folded = unicodedata.normalize("NFKC", text).translate(_INVISIBLE).casefold()
    pieces: list[str] = []
    gaps, length = set(), 0
    for word in unicodedata.normalize("NFC", folded).split():
        if pieces and (kind := _kind(word[0])) in ("letter", "digit"):
            word = " " * (kind == _kind(pieces[-1][-1])) + word
        gaps.add(length)
        pieces.append(word)
        length += len(word)
    return _Squeezed("".join(pieces), frozenset(gaps))


def _kind(character: str) -> str:
    if character.isdigit():
        return "digit"
    if _HANGUL.match(character):
        return "hangul"
    is_letter = unicodedata.category(character)[0] in "LM" or character == "_"
    return "letter" if is_letter and not _UNSPACED.match(character) else "other"


def _is_edge(whole: _Squeezed, at: int) -> bool:
    text, gaps = whole
    if at in gaps or at == len(text):
        return True
    before, after = text[at - 1], text[at]
    match _kind(before), _kind(after):
        case ("digit", "digit") | ("letter", "letter" | "digit") | ("hangul", "hangul"):
            return False
        case "digit", "hangul":
            return after not in _KOREAN_POWERS
        case "digit", "other" if after in ".,":
            return at + 1 in gaps or not text[at + 1 : at + 2].isdigit()
        case "other", "digit" if before in ".,":
            return at - 1 in gaps or not text[at - 2].isdigit()
        case "other", "digit" if before in "-−":
            return at - 1 not in gaps
    return not (before == "n" and text.startswith("'t", at))


def _is_inflection(whole: _Squeezed, at: int) -> bool:
    rest = _HANGUL.match(whole.text, at, at + 20)
    if rest is None or _kind(whole.text[at - 1]) != "hangul":
        return False
    end = next((gap for gap in range(at, rest.end()) if gap in whole.gaps), rest.end())
    return _FOLLOWING.match(whole.text[at:end]) is not None
