"""What a page is looking at. The page keeps it, and sends it with every request for a fragment."""

from typing import Annotated, Literal
from urllib.parse import unquote

from fastapi import Depends, Request
from pydantic import BaseModel, ConfigDict
from starlette.datastructures import FormData

from studio.playground.records.sources import Source
from studio.web.forms.drafts import Draft
from studio.web.guard import MAX_BODY_BYTES
from studio.workspace.flow import join_path

HEADER = "Studio-View"


class Focus(BaseModel):
    """What is selected on the canvas, or the change that is being proposed there."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["node", "edge", "add", "delete", "connect", "disconnect", "undo", "redo", "mode"]
    scope: str = ""
    """The path of the subgraph that it is in."""
    node: str = ""
    target: str = ""
    edge_kind: str = ""
    label: str = ""

    @property
    def path(self) -> str:
        return join_path(self.scope, self.node)


class Page(BaseModel):
    """A tab that the server renders. `kind` and `subject` say which; `options` change within it."""

    model_config = ConfigDict(frozen=True)

    kind: str
    subject: str = ""
    options: dict[str, str] = {}


class View(BaseModel):
    model_config = ConfigDict(frozen=True)

    flow: str | None = None
    side: Literal["explorer", "evaluation", "runs", "experiments", "history"] = "explorer"
    file: str | None = None
    version: int | None = None
    page: Page | None = None
    focus: Focus | None = None
    opened: frozenset[str] = frozenset()
    scores: Literal["rates", "latest"] = "rates"
    """What the canvas's badges show while no run is chosen."""
    source: Source = "playground"
    """Whose scores the Recent scores panel shows."""
    run: str | None = None
    """Without one, the flow's latest run is shown."""
    visit: tuple[str, int] | None = None
    """The node and the number of the run's visit that the inspector shows."""
    thread: str | None = None
    """The chat's conversation. Without one, the next message starts a new one."""
    split: bool = False
    """Whether the canvas stays beside the open file or page."""
    draft: Draft | None = None
    drafted: frozenset[tuple[str, str]] = frozenset()
    """The scope and id of each node whose settings have unsaved changes."""
    unsaved_files: frozenset[str] = frozenset()
    """Those with a draft in the editor. It is sent only while a mode is being proposed."""


async def _view(request: Request) -> View:
    return View.model_validate_json(unquote(request.headers.get(HEADER, "{}")))


async def _form(request: Request) -> FormData:
    return await request.form(max_files=0, max_part_size=MAX_BODY_BYTES)


PageView = Annotated[View, Depends(_view)]
Form = Annotated[FormData, Depends(_form)]
