"""What a harness node did in each of its visits."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("visit", sa.Column("harness", sa.JSON))
