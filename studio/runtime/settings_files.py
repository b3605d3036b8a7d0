"""Reading TOML and dotenv files, within limits of size and nesting."""

import io
import os
import re
import stat
import tomllib
from pathlib import Path
from typing import Any

from studio.runtime.nesting import MAX_DEPTH, is_too_deep

MAX_BYTES = 2**20

_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+"""
# tomllib's time and memory grow with the square of the number of parts in a key.
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{MAX_DEPTH}}}", re.MULTILINE)


class UnreadableFile(ValueError):
    """The message names the file, and says what to do."""


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise UnreadableFile(f"{path} is over 1 MiB, the limit for a file of settings.")
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except OSError as error:
        raise UnreadableFile(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise UnreadableFile(f"Can't read {path}. Save it as UTF-8.") from None


def parse_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError`, and nothing else."""
    try:
        if not _DEEP_KEY.search(text) and not is_too_deep(document := tomllib.loads(text)):
            return document
    except RecursionError:
        pass
    raise ValueError(f"It is nested more than {MAX_DEPTH} levels deep")


def read_dotenv(path: Path) -> dict[str, str | None]:
    """Empty if there is no such file. A password manager may serve one through a pipe."""
    try:
        mode = path.stat().st_mode
    except (OSError, ValueError):
        return {}
    if not (stat.S_ISREG(mode) or stat.S_ISFIFO(mode)):
        return {}
    from dotenv import dotenv_values

    text = read_text(path)
    if "\0" in text:
        raise UnreadableFile(f"{path} holds a NUL character. Remove it, or save the file as UTF-8.")
    if "${" in text and _expands_too_far(text):
        raise UnreadableFile(f"With each ${{NAME}} filled in, {path} is over 1 MiB, the limit.")
    return dotenv_values(stream=io.StringIO(text))


def _expands_too_far(text: str) -> bool:
    """Forty lines that each name the one before twice would make a terabyte."""
    from dotenv.parser import parse_stream

    sizes: dict[str | None, int] = {name: len(value) for name, value in os.environ.items()}
    total = 0
    for binding in parse_stream(io.StringIO(text)):
        value = binding.value or ""
        named = re.findall(r"\$\{([^}:]*)", value)
        sizes[binding.key] = len(value) + sum(sizes.get(name, 0) for name in named)
        if (total := total + sizes[binding.key]) > MAX_BYTES:
            return True
    return False
