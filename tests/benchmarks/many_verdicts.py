"""Times `studio hillclimb` on a large export: `python -m tests.benchmarks.many_verdicts`."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.experiments.climbs import full, lines

EVENTS = 100_000


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.jsonl")
        usual = [full(0, kind, answer="It arrives on Friday. " * 20) for kind in ("revise", "pass")]
        with path.open("w", encoding="utf-8") as file:
            for turn in range(EVENTS):
                event = usual[turn % 10 > 0] | {"eventId": f"e{turn}", "turnId": f"t{turn}"}
                event["replayRequest"]["request"]["text"] = f"Where is order {turn}?"
                file.write(lines(event))
        studio = Path(sys.executable).with_name("studio")
        subprocess.run([studio, "hillclimb", "--input", path.name], cwd=folder, check=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds, size = used.ru_utime + used.ru_stime, path.stat().st_size >> 20
        print(
            f"{size} MiB: {seconds:.1f} s of processor time, {used.ru_maxrss >> 10} MiB of memory"
        )


if __name__ == "__main__":
    main()
