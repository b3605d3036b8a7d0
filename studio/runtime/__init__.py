"""What a user's app imports. Nothing here imports the rest of Studio."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = ["create_server"]

if TYPE_CHECKING:
    from studio.runtime.serving.server import create_server
else:
    __getattr__, __dir__ = lazy_exports(__name__, {"create_server": "serving.server"})
