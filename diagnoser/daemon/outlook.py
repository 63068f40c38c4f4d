"""How each cluster stands. "Well" is said only on the strength of a recent, whole scan."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Literal, NamedTuple

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from diagnoser.daemon.schedules import next_tick
from diagnoser.domain import SEVERITIES, Severity, utc_now
from diagnoser.store import incidents, runs, values
from diagnoser.store.clusters import ListedCheck, Member
from diagnoser.store.tables import RunRow
from diagnoser.store.views import GoodScan, Outage, RunSummary

UNSCHEDULED_SCAN_LASTS = timedelta(hours=1)
_SCAN_MAY_TAKE = timedelta(minutes=2)

ClusterState = Literal["hurt", "unseen", "well"]
Sight = Literal["clear", "partial", "stale", "waiting", "blind", "untended"]

_WHY: dict[Sight, str] = {
    "clear": "",
    "partial": "Its last scan could not see everything.",
    "stale": "It has had no recent scan.",
    "waiting": "It has not been scanned yet.",
    "blind": "It cannot be read.",
    "untended": "No daemon works it.",
}


class ClusterStatus(BaseModel):
    name: str
    state: ClusterState
    """`hurt`: an open incident is a warning or worse. `unseen`: it may be anything."""
    why: str
    """What limits the sight of it, if anything does."""
    incidents: dict[Severity, int]
    """The open ones."""
    last_good_scan: GoodScan | None
    outage: Outage | None
    tended_at: datetime | None
    """When a daemon last said that it works the cluster."""


class Outlook(NamedTuple):
    status: ClusterStatus
    sight: Sight
    scan: RunSummary | None
    """The scan that the sight rests on."""


def outlooks(session: Session, members: Mapping[str, Member]) -> dict[str, Outlook]:
    """In a few queries, however many clusters there are."""
    goods, outages = values.of_each(session, values.GOOD_SCAN, GoodScan), values.of_each(session, values.OUTAGE, Outage)
    counts, recent = incidents.open_counts(session), _recent_scans(session, members)
    of_goods = select(RunRow).where(RunRow.id.in_([good.run for name, good in goods.items() if name in members]))
    good_runs = {row.cluster: runs.summary_of(row) for row in session.scalars(of_goods)}
    found = {}
    for name, member in members.items():
        sight, scan = _sight(member, outages.get(name), goods.get(name), good_runs.get(name), recent[name])
        state: ClusterState = "well" if sight in ("clear", "partial") else "unseen"
        if sight not in ("blind", "untended") and counts[name].keys() - {"info"}:
            state = "hurt"
        status = ClusterStatus(
            name=name,
            state=state,
            why=_WHY[sight],
            incidents={severity: counts[name][severity] for severity in SEVERITIES},
            last_good_scan=goods.get(name),
            outage=outages.get(name),
            tended_at=member.tended_at,
        )
        found[name] = Outlook(status, sight, scan)
    return found


def _sight(
    member: Member, outage: Outage | None, good: GoodScan | None, scan: RunSummary | None, recent: list[RunSummary]
) -> tuple[Sight, RunSummary | None]:
    if not member.is_tended:
        return "untended", scan
    if outage:
        return "blind", None
    for run in recent:
        if run.finished_at and (good is None or run.created_at > good.finished_at):
            return "blind", run
    if good is None:
        return "waiting", next(iter(recent), None)
    if scan is None or utc_now() > _expiry(good.finished_at, _scans(member)):
        return "stale", scan
    return "partial" if good.blind_spots or scan.error_count else "clear", scan


def _recent_scans(session: Session, members: Mapping[str, Member]) -> dict[str, list[RunSummary]]:
    """Of each scheduled scan, the last run that finished, or else the first."""
    last = cache(partial(runs.last_of_each, session))
    lanes = {name: [runs.check_lane(check.name) for check in _scans(member)] for name, member in members.items()}
    return {
        name: [run for lane in some if (run := last(lane, finished=True).get(name) or last(lane).get(name))]
        for name, some in lanes.items()
    }


def _scans(member: Member) -> list[ListedCheck]:
    return [check for check in member.profile.checks if check.is_scan]


def _expiry(scanned_at: datetime, checks: list[ListedCheck]) -> datetime:
    """One tick may be missed."""
    ticks = (next_tick(check, next_tick(check, scanned_at)) + _SCAN_MAY_TAKE for check in checks)
    return min(ticks, default=scanned_at + UNSCHEDULED_SCAN_LASTS)
