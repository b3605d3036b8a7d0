"""`studio hillclimb` on an export of 100,000 events with content, in processor time."""

import tempfile
from pathlib import Path

from tests.benchmarks.commands import cost_of
from tests.experiments.climbs import full, lines

EVENTS = 100_000


def measure():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.jsonl")
        usual = [full(0, kind, answer="It arrives on Friday. " * 20) for kind in ("revise", "pass")]
        with path.open("w", encoding="utf-8") as file:
            for turn in range(EVENTS):
                event = usual[turn % 10 > 0] | {"eventId": f"e{turn}", "turnId": f"t{turn}"}
                event["replayRequest"]["request"]["text"] = f"Where is order {turn}?"
                file.write(lines(event))
        work = f"A hill climb over {EVENTS:,} events, {path.stat().st_size >> 20} MiB"
        yield from cost_of(work, folder, "hillclimb", "--input", path.name)
