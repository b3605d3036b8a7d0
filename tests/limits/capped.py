"""Gives each oversized input to Studio, in this process, with little memory and processor time.

Prints a line of JSON for each. Arguments choose the inputs by a part of their names.
"""

import json
import resource
import sys
import tempfile
import time
import traceback
from contextlib import chdir

from studio.playground.importing import lasting_imports

MEMORY = 1024 * 2**20


def attempt(given):
    start = time.process_time()
    _, most = resource.getrlimit(resource.RLIMIT_CPU)
    resource.setrlimit(resource.RLIMIT_CPU, (int(start) + given.seconds, most))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        try:
            said = given.refusal()
            is_refused = given.words in said
        except BaseException:
            said, is_refused = traceback.format_exc(), False
    seconds = round(time.process_time() - start, 2)
    return {"name": given.name, "refused": is_refused, "seconds": seconds, "said": said[-2000:]}


def main(wanted):
    with lasting_imports():
        from tests.limits.oversized import INPUTS

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    for given in INPUTS:
        if not wanted or any(part in given.name for part in wanted):
            print(json.dumps(attempt(given)), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
