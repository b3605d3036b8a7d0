"""Imported records wait in temporary tables, which hold no lock and little memory.

So a slow pipe or a large file keeps no run from being recorded, and a bad line leaves no trace.
"""

import time
from dataclasses import dataclass

from sqlalchemy import Connection

from studio.store.tables import ImportedScoreRow, VerificationRow

NO_NODE = "(no node)"
"""Stands for the name of a scored observation that no file has brought."""

_BATCH = 200
_FIELDS = [name for name in ImportedScoreRow.model_fields if name not in ("id", "origin")]
_COLUMNS = ", ".join(_FIELDS)
_EVENT_FIELDS = [
    name
    for name in VerificationRow.model_fields
    if name not in ("id", "run", "origin", "source", "is_last")
]
_EVENT_COLUMNS = ", ".join(_EVENT_FIELDS)
_TABLES = {
    "staged_event": f"file, {_EVENT_COLUMNS}",
    "staged_score": f"file, {_COLUMNS}",
    "staged_target": "trace_id TEXT, observation_id TEXT, name, input, output",
}

# A score that `record_score()` gave again under its id is a correction: the latest one counts.
_DROP_SUPERSEDED = """
    DELETE FROM staged_score WHERE rowid IN (
        SELECT line FROM (
            SELECT rowid AS line, row_number() OVER (
                PARTITION BY file, trace_id, record_id ORDER BY recorded_at DESC, rowid DESC
            ) AS place
            FROM staged_score WHERE data_type NOT NULL
        ) WHERE place > 1
    )
"""
_CORRECTED = """
    FROM imported_score WHERE id IN (
        SELECT old.id FROM staged_score AS new CROSS JOIN imported_score AS old
        USING (trace_id, record_id)
        WHERE new.file = ? AND new.data_type NOT NULL AND new.recorded_at >= old.recorded_at
            AND (new.recorded_at, new.value, new.reason)
                IS NOT (old.recorded_at, old.value, old.reason)
    )
"""
_ADD_SCORES = f"""
    INSERT OR IGNORE INTO imported_score (origin, {_COLUMNS})
    SELECT ?, {_COLUMNS} FROM staged_score WHERE file = ? ORDER BY rowid
"""
# After a crash an event may be recorded twice, and the later one is what happened.
_REPEATED = """
    FROM verification WHERE id IN (
        SELECT old.id FROM staged_event AS new CROSS JOIN verification AS old
        ON (old.source, old.event_id) = ('production', new.event_id)
        WHERE new.file = ? AND new.recorded_at > old.recorded_at
    )
"""
_DROP_REPEATED = """
    DELETE FROM staged_event WHERE rowid IN (
        SELECT line FROM (
            SELECT rowid AS line, row_number() OVER (
                PARTITION BY file, event_id ORDER BY recorded_at DESC, rowid DESC
            ) AS place
            FROM staged_event
        ) WHERE place > 1
    )
"""
_ADD_EVENTS = f"""
    INSERT OR IGNORE INTO verification (origin, source, {_EVENT_COLUMNS})
    SELECT ?, 'production', {_EVENT_COLUMNS} FROM staged_event WHERE file = ? ORDER BY rowid
"""
_COUNT = """
    UPDATE file_import SET (scores, events, first_at, last_at) = (
        SELECT total(is_score), total(NOT is_score), min(recorded_at), max(recorded_at) FROM (
            SELECT 1 AS is_score, recorded_at FROM imported_score WHERE origin = file_import.id
            UNION ALL SELECT 0, recorded_at FROM verification WHERE origin = file_import.id
        )
    ) WHERE id = ?
"""
# Of nested traces, the outermost ends last.
_TARGET_NAME = """
    SELECT name FROM staged_target AS target
    WHERE (target.trace_id, target.observation_id)
        = (imported_score.trace_id, imported_score.observation_id)
    ORDER BY rowid DESC
"""
_NAME_TARGETS = f"""
    UPDATE imported_score SET node = ({_TARGET_NAME})
    WHERE node = '{NO_NODE}' AND ({_TARGET_NAME}) != ''
"""
# Users' content that no score is about has no reason to be on this machine.
_ADD_CONTENT = """
    INSERT OR IGNORE INTO imported_content
    SELECT trace_id, observation_id, input, output FROM staged_target AS target
    WHERE (input != 'null' OR output != 'null') AND EXISTS (
        SELECT 1 FROM imported_score AS score
        WHERE (score.trace_id, score.observation_id) = (target.trace_id, target.observation_id)
    )
    ORDER BY rowid DESC
"""


@dataclass(frozen=True, slots=True)
class Merged:
    id: int | None
    """Of its import. A file that adds nothing makes none."""
    added: int
    known: int
    """The scores that an earlier import, or another line of the file, had brought."""
    added_events: int = 0
    known_events: int = 0


class Staging:
    """Nothing is stored before `merge`, and that counts once the caller commits."""

    def __init__(self, connection: Connection) -> None:
        self._run = connection.exec_driver_sql
        self._files: list[str] = []
        self._counts: list[int] = []
        self._event_counts: list[int] = []
        self._waiting: dict[str, list[tuple[object, ...]]] = {table: [] for table in _TABLES}
        self.scores = 0
        self.events = 0
        for table, columns in _TABLES.items():
            self._run(f"DROP TABLE IF EXISTS temp.{table}")
            self._run(f"CREATE TEMP TABLE {table} ({columns})")

    def begin_file(self, name: str) -> None:
        self._files.append(name)
        self._counts.append(0)
        self._event_counts.append(0)

    def add_score(self, **fields: object) -> None:
        fields["node"] = fields.get("node") or NO_NODE
        self._add("staged_score", (len(self._files) - 1, *map(fields.get, _FIELDS)))
        self._counts[-1] += 1
        self.scores += 1

    def add_event(self, **fields: object) -> None:
        self._add("staged_event", (len(self._files) - 1, *map(fields.get, _EVENT_FIELDS)))
        self._event_counts[-1] += 1
        self.events += 1

    def add_target(
        self, trace_id: str, observation_id: str, name: str, input_json: str, output_json: str
    ) -> None:
        self._add("staged_target", (trace_id, observation_id, name, input_json, output_json))

    def merge(self) -> list[Merged]:
        """One result for each file, in their order."""
        for table in _TABLES:
            self._flush(table)
        self._run(_DROP_SUPERSEDED)
        self._run(_DROP_REPEATED)
        self._run("CREATE INDEX temp.events_by_file ON staged_event (file)")
        self._run("CREATE INDEX temp.by_file ON staged_score (file)")
        self._run("CREATE INDEX temp.by_target ON staged_target (trace_id, observation_id)")
        merged = list(map(self._merge_file, range(len(self._files))))
        self._run(_NAME_TARGETS)
        self._run(_ADD_CONTENT)
        return merged

    def _merge_file(self, file: int) -> Merged:
        self._run("SAVEPOINT file")
        # A write comes first: it waits for the lock, where a write after a read would fail.
        origin = self._run(
            "INSERT INTO file_import (file, imported_at, scores) VALUES (?, ?, 0)",
            (self._files[file], time.time()),
        ).lastrowid
        corrected: set[int] = set()
        for outdated in (_CORRECTED, _REPEATED):
            corrected.update(self._run(f"SELECT DISTINCT origin {outdated}", (file,)).scalars())
            self._run(f"DELETE {outdated}", (file,))
        added = self._run(_ADD_SCORES, (origin, file)).rowcount
        events = self._run(_ADD_EVENTS, (origin, file)).rowcount
        counts = added, self._counts[file] - added, events, self._event_counts[file] - events
        if not added and not events:
            self._run("ROLLBACK TO file")  # So that it uses up no id.
            return Merged(None, *counts)
        self._run(_COUNT, [(each,) for each in (origin, *corrected)])
        self._run("DELETE FROM file_import WHERE scores = 0 AND events = 0")
        return Merged(origin, *counts)

    def _add(self, table: str, row: tuple[object, ...]) -> None:
        self._waiting[table].append(row)
        if len(self._waiting[table]) == _BATCH:
            self._flush(table)

    def _flush(self, table: str) -> None:
        if rows := self._waiting[table]:
            self._run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
            self._waiting[table] = []
