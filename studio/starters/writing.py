"""Writing a starter project into a folder."""

import shutil
from pathlib import Path

from studio.workspace.errors import FileAccessFailed, InvalidInput

DEMO = Path(__file__).with_name("demo")
_MARK = ".studio-demo"
_HARMLESS = {".git", ".DS_Store", ".venv"}


def write_demo(folder: Path) -> bool:
    """Write the demo, unless `folder` already holds it. Return whether anything was written.

    A demo that is there is left whole: a file that its owner deleted stays deleted.
    """
    try:
        if (folder / _MARK).exists() or (folder / "app" / "graph.py").exists():
            return False
        if folder.exists() and {entry.name for entry in folder.iterdir()} - _HARMLESS:
            raise InvalidInput(
                f"{folder} holds other files. Name a new or empty folder for the demo, or open "
                "this one with `studio open`."
            )
        for source in sorted(DEMO.rglob("*")):
            if source.is_file() and "__pycache__" not in source.parts:
                target = folder / source.relative_to(DEMO)
                target.parent.mkdir(parents=True, exist_ok=True)
                # Contents only: an installed package's files may be read-only.
                shutil.copyfile(source, target)
        (folder / _MARK).write_text("1\n", encoding="utf-8")
    except OSError as error:
        raise FileAccessFailed(f"Can't write the demo to {folder}: {error.strerror}.") from None
    return True
