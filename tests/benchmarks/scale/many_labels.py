"""Labelling among 1,000,000 imported scores of one policy. Each time is the median of five."""

import tempfile
from functools import partial
from pathlib import Path

from studio.playground.records.labels.labelling import set_label
from studio.playground.records.labels.queues import Population, position, sample
from studio.web.routes import labels
from studio.web.view import Page, View
from studio.web.workbench import Workbench
from studio.workspace.project import Project
from tests.benchmarks.measuring import Amount, in_turns
from tests.support.projects import PLAIN, write_files

SCORES, LABELS = 1_000_000, 2_000
FILL = f"""
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {SCORES})
    INSERT INTO imported_score (
        origin, trace_id, record_id, observation_id, recorded_at, node, name, policy_id,
        threshold, score, outcome, duration_seconds, details
    )
    SELECT 1, printf('%032x', i), 'r', '', i, 'answer', 'short', 'p1',
        0.8, iif(i % 10, 0.9, 0.1), iif(i % 10, 'passed', 'failed'), 0.1, '{{}}'
    FROM n
"""


def measure():
    with (
        tempfile.TemporaryDirectory() as folder,
        Project(write_files(Path(folder), PLAIN)) as project,
    ):
        with project.database.session() as session:
            run = session.connection().exec_driver_sql
            run("INSERT INTO file_import (file, imported_at, scores) VALUES ('t', 0, 0)")
            run(FILL)
        bench, passes = Workbench(project), Population("p1", "production", "passes")
        for given in (0, LABELS):
            for item in sample(project, passes, given):
                set_label(project, item.target, True)
            here = position(project, passes, None).item
            page = Page(kind="labels", options={"at": str(here.draw)})
            drawing, showing = in_turns(
                partial(sample, project, passes, 20),
                partial(labels.show, bench, View(), page),
                rounds=5,
            )
            yield Amount(f"Drawing 20, with {given:,} labels", drawing, "s")
            yield Amount(f"The Labels page, with {given:,} labels", showing, "s")
        (saving,) = in_turns(partial(set_label, project, here.target, True), rounds=5)
        yield Amount("Saving a label", saving, "s")
