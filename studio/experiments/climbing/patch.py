"""The prompt, and a patch that adds notes to it and leaves each of its bytes as it is."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import chain
from pathlib import Path

from studio.workspace.errors import BadEncoding, FileAccessFailed, InvalidInput, TooLarge
from studio.workspace.writing.diffs import unified

HEADING = "## Notes from earlier verdicts"
NEW_FILE = "evaluator-prompt-notes.md"
MAX_PROMPT_BYTES = 2**20

_QUOTED = re.compile(rb'[\x00-\x1f"\\\x7f]')


@dataclass(frozen=True, slots=True)
class Prompt:
    folder: Path
    """Where the patch is to be applied."""
    name: str
    """From that folder."""
    text: str | None
    """With its own line ends and byte order mark. `None` if the patch makes the file."""

    @property
    def path(self) -> Path:
        return self.folder / self.name


def read_prompt(given: Path | None, root: Path) -> Prompt:
    """With none given, the notes get a file of their own, which a later round adds to."""
    if given is None and not (root / NEW_FILE).exists():
        return Prompt(root, NEW_FILE, None)
    given = given or root / NEW_FILE
    # Git patches no file through a symbolic link.
    path = Path(os.path.realpath(given))
    try:
        with path.open("rb") as file:
            content = file.read(MAX_PROMPT_BYTES + 1)
        if len(content) > MAX_PROMPT_BYTES:
            raise TooLarge(f"{given} is over {MAX_PROMPT_BYTES >> 20} MiB, the limit for a prompt.")
        text = content.decode()
    except OSError as error:
        raise FileAccessFailed(f"Can't read {given}: {error.strerror}.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise BadEncoding(f"{given} is not UTF-8 text. Save it as UTF-8.")
    if not text:
        raise InvalidInput(f"{given} is empty. Give the evaluator's prompt, or leave the flag out.")
    repositories = (folder for folder in path.parents if os.path.lexists(folder / ".git"))
    folders = chain((root, Path.cwd()), repositories, [path.parent])
    folder = next(filter(path.is_relative_to, folders))
    return Prompt(folder, path.relative_to(folder).as_posix(), text)


def patch_of(prompt: Prompt, notes: Sequence[str]) -> bytes:
    """With a `diff --git` line, Git would take the path from the repository's root."""
    before = prompt.text or ""
    after = _with_notes(before, notes) if notes or not before else before
    old = b"/dev/null" if prompt.text is None else _named(f"a/{prompt.name}")
    header = b"--- %s\n+++ %s\n" % (old, _named(f"b/{prompt.name}"))
    # Git refuses an empty patch, so one with nothing to add puts a line in its own place.
    hunks = _unchanged(before) if after == before else unified("", before, after).split("\n", 2)[2]
    return header + hunks.encode()


def _with_notes(prompt: str, notes: Sequence[str]) -> str:
    end = "\r\n" if 2 * prompt.count("\r\n") > prompt.count("\n") else "\n"
    added = "".join(f"- {note}{end}" for note in notes)
    # The heading, and the list under it.
    section = re.search(rf"(?m)^\ufeff?{HEADING}[ \t\r]*$(\s*^[-*] .*(\n[ \t]+\S.*)*)*\n?", prompt)
    at = section.end() if section else len(prompt)
    head, tail = prompt[:at], prompt[at:]
    if head and not head.endswith("\n"):
        head += end
    if not section:
        head += end * bool(head) + HEADING + end
    if notes and not (section and section[1]):
        head += end
    return head + added + tail


def _unchanged(prompt: str) -> str:
    lines = StringIO(prompt).readlines()[:2]
    marked = [f"-{lines[0]}", f"+{lines[0]}", *(f" {line}" for line in lines[1:])]
    ended = (it if it.endswith("\n") else f"{it}\n\\ No newline at end of file\n" for it in marked)
    return f"@@ -1,{len(lines)} +1,{len(lines)} @@\n{''.join(ended)}"


def _named(name: str) -> bytes:
    """As Git writes a path: in quotes if it must be, and else with a tab to end one with spaces."""
    raw = os.fsencode(name)
    if _QUOTED.search(raw):
        return b'"%s"' % _QUOTED.sub(lambda found: b"\\%03o" % found[0][0], raw)
    return raw + b"\t" * (b" " in raw)
