"""One page of a long list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

_Item = TypeVar("_Item")


@dataclass(frozen=True, slots=True)
class Paging:
    total: int
    size: int
    asked: int = 1

    @property
    def pages(self) -> int:
        return max(-(-self.total // self.size), 1)

    @property
    def number(self) -> int:
        """The page nearest to the one that was asked for, since the list may have shrunk."""
        return min(max(self.asked, 1), self.pages)

    @property
    def first(self) -> int:
        return (self.number - 1) * self.size + 1

    @property
    def last(self) -> int:
        return min(self.number * self.size, self.total)

    def of(self, items: Sequence[_Item]) -> Sequence[_Item]:
        return items[self.first - 1 : self.last]
