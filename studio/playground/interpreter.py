"""Which Python runs a flow. Choosing and describing it never starts it."""

import json
import os
import platform
import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from studio.workspace.errors import NotFound

DISTRIBUTION = "flow-eval-studio"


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
        python = str(self.path)
        if re.search(r"^uv *=", self._environment(), re.M):  # Its environments have no pip.
            return shlex.join(["uv", "pip", "install", "--python", python, _our_source()])
        return shlex.join([python, "-m", "pip", "install", _our_source()])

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


def _our_source() -> str:
    """Where we were installed from. No package index carries this name."""
    try:
        record = metadata.distribution(DISTRIBUTION).read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        record = None
    if record is None:
        checkout = Path(__file__).parents[2]
        return (
            str(checkout) if (checkout / "pyproject.toml").is_file() else f"<{DISTRIBUTION} wheel>"
        )
    origin = json.loads(record)
    if vcs := origin.get("vcs_info"):
        return f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    url = urlsplit(origin["url"])
    return url2pathname(url.path) if url.scheme == "file" else str(origin["url"])
