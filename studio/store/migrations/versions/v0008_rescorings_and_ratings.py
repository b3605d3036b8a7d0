"""New scores of labelled answers, ratings of revisions, and a policy's turns by route."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    label = sa.ForeignKey("label.id", ondelete="CASCADE")
    op.create_table(
        "rescored",
        sa.Column("label_id", sa.String, label, primary_key=True),
        sa.Column("result", sa.JSON, nullable=False),
    )
    op.create_table(
        "rating",
        sa.Column("source", sa.String, primary_key=True),
        sa.Column("turn_id", sa.String, primary_key=True),
        sa.Column("policy_id", sa.String, nullable=False),
        sa.Column("says", sa.String, nullable=False),
        sa.Column("rated_at", sa.Float, nullable=False),
        sa.Column("rated_by", sa.String, nullable=False),
        sa.Column("comment", sa.String, nullable=False),
        sa.Column("revision", sa.JSON, nullable=False),
    )
    for name, field in (("route", "routeDecision"), ("revisions", "revisions")):
        op.execute(
            f"CREATE INDEX ix_verification_{name} ON verification "
            f"(source, policy_id, is_last, json_extract(event, '$.{field}'))"
        )
