"""Reads findings, and records what people do about them. `daemon.lifecycle` decides when they open and close."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from diagnoser.domain import NO_OWNER, SEVERITIES, Finding, Ref, Severity, Spell, utc_now
from diagnoser.store import likeness, mutes
from diagnoser.store.database import Database, cluster_of
from diagnoser.store.tables import FindingRow, HistoryRow
from diagnoser.store.views import HistoryEntry, Page, TrackedFinding, TrackedState

MAX_HISTORY = 200
_END_OF_TIME_MS = 10**13


def diagnosis(row: FindingRow) -> Finding:
    return Finding.model_validate_json(row.document)


def tracked(row: FindingRow) -> TrackedFinding:
    now = utc_now()
    own = (
        "state",
        "cluster",
        "first_seen",
        "last_seen",
        "closed_at",
        "superseded_by",
        "occurrences",
        "last_occurred_at",
    )
    return TrackedFinding.model_validate(
        dict(diagnosis(row))
        | {name: getattr(row, name) for name in own}
        | {"run": row.run_id, "incident": row.incident_id, "awaits": row.awaits if row.state == "open" else None}
        | {"acknowledged": mutes.acknowledgement(row, now), "silenced": mutes.silence(row, now)}
    )


def sort_key(severity: str | None, victims: int, moment: datetime) -> str:
    """The worst first, by severity and then by reach; with no severity, last. Else the newest first."""
    newest_first = _END_OF_TIME_MS - int(moment.timestamp() * 1000)
    if severity is None:
        return f"{len(SEVERITIES)}{newest_first:013d}"
    return f"{SEVERITIES.index(severity)}{max(9999 - victims, 0):04d}{newest_first:013d}"


def place(row: FindingRow, victims: int = 0, rank_in_run: int = 0) -> None:
    """Sets the row's place in lists."""
    key = sort_key(row.severity if row.state == "open" else None, victims, row.closed_at or row.first_seen)
    row.position = f"{key}{min(rank_in_run, 9999):04d}{row.fingerprint}"


def record(session: Session, row: FindingRow, entry: HistoryEntry) -> None:
    session.add(HistoryRow(finding=row, at=entry.at, document=entry.model_dump_json()))


def refingerprint(session: Session, found: Sequence[Finding]) -> None:
    """A fingerprint is made from the cluster's name, and outlasts it. So a finding takes the one that it had under an
    earlier name, and none that the name's earlier bearer still holds."""
    cluster, row = cluster_of(session), FindingRow
    made = select(row.fingerprint, row.cluster).where(row.fingerprint.in_([each.fingerprint for each in found]))
    # Read past the ORM, and so beyond the session's own cluster.
    holders = {each.fingerprint: each.cluster for each in session.connection().execute(made)}
    new = [each for each in found if holders.get(each.fingerprint) != cluster]
    if not new:
        return
    alike = row.name.in_({each.subject.name for each in new}), row.cause.in_({each.cause for each in new})
    rows = session.scalars(select(row).where(*alike).order_by(row.last_seen))
    earlier = {likeness.place(diagnosis(each)): each.fingerprint for each in rows}
    for each in new:
        if had := earlier.get(likeness.place(each)):
            each.fingerprint = had
        elif each.fingerprint in holders:
            each.fingerprint = each.fingerprinted(f"{cluster} after {holders[each.fingerprint]}").fingerprint


class Findings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, fingerprint: str) -> TrackedFinding | None:
        with self._database.read() as session:
            row = _row(session, fingerprint)
            return tracked(row) if row else None

    def history(self, fingerprint: str) -> list[HistoryEntry]:
        """Newest first."""
        if not fingerprint.isalnum():
            return []
        query = select(HistoryRow.document).where(HistoryRow.fingerprint == fingerprint)
        with self._database.read() as session:
            documents = session.scalars(query.order_by(HistoryRow.seq.desc()).limit(MAX_HISTORY))
            return [HistoryEntry.model_validate_json(document) for document in documents]

    def spells(self, subject: Ref) -> list[Spell]:
        """From the history, since a finding's row tells only of its latest occurrence."""
        row = FindingRow
        query = (
            select(row.fingerprint, row.cause, row.severity, HistoryRow.document)
            .join(HistoryRow)
            .where(row.kind == subject.kind)
            .where(row.namespace == subject.namespace, row.name == subject.name)
            .order_by(HistoryRow.seq)
        )
        spells: list[Spell] = []
        going_on: dict[str, Spell] = {}
        with self._database.read() as session:
            for fingerprint, cause, severity, document in session.execute(query):
                entry = HistoryEntry.model_validate_json(document)
                if entry.what in ("opened", "reopened"):
                    going_on[fingerprint] = Spell(cause=cause, severity=severity, began=entry.at)
                    spells.append(going_on[fingerprint])
                elif entry.what in ("resolved", "superseded", "closed") and fingerprint in going_on:
                    going_on.pop(fingerprint).ended = entry.at
        return spells

    def page(
        self,
        *,
        state: TrackedState | Literal["all"] = "open",
        severity: Severity | None = None,
        namespace: str | None = None,
        cause: str | None = None,
        name: str | None = None,
        cluster: str | None = None,
        owner: str | None = None,
        incident: str | None = None,
        cursor: str | None = None,
        limit: int = 50,
    ) -> Page[TrackedFinding]:
        """Open ones worst first, then closed ones newest first. `cause` may be an area; `name` is part of a name."""
        if any("\0" in text for text in (namespace, cause, name, cluster, owner, cursor) if text):
            return Page(items=[])
        query = select(FindingRow).order_by(FindingRow.position).limit(limit + 1)
        if state != "all":
            query = query.where(FindingRow.state == state)
        if severity:
            query = query.where(FindingRow.severity == severity)
        if namespace:
            query = query.where(FindingRow.namespace == namespace)
        if cause:
            in_area = FindingRow.cause.startswith(cause.rstrip(".") + ".", autoescape=True)
            query = query.where((FindingRow.cause == cause) | in_area)
        if name:
            query = query.where(FindingRow.name.icontains(name, autoescape=True))
        if cluster:
            query = query.where(FindingRow.cluster == cluster)
        if owner:
            query = query.where(func.coalesce(FindingRow.owner, NO_OWNER) == owner)
        if incident:
            query = query.where(FindingRow.incident_id == incident)
        if cursor:
            query = query.where(FindingRow.position > cursor)
        with self._database.read() as session:
            rows = session.scalars(query).all()
        following = rows[limit - 1].position if len(rows) > limit else None
        return Page(items=[tracked(row) for row in rows[:limit]], next=following)

    def refingerprint(self, found: Sequence[Finding]) -> None:
        with self._database.read() as session:
            refingerprint(session, found)

    def all_open(self) -> list[Finding]:
        return [finding for finding, _ in self.open_with_needs()]

    def open_with_needs(self) -> list[tuple[Finding, list[str]]]:
        """Each with what it relies on."""
        with self._database.read() as session:
            rows = session.scalars(select(FindingRow).where(FindingRow.state == "open").order_by(FindingRow.position))
            return [(diagnosis(row).model_copy(update={"first_seen": row.first_seen}), row.relies_on) for row in rows]

    def acknowledge(
        self, fingerprint: str, by: str, duration: timedelta | None = None, note: str = ""
    ) -> TrackedFinding | None:
        return self._act(fingerprint, mutes.acknowledging(by, duration, note))

    def unacknowledge(self, fingerprint: str, by: str) -> TrackedFinding | None:
        return self._act(fingerprint, mutes.undoing("unacknowledged", by))

    def silence(self, fingerprint: str, by: str, duration: timedelta, note: str = "") -> TrackedFinding | None:
        return self._act(fingerprint, mutes.silencing(by, duration, note))

    def unsilence(self, fingerprint: str, by: str) -> TrackedFinding | None:
        return self._act(fingerprint, mutes.undoing("unsilenced", by))

    def _act(self, fingerprint: str, action: mutes.Action) -> TrackedFinding | None:
        with self._database.holding(FindingRow.fingerprint, fingerprint).write("findings") as session:
            row = _row(session, fingerprint)
            if row is None:
                return None
            mutes.act_on_finding(session, row, action)
            return tracked(row)


def _row(session: Session, fingerprint: str) -> FindingRow | None:
    return session.get(FindingRow, fingerprint) if fingerprint.isalnum() else None
