"""A database holds many clusters. All that it held was of one, whatever names that went by, and takes the latest."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TIME = sa.DateTime(timezone=True)
SHARED_VALUES = ("secret:", "tokens:", "turned_away:")


def upgrade() -> None:
    connection = op.get_bind()
    latest = connection.scalar(sa.text("SELECT cluster FROM runs ORDER BY seq DESC LIMIT 1"))
    latest = latest or connection.scalar(sa.text("SELECT cluster FROM findings ORDER BY last_seen DESC LIMIT 1"))
    clusters = op.create_table(
        "clusters",
        sa.Column("cluster", sa.Text(), primary_key=True),
        sa.Column("tended_at", TIME),
        sa.Column("document", sa.Text(), nullable=False),
    )
    if latest:
        connection.execute(clusters.insert().values(cluster=latest, document="{}"))
    name = {"name": latest or "default"}
    for table in ("runs", "findings", "incidents", "notices", "journal"):
        connection.execute(sa.text(f"UPDATE {table} SET cluster = :name WHERE cluster <> :name"), name)

    op.add_column("kept_values", sa.Column("cluster", sa.Text(), nullable=False, server_default="default"))
    is_shared = " OR ".join(f"key LIKE '{prefix}%'" for prefix in SHARED_VALUES)
    connection.execute(sa.text(f"UPDATE kept_values SET cluster = CASE WHEN {is_shared} THEN '' ELSE :name END"), name)
    for table in ("kept_values", "journal"):
        _key_by_cluster(table)

    op.add_column("findings", sa.Column("owner", sa.Text()))
    op.add_column("incidents", sa.Column("common_cause", sa.Text()))
    op.create_index("ix_incidents_common_cause", "incidents", ["common_cause"])
    op.create_index("ix_runs_cluster", "runs", ["cluster", "seq"])
    for column in ("status", "trigger", "lane"):
        op.create_index(f"ix_runs_cluster_{column}", "runs", ["cluster", column, "seq"])
    # In place: a batch would drop the table on SQLite, and the alerts with it.
    op.execute("ALTER TABLE runs DROP COLUMN lease_until")
    if connection.dialect.name == "postgresql":
        op.execute("DELETE FROM procrastinate_jobs")  # each unfinished run gets a new one, in its cluster's queue


def _key_by_cluster(table: str) -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.drop_constraint(f"{table}_pkey", table)
        op.create_primary_key(f"{table}_pkey", table, ["cluster", "key"])
        return
    shape = sa.Table(table, sa.MetaData(), autoload_with=op.get_bind())
    shape.c.cluster.primary_key = True
    shape.append_constraint(sa.PrimaryKeyConstraint("cluster", "key"))
    with op.batch_alter_table(table, copy_from=shape, recreate="always"):
        pass
