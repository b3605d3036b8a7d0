"""Which Python runs a flow. Choosing and describing it never starts it."""

import os
import platform
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from studio.workspace.errors import NotFound
from studio.workspace.installation import DISTRIBUTION, our_origin


@dataclass(frozen=True, slots=True)
class Interpreter:
    path: Path
    origin: str
    """`--python`, `.venv` or `Studio's`."""

    @property
    def label(self) -> str:
        if self.path == Path(sys.executable):
            return f"Python {platform.python_version()} ({self.origin})"
        version = re.search(r"^version\w* *= *(\d+\.\d+(\.\d+)?)", self._environment(), re.M)
        return f"Python {version[1]} ({self.origin})" if version else f"Python ({self.origin})"

    def install_command(self) -> str:
        """The command that puts this very Studio into the interpreter's environment."""
        python, origin = str(self.path), our_origin()
        source = origin.pip_argument() if origin else f"<{DISTRIBUTION} wheel>"
        if re.search(r"^uv *=", self._environment(), re.M):  # Its environments have no pip.
            return shlex.join(["uv", "pip", "install", "--python", python, source])
        return shlex.join([python, "-m", "pip", "install", source])

    def _environment(self) -> str:
        config = self.path.parent.parent / "pyvenv.cfg"
        return config.read_text(encoding="utf-8", errors="replace") if config.is_file() else ""


def named_interpreter(name: str) -> Interpreter:
    """Read `--python`: a command, an interpreter's path, or an environment's folder."""
    given = os.path.expanduser(name)  # noqa: PTH111 - a Path would drop a leading ./
    found = shutil.which(Path(given, "bin", "python") if Path(given).is_dir() else given)
    if found is None:
        raise NotFound(f"--python {name} is neither an interpreter nor an environment's folder.")
    # Not resolved: an environment's Python is a link, and is known by the link's place.
    return Interpreter(Path(found).absolute(), "--python")


def project_interpreter(root: Path, home: str) -> Interpreter:
    """The nearest `.venv`, from the flow's folder up to the project's root, else our own."""
    for folder in (Path(home), *Path(home).parents):
        if (root / folder / ".venv" / "pyvenv.cfg").is_file():
            return Interpreter(root / folder / ".venv" / "bin" / "python", ".venv")
    return Interpreter(Path(sys.executable), "Studio's")
