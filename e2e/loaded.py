"""What each journey's server would otherwise load for itself, for two seconds a time."""

import importlib

from studio.playground.importing import lasting_imports

MODULES = (
    "alembic.command",
    "anyio._backends._asyncio",
    "studio.cli.app",
    "studio.web.server",
    "studio.workspace.orchestration.reading",
    "uvicorn.protocols.http.auto",
)

with lasting_imports():
    import graph_ir
    from studio.web.display.rendering import _templates

    for name in MODULES:
        importlib.import_module(name)
    for name in graph_ir.__all__:
        getattr(graph_ir, name)
    for name in _templates.list_templates():
        _templates.get_template(name)
