"""What the server remembers of the canvas between requests. Without it, a page only gets more."""

import secrets
import threading
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated

from fastapi import Depends, Request

from studio.playground.records.footprints import RecentRuns
from studio.web.canvas.board import Board, Card, Link, Part, every_part
from studio.workspace.flow import Flow
from studio.workspace.live import LiveSurvey

KEPT_DRAWINGS = 16
KEPT_SHAPES = 64


@dataclass(frozen=True, slots=True)
class Changed:
    """The cards and the lines that a page must redraw, each with its scope."""

    cards: list[tuple[str, Card]] = field(default_factory=list)
    links: list[tuple[str, Link]] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Shape:
    flow: str
    checksums: Mapping[str, str]
    parts: frozenset[Part]


class CanvasMemory:
    def __init__(self) -> None:
        self.recent = RecentRuns()
        self._lock = threading.Lock()
        self._drawings: deque[tuple[str, Flow, Board]] = deque(maxlen=KEPT_DRAWINGS)
        self._shapes: deque[_Shape] = deque(maxlen=KEPT_SHAPES)

    def redraw(self, shown: str | None, flow: Flow, board: Board) -> tuple[str, Changed | None]:
        """A name for this drawing and, if it has the shape of the one `shown`, how it differs."""
        name, changed = secrets.token_hex(8), Changed()
        with self._lock:
            last = next((drawing for drawing in self._drawings if drawing[0] == shown), None)
            if last:
                self._drawings.remove(last)
            self._drawings.append((name, flow, board))
        return name, changed if last and last[1] == flow and _diff(
            last[2], board, changed
        ) else None

    def added_since(
        self, survey: LiveSurvey, flow: Flow, digests: Mapping[str, str]
    ) -> frozenset[Part] | None:
        """What the flow lacked when its modules had these digests, if it was drawn back then."""
        stated = list(every_part(flow.graph))
        files = filter(None, map(survey.file, {path for _, path in stated}))
        checksums = {file.path: file.checksum for file in files}
        now = _Shape(flow.name, checksums, frozenset(part for part, _ in stated))
        with self._lock:
            if not flow.stale and now not in self._shapes:
                self._shapes.appendleft(now)
            shapes = [now, *self._shapes]
        for shape in shapes:
            same = (digests.get(path, known) == known for path, known in shape.checksums.items())
            if shape.flow == flow.name and all(same):
                return now.parts - shape.parts
        return None


def _diff(old: Board, new: Board, changed: Changed) -> bool:
    """Add the differences to `changed`, or return False if parts came or went."""
    if _outline(old) != _outline(new):
        return False
    links = zip(old.links, new.links, strict=True)
    changed.links.extend((new.scope, link) for before, link in links if link != before)
    for before, card in zip(old.cards, new.cards, strict=True):
        if card == before:
            continue
        if before.board and card.board and replace(before, board=card.board) == card:
            if not _diff(before.board, card.board, changed):
                return False
        else:
            changed.cards.append((new.scope, card))
    return True


def _outline(board: Board) -> tuple[object, object]:
    return [card.id for card in board.cards], [(link.source, link.target) for link in board.links]


def _memory(request: Request) -> CanvasMemory:
    memory: CanvasMemory = request.app.state.canvas
    return memory


Memory = Annotated[CanvasMemory, Depends(_memory)]
