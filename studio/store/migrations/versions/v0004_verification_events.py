"""Verification events, and what each step of a workflow did."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

# A trigger also sees the rows that go with their run or import.
_MARK_LAST = """
    CREATE TRIGGER verification_after_{change} AFTER {change} ON verification BEGIN
        UPDATE verification SET is_last = NOT is_last
        WHERE source = {row}.source AND turn_id = {row}.turn_id AND is_last != (
            id = (
                SELECT id FROM verification WHERE source = {row}.source AND turn_id = {row}.turn_id
                ORDER BY attempt DESC, id DESC LIMIT 1
            )
        );
    END
"""


def upgrade() -> None:
    op.add_column("visit", sa.Column("note", sa.String))
    op.add_column(
        "file_import", sa.Column("events", sa.Integer, nullable=False, server_default="0")
    )
    texts = ("source", "event_id", "turn_id", "policy_id", "mode", "outcome", "reason")
    op.create_table(
        "verification",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("run", sa.Integer, sa.ForeignKey("run.number", ondelete="CASCADE"), index=True),
        sa.Column(
            "origin", sa.Integer, sa.ForeignKey("file_import.id", ondelete="CASCADE"), index=True
        ),
        *(sa.Column(name, sa.String, nullable=False) for name in texts),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("is_last", sa.Boolean, nullable=False, server_default="1"),
        sa.Column("latency_seconds", sa.Float, nullable=False),
        sa.Column("recorded_at", sa.Float, nullable=False),
        sa.Column("trace_id", sa.String),
        sa.Column("event", sa.String, nullable=False),
        sa.Column("candidate", sa.String),
        sa.Index("ix_verification_event", "source", "event_id", unique=True),
        sa.Index("ix_verification_turn", "turn_id", "source", "attempt"),
        sa.Index("ix_verification_latency", "source", "policy_id", "latency_seconds"),
        sa.Index(
            "ix_verification_tally", "source", "policy_id", "mode", "outcome", "reason", "is_last"
        ),
        sa.Index(
            "ix_verification_time", "source", "policy_id", "is_last", "recorded_at", "outcome"
        ),
    )
    op.execute(_MARK_LAST.format(change="insert", row="NEW"))
    op.execute(_MARK_LAST.format(change="delete", row="OLD"))
