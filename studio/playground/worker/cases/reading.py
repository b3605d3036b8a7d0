"""Hearing which prompts, settings and data the project reads, as they change results like code."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from studio.playground.places import file_digests, project_file
from studio.playground.protocol import Loaded
from studio.playground.worker.channel import Send

_PROMPTS = (".md", ".txt", ".prompt", ".jinja", ".jinja2", ".j2")
_SUFFIXES = (*_PROMPTS, ".toml", ".yaml", ".yml", ".json", ".jsonl", ".csv")
_WRITING = os.O_WRONLY | os.O_RDWR


def report_reading(root: Path, send: Send) -> None:
    """Send each such file once, and with no digest if the flow writes it: that is its state."""
    read: set[str] = set()
    written: set[str] = set()

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            note(arguments[0], is_written=bool(arguments[2] & _WRITING))
        elif event == "os.rename":
            note(arguments[1], is_written=True)

    def note(path: object, *, is_written: bool) -> None:
        file = _data_file(root, path)
        if file is None or file in written:
            return
        if is_written:
            written.add(file)
            send(Loaded(file, ""))
        elif file not in read:
            read.add(file)
            with suppress(OSError):
                digest, of_text = file_digests(root / file)
                send(Loaded(file, digest, text_digest=of_text))

    sys.addaudithook(hear)


def _data_file(root: Path, path: object) -> str | None:
    name = os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else ""
    if not name.lower().endswith(_SUFFIXES) or not name.isprintable():
        return None
    file = project_file(root, str(Path(name).absolute()))
    parts = file.split("/") if file else ()
    is_a_tools = any(it.startswith(".") or it.endswith((".egg-info", ".dist-info")) for it in parts)
    return None if is_a_tools else file
