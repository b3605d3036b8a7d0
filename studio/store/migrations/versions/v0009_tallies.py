"""Tallies of runs and scores, so that a summary needn't read every row."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

_RECOUNT_IMPORT = """
    CREATE TRIGGER imported_tally_recount AFTER UPDATE OF scores ON file_import BEGIN
        DELETE FROM imported_tally WHERE origin = NEW.id;
        INSERT INTO imported_tally
            (origin, data_type, name, policy_id, outcome, value, samples, numbers, total)
        SELECT NEW.id, data_type, name, policy_id, outcome, category,
            count(*), count(number), total(number)
        FROM (
            SELECT data_type, name, policy_id, outcome,
                CASE WHEN data_type IN ('boolean', 'categorical') THEN value END AS category,
                CASE WHEN data_type = 'numeric' THEN CAST(value AS REAL) ELSE score END AS number
            FROM imported_score WHERE origin = NEW.id
        )
        GROUP BY data_type, name, policy_id, outcome, category;
    END
"""


def upgrade() -> None:
    _tally("run", ("graph",), "{row}.dataset_run IS NULL")
    _tally("score", ("graph", "node", "name"), "1")
    origin = sa.ForeignKey("file_import.id", ondelete="CASCADE")
    op.create_table(
        "imported_tally",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("origin", sa.Integer, origin, nullable=False, index=True),
        sa.Column("data_type", sa.String),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("policy_id", sa.String),
        sa.Column("outcome", sa.String),
        sa.Column("value", sa.String),
        sa.Column("samples", sa.Integer, nullable=False),
        sa.Column("numbers", sa.Integer, nullable=False),
        sa.Column("total", sa.Float),
        sa.Index("ix_imported_tally_name", "data_type", "name"),
    )
    op.execute(_RECOUNT_IMPORT)
    op.execute("UPDATE file_import SET scores = scores")
    op.create_index(
        "ix_imported_score_trend", "imported_score", ["name", "policy_id", "recorded_at"]
    )


def _tally(table: str, key: tuple[str, ...], counts: str) -> None:
    """Count the rows of `table` for each value of `key`, from now on and those that it has."""
    tally, names = f"{table}_tally", ", ".join(key)
    new, old = (", ".join(f"{row}.{name}" for name in key) for row in ("NEW", "OLD"))
    op.create_table(
        tally,
        *(sa.Column(name, sa.String, primary_key=True) for name in key),
        sa.Column("size", sa.Integer, nullable=False),
    )
    op.execute(
        f"INSERT INTO {tally} SELECT {names}, count(*) FROM {table} "
        f"WHERE {counts.format(row=table)} GROUP BY {names}"
    )
    op.execute(f"""
        CREATE TRIGGER {tally}_insert AFTER INSERT ON {table} WHEN {counts.format(row="NEW")} BEGIN
            INSERT INTO {tally} VALUES ({new}, 1)
            ON CONFLICT ({names}) DO UPDATE SET size = size + 1;
        END
    """)
    op.execute(f"""
        CREATE TRIGGER {tally}_delete AFTER DELETE ON {table} WHEN {counts.format(row="OLD")} BEGIN
            UPDATE {tally} SET size = size - 1 WHERE ({names}) = ({old});
            DELETE FROM {tally} WHERE ({names}) = ({old}) AND size = 0;
        END
    """)
