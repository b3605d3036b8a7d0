"""`scripts/bench [NAME…]`: prints a Markdown table, and exits with 1 if a target is missed.

A benchmark is a module of this folder whose `measure()` yields figures. Those in `targets/` run
when no name is given. Each gets a new process, so that none inherits another's memory or caches.
"""

import argparse
import os
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from tests.benchmarks.measuring import figures_of

HERE = Path(__file__).parent


def modules(folder):
    files = sorted((HERE / folder).glob("[!_]*.py"))
    return {file.stem: f"{__package__}.{folder}.{file.stem}" for file in files}


def main():
    targets = modules("targets")
    known = targets | modules("scale")
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or list(targets)
    if unknown := [name for name in names if name not in known]:
        parser.error(f"No benchmark is called {unknown[0]}. Choose from {', '.join(known)}.")
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    print("| Work | Measured | Reference | Ratio | At most | |\n|---|---|---|---|---|---|")
    missed = False
    for name in names:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            figures = process.submit(figures_of, known[name]).result()
        for figure in figures:
            verdict = "" if figure.at_most is None else "met" if figure.met else "missed"
            print("|", " | ".join((*figure.cells(), verdict)), "|", flush=True)
            missed |= not figure.met
    return missed


if __name__ == "__main__":
    sys.exit(main())
