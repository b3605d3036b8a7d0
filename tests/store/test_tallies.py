from studio.playground.records.production.recorded import summarise_recorded
from studio.playground.records.run_list import RunFilter, count_runs, filter_choices
from studio.playground.records.scores import summarise
from studio.workspace.project import Project
from tests.support.records import record, score

IMPORTED = """
    INSERT INTO imported_score (
        origin, trace_id, record_id, observation_id, recorded_at, node, name, details,
        duration_seconds, policy_id, score, outcome, data_type, value
    ) VALUES (?, ?, 'r', '', ?, 'answer', 'short', '{}', 0.1, ?, ?, ?, ?, ?)
"""


def test_what_was_stored_before_there_were_tallies_is_counted(tmp_path, monkeypatch):
    samples = [
        (1, "a", 3, "p1", 0.9, "passed", None, None),
        (2, "b", 1, "p1", 0.2, "failed", None, None),
        (2, "c", 2, "p1", None, "errored", None, None),
        (2, "d", 4, "p2", None, "not_evaluated", None, None),
        (1, "e", 1, None, None, None, "numeric", "3"),
        (2, "f", 1, None, None, None, "numeric", "6"),
        (1, "g", 1, None, None, None, "boolean", "true"),
        (2, "h", 1, None, None, None, "boolean", "true"),
    ]
    with monkeypatch.context() as patch:
        patch.setattr("studio.store.database.SCHEMA_VERSION", "0008")
        with Project(tmp_path) as project:
            record(project, "Hi", score(1.0), score(1.0, "tone"))
            record(project, "Hi", dataset_run="d1")
            with project.database.session() as session:
                run = session.connection().exec_driver_sql
                run("INSERT INTO file_import (file, imported_at, scores) VALUES ('a', 0, 3)")
                run("INSERT INTO file_import (file, imported_at, scores) VALUES ('b', 0, 5)")
                run(IMPORTED, samples)
    with Project(tmp_path) as project:
        assert count_runs(project, RunFilter("graph")) == 1
        assert filter_choices(project, "graph").evaluators == {"short", "tone"}
        new, old = summarise(project, source="production")
        assert (new.samples, new.mean, new.passed) == (1, None, 0)
        assert (old.samples, old.mean, old.passed, old.failed, old.errors) == (3, 0.55, 1, 1, 1)
        assert (old.trend, old.latest_run) == ((0.2, None, 0.9), "a")
        assert [each.shown for each in summarise_recorded(project)] == ["true ×2", "mean 4.5"]
