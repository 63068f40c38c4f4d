"""The runs table as a queue. It is the truth with either database; a dispatcher decides who works on what."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from diagnoser.domain import Run, RunError, utc_now
from diagnoser.errors import DiagnoserError
from diagnoser.store import runs
from diagnoser.store.database import Database
from diagnoser.store.runs import UNFINISHED
from diagnoser.store.tables import AlertRow, RunRow

_DOUBLE_CLICK = timedelta(seconds=2)
MAX_ATTEMPTS = 4
URGENT_TRIGGERS = ("alert", "api", "watch")

OnQueued = Callable[[Session, RunRow], None]


class QueueFull(DiagnoserError):
    pass


@dataclass(frozen=True, eq=False)
class Claim:
    """A worker's hold on a run, until another claims it."""

    run: Run
    created_at: datetime
    started_at: datetime
    stored: runs.Documents = field(default_factory=dict)


class Queue:
    def __init__(self, database: Database, capacity: int, on_queued: OnQueued) -> None:
        """`on_queued` is called in the transaction that makes a run wait."""
        self._database = database
        self._capacity = capacity
        self.on_queued = on_queued

    def add(
        self,
        session: Session,
        run: Run,
        *,
        lane: str | None = None,
        due_at: datetime | None = None,
        follows: str | None = None,
        even_if_full: bool = False,
    ) -> RunRow:
        """The session holds the topic `queue`."""
        theirs = select(func.count()).where(RunRow.cluster == run.cluster, RunRow.status == "queued")
        if not even_if_full and (waiting := session.scalar(theirs) or 0) >= self._capacity:
            raise QueueFull(f"{waiting} runs are already waiting (max_queued_runs); try again later")
        row = runs.insert(session, run, lane=lane, due_at=due_at, follows=follows)
        self.on_queued(session, row)
        return row

    def unfinished(self) -> list[RunRow]:
        """In the order in which they should start."""
        order = (RunRow.trigger.not_in(URGENT_TRIGGERS), RunRow.seq)
        with self._database.read() as session:
            return list(session.scalars(select(RunRow).where(RunRow.status.in_(UNFINISHED)).order_by(*order)))

    def claim(self, run_id: str) -> Claim | Run | None:
        """Takes over from any earlier try. None if it has finished; the failed run itself if it has had its tries."""
        with self._database.write("queue") as session:
            row = session.scalar(select(RunRow).where(RunRow.id == run_id).with_for_update(key_share=True))
            if row is None or row.status not in UNFINISHED:
                return None
            if row.status == "running":
                runs.drop_parts(session, row.id)
            run, now = runs.load(session, row), utc_now()
            if row.attempts >= MAX_ATTEMPTS:
                run.status, run.finished_at = "failed", now
                run.answer = f"Given up: its worker died in each of {row.attempts} tries. It may need more memory."
                run.errors = [RunError(where="daemon", message=run.answer)]
                runs.write_head(row, run)
                return run
            run.status = "running"
            run.started_at = row.started_at = now
            row.attempts += 1
            runs.write_head(row, run)
            return Claim(run, row.created_at, now)

    def save_progress(self, claim: Claim, progress: Run) -> None:
        documents = runs.documents_of(progress)
        with self._database.write() as session:
            if row := _held(session, claim):
                runs.write_parts(session, row.id, documents, claim.stored)
                row.revision += 1
        claim.stored.update(documents)

    def holds(self, session: Session, claim: Claim) -> bool:
        """Whether the claim stands. If so, it does until the session ends."""
        return _held(session, claim) is not None

    def finish(self, session: Session, claim: Claim) -> None:
        """Stores the finished run, whose claim `holds`."""
        run = claim.run
        row = session.scalars(select(RunRow).where(RunRow.id == run.id)).one()
        runs.write_finished(session, row, run)
        if run.alerts:
            stored = session.scalars(select(AlertRow).where(AlertRow.run_id == run.id).order_by(AlertRow.seq))
            for alert_row, alert in zip(stored, run.alerts, strict=False):
                alert_row.document = alert.model_dump_json()

    def hand_back(self, claim: Claim) -> None:
        """For a worker that is told to stop, which is not held against the run."""
        with self._database.write("queue") as session:
            if row := _held(session, claim):
                row.attempts -= 1
                runs.drop_parts(session, row.id)
                runs.amend(row, status="queued", started_at=None)


def last_in_lane(session: Session, lane: str) -> RunRow | None:
    return session.scalar(select(RunRow).where(RunRow.lane == lane).order_by(RunRow.seq.desc()).limit(1))


def twin_of(session: Session, run: Run, follows: str | None) -> str | None:
    """The same request by the same asker, a moment ago."""
    lately = select(RunRow).where(RunRow.created_at > utc_now() - _DOUBLE_CLICK, RunRow.follows == follows)
    for row in session.scalars(lately.where(RunRow.trigger == run.trigger)):
        asked = runs.summary_of(row)
        if (asked.question, asked.namespaces, asked.requested_by) == (run.question, run.namespaces, run.requested_by):
            return row.id
    return None


def _held(session: Session, claim: Claim) -> RunRow | None:
    mine = (RunRow.id == claim.run.id, RunRow.status == "running", RunRow.started_at == claim.started_at)
    return session.scalar(select(RunRow).where(*mine).with_for_update(key_share=True))
