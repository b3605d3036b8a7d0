"""Writing the four files: all of them, or none."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from studio.workspace.errors import FileAccessFailed, PathNotAllowed

PROPOSAL = "proposal.md"
METRICS = "metrics.json"
CASES = "regression-cases.jsonl"
PATCH = "candidate-prompt.patch"
NAMES = (PROPOSAL, METRICS, CASES, PATCH)


def require_room(folder: Path, inputs: Iterable[Path]) -> None:
    """Asked before a replay, whose calls can't be taken back."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not os.path.isdir(nearest):  # noqa: PTH112 - never raises
        raise PathNotAllowed(f"{nearest} is not a folder. Give another --output-dir.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise FileAccessFailed(f"Can't write to {nearest}. Give another --output-dir.")
    read = list(inputs)
    # As it will be once its folders are made: `new/..` is a folder that is there already.
    for target in (Path(os.path.realpath(folder), name) for name in NAMES):
        if os.path.isdir(target):  # noqa: PTH112 - never raises
            raise PathNotAllowed(f"{target} is a folder. Give another --output-dir.")
        if any(_is_same(target, each) for each in read):
            raise PathNotAllowed(
                f"{target} is read by this command, and would be replaced. "
                "Give another --output-dir."
            )


def write_outputs(folder: Path, files: Mapping[str, bytes]) -> None:
    """They replace those of an earlier round. Other files in the folder are left alone."""
    made = [each for each in (folder, *folder.parents) if not os.path.lexists(each)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _replace_all(folder, files)
    except OSError as error:
        for each in made:
            with suppress(OSError):
                each.rmdir()
        raise FileAccessFailed(f"Can't write to {folder}: {error.strerror}.") from None


def _replace_all(folder: Path, files: Mapping[str, bytes]) -> None:
    staging = Path(tempfile.mkdtemp(prefix=".hillclimb-", dir=folder))
    moves: list[tuple[Path, Path]] = []
    try:
        for name, content in files.items():
            (staging / name).write_bytes(content)
        old = [(folder / n, staging / f"old-{n}") for n in files if os.path.lexists(folder / n)]
        for source, target in (*old, *((staging / name, folder / name) for name in files)):
            source.replace(target)
            moves.append((source, target))
    except BaseException:
        # If this fails too, the staging folder stays, with the earlier files in it.
        for source, target in reversed(moves):
            target.replace(source)
        shutil.rmtree(staging, ignore_errors=True)
        raise
    shutil.rmtree(staging, ignore_errors=True)


def _is_same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False
