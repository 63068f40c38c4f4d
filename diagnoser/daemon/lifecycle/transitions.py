"""The changes that a finding's row can go through, each with its history."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from diagnoser.daemon.incidents.kinship import is_same_trouble
from diagnoser.daemon.lifecycle.coverage import relies_on
from diagnoser.domain import BlindSpot, Evidence, Finding, Run, utc_now
from diagnoser.settings import Settings
from diagnoser.store import findings
from diagnoser.store.tables import FindingRow
from diagnoser.store.views import HistoryEntry


class Opening(NamedTuple):
    row: FindingRow
    finding: Finding
    ended_before: datetime | None
    """When its fingerprint last closed."""
    is_recurrence: bool
    """It is that same trouble, and not another with the same cause and subject."""


class Parting(NamedTuple):
    """An end that is no cure."""

    why: str
    quietly: bool


@dataclass
class SightNews:
    """How what can be seen has changed."""

    lost: str = ""
    """Why the cluster cannot be read, where it could."""
    back_from: datetime | None = None
    unseen: Sequence[BlindSpot] = ()
    seen_again: Sequence[BlindSpot] = ()


class Transitions:
    """Made on the word of one run, and remembered for the incidents. The session holds the topic `findings`."""

    def __init__(self, session: Session, run: Run, settings: Settings) -> None:
        self._session = session
        self.run = run
        self.settings = settings
        self.now = utc_now()
        self.looked_at: datetime = run.started_at or self.now
        self.is_first_scan = False
        self.opened: list[Opening] = []
        self.ended: list[FindingRow] = []
        self.sight = SightNews()
        self.superseded: list[tuple[FindingRow, FindingRow]] = []
        """Each with its successor."""
        self.partings: dict[str | None, Parting] = {}
        """By incident."""
        self.incidents_touched: set[str | None] = set()

    @cached_property
    def _known(self) -> dict[str, FindingRow]:
        """The rows that the run's findings already have, open or not."""
        theirs = FindingRow.fingerprint.in_([finding.fingerprint for finding in self.run.findings])
        return {row.fingerprint: row for row in self._session.scalars(select(FindingRow).where(theirs))}

    @cached_property
    def _evidence(self) -> dict[str, Evidence]:
        return {each.id: each for each in self.run.evidence}

    def open(self, finding: Finding, rank: int, predecessor: FindingRow | None = None) -> FindingRow:
        row = self._known.get(finding.fingerprint)
        ended = row.closed_at if row else None
        recurs = bool(row and ended and is_same_trouble(finding, findings.diagnosis(row), ended))
        if row is None:
            row = FindingRow(fingerprint=finding.fingerprint, cluster=self.settings.cluster_name, occurrences=1)
        elif not (predecessor and predecessor.first_seen == row.first_seen):  # else it alternates within one incident
            row.occurrences += 1
            row.last_occurred_at = row.last_seen
        row.state, row.closed_at, row.superseded_by = "open", None, None
        row.first_seen = predecessor.first_seen if predecessor else self.now
        row.acknowledged_by, row.acknowledged_until, row.held_by = None, None, []
        self.confirm(row, finding, rank)
        self._session.add(row)
        self._record(row, HistoryEntry(at=self.now, what="reopened" if ended else "opened", note=finding.summary))
        self.opened.append(Opening(row, finding, ended, recurs))
        return row

    def confirm(self, row: FindingRow, finding: Finding, rank: int) -> None:
        row.cause, row.severity, row.owner = finding.cause, finding.severity, finding.owner
        row.kind, row.namespace, row.name = finding.subject.kind, finding.subject.namespace, finding.subject.name
        row.run_id, row.last_seen, row.judged_at = self.run.id, self.now, self.looked_at
        row.quiet, row.recheck_at, row.awaits = False, None, None
        row.relies_on = relies_on(finding, self.run, self._evidence)
        row.document = finding.model_dump_json()
        findings.place(row, len(finding.affected), rank)

    def supersede(self, row: FindingRow, successor: FindingRow) -> None:
        row.superseded_by = successor.fingerprint
        subject = findings.diagnosis(successor).subject
        self._close(row, HistoryEntry(at=self.now, what="superseded", note=f"By {successor.cause} on {subject}."))
        self.superseded.append((row, successor))

    def resolve(self, row: FindingRow) -> None:
        self._close(row, HistoryEntry(at=self.now, what="resolved"))

    def let_go(self, row: FindingRow, why: str, *, quietly: bool = True) -> None:
        """Closes one that no scan will judge again."""
        self._close(row, HistoryEntry(at=self.now, what="closed", note=why))
        self.partings[row.incident_id] = Parting(why, quietly)

    def _close(self, row: FindingRow, entry: HistoryEntry) -> None:
        _end(self._session, row, entry.model_copy(update={"run": self.run.id}), self.looked_at)
        self.ended.append(row)
        self.incidents_touched.add(row.incident_id)

    def _record(self, row: FindingRow, entry: HistoryEntry) -> None:
        findings.record(self._session, row, entry.model_copy(update={"run": self.run.id}))


def close_by_hand(session: Session, row: FindingRow, by: str, note: str) -> None:
    now = utc_now()
    _end(session, row, HistoryEntry(at=now, what="closed", by=by, note=note), now)


def _end(session: Session, row: FindingRow, entry: HistoryEntry, judged_at: datetime) -> None:
    row.state, row.closed_at, row.judged_at, row.recheck_at = entry.what, entry.at, judged_at, None
    findings.place(row)
    findings.record(session, row, entry)
