"""Searching for a user's regular expression in another process, as a thread can't be stopped."""

import json
import subprocess
import sys
from contextlib import suppress

MAX_SECONDS = 1.0

# The timer counts the processor's time, so a busy machine fails no search. It ends the process.
_SEARCHER = """\
import json, re, signal, sys
for line in sys.stdin:
    pattern, text, seconds = json.loads(line)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    found = re.search(pattern, text)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(int(found is not None), flush=True)
"""


class Patterns:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def is_found(self, pattern: str, text: str) -> bool | None:
        """`None` if the search took too long."""
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _SEARCHER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(json.dumps([pattern, text, MAX_SECONDS]).encode() + b"\n")
            process.stdin.flush()
        if reply := process.stdout.readline():
            return bool(int(reply))
        self.close()
        return None

    def close(self) -> None:
        if self._process:
            with suppress(BrokenPipeError), self._process:
                self._process.kill()
        self._process = None
