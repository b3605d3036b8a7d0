"""File history, runs, visits and scores."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "file_version",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("path", sa.String, nullable=False, index=True),
        sa.Column("checksum", sa.String, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.Column("recorded_at", sa.Float, nullable=False),
        sa.Column("replaced_at", sa.Float),
        sa.Column("replaced_by", sa.String),
        sa.Column("change_kind", sa.String),
        sa.Column("wired_node", sa.String),
    )
    op.create_table(
        "run",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("graph", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False, index=True),
        sa.Column("input", sa.String, nullable=False),
        sa.Column("started_at", sa.Float, nullable=False),
        sa.Column("ended_at", sa.Float),
        sa.Column("answer", sa.String, nullable=False),
        sa.Column("output", sa.JSON, nullable=False),
        sa.Column("failure", sa.JSON, nullable=False),
        sa.Column("position", sa.JSON, nullable=False),
        sa.Column("digests", sa.JSON, nullable=False),
        sa.Column("routes", sa.JSON, nullable=False),
        sa.Column("log", sa.String, nullable=False),
        sa.Index("ix_run_graph_number", "graph", "number"),
    )
    op.create_table(
        "visit",
        sa.Column("id", sa.Integer, primary_key=True),
        _run_column(),
        sa.Column("node", sa.String, nullable=False),
        sa.Column("visit", sa.Integer, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("started_at", sa.Float, nullable=False),
        sa.Column("ended_at", sa.Float),
    )
    op.create_table(
        "score",
        sa.Column("id", sa.Integer, primary_key=True),
        _run_column(),
        sa.Column("graph", sa.String, nullable=False),
        sa.Column("node", sa.String, nullable=False),
        sa.Column("visit", sa.Integer, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("policy_id", sa.String, nullable=False),
        sa.Column("definition_digest", sa.String),
        sa.Column("version", sa.String),
        sa.Column("threshold", sa.Float),
        sa.Column("score", sa.Float),
        sa.Column("pass_status", sa.Boolean),
        sa.Column("outcome", sa.String, nullable=False),
        sa.Column("error_code", sa.String),
        sa.Column("failure", sa.JSON, nullable=False),
        sa.Column("reason", sa.String),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("duration_seconds", sa.Float, nullable=False),
        sa.Column("recorded_at", sa.Float, nullable=False),
        sa.Index("ix_score_place", "graph", "node", "name", "id"),
    )


def _run_column() -> sa.Column[int]:
    run = sa.ForeignKey("run.number", ondelete="CASCADE")
    return sa.Column("run", sa.Integer, run, nullable=False, index=True)
