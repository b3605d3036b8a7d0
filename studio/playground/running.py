"""A run under way: claimed, followed on a thread of its own, and recorded as it goes."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

from filelock import Timeout

from studio.playground.claims import CLAIM_SECONDS, Claim, request_cancel
from studio.playground.launch import Launch
from studio.playground.protocol import Event, Streamed
from studio.playground.recording import Recording
from studio.playground.reviews.held_runs import can_go_on, withdraw_reviews
from studio.playground.spare import Spare
from studio.playground.supervision import Supervision
from studio.workspace.errors import Conflict
from studio.workspace.project import Project

MAX_STREAMED_MESSAGES = 50
MAX_STREAMED_CHARACTERS = 100_000


class ActiveRun:
    """Starts at once. `on_change` is called, from another thread, whenever more is recorded, and
    `on_tokens` whenever `streamed` grows."""

    def __init__(
        self,
        project: Project,
        launch: Launch,
        on_change: Callable[[], None] = lambda: None,
        on_tokens: Callable[[], None] = lambda: None,
        spare: Spare | None = None,
    ) -> None:
        self.id = launch.request.run_id
        self.streamed: dict[str, Streamed] = {}
        """The messages being written, by id. They are in no record until the run has ended."""
        self._project = project
        self._on_change = on_change
        self._on_tokens = on_tokens
        try:
            self._claim = Claim(project, self.id, CLAIM_SECONDS)
        except Timeout:
            raise Conflict("This run has been resumed already.") from None
        try:
            self._recording = Recording(project, launch)
        except BaseException:
            self._claim.release()
            raise
        self._error: Exception | None = None
        self._done = threading.Event()
        supervision = Supervision(
            launch.setup, launch.request, self._hear, lambda: self._claim.cancel_requested, spare
        )
        threading.Thread(target=self._run, args=(supervision,), name=f"run-{self.id}").start()

    @property
    def done(self) -> bool:
        return self._done.is_set()

    def cancel(self) -> None:
        request_cancel(self._project, self.id)

    def wait(self) -> None:
        """Return once the run's end is recorded, or raise what kept it from being recorded."""
        self._done.wait()
        if self._error:
            raise self._error

    def _run(self, supervision: Supervision) -> None:
        try:
            ended = supervision.see_through()
            if ended.failure and self.streamed:
                ended = replace(ended, answer=[*self.streamed.values()][-1].text)
            self._recording.end(ended)
            if not can_go_on(self._project, self.id):
                withdraw_reviews(self._project, self.id)
        except Exception as error:
            self._error = error
        finally:
            self._claim.release()
            self._done.set()
            self._on_change()

    def _hear(self, events: Sequence[Event], log: str) -> None:
        if tokens := [event for event in events if isinstance(event, Streamed)]:
            self.streamed = _joined(self.streamed, tokens)
            self._on_tokens()
        if self._recording.add([e for e in events if not isinstance(e, Streamed)], log):
            self._on_change()


def _joined(messages: dict[str, Streamed], tokens: Sequence[Streamed]) -> dict[str, Streamed]:
    """A new dict, as other threads are reading the old one."""
    joined = dict(messages)
    for token in tokens:
        text = joined[token.message_id].text if token.message_id in joined else ""
        joined[token.message_id] = replace(
            token, text=(text + token.text)[:MAX_STREAMED_CHARACTERS]
        )
    return dict(list(joined.items())[-MAX_STREAMED_MESSAGES:])
