"""Ends an incident: once all of it has been seen to be well, twice, and for longer than it has flapped."""

import logging
from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from diagnoser.daemon.incidents.case import Case
from diagnoser.daemon.incidents.severity import worst
from diagnoser.daemon.lifecycle.coverage import Coverage
from diagnoser.daemon.lifecycle.transitions import Transitions, close_by_hand
from diagnoser.daemon.logs import about
from diagnoser.daemon.notices.announcing import Ended, announce_ends
from diagnoser.daemon.rechecks import LATEST, SOONEST
from diagnoser.domain import Finding, Ref, utc_now
from diagnoser.settings import Settings
from diagnoser.store import alerts, incidents
from diagnoser.store.database import Database
from diagnoser.store.findings import diagnosis
from diagnoser.store.tables import FindingRow, IncidentRow
from diagnoser.store.views import Incident

LONGEST_WAIT = timedelta(hours=1)
ALERT_MAY_LAG = timedelta(minutes=30)
"""An alert that still fires keeps its incident open this long. One that was muted never says that it has ended."""
# Requests that fail now and then leave quiet spells from the start, before any flapping has been seen.
_FITFUL = ("dependency.", "network.degraded", "workload.failing_requests", "workload.bad_release")
_FITFUL_WAITS = 3

log = logging.getLogger(__name__)


def wait_of(case: Case, settings: Settings) -> timedelta:
    fitful = any(cause.startswith(_FITFUL) for cause in case.story.causes)
    flapped = min(timedelta(seconds=2 * case.row.lull_seconds), LONGEST_WAIT)
    return max(settings.resolve_after * (_FITFUL_WAITS if fitful else 1), flapped)


class Ending:
    def __init__(self, session: Session, change: Transitions, ignored: Collection[Ref]) -> None:
        self._session = session
        self._change = change
        self._ignored = ignored
        self.ended: list[Ended] = []
        self._coverage = Coverage(change.run, change.settings.namespaces)
        self._reported: dict[Ref, list[Finding]] = defaultdict(list)
        for finding in change.run.findings:
            for ref in finding.involved:
                self._reported[ref].append(finding)

    def judge(self, case: Case) -> None:
        """For one with no open finding."""
        row, change = case.row, self._change
        row.calm_since = row.calm_since or change.now
        if parting := change.partings.get(row.id):
            self.ended.append(_end(case, "closed", parting.why, quietly=parting.quietly))
            return
        if case.story.diagnosis.check and len(case.story.causes) == 1 and not row.lull_seconds:
            self.ended.append(_end(case, "resolved", ""))  # the check has looked, and no other run can
            return
        members = [ref for ref in case.story.members if ref not in self._ignored and self._coverage.is_in_reach(ref)]
        if change.run.status != "done" or self._has_doubts(case, members):
            row.well_since = None
        elif all(map(self._coverage.includes, members)):
            if row.well_since is None:
                row.well_since = change.now
                case.note(change.now, "recovering", "All of it looks well.", run=change.run.id)
            if self._has_waited(case, row.well_since):
                last = case.story.last_change
                self.ended.append(_end(case, "resolved", f"It recovered after this: {last.summary}" if last else ""))
                return
        self._look_again(case)

    def _has_doubts(self, case: Case, members: list[Ref]) -> bool:
        coverage = self._coverage
        looked_at = [ref for ref in members if coverage.includes(ref)]
        unsure = coverage.was_blind(looked_at, case.row.relies_on) or coverage.went_wrong(case.story.diagnosis)
        # A member may have broken anew, under another incident. What is older or milder than this one does not count.
        unsure = unsure or any(
            finding.first_seen > case.row.opened_at and worst(finding.severity, case.story.worst) == finding.severity
            for ref in looked_at
            for finding in self._reported[ref]
        )
        return bool(looked_at) and (unsure or not all(map(coverage.is_settled, looked_at)))

    def _has_waited(self, case: Case, well_since: datetime) -> bool:
        wait = wait_of(case, self._change.settings)
        if wait and self._change.looked_at - well_since < wait:
            return False
        deliveries = alerts.latest(self._session, [alerts.identity(each) for each in case.story.alerts]).values()
        now = self._change.now
        return not any(each.firing and now - max(each.received_at, well_since) < ALERT_MAY_LAG for each in deliveries)

    def _look_again(self, case: Case) -> None:
        """Several times in each wait, so that a relapse is seen."""
        row, now, wait = case.row, self._change.now, wait_of(case, self._change.settings)
        due = now + min(max((now - (row.calm_since or now)) / 4, wait / 10, SOONEST), LATEST)
        if row.well_since and row.well_since + wait > now:
            due = min(due, row.well_since + wait)
        row.recheck_at = min(row.recheck_at, due) if row.recheck_at and row.recheck_at > now else due


def _end(case: Case, state: Literal["resolved", "closed"], why: str, *, quietly: bool = False) -> Ended:
    row, threads = case.row, case.row.threads
    row.state, row.closed_at, row.severity, case.story.ended_by = state, utc_now(), case.story.worst, why
    row.threads, row.announce_at, row.recheck_at = {}, None, None
    case.note(row.closed_at, state, why)
    case.save()
    return Ended(row, threads, quietly)


def close(database: Database, settings: Settings, incident_id: str, by: str, note: str) -> Incident | None:
    """On a person's word, for what no run can see to be well. If it is still broken, the next run opens another."""
    with database.holding(IncidentRow.id, incident_id).write("findings") as session:
        if (row := incidents.row_of(session, incident_id)) is None:
            return None
        if row.state == "open":
            close_open(session, settings, row, by, note)
        return incidents.with_timelines(session, [row])[0]


def close_open(session: Session, settings: Settings, row: IncidentRow, by: str, note: str) -> None:
    why = f"{by} closed it{f': {note}' if note else '.'}"
    ours = (FindingRow.incident_id == row.id, FindingRow.state == "open")
    for finding in session.scalars(select(FindingRow).where(*ours)).all():
        close_by_hand(session, finding, by, note)
        with about(cluster=row.cluster, finding=finding.fingerprint, incident=row.id):
            log.info("Closed by %s: %s on %s.", by, finding.cause, diagnosis(finding).subject)
    announce_ends(session, [_end(Case(session, row), "closed", why)], settings)


def lose_sight(session: Session) -> None:
    """Nothing counts as well while the cluster cannot be read."""
    session.execute(update(IncidentRow).where(IncidentRow.state == "open").values(well_since=None))
