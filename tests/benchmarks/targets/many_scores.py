"""Recent scores and the list of runs among 1,000,000 scores, beside the same among 10,000.

Each run has a visit and four scores, so there are 250,000 runs. Production has as many scores
again, in one import: of three evaluators, and a category from `record_score()`. The time is the
server's, from the route to the rendered HTML: the median of 21 turns, with the file in the cache.
"""

import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from studio.web.routes import scores, shell, tabs
from studio.web.view import Page, View
from studio.web.workbench import Workbench
from studio.workspace.project import Project
from tests.benchmarks.measuring import Amount, Ratio, in_turns
from tests.support.projects import PLAIN, write_files

FEW, MANY = 10_000, 1_000_000
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {})"
JUDGED = "0.8, iif(i % 7, 0.9, 0.1), iif(i % 7, 'passed', 'failed'), 0.1"
RUNS = """
    INSERT INTO run (
        number, id, graph, status, input, started_at, ended_at, answer, output, failure, position,
        digests, routes, log
    )
    SELECT i + 1, printf('%012x', i), 'graph', 'completed', 'Question ' || i, i, i + 1,
        'A refund takes five days.', 'null', 'null', 'null', '{}', '[]', ''
    FROM n
"""
VISITS = """
    INSERT INTO visit (run, node, visit, status, started_at)
    SELECT i + 1, 'answer', 1, 'completed', i FROM n
"""
SCORES = f"""
    INSERT INTO score (
        run, graph, node, visit, position, name, policy_id, recorded_at, failure, details,
        threshold, score, outcome, duration_seconds
    )
    SELECT i / 4 + 1, 'graph', 'answer', 1, i % 4, 'check_' || (i % 4), 'p' || (i % 4), i / 4,
        'null', '{{}}', {JUDGED}
    FROM n
"""
IMPORTED = f"""
    INSERT INTO imported_score (
        origin, trace_id, record_id, observation_id, recorded_at, node, name, policy_id, details,
        threshold, score, outcome, duration_seconds
    )
    SELECT 1, printf('%032x', i), 'r', '', i, 'answer', 'check_' || (i % 3), 'p' || (i % 3), '{{}}',
        {JUDGED}
    FROM n
"""
RECORDED = """
    INSERT INTO imported_score (
        origin, trace_id, record_id, observation_id, recorded_at, node, name, details,
        data_type, value
    )
    SELECT 1, printf('%032x', i), 'mood', '', i, 'answer', 'mood', '{}',
        'categorical', iif(i % 7, '"glad"', '"cross"')
    FROM n
"""
PAGES = {
    "Recent scores": (scores.scores, View(), "check_3"),
    "Recent scores from production": (scores.scores, View(source="production"), "cross ×"),
    "The list of runs": (tabs.page, View(page=Page(kind="runs")), "check_3"),
    "The Runs side bar": (shell.sidebar, View(side="runs"), "Question"),
}


def fill(project, count):
    runs = count // 4
    sizes = {RUNS: runs, VISITS: runs, SCORES: count, IMPORTED: count - runs, RECORDED: runs}
    with project.database.session() as session:
        run = session.connection().exec_driver_sql
        run("INSERT INTO file_import (file, imported_at, scores) VALUES ('t', 0, 0)")
        for insertion, size in sizes.items():
            run(NUMBERS.format(size) + insertion)
        run(f"UPDATE file_import SET scores = {count}, first_at = 0, last_at = {count}")
    project.database.checkpoint()


def filled(stack, count):
    root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    project = stack.enter_context(Project(write_files(root, PLAIN)))
    fill(project, count)
    return Workbench(project)


def measure():
    with ExitStack() as stack:
        benches = [filled(stack, count) for count in (MANY, FEW)]
        for title, (route, view, shown) in PAGES.items():
            works = [partial(route, bench, view) for bench in benches]
            assert all(shown in work().body.decode() for work in works)
            many, few = in_turns(*works, rounds=21)
            yield Ratio(f"{title}, {MANY:,} scores", many, f"{FEW:,} scores", few, at_most=2)
            yield Amount(f"{title}, {MANY:,} scores", many, "s", at_most=0.1)
