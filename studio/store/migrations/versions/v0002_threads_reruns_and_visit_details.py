"""Chat threads, re-runs, what a run waits for, and what went into and came out of each visit."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for name in ("thread", "previous", "rerun_of"):
        op.add_column("run", sa.Column(name, sa.String))
    for name in ("thread", "previous"):
        op.create_index(f"ix_run_{name}", "run", [name])
    op.add_column("run", sa.Column("edited", sa.Boolean, nullable=False, server_default="0"))
    _add_json("run", "null", "rerun_from")
    _add_json("run", "[]", "questions", "answers", "said")

    op.add_column("visit", sa.Column("step", sa.Integer))
    _add_json("visit", "null", "inside", "failure")
    op.add_column("visit", sa.Column("prints", sa.String, nullable=False, server_default=""))
    _add_json("visit", "null", "changes", "output", "input")


def _add_json(table: str, default: str, *names: str) -> None:
    for name in names:
        op.add_column(table, sa.Column(name, sa.JSON, nullable=False, server_default=default))
