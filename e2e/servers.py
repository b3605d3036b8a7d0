"""Running `studio demo` or `studio open` in a process of its own."""

import multiprocessing
import os
import subprocess
import sys

from tests.support.forks import fork_server, forking_workers

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["e2e.loaded"])


class Forked:
    """The command, in a copy of a process that has Studio imported. So are its workers."""

    def __init__(self, arguments, environment):
        printed, out = _forks.Pipe(duplex=False)
        given = (arguments, environment, out, fork_server())
        self._process = _forks.Process(target=_main, args=given)
        with printed, out:
            self._process.start()
            self.stdout = os.fdopen(os.dup(printed.fileno()))
        self.pid, self.terminate = self._process.pid, self._process.terminate

    def wait(self, timeout=30):
        self._process.join(timeout)
        assert self._process.exitcode is not None


def started_afresh(arguments, environment):
    command = [sys.executable, "-m", "studio", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)


def _main(arguments, environment, out, workers):
    from studio.cli import main

    os.dup2(out.fileno(), sys.stdout.fileno())
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    with forking_workers(lambda: workers):
        main()
