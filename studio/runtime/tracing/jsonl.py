"""The backend that appends records to a file."""

import errno
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from studio.runtime.tracing.delivery import QUEUE_SIZE, Loss
from studio.runtime.tracing.lines import MAX_LINE_BYTES, LineError, from_line, to_line
from studio.runtime.tracing.queued import QueuedBackend
from studio.runtime.tracing.records import Observation, Record
from studio.runtime.tracing.settings import JSONL_PATH, TraceConfigError, setting

if sys.platform != "win32":
    import fcntl

DEFAULT_PATH = Path(".studio", "traces.jsonl")

_ID = re.compile(rb'"id": ?"([0-9a-f]+)"')


class JsonlBackend(QueuedBackend):
    """One line for each observation, score and evaluation. Processes may share the file."""

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        capture_content: bool | None = None,
        queue_size: int = QUEUE_SIZE,
    ) -> None:
        self.path = Path(path or setting(JSONL_PATH) or DEFAULT_PATH).expanduser().absolute()
        if self.path.is_dir():
            raise TraceConfigError(
                f"{self.path} is a folder. {'path' if path else JSONL_PATH} must name a file."
            )
        super().__init__(
            partial(_Appender, self.path),
            capture_content=capture_content,
            queue_size=queue_size,
            linger_seconds=0.05,
        )

    def already_recorded(self, ids: Iterable[str]) -> set[str]:
        """Flush, then read the whole file. An evaluation counts once its report is there."""
        wanted = {each.encode() for each in ids}
        found: set[str] = set()
        self.flush()
        if not wanted or not self.path.is_file():
            return found
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            for line in file:
                if (match := _ID.search(line)) and match[1] in wanted:
                    with suppress(LineError):
                        record = from_line(line)
                        if not (isinstance(record, Observation) and record.kind == "evaluator"):
                            found.add(record.id)
        return found


class _Appender:
    def __init__(self, path: Path) -> None:
        self._path = path

    def send(self, batch: Sequence[Record]) -> Iterator[Loss]:
        lines = [line for line in map(_encoded, batch) if line is not None]
        if len(lines) < len(batch):
            yield Loss(len(batch) - len(lines), "a record is not JSON, or is over 1 MiB")
        try:
            self._append(b"".join(lines))
        except OSError as error:
            cause = os.strerror(error.errno or errno.EIO)
            yield Loss(len(lines), f"it can't write to {self._path} ({cause})")

    def close(self) -> None:
        """Nothing stays open."""

    def _append(self, data: bytes) -> None:
        _make_folder(self._path.parent)
        # Opened for each batch, so that a rotated or deleted file is made again.
        with open(self._path, "ab", 0, opener=_private) as file, _locked(file.fileno()):
            size = os.fstat(file.fileno()).st_size
            rest = memoryview(b"\n" + data if size and self._is_torn(size) else data)
            while rest:
                rest = rest[file.write(rest) :]
            if self._path.is_file():
                os.fsync(file.fileno())

    def _is_torn(self, size: int) -> bool:
        try:
            with self._path.open("rb") as file:
                file.seek(size - 1)
                return file.read(1) != b"\n"
        except OSError:
            # It was rotated just now, or we may only write to it. A blank line does no harm.
            return True


def _encoded(record: Record) -> bytes | None:
    try:
        line = f"{to_line(record)}\n".encode()
    except (TypeError, ValueError):
        return None
    return line if len(line) <= MAX_LINE_BYTES else None


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        if folder.name == DEFAULT_PATH.parent.name:
            (folder / ".gitignore").write_text("*\n", "utf-8")


@contextmanager
def _locked(descriptor: int) -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    # Where a file system has no locks, each batch is still one append.
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        # Closing is not enough: a child forked meanwhile shares the lock.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
