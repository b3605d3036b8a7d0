"""Turns that the host's own code runs past the completion gate."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

# Not a context variable: a server's upkeep, the turns that it adopts and any agent that a tool
# calls in this process would all inherit one.
_unused: dict[str, bool] = {}


@contextmanager
def control_run() -> Iterator[str]:
    """Yield a message id. The one message sent with it skips the completion gate.

    The id counts once, in this process, while the block is open.
    """
    message_id = secrets.token_hex(16)
    _unused[message_id] = True
    try:
        yield message_id
    finally:
        _unused.pop(message_id, None)


def claim_control_run(message_id: str) -> bool:
    return _unused.pop(message_id, False)
