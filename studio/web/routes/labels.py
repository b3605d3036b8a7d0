"""The Labels page."""

from fastapi import APIRouter
from starlette.responses import Response

from studio.web.rendering import render
from studio.web.view import Page, View
from studio.web.workbench import Workbench

router = APIRouter()


def show(bench: Workbench, view: View, page: Page) -> Response:
    return render("nothing.html")
