"""The real command, in a process of its own."""

import signal
import subprocess
import sys
from contextlib import contextmanager

from tests.benchmarks.measuring import Amount

STUDIO = [sys.executable, "-m", "studio"]
# A process starts with its parent's peak memory, so the one that is measured needs a small parent.
_METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def run_in(root, *command):
    subprocess.run([*STUDIO, *command], cwd=root, capture_output=True, check=True)


def cost_of(work, root, *command):
    """Its processor time and its peak memory, which Linux gives in KiB."""
    printed = subprocess.check_output([sys.executable, "-c", _METER, *STUDIO, *command], cwd=root)
    seconds, peak = map(float, printed.split())
    yield Amount(work, seconds, "s")
    yield Amount("Its peak memory", peak / 1024, "MiB")


@contextmanager
def started(*command):
    with subprocess.Popen([*STUDIO, *command], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


def resident(pid):
    """In MiB."""
    shown = subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True, check=True)
    return int(shown.stdout) / 1024


def children(pid):
    lines = subprocess.check_output(["ps", "-A", "-o", "ppid=,pid="], text=True).splitlines()
    return [child for parent, child in map(str.split, lines) if int(parent) == pid]
