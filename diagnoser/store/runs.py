"""Reads and writes runs. Steps and evidence have rows of their own while a run grows, and are packed at its end."""

import json
from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import delete, select, true
from sqlalchemy.orm import Session, aliased

from diagnoser.domain import Alert, Evidence, Run, RunStatus, Step, Trigger, utc_now
from diagnoser.errors import UsageError
from diagnoser.store import packs
from diagnoser.store.database import Database, insert_into
from diagnoser.store.tables import AlertRow, ClusterRow, EvidenceRow, RunRow, StepRow
from diagnoser.store.views import Page, RunSummary

MAX_CONVERSATION = 5
UNFINISHED = ("queued", "running")

_Part = type[StepRow | EvidenceRow]
_PARTS: tuple[_Part, ...] = (StepRow, EvidenceRow)
Documents = dict[_Part, list[str]]
"""A run's steps and evidence as they are stored."""


def row_of(session: Session, run_id: str) -> RunRow | None:
    return session.scalar(select(RunRow).where(RunRow.id == run_id)) if run_id.isalnum() else None


def documents(session: Session, row: RunRow) -> packs.Pack:
    if pack := packs.read(session, row):
        return pack
    steps, evidence = (
        list(session.scalars(select(table.document).where(table.run_id == row.id).order_by(table.position)))
        for table in _PARTS
    )
    return packs.Pack(row.document, steps, evidence)


def load(session: Session, row: RunRow) -> Run:
    stored = documents(session, row)
    run = Run.model_validate_json(stored.head)
    run.cluster = row.cluster  # it may have been renamed
    alerts = select(AlertRow.document).where(AlertRow.run_id == row.id).order_by(AlertRow.seq)
    run.steps = [Step.model_validate_json(document) for document in stored.steps]
    run.evidence = [Evidence.model_validate_json(document) for document in stored.evidence]
    run.alerts = [Alert.model_validate_json(document) for document in session.scalars(alerts)]
    return run


def summary_of(row: RunRow) -> RunSummary:
    return RunSummary.model_validate_json(row.summary).model_copy(update={"cluster": row.cluster})


def insert(
    session: Session, run: Run, *, lane: str | None, due_at: datetime | None = None, follows: str | None = None
) -> RunRow:
    now = utc_now()
    row = RunRow(id=run.id, cluster=run.cluster, trigger=run.trigger, lane=lane, follows=follows)
    row.created_at, row.due_at = now, due_at or now
    write_head(row, run)
    session.add(row)
    session.flush()
    return row


def last_of_each(session: Session, lane: str, *, finished: bool = False) -> dict[str, RunSummary]:
    """The lane's last run, by cluster."""
    theirs = aliased(RunRow)
    # A range of one, in the order of the lane's index: for `=`, PostgreSQL would walk back through all runs.
    last = select(theirs.seq).where(theirs.cluster == ClusterRow.cluster, theirs.lane.between(lane, lane))
    last = last.order_by(theirs.lane.desc(), theirs.seq.desc())
    last = last.where(theirs.status.not_in(UNFINISHED) if finished else true())
    lasts = select(last.limit(1).scalar_subquery()).select_from(ClusterRow)
    return {row.cluster: summary_of(row) for row in session.scalars(select(RunRow).where(RunRow.seq.in_(lasts)))}


def write_finished(session: Session, row: RunRow, run: Run) -> None:
    write_head(row, run)
    head, row.document = row.document, ""
    parts = documents_of(run)
    packs.write(session, row, packs.Pack(head, parts[StepRow], parts[EvidenceRow]))
    drop_parts(session, row.id)


def write_head(row: RunRow, run: Run) -> None:
    row.status = run.status
    row.summary = RunSummary.of(run, row.created_at).model_dump_json()
    row.document = run.model_dump_json(exclude={"steps", "evidence", "alerts"})
    row.revision = (row.revision or 0) + 1


def amend(row: RunRow, **fields: object) -> None:
    """For one that is not packed."""
    write_head(row, Run.model_validate_json(row.document).model_copy(update=fields))


def documents_of(run: Run) -> Documents:
    parts: dict[_Part, Sequence[BaseModel]] = {StepRow: run.steps, EvidenceRow: run.evidence}
    return {table: [part.model_dump_json() for part in some] for table, some in parts.items()}


def write_parts(session: Session, run_id: str, documents: Documents, stored: Documents) -> None:
    """Writes the steps and evidence that differ from those stored. A run's lists only grow."""
    for table, some in documents.items():
        same = dict(enumerate(stored.get(table, ())))
        rows = [{"run_id": run_id, "position": n, "document": new} for n, new in enumerate(some) if same.get(n) != new]
        if rows:
            adding = insert_into(session, table)
            upsert = adding.on_conflict_do_update(
                index_elements=["run_id", "position"], set_={"document": adding.excluded.document}
            )
            session.connection().execute(upsert, rows)


def drop_parts(session: Session, run_id: str) -> None:
    for table in _PARTS:
        session.execute(delete(table).where(table.run_id == run_id))


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, run_id: str) -> Run | None:
        with self._database.read() as session:
            row = row_of(session, run_id)
            return load(session, row) if row else None

    def revision(self, run_id: str) -> int | None:
        """A number that grows whenever the run changes. Cheap enough to poll."""
        with self._database.read() as session:
            row = row_of(session, run_id)
            return row.revision if row else None

    def evidence(self, run_id: str, ids: Sequence[str]) -> list[Evidence]:
        """Some of a run's evidence, without the cost of the rest."""
        with self._database.read() as session:
            row = row_of(session, run_id)
            stored = documents(session, row).evidence if row else []
        starts = tuple(f'{{"id":"{evidence_id}",' for evidence_id in ids)
        return [Evidence.model_validate_json(document) for document in stored if document.startswith(starts)]

    def before(self, run_id: str) -> list[Run]:
        """The runs that this one follows in a conversation, oldest first."""
        earlier: list[Run] = []
        with self._database.read() as session:
            row = row_of(session, run_id)
            while row and row.follows and len(earlier) < MAX_CONVERSATION:
                if row := row_of(session, row.follows):
                    earlier.insert(0, load(session, row))
        return earlier

    def page(
        self,
        *,
        status: RunStatus | None = None,
        trigger: Trigger | None = None,
        check: str | None = None,
        cluster: str | None = None,
        search: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        cursor: str | None = None,
        limit: int = 50,
    ) -> Page[RunSummary]:
        """Newest first. Each word of `search` must be in a run's summary."""
        query = select(RunRow).order_by(RunRow.seq.desc()).limit(limit + 1)
        if status:
            query = query.where(RunRow.status == status)
        if trigger:
            query = query.where(RunRow.trigger == trigger)
        if check:
            query = query.where(RunRow.lane == check_lane(check.replace("\0", " ")))
        if cluster:
            query = query.where(RunRow.cluster == cluster.replace("\0", " "))
        for word in (search or "").replace("\0", " ").split():
            query = query.where(RunRow.summary.icontains(json.dumps(word, ensure_ascii=False)[1:-1], autoescape=True))
        if since:
            query = query.where(RunRow.created_at >= since)
        if until:
            query = query.where(RunRow.created_at < until)
        if cursor:
            if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 18):
                raise UsageError("cursor should be the `next` of an earlier page")
            query = query.where(RunRow.seq < int(cursor))
        with self._database.read() as session:
            rows = session.scalars(query).all()
        items = [summary_of(row) for row in rows[:limit]]
        return Page(items=items, next=str(rows[limit - 1].seq) if len(rows) > limit else None)


def check_lane(name: str) -> str:
    return f"check:{name}"
