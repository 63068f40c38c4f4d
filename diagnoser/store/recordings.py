"""Snapshots of what runs read, each kept for the findings that it shows."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, exists, select, update

from diagnoser.domain import Alert, Run, utc_now
from diagnoser.store.database import Database
from diagnoser.store.tables import FeedbackRow, FindingRow, IncidentRow, RecordedRow, RecordingRow

_ALERTS = TypeAdapter(list[Alert])

UNHELD = ~exists().where(FeedbackRow.recording == RecordingRow.seq)


class Recording(NamedTuple):
    archive: bytes
    alerts: list[Alert]
    """Those that started the run."""


def unneeded_since(moment: datetime) -> ColumnElement[bool]:
    lately_open = IncidentRow.closed_at.is_(None) | (IncidentRow.closed_at >= moment)
    theirs = RecordedRow.recording == RecordingRow.seq, RecordedRow.incident_id == IncidentRow.id
    return UNHELD & ~exists().where(*theirs, lately_open)


def unrecorded(database: Database, run: Run) -> set[str]:
    """The fingerprints of its findings that no run has tried to record in their present incidents."""
    with database.read() as session:
        return set(session.scalars(select(FindingRow.fingerprint).where(*_untried(run))))


def keep(database: Database, run: Run, fingerprints: Sequence[str], recording: Recording | None) -> None:
    """None is for one that was too large, so that it is not tried again."""
    with database.write("findings") as session:
        wanted = select(FindingRow.incident_id, FindingRow.fingerprint).where(FindingRow.fingerprint.in_(fingerprints))
        findings, seq = session.execute(wanted.where(*_untried(run))).all(), None
        if recording and findings:
            alerts = _ALERTS.dump_json(recording.alerts).decode()
            row = RecordingRow(cluster=run.cluster, created_at=utc_now(), alerts=alerts, packed=recording.archive)
            session.add(row)
            session.flush()
            seq = row.seq
        for incident_id, fingerprint in findings:
            session.add(RecordedRow(incident_id=incident_id, fingerprint=fingerprint, recording=seq))
        # Somebody may have judged it sooner.
        early = update(FeedbackRow).where(FeedbackRow.recording.is_(None), FeedbackRow.fingerprint.in_(fingerprints))
        session.execute(early.where(FeedbackRow.incident_id.in_({each[0] for each in findings})).values(recording=seq))


def of_feedback(database: Database, incident_id: str) -> Recording | None:
    query = select(RecordingRow).join(FeedbackRow).where(FeedbackRow.incident_id == incident_id)
    with database.read() as session:
        row = session.scalar(query)
        return Recording(row.packed, _ALERTS.validate_json(row.alerts)) if row else None


def _untried(run: Run) -> tuple[ColumnElement[bool], ...]:
    tried = RecordedRow.incident_id == FindingRow.incident_id, RecordedRow.fingerprint == FindingRow.fingerprint
    has_incident = exists().where(IncidentRow.id == FindingRow.incident_id)
    return FindingRow.state == "open", FindingRow.run_id == run.id, has_incident, ~exists().where(*tried)
