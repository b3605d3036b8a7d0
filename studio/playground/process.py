"""A worker process, as Studio sees it: events and a log come out, and it can be stopped."""

import os
import re
import selectors
import signal
import subprocess
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from pydantic import ValidationError

from studio.playground.launch import Setup
from studio.playground.places import project_file
from studio.playground.protocol import EVENTS, NAMES, Event, InCase, Order, Place, Step, encode
from studio.workspace.tether import Tether

MAX_LOG_BYTES = 200_000
MAX_EVENT_BYTES = 32 * 1024 * 1024
_DUMPED_FRAME = re.compile(rb'^ *File "(.+)", line (\d+) in ')


class WorkerProcess:
    def __init__(self, setup: Setup) -> None:
        self._root = setup.root
        self._keys = setup.keys
        self._process = subprocess.Popen(
            setup.command,
            cwd=setup.folder,
            env=setup.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        self._tether = Tether(self._process.pid)
        self._selector = selectors.DefaultSelector()
        for stream in (self._process.stdout, self._process.stderr):
            assert stream
            self._selector.register(stream, selectors.EVENT_READ)
        self._partial = b""
        self._log = bytearray()
        self._dropped = 0
        self._dump: deque[bytes] = deque(maxlen=5_000)
        # A large request doesn't fit the pipe, and a broken interpreter may never read it.
        self._sender = ThreadPoolExecutor(1)

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    @property
    def log(self) -> str:
        note = f"[{self._dropped:,} earlier bytes were dropped]\n" if self._dropped else ""
        return note + self._log.decode(errors="replace")

    @property
    def dumped_place(self) -> Place | None:
        """The project's line in the stacks that the worker printed as it crashed or was stopped."""
        lines = list(self._dump)
        current = next((i for i, line in enumerate(lines) if line.startswith(b"Current")), 0)
        for frame in filter(None, map(_DUMPED_FRAME.match, lines[current:] + lines[:current])):
            # faulthandler escapes what isn't ASCII.
            filename = frame[1].decode("unicode_escape", errors="replace")
            if file := project_file(self._root, filename):
                return Place(file, int(frame[2]))
        return None

    def send(self, order: Order | Step) -> None:
        self._sender.submit(self._write, encode(order))

    def read(self, timeout: float) -> list[Event] | None:
        """The events that arrive within `timeout`, or `None` if there was no output at all."""
        ready = self._selector.select(timeout)
        events: list[Event] = []
        for key, _ in ready:
            chunk = os.read(key.fd, 1 << 16)
            if not chunk:
                self._selector.unregister(key.fileobj)
            elif key.fileobj is self._process.stderr:
                self._keep_log(chunk)
            else:
                events += self._parse(chunk)
        return events if ready else None

    def signal(self, number: signal.Signals) -> None:
        """Signal the worker and whatever it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, number)

    def close(self) -> None:
        self.signal(signal.SIGKILL)
        self._tether.release()
        self._sender.shutdown()
        self._selector.close()
        with self._process:
            pass

    def _write(self, request: bytes) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):
            while request:
                request = request[self._process.stdin.write(request) :]

    def _keep_log(self, chunk: bytes) -> None:
        # A key may have begun in the chunk before.
        start = max(len(self._log) - self._keys.longest_bytes, 0)
        self._log[start:] = self._keys.hide_in_bytes(bytes(self._log[start:]) + chunk)
        excess = max(len(self._log) - MAX_LOG_BYTES, 0)
        self._dropped += excess
        del self._log[:excess]

    def _parse(self, chunk: bytes) -> list[Event]:
        *lines, self._partial = (self._partial + chunk).split(b"\n")
        if len(self._partial) > MAX_EVENT_BYTES:
            self._partial = b""
        events = []
        for line in lines:
            try:
                event = EVENTS.validate_json(line)
            except ValidationError:
                self._dump.append(line[:2_000])
                continue
            # A case is checked against what the flow really did, and hidden once it has a result.
            if not isinstance(event, InCase) and self._keys.occur_in(line):
                event = self._keys.hide_within(event, but=NAMES)
            events.append(event)
        return events
