"""The exported runs that lie in a project's folders."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from studio.experiments.exchange import FORMAT

MAX_LOOKED_AT = 2_000
_HEAD_BYTES = 512


@dataclass(frozen=True, slots=True, order=True)
class Export:
    path: str
    """From the project's root."""
    stamp: tuple[int, int]
    """Changes when the file is written."""


def find_exports(root: Path, folders: Iterable[Path]) -> list[Export]:
    """JSON files that name the format at their start. Cases and links are passed over."""
    outside = (it for it in folders if it.relative_to(root).parts[:1] != ("cases",))
    nearest_first = sorted(outside, key=lambda folder: len(folder.parts))
    found = []
    for file in islice(_json_files(nearest_first), MAX_LOOKED_AT):
        with suppress(OSError), file.open("rb") as stream:
            if FORMAT.encode() in stream.read(_HEAD_BYTES):
                stat = file.stat()
                path = file.relative_to(root).as_posix()
                found.append(Export(path, (stat.st_ctime_ns, stat.st_size)))
    return sorted(found)


def _json_files(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                is_named = entry.name.endswith(".json") and entry.path.isprintable()
                if is_named and entry.is_file(follow_symlinks=False):
                    yield Path(entry.path)
