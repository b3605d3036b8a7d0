"""Where an interpreter's libraries are, found without starting it."""

import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MAX_PTH_BYTES = 64 * 1024


def library_folders(python: Path) -> list[Path]:
    """Its `site-packages`, and the folders that editable installs list there."""
    if python == Path(sys.executable):
        sites = [Path(folder) for folder in site.getsitepackages()]
    else:
        sites = sorted(python.parent.parent.glob("lib/*/site-packages"), reverse=True)
    return [folder for each in sites for folder in (each, *_listed_in(each))]


def _listed_in(site_packages: Path) -> Iterator[Path]:
    """Python would run a `.pth` file's `import` lines. Only its plain paths are taken here."""
    for file in sorted(site_packages.glob("*.pth")):
        with suppress(OSError, ValueError):
            if file.is_file() and file.stat().st_size <= _MAX_PTH_BYTES:
                lines = map(str.strip, file.read_text(encoding="utf-8").splitlines())
                paths = (line for line in lines if line and not line.startswith(("#", "import ")))
                yield from filter(Path.is_dir, (site_packages / path for path in paths))
