"""A run's states in one file, in the order that they came about.

Any beginning of a journal is a run that stopped there, and LangGraph can go on from that. So one
file serves to resume, to run again from a node and to continue a chat, and it needs no other.
"""

import pickle
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from studio.playground.protocol import VisitKey
from studio.playground.worker.code import RunProblem
from studio.playground.worker.packing import Packed, Packer

VERSION = 1
TURN = "turn"
"""The `task_id` of a served agent's own visit, which is no task of LangGraph's."""
_HEADER = b"flow-eval-studio journal %d\n"


@dataclass(frozen=True)
class Saved:
    """A checkpoint, with the values that are new in it. An empty channel has only a version."""

    namespace: str
    parent_id: str | None
    checkpoint: dict[str, Any]
    metadata: Packed
    versions: dict[str, Any]
    values: dict[str, Packed]


@dataclass(frozen=True)
class Wrote:
    namespace: str
    checkpoint_id: str
    task_id: str
    task_path: str
    writes: list[tuple[str, Packed]]


@dataclass(frozen=True)
class Began:
    visit: VisitKey
    inside: VisitKey | None
    namespace: str
    """That of the graph which the node is in."""
    task_id: str
    task_path: tuple[Any, ...]
    triggers: tuple[str, ...]
    input: Packed


@dataclass(frozen=True)
class Returned:
    """For an agent that asks a question, `output` is what its next turn needs."""

    visit: VisitKey
    output: Packed


@dataclass(frozen=True)
class Remembered:
    """The items of an in-memory store, each a namespace, a key and a value."""

    items: list[tuple[tuple[str, ...], str, Packed]]


Entry = Saved | Wrote | Began | Returned | Remembered
_KINDS: dict[str, type[Entry]] = {
    kind.__name__: kind for kind in (Saved, Wrote, Began, Returned, Remembered)
}


class Journal:
    """Starts with the `inherited` entries. Failing to write it never fails the run."""

    def __init__(self, path: str | None, inherited: Iterable[Entry]) -> None:
        self.pack: Callable[[object], Packed] = Packer().pack if path else lambda _: "isn't kept"
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        if path is None:
            return
        # A resumed run inherits from this very file, which must stay whole until it is replaced.
        draft = Path(f"{path}.new")
        try:
            draft.unlink(missing_ok=True)
            self._file = draft.open("xb")
            self._file.writelines([_HEADER % VERSION, *map(_encoded, inherited)])
            self._file.flush()
            draft.replace(path)
        except OSError as error:
            self._give_up(error)

    def add(self, entry: Entry) -> None:
        with self._lock:
            try:
                if self._file:
                    self._file.write(_encoded(entry))
                    self._file.flush()
            except OSError as error:
                self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self._file = None
        print(f"The run's states are not being kept: {error.strerror}.", file=sys.stderr)


def read_journal(path: str) -> Iterator[Entry]:
    try:
        with Path(path).open("rb") as file:
            if file.readline(100) != _HEADER % VERSION:
                message = "The run's states were kept by a newer release, or are damaged."
                raise RunProblem("state_not_kept", message)
            # A worker that was killed may have left half an entry.
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    kind, fields = pickle.load(file)
                    yield _KINDS[kind](**fields)
    except OSError as error:
        message = f"The run's states can't be read: {error.strerror}."
        raise RunProblem("state_not_kept", message) from None


def _encoded(entry: Entry) -> bytes:
    return pickle.dumps((type(entry).__name__, vars(entry)), protocol=5)
