"""Damage that the check at opening doesn't look for, or can't see."""

import pytest

from studio.playground.records.runs import read_run
from studio.store.errors import StoreError
from studio.store.tables import RunRow
from studio.workspace.writing.saving import restore
from tests.store.files import bring_to, open_database, run_sql
from tests.support.damage import inner_page
from tests.support.saves import save


def test_a_file_too_large_to_check_is_refused_where_its_damage_is_met(tmp_path, monkeypatch):
    monkeypatch.setattr("studio.store.database.CHECKED_BYTES", 0)
    with open_database(tmp_path):
        pass
    inner_page(tmp_path / "studio.db")
    with open_database(tmp_path) as database:
        with pytest.raises(StoreError, match="is damaged"), database.session() as session:
            session.connection().exec_driver_sql("REINDEX")
        assert database.is_stale


def test_a_damaged_file_is_never_migrated_whatever_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr("studio.store.database.CHECKED_BYTES", 0)
    bring_to("0001", tmp_path, monkeypatch)
    inner_page(path := tmp_path / "studio.db")
    before = path.read_bytes()
    with pytest.raises(StoreError, match="is damaged"):
        open_database(tmp_path)
    assert path.read_bytes() == before


def test_a_record_that_was_spoilt_inside_a_sound_page_is_named(make_project, root):
    project = make_project({"a.py": "a = 1\n"})
    saved = save(project, "a.py", "a = 2\n")
    run_sql(root / ".studio", "UPDATE file_version SET content = x'00'")
    with pytest.raises(StoreError, match="Version 1 is damaged"):
        restore(project, 1, saved.file.checksum)
    with project.database.session() as session:
        session.add(RunRow(id="r", graph="g", status="completed", input="", started_at=1))
    run_sql(root / ".studio", "UPDATE run SET output = '{\"cut'")
    with pytest.raises(StoreError, match=r"is damaged.*JSON"):
        read_run(project, "r")


def test_a_file_that_lacks_a_table_is_refused_before_anything_is_written(tmp_path):
    with open_database(tmp_path):
        pass
    run_sql(tmp_path, "DROP TABLE visit")
    with pytest.raises(StoreError, match="lacks the table visit"):
        open_database(tmp_path)
