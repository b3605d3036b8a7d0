"""An earlier version of a file, and restoring it."""

from fastapi import APIRouter
from starlette.responses import Response

from studio.web.display.rendering import render
from studio.web.errors import describe, status_of
from studio.web.view import Form, PageView
from studio.web.workbench import Bench, Workbench
from studio.workspace.errors import Refused
from studio.workspace.writing import saving
from studio.workspace.writing.history import compare_version

router = APIRouter(prefix="/_ui")


@router.get("/version")
def version(bench: Bench, view: PageView) -> Response:
    return render("nothing.html") if view.version is None else _show(bench, view.version)


@router.post("/versions/{version_id}/restore")
def restore(bench: Bench, version_id: int, form: Form) -> Response:
    try:
        saved = saving.restore(bench.project, version_id, str(form.get("checksum", "")) or None)
    except Refused as refusal:
        return _show(bench, version_id, refusal)
    bench.saved(saved)
    path = saved.file.path
    then = {"toast": f"Restored {path}.", "go": {"file": path, "closeVersion": version_id}}
    return render("nothing.html", then=then)


def _show(bench: Workbench, version_id: int, refusal: Refused | None = None) -> Response:
    version, old, current = compare_version(bench.project, version_id)
    return render(
        "version.html",
        status=status_of(refusal) if refusal else 200,
        version=version,
        old=old,
        current=current,
        problem=describe(refusal) if refusal else None,
    )
