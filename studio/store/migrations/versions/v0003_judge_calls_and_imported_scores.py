"""What a judge was sent and replied."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("score", sa.Column("judge_calls", sa.JSON))
