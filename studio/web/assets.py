"""Where the templates and the browser's bundle are: in the wheel, or in a checkout."""

from pathlib import Path

from studio.workspace.errors import NotFound

_PACKAGE = Path(__file__).parent
_CHECKOUT = _PACKAGE.parents[1]
_IS_WHEEL = (_PACKAGE / "templates").is_dir()

TEMPLATES = _PACKAGE / "templates" if _IS_WHEEL else _CHECKOUT / "templates"


def bundle_folder() -> Path:
    folder = _PACKAGE / "static" if _IS_WHEEL else _CHECKOUT / "static" / "dist"
    if not (folder / "studio.js").is_file():
        raise NotFound(f"The browser's bundle is missing from {folder}. Run scripts/setup.")
    return folder
