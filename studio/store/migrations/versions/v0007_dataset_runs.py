"""Dataset runs, their results, and which runs are theirs."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "dataset_run",
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("name", sa.String, nullable=False, index=True),
        sa.Column("graph", sa.String, nullable=False),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("started_at", sa.Float, nullable=False),
        sa.Column("ended_at", sa.Float),
        sa.Column("failure", sa.String, nullable=False),
        sa.Column("seen", sa.String, nullable=False),
        sa.Column("plan", sa.String, nullable=False),
    )
    owner = sa.ForeignKey("dataset_run.id", ondelete="CASCADE")
    op.create_table(
        "repeat",
        sa.Column("dataset_run", sa.String, owner, primary_key=True),
        sa.Column("case", sa.String, primary_key=True),
        sa.Column("repetition", sa.Integer, primary_key=True),
        sa.Column("result", sa.String, nullable=False),
    )
    op.add_column("run", sa.Column("dataset_run", sa.String))
    op.create_index("ix_run_dataset_run", "run", ["dataset_run"])
    op.create_index("ix_run_dataset_run_graph", "run", ["dataset_run", "graph"])
