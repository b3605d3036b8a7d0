import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from studio.playground.records.runs import read_run
from studio.playground.records.visits import VisitDetail, read_visit
from studio.store.database import SCHEMA_VERSION
from studio.store.errors import StoreError
from studio.store.tables import Table
from studio.workspace.project import Project
from tests.store.files import bring_to, open_database, run_sql


@pytest.mark.filterwarnings("ignore:Skipped unsupported reflection of expression-based index")
def test_the_migrations_make_the_tables_that_the_code_expects(tmp_path):
    with open_database(tmp_path) as database, database.session() as session:
        assert (
            compare_metadata(MigrationContext.configure(session.connection()), Table.metadata) == []
        )


def test_a_new_database_has_a_version_and_a_write_ahead_log(tmp_path):
    with open_database(tmp_path):
        assert run_sql(tmp_path, "SELECT * FROM alembic_version") == [(SCHEMA_VERSION,)]
        assert run_sql(tmp_path, "PRAGMA journal_mode") == [("wal",)]


def everything_in(folder):
    with closing(sqlite3.connect(folder / "studio.db")) as connection:
        connection.row_factory = sqlite3.Row
        tables = ("file_version", "run", "visit", "score")
        return [dict(row) for name in tables for row in connection.execute(f"SELECT * FROM {name}")]


@pytest.mark.parametrize("version", [f"{number:04}" for number in range(1, int(SCHEMA_VERSION))])
def test_what_an_earlier_schema_stored_opens_whole(tmp_path, monkeypatch, version):
    folder = tmp_path / ".studio"
    folder.mkdir()
    bring_to("0001", folder, monkeypatch)
    run_sql(
        folder, "INSERT INTO file_version VALUES (1, 'a.py', 'c', x'00ff', 1, 2, 'w', 'k', 'a')"
    )
    run_sql(
        folder,
        "INSERT INTO run VALUES (1, 'old', 'graph', 'interrupted', '안녕', 1, 3, 'Hi',"
        " '{\"a\": 1}', 'null', 'null', '{}', '[[\"a\", \"b\"]]', 'log')",
    )
    run_sql(folder, "INSERT INTO visit VALUES (1, 1, 'a', 1, 'completed', 1, 2)")
    run_sql(
        folder,
        "INSERT INTO score VALUES (1, 1, 'graph', 'a', 1, 0, 'short', 'p', NULL, 'v1', 0.5, 0.75,"
        " 1, 'passed', NULL, 'null', 'why', 'null', 0.1, 2)",
    )
    if version != "0001":
        bring_to(version, folder, monkeypatch)
    if version >= "0002":
        run_sql(folder, "UPDATE run SET rerun_of = 'older', said = '[{\"text\": \"Hi\"}]'")
    before = everything_in(folder)
    with Project(tmp_path) as project:
        run = read_run(project, "old")
        detail = read_visit(project, "old", ("a", 1))
    assert (run.input, run.answer, run.output, run.log) == ("안녕", "Hi", {"a": 1}, "log")
    assert (run.routes, run.seconds, run.questions, run.thread) == ({("a", "b")}, 2, (), None)
    assert [(v.key, v.step, v.scores[0].score) for v in run.visits] == [(("a", 1), None, 0.75)]
    assert detail == VisitDetail(None, None, None, "", judge_calls=(None,))
    after = everything_in(folder)
    assert all(old.items() <= new.items() for old, new in zip(before, after, strict=True))
    assert after[-1]["judge_calls"] is None


def make_newer(folder):
    with open_database(folder):
        pass
    run_sql(folder, "UPDATE alembic_version SET version_num = '9999'")


@pytest.mark.parametrize(
    ("spoil", "explanation"),
    [
        (make_newer, "newer Studio"),
        (lambda folder: run_sql(folder, "CREATE TABLE other (a)"), "not a Studio database"),
        (lambda folder: (folder / "studio.db").write_bytes(b"junk" * 500), "damaged"),
    ],
)
def test_a_database_that_cannot_be_used_is_explained_and_left_alone(tmp_path, spoil, explanation):
    spoil(tmp_path)
    before = (tmp_path / "studio.db").read_bytes()
    with pytest.raises(StoreError, match=explanation):
        open_database(tmp_path)
    assert (tmp_path / "studio.db").read_bytes() == before
