"""`studio graph --json`, beside a Python that imports the flow and calls `get_graph()`.

Both are whole processes, timed from start to exit with their bytecode cached.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from studio.starters.writing import write_demo
from tests.benchmarks.measuring import Ratio, in_turns
from tests.support.large_flows import written_out
from tests.support.projects import write_files

COMMAND = [Path(sys.executable).with_name("studio"), "graph", "--json"]
IMPORT = [sys.executable, "-c", "from app.graph import graph; graph.get_graph()"]


def beside_an_import(work, write, rounds):
    with tempfile.TemporaryDirectory() as root:
        write(Path(root))

        def process(command):
            return lambda: subprocess.run(command, cwd=root, stdout=subprocess.DEVNULL, check=True)

        ours, theirs = in_turns(process(COMMAND), process(IMPORT), rounds=rounds)
    return Ratio(work, ours, "importing it and calling `get_graph()`", theirs, at_most=1 / 3)


def measure():
    yield beside_an_import("`studio graph --json`, the demo", write_demo, rounds=5)
    yield beside_an_import(
        "The same at 300 nodes", lambda root: write_files(root, written_out(300)), rounds=3
    )
