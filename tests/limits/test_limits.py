import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.limits.oversized import INPUTS, SLOW_INPUTS

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces RLIMIT_AS.")
def test_input_past_a_limit_is_refused_by_name_with_little_memory_and_processor_time():
    child = subprocess.run(
        [sys.executable, "-m", "tests.limits.capped"],
        cwd=ROOT,
        # These would reserve address space for each of the machine's cores.
        env=os.environ | {"MALLOC_ARENA_MAX": "1", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    results = list(map(json.loads, child.stdout.splitlines()))
    assert {each["name"]: each["said"] for each in results if not each["refused"]} == {}
    # If the child was killed, the first that is missing ran out of processor time.
    assert [each["name"] for each in results] == [each.name for each in INPUTS], child.stderr


def test_the_manual_states_each_limit_that_a_refusal_names():
    page = (ROOT / "docs/reliability.md").read_text("utf-8")
    table = page.partition("## Limits on input")[2].partition("\n## ")[0]
    named = {each.words for each in (*INPUTS, *SLOW_INPUTS) if each.words[0].isdigit()}
    assert {words for words in named if not re.search(rf"(?<![\d,]){words}", table)} == set()
