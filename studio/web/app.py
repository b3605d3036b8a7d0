"""Putting the server together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from starlette.concurrency import run_in_threadpool
from starlette.staticfiles import StaticFiles

from studio.web import assets, errors
from studio.web.canvas.memory import CanvasMemory
from studio.web.guard import Guard
from studio.web.routes import (
    canvas,
    code,
    files,
    guide,
    history,
    inspector,
    navigation,
    palette,
    panel,
    playground,
    run,
    save_case,
    shell,
    structure,
    tabs,
    trial,
    wiring,
)
from studio.web.workbench import Workbench

_ROUTES = (
    *(shell, tabs, navigation, palette, guide, panel),
    *(canvas, inspector, structure, wiring),
    *(files, history, code),
    *(playground, run, save_case, trial),
)


def create_app(workbench: Workbench, token: str) -> Guard:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        workbench.start()
        try:
            yield
        finally:
            await run_in_threadpool(workbench.stop)

    app = FastAPI(lifespan=lifespan, openapi_url=None, redirect_slashes=False)
    app.state.workbench = workbench
    app.state.canvas = CanvasMemory()
    for routes in _ROUTES:
        app.include_router(routes.router)
    app.mount("/static", StaticFiles(directory=assets.bundle_folder()))
    errors.install(app)
    return Guard(app, token)
