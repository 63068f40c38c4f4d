"""What people say of diagnoses. An incident has one verdict, which outlives it."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from diagnoser.domain import Finding, utc_now
from diagnoser.errors import UsageError
from diagnoser.store import likeness
from diagnoser.store.database import Database
from diagnoser.store.findings import diagnosis
from diagnoser.store.tables import EventRow, FeedbackRow, FindingRow, IncidentRow, RecordedRow
from diagnoser.store.views import Event, Feedback, Incident, Page, Story, Verdict

MAX_CORRECTIONS = 3
_MOST_COMPARED = 500


def attach(session: Session, incidents: Sequence[Incident]) -> None:
    """Gives each its own feedback, and the corrections of others that had the same signals."""
    rows = session.scalars(select(FeedbackRow).where(FeedbackRow.incident_id.in_([each.id for each in incidents])))
    own = {row.incident_id: _view(row) for row in rows}
    near = _near(session, [each.diagnosis for each in incidents])
    for each in incidents:
        each.feedback = own.get(each.id)
        each.corrections = _corrections(each.diagnosis, [other for other in near if other.incident != each.id])


def hand_over(session: Session, merged: str, survivor: str) -> None:
    if (row := _row(session, merged)) and not _row(session, survivor):
        row.incident_id = survivor


class Feedbacks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, incident_id: str) -> Feedback | None:
        with self._database.read() as session:
            row = _row(session, incident_id)
            return _view(row) if row else None

    def corrections_of(self, finding: Finding) -> list[Feedback]:
        with self._database.read() as session:
            return _corrections(finding, _near(session, [finding]))

    def page(self, *, cluster: str | None = None, cursor: str | None = None, limit: int = 50) -> Page[Feedback]:
        """Newest first."""
        query = select(FeedbackRow).order_by(FeedbackRow.seq.desc()).limit(limit + 1)
        if cluster:
            query = query.where(FeedbackRow.cluster == cluster.replace("\0", " "))
        if cursor:
            if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 18):
                raise UsageError("cursor should be the `next` of an earlier page")
            query = query.where(FeedbackRow.seq < int(cursor))
        with self._database.read() as session:
            rows = session.scalars(query).all()
        return Page(items=list(map(_view, rows[:limit])), next=str(rows[limit - 1].seq) if rows[limit:] else None)

    def give(self, incident_id: str, verdict: Verdict, by: str, fingerprint: str = "") -> Feedback | None:
        """Replaces any earlier one. `fingerprint` names the finding that was judged, which may no longer lead."""
        with self._database.holding(IncidentRow.id, incident_id).write("findings") as session:
            if (incident := _survivor(session, incident_id)) is None:
                return None
            judged, now = _judged(session, incident, fingerprint), utc_now()
            recorded = session.get(RecordedRow, (incident.id, judged.fingerprint))
            recording = recorded.recording if recorded else None
            if earlier := _row(session, incident.id):
                said = _view(earlier)
                if earlier.fingerprint == judged.fingerprint:
                    if said.by == by and dict(verdict).items() <= dict(said).items():  # a double click
                        return said
                    recording = earlier.recording or recording
                session.delete(earlier)
                session.flush()
            given = Feedback(
                **dict(verdict), incident=incident.id, cluster=incident.cluster, at=now, by=by, diagnosis=judged
            )
            row = FeedbackRow(
                incident_id=incident.id,
                cluster=incident.cluster,
                verdict=given.verdict,
                cause=judged.cause,
                fingerprint=judged.fingerprint,
                place=likeness.place(judged),
                blamed=likeness.blamed(judged),
                recording=recording,
                document=given.model_dump_json(),
            )
            session.add(row)
            event = Event(at=now, what="corrected", by=by, summary=given.words, finding=judged.fingerprint)
            if given.verdict == "right":
                event.what = "confirmed"
            session.add(EventRow(incident=incident, at=now, document=event.model_dump_json()))
            return _view(row)

    def withdraw(self, incident_id: str, by: str) -> bool:
        """False if there is no such incident, and no feedback that has outlived it."""
        database = self._database.holding(IncidentRow.id, incident_id).holding(FeedbackRow.incident_id, incident_id)
        with database.write("findings") as session:
            incident = _survivor(session, incident_id)
            row = _row(session, incident_id) or (_row(session, incident.id) if incident else None)
            if row:
                session.delete(row)
            if row and incident:
                event = Event(at=utc_now(), what="withdrawn", by=by, summary="The feedback on its diagnosis.")
                session.add(EventRow(incident=incident, at=event.at, document=event.model_dump_json()))
            return bool(row or incident)


def _row(session: Session, incident_id: str) -> FeedbackRow | None:
    query = select(FeedbackRow).where(FeedbackRow.incident_id == incident_id)
    return session.scalar(query) if incident_id.isalnum() else None


def _view(row: FeedbackRow) -> Feedback:
    feedback = Feedback.model_validate_json(row.document)
    feedback.incident, feedback.cluster, feedback.recorded = row.incident_id, row.cluster, row.recording is not None
    return feedback


def _survivor(session: Session, incident_id: str) -> IncidentRow | None:
    row = session.get(IncidentRow, incident_id) if incident_id.isalnum() else None
    return _survivor(session, row.merged_into) if row and row.merged_into else row


def _judged(session: Session, incident: IncidentRow, fingerprint: str) -> Finding:
    story = Story.model_validate_json(incident.document)
    if fingerprint in ("", story.diagnosis.fingerprint):
        return story.diagnosis
    if fingerprint not in story.findings or (row := session.get(FindingRow, fingerprint)) is None:
        raise UsageError("that finding is no part of this incident")
    return diagnosis(row)


def _near(session: Session, findings: Sequence[Finding]) -> list[Feedback]:
    """Newest first. Read past the ORM, and so beyond the session's own clusters."""
    places, things = set(map(likeness.place, findings)), set(map(likeness.blamed, findings)) - {None}
    alike = FeedbackRow.place.in_(places) | FeedbackRow.blamed.in_(things)
    query = select(FeedbackRow).where(FeedbackRow.verdict == "wrong", alike).order_by(FeedbackRow.seq.desc())
    rows = session.connection().execute(query.limit(_MOST_COMPARED)).mappings()
    return [_view(FeedbackRow(**row)) for row in rows]


def _corrections(finding: Finding, near: Sequence[Feedback]) -> list[Feedback]:
    alike = (each for each in near if each.diagnosis.cause == finding.cause)
    return [each for each in alike if likeness.has_same_signals(finding, each.diagnosis)][:MAX_CORRECTIONS]
