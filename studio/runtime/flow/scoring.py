"""One visit to a scored node."""

from contextlib import AbstractContextManager, nullcontext

from studio.runtime.evaluation.automatic import Scoring, score_output, score_output_blocking
from studio.runtime.evaluation.copies import snapshot
from studio.runtime.langchain_run import run_metadata
from studio.runtime.tracing.backend import current_backend
from studio.runtime.tracing.spans import Span

# A run's metadata also holds whatever its caller configured, which may be personal.
_TRACED_METADATA = ("stage", "langgraph_node", "langgraph_step", "langgraph_checkpoint_ns")


class Visit:
    """One run of a node. Its `with` block is the node's observation."""

    def __init__(self, scoring: Scoring, name: str, state: object) -> None:
        run = run_metadata()
        self._scoring = scoring
        self._name = run.get("langgraph_node", name)
        self._state = snapshot(state)
        self._span: Span | None = None
        if current_backend() is not None:
            metadata = {key: run[key] for key in _TRACED_METADATA if key in run}
            self._span = Span(self._name, "span", metadata, input=state)

    def __enter__(self) -> "Visit":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._span is not None:
            self._span.__exit__(kind, error, traceback)

    def current(self) -> AbstractContextManager[None]:
        """Make the node the target of scores, and the parent of observations, in a block."""
        return nullcontext() if self._span is None else self._span.current()

    def score(self, output: object) -> None:
        self._state_output(output)
        score_output_blocking(self._scoring, output, self._state, place=f"node {self._name!r}")

    async def ascore(self, output: object) -> None:
        self._state_output(output)
        await score_output(self._scoring, output, self._state, place=f"node {self._name!r}")

    def _state_output(self, output: object) -> None:
        if self._span is not None:
            self._span.set_output(output)
