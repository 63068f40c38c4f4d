"""The schema. A change here needs a revision in `migrations/`.

What is only ever read whole is a JSON document, so that the domain can gain fields without a migration.
"""

from datetime import UTC, datetime
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    PrimaryKeyConstraint,
    Text,
    TypeDecorator,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


class UtcTime(TypeDecorator[datetime]):
    """SQLite forgets time zones, and PostgreSQL answers in the session's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Base(DeclarativeBase):
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        str: Text,
        int: BigInteger().with_variant(Integer, "sqlite"),
        datetime: UtcTime,
        list[str]: JSON,
        dict[str, Any]: JSON,
    }


def _of_run() -> ForeignKey:
    return ForeignKey("runs.id", ondelete="CASCADE")


class Mutable:
    """What can be acknowledged and silenced."""

    acknowledged_by: Mapped[str | None]
    acknowledged_until: Mapped[datetime | None]
    silenced_by: Mapped[str | None]
    silenced_until: Mapped[datetime | None]


class OfCluster:
    """What the sessions of `Database.of` see only for their own clusters."""

    cluster: Mapped[str] = mapped_column(server_default="default")


class ClusterRow(Base):
    __tablename__ = "clusters"

    cluster: Mapped[str] = mapped_column(primary_key=True)
    tended_at: Mapped[datetime | None]
    document: Mapped[str]


class RunRow(OfCluster, Base):
    """Also the queue: a run waits here until a worker claims it."""

    __tablename__ = "runs"
    __table_args__ = (
        Index("ix_runs_status", "status", "seq"),
        Index("ix_runs_trigger", "trigger", "seq"),
        Index("ix_runs_lane", "lane", "seq"),
        Index("ix_runs_cluster", "cluster", "seq"),
        *(Index(f"ix_runs_cluster_{column}", "cluster", column, "seq") for column in ("status", "trigger", "lane")),
    )

    seq: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    status: Mapped[str]
    trigger: Mapped[str]
    lane: Mapped[str | None]
    """Runs of one lane (a check, the watch, the rechecks) are merged or skipped rather than piled up."""
    follows: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(index=True)
    due_at: Mapped[datetime]
    started_at: Mapped[datetime | None]
    attempts: Mapped[int] = mapped_column(default=0)
    revision: Mapped[int] = mapped_column(default=0)
    summary: Mapped[str]
    document: Mapped[str] = mapped_column(deferred=True)
    """The run without its steps, evidence and alerts; empty once it is packed."""
    baseline: Mapped[int | None] = mapped_column(index=True)
    packed: Mapped[bytes | None] = mapped_column(deferred=True)
    """A finished run with its steps and evidence, as `packs` writes it."""


class BaselineRow(Base):
    """A run that later ones are stored as their differences from."""

    __tablename__ = "baselines"

    seq: Mapped[int] = mapped_column(primary_key=True)
    lane: Mapped[str]
    created_at: Mapped[datetime]
    packed: Mapped[bytes]


class StepRow(Base):
    __tablename__ = "steps"

    run_id: Mapped[str] = mapped_column(_of_run(), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    document: Mapped[str]


class EvidenceRow(Base):
    __tablename__ = "evidence"

    run_id: Mapped[str] = mapped_column(_of_run(), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    document: Mapped[str]


class AlertRow(Base):
    __tablename__ = "alerts"

    seq: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[str] = mapped_column(_of_run(), index=True)
    identity: Mapped[str] = mapped_column(index=True)
    """The same for every delivery of one problem with one object."""
    phase: Mapped[str]
    """Its status and start: a delivery that repeats them brings no news."""
    received_at: Mapped[datetime]
    document: Mapped[str]


class FindingRow(OfCluster, Mutable, Base):
    """One row for each fingerprint, however often it recurs."""

    __tablename__ = "findings"
    __table_args__ = (Index("ix_findings_state", "state", "position"),)

    fingerprint: Mapped[str] = mapped_column(primary_key=True)
    incident_id: Mapped[str | None] = mapped_column(index=True)
    """That of its latest occurrence."""
    state: Mapped[str]
    position: Mapped[str] = mapped_column(index=True)
    """Sorts open findings worst first, then closed ones newest first. It is also the cursor."""
    cause: Mapped[str]
    severity: Mapped[str]
    kind: Mapped[str]
    namespace: Mapped[str]
    name: Mapped[str] = mapped_column(index=True)
    owner: Mapped[str | None]
    run_id: Mapped[str]
    """The last run that saw it, whose evidence its citations name."""
    first_seen: Mapped[datetime]
    last_seen: Mapped[datetime]
    judged_at: Mapped[datetime] = mapped_column(index=True)
    """The start of the last run that saw or closed it. An older run has no say."""
    closed_at: Mapped[datetime | None]
    superseded_by: Mapped[str | None]
    occurrences: Mapped[int]
    last_occurred_at: Mapped[datetime | None]
    quiet: Mapped[bool]
    """The last look did not see it, but could not show that it is over."""
    recheck_at: Mapped[datetime | None] = mapped_column(index=True)
    relies_on: Mapped[list[str]]
    """What a run must be able to read in order to say that it is over."""
    held_by: Mapped[list[str]]
    """The identities of the alerts that keep it open for as long as they fire."""
    awaits: Mapped[str | None]
    """What must still be seen before it counts as cured, now that its evidence has gone."""
    document: Mapped[str]


class HistoryRow(Base):
    __tablename__ = "finding_history"

    seq: Mapped[int] = mapped_column(primary_key=True)
    fingerprint: Mapped[str] = mapped_column(ForeignKey("findings.fingerprint", ondelete="CASCADE"), index=True)
    finding: Mapped[FindingRow] = relationship()
    at: Mapped[datetime]
    document: Mapped[str]


class IncidentRow(OfCluster, Mutable, Base):
    """One outage, however its diagnosis changes and its members come and go."""

    __tablename__ = "incidents"
    __table_args__ = (Index("ix_incidents_state", "state", "position"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    state: Mapped[str]
    severity: Mapped[str]
    position: Mapped[str] = mapped_column(index=True)
    """Sorts open incidents worst first, then ended ones newest first. It is also the cursor."""
    terms: Mapped[str]
    """Its causes, namespaces and owners, one a line."""
    names: Mapped[str]
    """Those of its members, one a line."""
    common_cause: Mapped[str | None] = mapped_column(index=True)
    """The same for incidents in other clusters that blame the same thing."""
    began_at: Mapped[datetime | None] = mapped_column(index=True)
    """Its first sign: the start of an alert, or of the run that found it."""
    diagnosed_at: Mapped[datetime | None]
    """When it first had a cause."""
    opened_at: Mapped[datetime]
    closed_at: Mapped[datetime | None] = mapped_column(index=True)
    merged_into: Mapped[str | None]
    calm_since: Mapped[datetime | None]
    """When its last open finding closed."""
    well_since: Mapped[datetime | None]
    """Since when every look has found all of it well."""
    lull_seconds: Mapped[int]
    """The longest calm that it has come back from."""
    relies_on: Mapped[list[str]]
    """All that any of its findings did."""
    recheck_at: Mapped[datetime | None] = mapped_column(index=True)
    announce_at: Mapped[datetime | None] = mapped_column(index=True)
    from_first_scan: Mapped[bool]
    threads: Mapped[dict[str, Any]]
    """What each channel has been told."""
    noted: Mapped[list[str]]
    """A key for each event that the daemon has put on its timeline."""
    document: Mapped[str] = mapped_column(deferred=True)


class EventRow(Base):
    """An entry of an incident's timeline."""

    __tablename__ = "incident_events"

    seq: Mapped[int] = mapped_column(primary_key=True)
    incident_id: Mapped[str] = mapped_column(ForeignKey("incidents.id", ondelete="CASCADE"), index=True)
    incident: Mapped[IncidentRow] = relationship()
    at: Mapped[datetime]
    document: Mapped[str]


class RecordingRow(OfCluster, Base):
    """What a run read of some namespaces, as a snapshot."""

    __tablename__ = "recordings"

    seq: Mapped[int] = mapped_column(primary_key=True)
    created_at: Mapped[datetime]
    alerts: Mapped[str]
    packed: Mapped[bytes]


class RecordedRow(Base):
    __tablename__ = "recorded_findings"

    incident_id: Mapped[str] = mapped_column(ForeignKey("incidents.id", ondelete="CASCADE"), primary_key=True)
    fingerprint: Mapped[str] = mapped_column(primary_key=True)
    recording: Mapped[int | None] = mapped_column(ForeignKey("recordings.seq", ondelete="SET NULL"), index=True)
    """Null where it was too large, or has been pruned."""


class FeedbackRow(OfCluster, Base):
    __tablename__ = "feedback"

    seq: Mapped[int] = mapped_column(primary_key=True)
    incident_id: Mapped[str] = mapped_column(unique=True)
    verdict: Mapped[str]
    cause: Mapped[str]
    """This and the next three are of the finding that was judged."""
    fingerprint: Mapped[str]
    place: Mapped[str] = mapped_column(index=True)
    blamed: Mapped[str | None] = mapped_column(index=True)
    recording: Mapped[int | None] = mapped_column(ForeignKey("recordings.seq"), index=True)
    document: Mapped[str]


class NoticeRow(OfCluster, Base):
    """The outbox: one piece of news about one incident, for one channel."""

    __tablename__ = "notices"

    seq: Mapped[int] = mapped_column(primary_key=True)
    channel: Mapped[str]
    created_at: Mapped[datetime]
    due_at: Mapped[datetime]
    attempts: Mapped[int] = mapped_column(default=0)
    sent_at: Mapped[datetime | None] = mapped_column(index=True)
    document: Mapped[str]


class JournalRow(OfCluster, Base):
    __tablename__ = "journal"
    __table_args__ = (PrimaryKeyConstraint("cluster", "key"), Index("ix_journal_namespace", "namespace", "at"))

    key: Mapped[str]
    """The same on every replica that saw the change."""
    at: Mapped[datetime] = mapped_column(index=True)
    namespace: Mapped[str]
    document: Mapped[str]


class ValueRow(OfCluster, Base):
    """Small facts that outlive a process. Those of no one cluster have an empty `cluster`."""

    __tablename__ = "kept_values"
    __table_args__ = (PrimaryKeyConstraint("cluster", "key"),)

    key: Mapped[str]
    value: Mapped[str]
    expires_at: Mapped[datetime | None] = mapped_column(index=True)
