"""Feedback on diagnoses, the recordings that it is exported with, and the times of incidents from now on."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "recordings",
        sa.Column("seq", NUMBER, primary_key=True),
        sa.Column("cluster", sa.Text(), nullable=False, server_default="default"),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("alerts", sa.Text(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "recorded_findings",
        sa.Column("incident_id", sa.Text(), sa.ForeignKey("incidents.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("fingerprint", sa.Text(), primary_key=True),
        sa.Column("recording", NUMBER, sa.ForeignKey("recordings.seq", ondelete="SET NULL"), index=True),
    )
    op.create_table(
        "feedback",
        sa.Column("seq", NUMBER, primary_key=True),
        sa.Column("cluster", sa.Text(), nullable=False, server_default="default"),
        sa.Column("incident_id", sa.Text(), nullable=False, unique=True),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("place", sa.Text(), nullable=False, index=True),
        sa.Column("blamed", sa.Text(), index=True),
        sa.Column("recording", NUMBER, sa.ForeignKey("recordings.seq"), index=True),
        sa.Column("document", sa.Text(), nullable=False),
    )
    op.add_column("incidents", sa.Column("began_at", TIME))
    op.add_column("incidents", sa.Column("diagnosed_at", TIME))
    op.create_index("ix_incidents_began_at", "incidents", ["began_at"])
