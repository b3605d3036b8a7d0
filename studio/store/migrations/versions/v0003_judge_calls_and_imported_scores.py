"""What a judge was sent and replied, and scores imported from production."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("score", sa.Column("judge_calls", sa.JSON))
    op.create_table(
        "file_import",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("file", sa.String, nullable=False),
        sa.Column("imported_at", sa.Float, nullable=False),
        sa.Column("scores", sa.Integer, nullable=False),
        sa.Column("first_at", sa.Float),
        sa.Column("last_at", sa.Float),
        sqlite_autoincrement=True,
    )
    origin = sa.ForeignKey("file_import.id", ondelete="CASCADE")
    op.create_table(
        "imported_score",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("origin", sa.Integer, origin, nullable=False, index=True),
        sa.Column("trace_id", sa.String, nullable=False),
        sa.Column("record_id", sa.String, nullable=False),
        sa.Column("observation_id", sa.String, nullable=False),
        sa.Column("recorded_at", sa.Float, nullable=False),
        sa.Column("node", sa.String, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("policy_id", sa.String),
        sa.Column("definition_digest", sa.String),
        sa.Column("version", sa.String),
        sa.Column("threshold", sa.Float),
        sa.Column("score", sa.Float),
        sa.Column("pass_status", sa.Boolean),
        sa.Column("outcome", sa.String),
        sa.Column("error_code", sa.String),
        sa.Column("duration_seconds", sa.Float),
        sa.Column("data_type", sa.String),
        sa.Column("value", sa.String),
        sa.Column("reason", sa.String),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Index("ix_imported_score_record", "trace_id", "record_id", unique=True),
        sa.Index("ix_imported_score_name", "data_type", "name", "recorded_at"),
    )
    op.create_table(
        "imported_content",
        sa.Column("trace_id", sa.String, primary_key=True),
        sa.Column("observation_id", sa.String, primary_key=True),
        sa.Column("input", sa.JSON, nullable=False),
        sa.Column("output", sa.JSON, nullable=False),
    )
