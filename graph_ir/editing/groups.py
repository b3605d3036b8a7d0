"""Arguments, list elements and imported names: taken apart without loss, and laid out again.

A group that is laid out as a formatter would have it is wrapped and unwrapped as it grows and
shrinks. Any other keeps its author's layout. A trailing comma says "keep me on several lines", so
the wrapping never adds one to a group that was there before, and an undo can find its way back.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal
from unicodedata import normalize

from graph_ir.editing.style import Style
from graph_ir.editing.text import indentation, left_of

Kind = Literal["call", "list", "tuple", "import"]
Fresh = Literal["fit", "split", "flat"]
"""How to lay out a group that has no layout of its author's to keep."""

_LATE_COMMA = re.compile(r"((?:[^,#\n]*(?:#.*)?\n)+[^,#\n]*),[ \t]*")
"""One that isn't on its item's line. It moves there when the items change."""


@dataclass(frozen=True, slots=True)
class Item:
    value: str | Group
    prefix: str = ""
    """`name=` as it is written, for a keyword argument."""
    index: int | None = None
    """Its place in the group as written. A new item has none."""

    @property
    def keyword(self) -> str:
        # A comment or a line break may stand before the `=`, and Python normalises names.
        return normalize("NFKC", re.split(r"[\s=#\\]", self.prefix, maxsplit=1)[0])


@dataclass(frozen=True, slots=True)
class Group:
    kind: Kind
    head: str
    items: tuple[Item, ...]
    brackets: str = "()"
    gaps: tuple[str, ...] = field(default=(), kw_only=True)
    """The text before each item as written, and after the last. A new group has none."""
    reflows: bool = field(default=False, kw_only=True)
    tall: bool = field(default=False, kw_only=True)
    """Whether it has one item to a line even if they would fit on one."""

    def having(self, items: Sequence[Item]) -> Group:
        return replace(self, items=tuple(items))

    def with_value(self, position: int, value: str | Group) -> Group:
        items = list(self.items)
        items[position] = replace(items[position], value=value)
        return self.having(items)

    def position(self, index: int | None, *keywords: str) -> int | None:
        if index is not None and index < len(self.items) and not self.items[index].prefix:
            return index
        return next((i for i, item in enumerate(self.items) if item.keyword in keywords), None)

    def own_comments(self) -> list[str]:
        """The comments that end the line of an item which has that line to itself."""
        pairs = zip(self.gaps, self.gaps[1:], strict=False)
        return [_Gap.of(after).note.strip() for before, after in pairs if "\n" in before]


def written(value: str | Group) -> str:
    """The text of a group whose items are still those that it was read with."""
    if isinstance(value, str):
        return value
    parts = [
        gap + item.prefix + written(item.value)
        for gap, item in zip(value.gaps, value.items, strict=False)
    ]
    return f"{value.head}{value.brackets[:1]}{''.join(parts)}{value.gaps[-1]}{value.brackets[1:]}"


def settled(group: Group, before: str, after: str, style: Style) -> Group:
    """Mark the groups that a formatter would leave as they are, given the text around them."""
    text, items = written(group), []
    offset = len(group.head) + len(group.brackets[:1])
    for gap, item in zip(group.gaps, group.items, strict=False):
        start = offset + len(gap) + len(item.prefix)
        offset = start + len(written(item.value))
        if isinstance(item.value, Group):
            left = left_of(before + text, len(before) + start)
            item = replace(item, value=settled(item.value, left, text[offset:] + after, style))
        items.append(item)
    reflows = text == _fitted(group, before, _code(after), style, closing_comma=False)
    return replace(group, items=tuple(items), reflows=reflows)


def render(value: str | Group, before: str, after: str, style: Style, fresh: Fresh = "fit") -> str:
    if isinstance(value, str):
        return value
    if value.reflows or not value.gaps:
        if fresh == "flat" and not _is_tall(value):
            return _flat(value)
        split = fresh == "split"
        comma = split or not value.gaps
        return _fitted(value, before, _code(after), style, closing_comma=comma, split=split)
    gaps = _regapped(value, indentation(before), style)
    if not any("\n" in gap for gap in gaps) and not style.fits(
        before + _bare(value) + _code(after)
    ):
        fresh = "flat"  # Its author doesn't wrap long lines.
    text = value.head + value.brackets[:1]
    for position, item in enumerate(value.items):
        text += gaps[position] + item.prefix
        rest = zip(gaps[position + 1 :], value.items[position + 1 :], strict=False)
        right = "".join(gap + other.prefix + _flat(other.value) for gap, other in rest)
        right += gaps[-1] + value.brackets[1:] + after
        left = left_of(before + text, len(before + text))
        text += render(item.value, left, right, style, fresh)
    return text + gaps[-1] + value.brackets[1:]


def _code(text: str) -> str:
    return text.partition("\n")[0].partition("#")[0].rstrip()


def _bare(group: Group) -> str:
    """The first line of the group without what is new in it."""
    items = [item for item in group.items if item.index is not None]
    values = [
        i.value.items[0].value
        if isinstance(i.value, Group) and i.value.items and not i.value.gaps
        else i.value
        for i in items
    ]
    kept = [replace(item, value=value) for item, value in zip(items, values, strict=True)]
    return _flat(group.having(kept)).partition("\n")[0]


def _inside(group: Group) -> str:
    text = ", ".join(item.prefix + _flat(item.value) for item in group.items)
    return f"{text}," if group.kind == "tuple" and len(group.items) == 1 else text


def _flat(value: str | Group) -> str:
    if isinstance(value, str):
        return value
    if value.kind == "import":
        return value.head + _inside(value)
    return f"{value.head}{value.brackets[0]}{_inside(value)}{value.brackets[1]}"


def _is_tall(value: str | Group) -> bool:
    return isinstance(value, Group) and (value.tall or any(_is_tall(i.value) for i in value.items))


def _fitted(
    value: str | Group,
    before: str,
    after: str,
    style: Style,
    *,
    closing_comma: bool = True,
    split: bool = False,
) -> str:
    """On one line, else on one line between the brackets, else one item to a line."""
    flat = _flat(value)
    if isinstance(value, str) or "\n" in flat or not value.items:
        return flat
    may_join = not split and not _is_tall(value)
    if may_join and style.fits(before + flat + after):
        return flat
    outer = indentation(before)
    inner = outer + style.indent
    if may_join and value.kind == "call" and style.fits(inner + _inside(value)):
        lines = [inner + _inside(value)]
    else:
        lines = [
            inner
            + item.prefix
            + _fitted(item.value, inner + item.prefix, ",", style, split=split)
            + ","
            for item in value.items
        ]
        if not closing_comma and value.kind != "tuple":
            lines[-1] = lines[-1][:-1]
    brackets = value.brackets or "()"
    return "\n".join([value.head + brackets[0], *lines, outer + brackets[1]])


@dataclass(frozen=True, slots=True)
class _Gap:
    comma: str
    note: str
    """The comment after the item before."""
    above: str
    """The comments and blank lines above the item after."""
    space: str

    @classmethod
    def of(cls, text: str) -> _Gap:
        if late := _LATE_COMMA.match(text):
            left, right = late[1], text[late.end() :]
            text = "," + (left.rstrip() if right.startswith("\n") else left) + right
        line, newline, rest = text.partition("\n")
        comma = line[: line.partition("#")[0].find(",") + 1]
        if not newline:
            return cls(comma, "", "", line[len(comma) :])
        above, _, indent = f"\n{rest}".rpartition("\n")
        return cls(comma, line[len(comma) :], above, f"\n{indent}")


def _regapped(group: Group, outer: str, style: Style) -> list[str]:
    """Comments travel with their items. The last comma and the brackets' spacing stay put."""
    count, places = len(group.gaps) - 1, [item.index for item in group.items]
    if places == list(range(count)):
        return list(group.gaps)
    old = [_Gap.of(text) for text in group.gaps]
    breaks = [gap.space for gap in old[:-1] if "\n" in gap.space]
    new_line = breaks[-1] if breaks else f"\n{outer}{style.indent}"
    usual = old[count - 1].space if count > 1 or (count and breaks) else " "
    above = _comments_above(old, places)
    gaps, comma, note = [], "", old[0].note
    for position, place in enumerate(places):
        space = old[0].space if position == 0 else old[place].space if place else usual
        lead = note + (above[place] if place is not None else "")
        gaps.append(comma + lead + (new_line if "#" in lead and "\n" not in space else space))
        behind = old[place + 1] if place is not None else _Gap("", "", "", "")
        comma, note = behind.comma or ",", behind.note
    comma = old[-1].comma or ("," if group.kind == "tuple" and len(places) == 1 else "")
    lead, space = note + above[count], old[-1].space
    return [*gaps, comma + lead + (f"\n{outer}" if "#" in lead and "\n" not in space else space)]


def _comments_above(old: list[_Gap], places: list[int | None]) -> list[str]:
    """Those above an item that is removed move down to what follows it."""
    above, carried = [], ""
    for place, gap in enumerate(old):
        above.append(carried + gap.above)
        is_removed = place not in places and "#" in above[-1]
        carried = above[-1] if is_removed else ""
    return above
