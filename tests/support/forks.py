"""Starting a flow's worker as a copy of a process that has the libraries imported.

The copy runs the worker's own command, with its own pipes, session, folder and environment. It only
saves the imports, which take longer than all else in most tests. A worker that a copy can't stand
in for, as it has another interpreter or other `PYTHON` variables, starts cold.
"""

import atexit
import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest import mock

from studio.playground import process

_SERVER = Path(__file__).with_name("fork_server.py")
_WORKER = [sys.executable, "-u", "-c"]
_ENVIRONMENT = os.environ | {"PYTHONIOENCODING": "utf-8:backslashreplace"}


@cache
def fork_server():
    """The address of this process's server, which starts now if it has none."""
    # Not in TMPDIR, which may be too long for a socket's path.
    folder = tempfile.mkdtemp(prefix="studio-forks.", dir="/tmp")
    address = f"{folder}/socket"
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-u", "-P", _SERVER, str(listener.fileno())],
            cwd=folder,
            env=_ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    atexit.register(shutil.rmtree, folder)
    atexit.register(server.communicate)
    return address


def forking_workers(address=fork_server):
    """A patch, under which workers are copies. `address` is called when the first is needed."""

    def popen(command, *, cwd, env, **options):
        if command[:-1] == _WORKER and _read_at_start(env) == _read_at_start(_ENVIRONMENT):
            return _Copy(address(), command[-1], cwd, env)
        return subprocess.Popen(command, cwd=cwd, env=env, **options)

    return mock.patch.object(process, "subprocess", _Subprocess(popen))


def _read_at_start(environment):
    prefixes = ("PYTHON", "LANGGRAPH_", "LC_")
    return {name: value for name, value in environment.items() if name.startswith(prefixes)}


class _Subprocess:
    def __init__(self, popen):
        self.Popen = popen

    def __getattr__(self, name):
        return getattr(subprocess, name)


class _Copy:
    """As much of `Popen` as `WorkerProcess` uses."""

    def __init__(self, address, program, folder, environment):
        # What `Popen` would refuse.
        Path(folder).stat()
        if any("\0" in name + value or "=" in name for name, value in environment.items()):
            raise ValueError("illegal environment variable")
        self.returncode = None
        self._line = socket.socket(socket.AF_UNIX)
        self._line.connect(address)
        (stdin, to_stdin), (from_stdout, stdout), (from_stderr, stderr) = (os.pipe() for _ in "012")
        self.stdin = os.fdopen(to_stdin, "wb", 0)
        self.stdout = os.fdopen(from_stdout, "rb", 0)
        self.stderr = os.fdopen(from_stderr, "rb", 0)
        socket.send_fds(self._line, [b"\n"], [stdin, stdout, stderr])
        for theirs in (stdin, stdout, stderr):
            os.close(theirs)
        self._line.sendall(json.dumps([program, str(folder), environment]).encode() + b"\n")
        self.pid = self._number()

    def poll(self):
        if self.returncode is None and select.select([self._line], [], [], 0)[0]:
            self.wait()
        return self.returncode

    def wait(self):
        if self.returncode is None:
            self.returncode = self._number()
        return self.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for stream in (self.stdout, self.stderr, self.stdin):
            with suppress(BrokenPipeError):
                stream.close()
        self.wait()
        self._line.close()

    def _number(self):
        sent = self._line.recv(4, socket.MSG_WAITALL)
        assert sent, "The fork server has gone."
        return int.from_bytes(sent, signed=True)
