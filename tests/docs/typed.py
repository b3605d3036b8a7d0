"""The lines of a shell block, as a reader would type them."""

import os
import re
import shlex
import subprocess
import sys
from functools import cache
from pathlib import Path

import typer
from typer.testing import CliRunner

from studio.cli.app import app


@cache
def commands():
    """Every command that does something itself, by its words after `studio`."""

    def under(name, command):
        inner = getattr(command, "commands", None)
        if inner is None or command.invoke_without_command:
            yield name, command
        for word, each in (inner or {}).items():
            yield from under(f"{name} {word}".strip(), each)

    return dict(under("", typer.main.get_command(app)))


def lines_of(block):
    """Each command, with what a `console` block shows of its output."""
    text = block.text.replace("\\\n", "")
    if block.language == "console":
        return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M)
    return [(line, None) for line in text.splitlines()]


def split(line):
    """The command that pipes into `studio`, if any, and the arguments of `studio`."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars="|>")
    lexer.whitespace_split = True
    words = list(lexer)
    start = words.index("studio")
    end = next((at for at in range(start, len(words)) if words[at] in ("|", ">")), None)
    return words[: max(start - 1, 0)], words[start + 1 : end]


def is_studio(line):
    return bool(re.search(r"(^|\| )studio ", line))


def parse(line):
    """Raise what the real command would for wrong usage, and do nothing else."""
    _, arguments = split(line)
    known = commands()
    length = 2 if " ".join(arguments[:2]) in known else 1
    name = " ".join(arguments[:length])
    known[name].make_context(name, arguments[length:])


def run(line, shown=None):
    """It must succeed and print what is shown, in which `…` stands for any text."""
    feeder, arguments = split(line)
    fed = subprocess.check_output(feeder) if feeder else None
    result = CliRunner().invoke(app, arguments, fed, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    if shown is not None:
        pattern = ".*".join(map(re.escape, shown.split("…")))
        assert re.fullmatch(pattern, result.stdout, re.S), f"{line}\n{result.stdout}"


def run_in_shell(line):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-c", line], env=os.environ | {"PATH": path}, check=True)
