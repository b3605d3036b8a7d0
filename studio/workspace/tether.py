"""Ending a child's process group when Studio ends, however it does."""

import subprocess

_WATCH = 'read -r _; kill -s KILL -- "-$0"'


class Tether:
    """A shell that waits on a pipe from Studio. The child can't be left to notice for itself: its
    code may hold the interpreter's lock for good, or it may exit and leave its own children."""

    def __init__(self, group: int) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _WATCH, str(group)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            start_new_session=True,
        )

    def release(self) -> None:
        """For once the group has been ended: its id may then become another's."""
        with self._shell:
            self._shell.kill()
