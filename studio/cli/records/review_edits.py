"""A reviewer's own wording, from a file or from their editor."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from studio.cli import output
from studio.workspace.errors import InvalidInput

if TYPE_CHECKING:
    from studio.runtime.verification.review.records import Held

_MOST_BYTES = 4_000_000


def read_text(path: Path) -> str:
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            raw = file.read(_MOST_BYTES + 1)
        if len(raw) > _MOST_BYTES:
            raise InvalidInput(f"{path} is over 4 MB, more than an edited answer may have.")
        return raw.decode("utf-8-sig")
    except OSError as error:
        raise InvalidInput(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise InvalidInput(f"Can't read {path}. Save it as UTF-8.") from None


@contextmanager
def in_editor(held: Held) -> Iterator[str]:
    """The text as it was saved. If the block fails, an edit stays in its file."""
    if not held.is_editable:
        raise InvalidInput("This can't be edited. Approve it as it is, or reject it.")
    handle, name = tempfile.mkstemp(prefix="studio-review-", suffix=".txt")
    path, original = Path(name), held.pending_text.encode(errors="replace")
    with os.fdopen(handle, "wb") as file:
        file.write(original)
    try:
        _edit(path)
        yield read_text(path)
    except BaseException:
        if path.exists() and path.read_bytes() != original:
            output.say(f"Your edit is kept in {path}", to_stderr=True)
            raise
        path.unlink(missing_ok=True)
        raise
    path.unlink(missing_ok=True)


def _edit(path: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        # With standard output in a pipe, as for --json, the editor draws on standard error's.
        screen = None if sys.stdout.isatty() else 2
        status = subprocess.call([*shlex.split(editor), str(path)], stdout=screen)
    except (OSError, ValueError) as error:
        raise InvalidInput(f"Can't start {editor}: {error}. Name yours in EDITOR.") from None
    if status:
        raise InvalidInput(f"{editor} ended with status {status}, so nothing was decided.")
