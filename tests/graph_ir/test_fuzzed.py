"""Files that were changed at random are read or refused, and no edit damages one."""

from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

import studio.starters
from graph_ir import Sources
from studio.starters.choices import HARNESS, Starter
from studio.starters.rendering import render_starter
from tests.graph_ir.computations import odd
from tests.graph_ir.fuzzing import exercise
from tests.graph_ir.programs import WIRED, programs, seeded
from tests.graph_ir.projects import GRAPH, POLICY, POLICY_FILE
from tests.support.effort import effort
from tests.support.mutations import laid_out_oddly, mutated_python

STARTERS = {
    "routed": (GRAPH, Starter("bot", "flow", "flow-route", "rubric-judge")),
    "harnessed": (GRAPH, Starter("bot", "flow", HARNESS)),
    "served": ("main.py", Starter("bot", "agent", "agent-general", "groundedness")),
}


@cache
def real_project(name):
    if name in STARTERS:
        return STARTERS[name][0], render_starter(STARTERS[name][1], None)
    demo = Path(studio.starters.__file__).with_name("demo")
    return GRAPH, {f"app/{it.name}": it.read_text("utf-8") for it in demo.glob("app/*.py")}


def changed(files, path, random):
    path = random.choice([path, path, path, POLICY_FILE])
    change = random.choice([mutated_python, mutated_python, laid_out_oddly])
    return Sources((files | {path: change(files[path], random)}).get)


@settings(seeded, max_examples=effort(6, 200))
@given(programs(), st.integers())
def test_a_generated_file_takes_any_change_and_then_any_edit(text, seed):
    random = Random(seed)
    done = exercise(changed({GRAPH: text, POLICY_FILE: POLICY}, GRAPH, random), GRAPH, random)
    assert done["read"] or done["unreadable"]


def test_a_real_file_takes_any_change_and_then_any_edit():
    done = Counter()
    for seed, name in enumerate(["demo", *STARTERS] * effort(2, 50)):
        (path, files), random = real_project(name), Random(seed)
        done += exercise(changed(files, path, random), path, random)
    assert done["wire"]


def test_wiring_of_every_kind_takes_any_change_and_then_any_edit():
    files, seeds = {GRAPH: WIRED, POLICY_FILE: POLICY}, map(Random, range(effort(20, 500)))
    done = sum((exercise(changed(files, GRAPH, it), GRAPH, it) for it in seeds), Counter())
    assert {"wire", "set_harness", "add_node", "delete_node", "add_edge", "remove_edge"} < {*done}


def test_a_value_of_any_type_may_stand_in_any_place():
    done = Counter()
    for random in map(Random, range(count := effort(30, 1_500))):
        done += exercise(Sources({GRAPH: odd(random)}.get, policy_file=GRAPH), GRAPH, random, 1)
    assert done["read"] > count * 0.9
