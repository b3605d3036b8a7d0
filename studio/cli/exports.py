"""Sending an export to a file or to standard output."""

import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from studio.cli import output
from studio.workspace.errors import FileAccessFailed


def send_export(target: Path | None, chunks: Iterable[bytes]) -> None:
    if target:
        write_export(target, chunks)
    else:
        _print_export(chunks)


def write_export(target: Path, chunks: Iterable[bytes]) -> None:
    """An earlier file of that name is left alone until every record has been read."""
    try:
        with tempfile.TemporaryFile() as whole:
            whole.writelines(chunks)
            whole.seek(0)
            with target.open("wb") as file:
                shutil.copyfileobj(whole, file)
    except OSError as error:
        raise FileAccessFailed(f"Can't write {target}: {error.strerror}.") from None


def _print_export(chunks: Iterable[bytes]) -> None:
    for chunk in chunks:
        if sys.stdout.isatty():
            output.say(chunk.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n"))
        else:
            sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()
