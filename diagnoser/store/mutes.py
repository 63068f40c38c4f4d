"""Acknowledgements and silences. They are an incident's, and each of its findings carries a copy."""

from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from diagnoser.domain import utc_now
from diagnoser.errors import UsageError
from diagnoser.store.tables import EventRow, FindingRow, HistoryRow, IncidentRow, Mutable
from diagnoser.store.views import Event, HistoryEntry, Mute

MAX_MUTE = timedelta(days=365)
_SAME_CLICK = timedelta(seconds=10)

Action = HistoryEntry


def acknowledging(by: str, duration: timedelta | None, note: str) -> Action:
    """Somebody is on it: only its end is announced. Lasts until then, or for `duration`."""
    until = None if duration is None else _expiry(duration)
    return Action(at=utc_now(), what="acknowledged", by=by, until=until, note=note)


def silencing(by: str, duration: timedelta, note: str) -> Action:
    """Nothing is announced for `duration`, even if it ends and the same trouble returns."""
    return Action(at=utc_now(), what="silenced", by=by, until=_expiry(duration), note=note)


def undoing(what: Literal["unacknowledged", "unsilenced"], by: str) -> Action:
    return Action(at=utc_now(), what=what, by=by)


def acknowledgement(row: Mutable, now: datetime) -> Mute | None:
    return _in_force(row.acknowledged_by, row.acknowledged_until, now)


def silence(row: Mutable, now: datetime) -> Mute | None:
    return _in_force(row.silenced_by, row.silenced_until, now)


def is_unmuted(table: type[Mutable], now: datetime) -> ColumnElement[bool]:
    unacknowledged = table.acknowledged_by.is_(None) | (table.acknowledged_until <= now)
    return unacknowledged & is_unsilenced(table, now)


def is_unsilenced(table: type[Mutable], now: datetime) -> ColumnElement[bool]:
    return table.silenced_by.is_(None) | (table.silenced_until <= now)


def copy(source: Mutable, target: Mutable) -> None:
    target.acknowledged_by, target.acknowledged_until = source.acknowledged_by, source.acknowledged_until
    target.silenced_by, target.silenced_until = source.silenced_by, source.silenced_until


def act_on_incident(session: Session, incident: IncidentRow, action: Action) -> None:
    if not _apply(incident, action):
        return
    event = Event(**action.model_dump(exclude={"note"}), summary=action.note)
    session.add(EventRow(incident=incident, at=action.at, document=event.model_dump_json()))
    for finding in session.scalars(select(FindingRow).where(FindingRow.incident_id == incident.id)).all():
        _act(session, finding, action)


def act_on_finding(session: Session, finding: FindingRow, action: Action) -> None:
    incident = session.get(IncidentRow, finding.incident_id) if finding.incident_id else None
    if incident and not incident.merged_into:
        act_on_incident(session, incident, action)
    _act(session, finding, action)


def _act(session: Session, finding: FindingRow, action: Action) -> None:
    if _apply(finding, action):
        session.add(HistoryRow(finding=finding, at=action.at, document=action.model_dump_json()))


def _apply(row: Mutable, action: Action) -> bool:
    """False if that changes nothing, as with the second of a double click."""
    acknowledges = action.what.endswith("acknowledged")
    held = acknowledgement(row, action.at) if acknowledges else silence(row, action.at)
    by = None if action.what.startswith("un") else action.by
    if (held is None and by is None) or (held and held.by == by and _is_near(held.until, action.until)):
        return False
    if acknowledges:
        row.acknowledged_by, row.acknowledged_until = by, action.until
    else:
        row.silenced_by, row.silenced_until = by, action.until
    return True


def _is_near(one: datetime | None, other: datetime | None) -> bool:
    return abs(one - other) < _SAME_CLICK if one and other else one == other


def _in_force(by: str | None, until: datetime | None, now: datetime) -> Mute | None:
    return Mute(by=by, until=until) if by is not None and (until is None or until > now) else None


def _expiry(duration: timedelta) -> datetime:
    if not timedelta(0) < duration <= MAX_MUTE:
        raise UsageError(f"duration should be more than nothing and at most {MAX_MUTE.days}d")
    return utc_now() + duration
