"""People's labels, and each policy's scores in the fixed random order that samples follow."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_DRAW = "(id * 1103515245 % 2147483647) * ((id * 69069 + 362437) % 2147483647) % 2147483647"


def upgrade() -> None:
    op.create_table(
        "label",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("policy_id", sa.String, nullable=False),
        sa.Column("is_right", sa.Boolean, nullable=False),
        sa.Column("labelled_at", sa.Float, nullable=False),
        sa.Column("labelled_by", sa.String, nullable=False),
        sa.Column("chosen", sa.String, nullable=False),
        sa.Column("draw", sa.Integer),
        sa.Column("outcome", sa.String, nullable=False),
        sa.Column("score", sa.Float),
        sa.Column("threshold", sa.Float),
        sa.Column("route", sa.String),
        sa.Column("run_id", sa.String, index=True),
        sa.Column("comment", sa.String, nullable=False),
        sa.Column("judged", sa.JSON, nullable=False),
        sa.Index("ix_label_policy", "policy_id", "labelled_at"),
    )
    op.execute(f"CREATE INDEX ix_score_draw ON score (policy_id, outcome, {_DRAW})")
    op.execute(
        f"CREATE INDEX ix_imported_score_draw ON imported_score (policy_id, outcome, {_DRAW})"
    )
    op.execute(
        "CREATE INDEX ix_verification_draw ON verification "
        f"(policy_id, source, json_extract(event, '$.decision'), {_DRAW})"
    )
