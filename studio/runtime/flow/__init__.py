"""LangGraph flows whose nodes are scored as they run."""

from typing import TYPE_CHECKING

from studio.runtime.exports import lazy_exports

__all__ = ["END", "START", "GraphBuilder", "evaluated"]

if TYPE_CHECKING:
    from studio.runtime.flow.builder import END, START, GraphBuilder
    from studio.runtime.flow.wrapping import evaluated
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {"END": "builder", "GraphBuilder": "builder", "START": "builder", "evaluated": "wrapping"},
    )
