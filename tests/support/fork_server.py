"""Run as a program by `forks.py`: import the libraries once, and fork for each connection.

A connection brings three streams, then a program, a folder and an environment. It is told the
copy's process id, and later its exit code. The server ends when its standard input does.
"""

import contextlib
import gc
import importlib
import json
import os
import select
import signal
import socket
import sys

# Not the worker's `main`: a module of it notes when the process started.
PRELOADED = (
    "openai.resources.chat",
    "studio.playground.worker.execution",
    "studio.playground.worker.loading",
    "studio.playground.worker.prints",
    "studio.playground.worker.trial",
)


def serve(listener):
    """Returns only in a copy, with its connection."""
    lines = {}
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake.fileno())
    while sys.stdin not in (ready := select.select([sys.stdin, listener, woken], [], [])[0]):
        if woken in ready:
            woken.recv(4096)
            report_ends(lines)
        if listener in ready:
            line, _ = listener.accept()
            if (pid := os.fork()) == 0:
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for inherited in (listener, woken, wake, *lines.values()):
                    inherited.close()
                return line
            lines[pid] = line
    os._exit(0)


def report_ends(lines):
    while lines and (ended := os.waitpid(-1, os.WNOHANG))[0]:
        with lines.pop(ended[0]) as line, contextlib.suppress(OSError):
            tell(line, os.waitstatus_to_exitcode(ended[1]))


def tell(line, number):
    line.sendall(number.to_bytes(4, signed=True))


def become(line):
    """Take on what the connection asks for, and return the program."""
    with line, line.makefile("rb") as asked:
        streams = socket.recv_fds(line, 1, 3)[1]
        program, folder, environment = json.loads(asked.readline())
        os.setsid()
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        tell(line, os.getpid())
    sys.argv[:] = ["-c"]
    return program


if __name__ == "__main__":
    gc.disable()
    for name in PRELOADED:
        importlib.import_module(name)
    gc.freeze()
    gc.enable()
    program = become(serve(socket.socket(fileno=int(sys.argv[1]))))
    exec(program, {"__name__": "__main__"})
