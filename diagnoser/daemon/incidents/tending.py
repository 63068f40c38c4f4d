"""Brings the open incidents up to date with one run, after their findings were."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session

from diagnoser.daemon.incidents import kinship
from diagnoser.daemon.incidents.case import Case
from diagnoser.daemon.incidents.ending import Ending
from diagnoser.daemon.incidents.gathering import Cases
from diagnoser.daemon.incidents.severity import severity_of, worst
from diagnoser.daemon.lifecycle.transitions import Transitions
from diagnoser.daemon.notices.announcing import announce_ends, has_news
from diagnoser.daemon.rechecks import SOONEST
from diagnoser.domain import CONFIDENCES, SEVERITIES, Alert, Finding, JournalEntry, Ref
from diagnoser.store import alerts, incidents
from diagnoser.store.findings import diagnosis
from diagnoser.store.journal import MAX_CHANGES_READ
from diagnoser.store.tables import FindingRow, JournalRow
from diagnoser.tools.kubernetes.history import journal_change

CHANGES_BEFORE = timedelta(minutes=30)
MAX_ALERTS = 100


def tend(session: Session, change: Transitions, ignored: Collection[Ref] = ()) -> None:
    """The session holds the topic `findings`."""
    cases = Cases(session, change)
    cases.gather()
    tending, ending = _Tending(session, change), Ending(session, change, ignored)
    for case in cases.by_id.values():
        tending.update(case)
        if not case.findings:
            ending.judge(case)
        if case.row.state == "open":
            tending.plan_notice(case)
    announce_ends(session, ending.ended, change.settings)


class _Tending:
    def __init__(self, session: Session, change: Transitions) -> None:
        self._session = session
        self._change = change
        self._run = change.run
        self._alerts: dict[Ref | None, list[Alert]] = defaultdict(list)
        for alert in self._run.alerts:
            self._alerts[alert.subject].append(alert)
        self._alerted: set[str] = set()

    def update(self, case: Case) -> None:
        seen = any(row.run_id == self._run.id for row in case.findings)
        heard = self._take_alerts(case)
        changed = self._take_changes(case)
        if case.findings and (seen or heard or case.row.id in self._change.incidents_touched):
            self._take_diagnosis(case, [(row, diagnosis(row)) for row in case.findings])
        if seen or heard or changed or case.row.id in self._change.incidents_touched:
            case.save()

    def plan_notice(self, case: Case) -> None:
        row, now, settings = case.row, self._change.now, self._change.settings
        if not any(each.run_id == self._run.id or row.id in self._alerted for each in case.findings):
            return
        if not has_news(row, incidents.view(row), settings):
            row.announce_at = None
        elif row.id in self._alerted:
            row.announce_at, row.from_first_scan = now, False
        elif row.announce_at is None:
            row.announce_at = (now if row.threads else row.opened_at) + settings.notify_after
        if row.announce_at and row.announce_at - now > 2 * SOONEST:
            for finding in case.findings:  # so that nobody is woken for what has healed
                finding.recheck_at = row.announce_at - SOONEST

    def _take_diagnosis(self, case: Case, current: list[tuple[FindingRow, Finding]]) -> None:
        story, row = case.story, case.row

        def rank(pair: tuple[FindingRow, Finding]) -> tuple[object, ...]:
            found = pair[1]
            weight = SEVERITIES.index(found.severity), -len(found.affected), CONFIDENCES.index(found.confidence)
            return found.cause == "unknown", *weight, found.fingerprint != story.diagnosis.fingerprint

        best, lead = min(current, key=rank)
        # An alert that outlasts its cause, or a run that sees less, does not make a known cause unknown.
        # Nor does the moment between two pods of its subject, when all that shows is that nothing answers.
        between_pods = (lead.cause, lead.subject, lead.fixes) == ("dependency.unavailable", story.diagnosis.subject, [])
        if story.diagnosis.cause in ("unknown", lead.cause) or not (lead.cause == "unknown" or between_pods):
            story.diagnosis, story.run = lead, best.run_id
        findings = [finding for _, finding in current]
        story.affected = list(dict.fromkeys(ref for each in findings for ref in kinship.members_of(each)))
        story.affected = [ref for ref in story.affected if ref != story.diagnosis.subject]
        case.add_members([lead.subject, *story.affected])
        labels = [*story.labels, *(each.labels for each in findings)]
        story.labels = list({repr(sorted(each.items())): each for each in labels if each}.values())
        story.owners = list(dict.fromkeys(each.owner for each in (story.diagnosis, *findings) if each.owner))
        row.relies_on = sorted({*row.relies_on, *(need for each, _ in current for need in each.relies_on)})
        row.severity = severity = severity_of(findings, story.alerts, self._change.settings)
        story.worst = worst(story.worst, severity)
        for each, finding in current:
            if finding.change and finding.change.at and finding.change.at > row.opened_at - timedelta(days=1):
                when, what = finding.change.at, finding.change.summary
                case.note(when, "change", what, once=f"{finding.subject} {when}", run=each.run_id)

    def _take_alerts(self, case: Case) -> bool:
        if not self._alerts:
            return False
        story = case.story
        known = {alerts.identity(alert): alert for alert in story.alerts}
        about = (
            [*story.members, *kinship.services_before(story.diagnosis)] if story.diagnosis.severity != "info" else []
        )
        news = {
            alerts.identity(each): each
            for ref in (*about, story.diagnosis.subject)
            for each in self._alerts.get(ref, ())
        }
        news |= {key: alert for key, alert in self._alerts_by_identity.items() if key in known}
        for key, alert in news.items():
            if key not in known and (alert.status != "firing" or len(known) >= MAX_ALERTS):
                continue
            if key not in known or known[key].status != alert.status:
                on = f" on {alert.subject}" if alert.subject else ""
                what = "fired" if alert.status == "firing" else "resolved"
                case.note(self._change.now, "alert", f"{alert.name} {what}{on}.", run=self._run.id)
            known[key] = alert
            if alert.status == "firing":
                self._alerted.add(case.row.id)
        story.alerts = list(known.values())
        return bool(news)

    def _take_changes(self, case: Case) -> bool:
        """Those of its members, and of what its diagnosis names."""
        if not any(not name or f":{name}\n" in case.row.terms for name in self._journal):
            return False
        story, count = case.story, len(case.row.noted)
        members, said = set(story.members), story.diagnosis.summary
        for namespace in {ref.namespace for ref in members} & self._journal.keys():
            for key, entry in self._journal[namespace]:
                named = entry.subject.kind in ("ConfigMap", "Service", "NetworkPolicy") and entry.subject.name in said
                timely = entry.at > case.row.opened_at - CHANGES_BEFORE and key not in case.row.noted
                if timely and (entry.subject in members or named):
                    case.note(entry.at, "change", (change := journal_change(entry)).summary, once=key)
                    latest = story.last_change.at if story.last_change else None
                    if (latest or case.row.opened_at) < entry.at <= (case.row.calm_since or entry.at):
                        story.last_change = change
        return len(case.row.noted) > count

    @cached_property
    def _alerts_by_identity(self) -> dict[str, Alert]:
        return {alerts.identity(alert): alert for alert in self._run.alerts}

    @cached_property
    def _journal(self) -> dict[str, list[tuple[str, JournalEntry]]]:
        lately = select(JournalRow).where(JournalRow.at > self._change.now - CHANGES_BEFORE)
        by_namespace = defaultdict(list)
        for row in self._session.scalars(lately.order_by(JournalRow.at.desc()).limit(MAX_CHANGES_READ)):
            by_namespace[row.namespace].append((row.key, JournalEntry.model_validate_json(row.document)))
        return by_namespace
