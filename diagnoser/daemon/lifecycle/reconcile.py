"""Squares the stored findings with what a run that read the cluster found."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from diagnoser.daemon.lifecycle.coverage import Coverage
from diagnoser.daemon.lifecycle.sight import IS_OUTAGE
from diagnoser.daemon.lifecycle.transitions import Transitions
from diagnoser.daemon.rechecks import LATEST, SOONEST
from diagnoser.domain import SEVERITIES, Finding, Ref
from diagnoser.store import alerts, values
from diagnoser.store.findings import diagnosis
from diagnoser.store.tables import FindingRow

ALERT_LASTS = timedelta(hours=13)
"""A muted alert never sends "resolved"; it just stops. The usual repeat intervals are 4 and 12 hours."""
KNOWN_CAUSE_LASTS = timedelta(minutes=5)
"""For this long, `unknown` does not replace a known cause: the proof comes and goes as containers restart."""
_FULL_SCAN = "full_scan_started"


class Sequel(NamedTuple):
    """What was learnt, after a run, of the open findings that it did not report."""

    ignored: Collection[Ref] = ()
    """The objects that an ignore rule hides from scans."""
    unproven: Mapping[str, str] = {}
    """By fingerprint, what must still be seen before it counts as cured."""
    deleted_jobs: Collection[Ref] = ()


def reconcile(session: Session, change: Transitions, sequel: Sequel) -> None:
    """The session holds the topic `findings`."""
    _Reconciliation(session, change, sequel).apply()


def _is_grave_enough(new: Finding, old: Finding) -> bool:
    """What is merely worth knowing explains no failure."""
    return new.severity != "info" or old.severity == "info"


class _Reconciliation:
    def __init__(self, session: Session, change: Transitions, sequel: Sequel) -> None:
        self.session = session
        self.change = change
        self.sequel = sequel
        self.ignored = sequel.ignored
        self.run = run = change.run
        self.settings = settings = change.settings
        self.coverage = Coverage(run, settings.namespaces)
        ours = select(FindingRow).where(FindingRow.state == "open", ~IS_OUTAGE)  # `sight` looks after that one
        rows = session.scalars(ours).all()
        reported = {finding.fingerprint for finding in run.findings}
        self.open = {row.fingerprint: row for row in rows}
        unreported = ((row, diagnosis(row)) for row in rows if row.fingerprint not in reported)
        self.missing = {row: old for row, old in unreported if not old.check}  # `checks` looks after those
        self.kept: set[FindingRow] = set()
        """Not reported, but a poorer view of each was."""
        self.alerts = {alerts.identity(alert): alert for alert in run.alerts}
        self.firing = self._still_firing({*self.alerts, *(identity for row in rows for identity in row.held_by)})
        # A storm brings hundreds of findings, and webhooks wait for this transaction, so nothing compares all with all.
        self.missing_by_member: dict[Ref, list[FindingRow]] = defaultdict(list)
        for row, old in self.missing.items():
            for ref in old.involved:
                self.missing_by_member[ref].append(row)
        self.firing_by_subject: dict[Ref | None, set[str]] = defaultdict(set)
        for identity in self.firing.intersection(self.alerts):
            self.firing_by_subject[self.alerts[identity].subject].add(identity)
        last_full_scan = values.get(session, _FULL_SCAN)
        self.last_full_scan = datetime.fromisoformat(last_full_scan) if last_full_scan else None

    def apply(self) -> None:
        overtaken = self.last_full_scan is not None and self.last_full_scan > self.change.looked_at
        if overtaken and self.run.is_scan:
            return
        self.change.is_first_scan = self.coverage.is_full_scan and self.last_full_scan is None
        judged_later = self._judged_later()
        seen: dict[Ref, list[tuple[FindingRow, Finding]]] = defaultdict(list)  # by each object involved
        for rank, finding in enumerate(self.run.findings):
            stale = finding.subject in judged_later or finding.check
            row = self.open.get(finding.fingerprint) if stale else self._take(finding, rank)
            if row:
                finding.first_seen, finding.last_seen = row.first_seen, row.last_seen
                self._tie_to_alerts(row, finding)
                for ref in finding.involved:
                    seen[ref].append((row, finding))
        for row, old in list(self.missing.items()):
            if row.judged_at <= self.change.looked_at and row not in self.kept:
                self._judge_missing(row, old, seen[old.subject])
        if self.coverage.is_full_scan:
            values.put(self.session, _FULL_SCAN, self.change.looked_at.isoformat())

    def _take(self, finding: Finding, rank: int) -> FindingRow | None:
        """Opens or confirms it. Returns the row that stands for it."""
        if finding.subject in self.ignored and not self._alerts_about(finding):
            return None  # a question found it; the answer is all that was wanted
        if row := self.open.get(finding.fingerprint):
            old = diagnosis(row)
            if self.coverage.was_blind(old.involved, row.relies_on):  # what it saw before stands
                row.last_seen, row.quiet, row.awaits = self.change.now, False, None
                self._recheck_later(row)
            else:
                self.change.confirm(row, self._with_uncleared_victims(finding, old), rank)
        elif row := self._wider(finding):
            row.quiet = False
        elif row := self._better_known(finding):
            self.kept.add(row)
            row.quiet = False
            self._recheck_later(row)
        else:
            near = self._missing_about(finding.involved)
            predecessors = [row for row, old in near.items() if self._gives_way(row, old, finding)]
            earliest = min(predecessors, key=lambda row: row.first_seen, default=None)
            row = self.open[finding.fingerprint] = self.change.open(finding, rank, earliest)
            for predecessor in predecessors:
                del self.missing[predecessor]
                self.change.supersede(predecessor, row)
        return row

    def _missing_about(self, refs: Iterable[Ref]) -> dict[FindingRow, Finding]:
        rows = (row for ref in refs for row in self.missing_by_member[ref])
        return {row: self.missing[row] for row in rows if row in self.missing}

    def _gives_way(self, row: FindingRow, old: Finding, new: Finding) -> bool:
        """Whether a new finding is another diagnosis of the same trouble."""
        related = old.subject in new.involved or (new.subject in old.involved and self.coverage.includes(old.subject))
        looked = self.coverage.could_see(old, row.relies_on) or old.cause == "unknown"
        return related and looked and _is_grave_enough(new, old) and row.judged_at <= self.change.looked_at

    def _wider(self, part: Finding) -> FindingRow | None:
        """Workloads that fail alike are one finding, though a run about one of them sees only its own part."""
        for row, old in self._missing_about([part.subject]).items():
            if (old.cause, old.variant) == (part.cause, part.variant) and not self.coverage.includes_all_of(old):
                return row
        return None

    def _better_known(self, new: Finding) -> FindingRow | None:
        """Less sight never worsens a diagnosis: blind to the cause, a run sees each victim as a fault of its own."""
        for row, old in self._missing_about([new.subject]).items():
            if old.cause == "unknown" or not _is_grave_enough(old, new):
                continue
            if new.cause == "unknown":
                recent = self.change.now - row.last_seen < KNOWN_CAUSE_LASTS
                if recent or not self.coverage.could_see(old, row.relies_on):
                    return row
            elif new.confidence != "high" and self.coverage.was_blind(old.involved, row.relies_on):
                return row
        return None

    def _judge_missing(self, row: FindingRow, old: Finding, seen: list[tuple[FindingRow, Finding]]) -> None:
        """`seen` are this run's findings that involve its subject."""
        alerted = not self.alerts.keys().isdisjoint(row.held_by)
        if not (self.coverage.includes(old.subject) or alerted) or self.coverage.skipped_machine(old, row.relies_on):
            return
        if unread := self._namespaces_left_out(old):
            if not any(unread.intersection(check.namespaces) for check in self.settings.checks if check.is_scan):
                self.change.let_go(row, "Its namespace is no longer diagnosed; it may still be failing.")
            return
        could_see = self.coverage.could_see(old, row.relies_on)
        for successor, new in seen:
            # A second, lasting fault of the same subject does not explain this one.
            explains = old.cause == "unknown" or (could_see and old.subject != new.subject)
            if explains and _is_grave_enough(new, old) and successor is not row and successor.state == "open":
                self.change.supersede(row, successor)
                return
        if not self.firing.isdisjoint(row.held_by):
            return
        # Only a question or an alert reports what is ignored, so another run's silence is no cure.
        hidden = old.subject in self.ignored and not (self.run.question or self.run.alerts)
        settled = self.coverage.is_settled(old.subject) and not any(self._may_still_hurt(v.ref) for v in old.affected)
        row.awaits = self.sequel.unproven.get(row.fingerprint)
        if could_see and settled and not hidden and old.subject in self.sequel.deleted_jobs:
            self.change.let_go(row, "The Job was deleted, and was never seen to succeed.", quietly=False)
        elif could_see and settled and not hidden and not row.awaits:
            self.change.resolve(row)
        elif old.subject in self.ignored:
            self.change.let_go(row, "An ignore rule covers it; it may still be failing.")
        else:
            row.quiet = (row.quiet or could_see) and not row.awaits
            self._recheck_later(row)

    def _may_still_hurt(self, victim: Ref) -> bool:
        """One that is ignored may never settle."""
        return not self.coverage.is_settled(victim) and victim not in self.ignored

    def _namespaces_left_out(self, old: Finding) -> set[str]:
        """Its namespaces, if this is a full scan whose scope has none of them."""
        namespaces = {ref.namespace for ref in old.involved if ref.namespace}
        left_out = self.coverage.is_full_scan and self.run.namespaces and namespaces.isdisjoint(self.run.namespaces)
        return namespaces if left_out else set()

    def _recheck_later(self, row: FindingRow) -> None:
        wait = min(max((self.change.now - row.last_seen) / 2, SOONEST), LATEST)
        row.recheck_at = min(row.recheck_at or self.change.now + wait, self.change.now + wait)

    def _tie_to_alerts(self, row: FindingRow, finding: Finding) -> None:
        if not (identities := self._alerts_about(finding)):
            return
        # No scan would report these, and its silence must not pass for their end.
        if row.cause == finding.cause and (
            row.cause == "unknown" or finding.source == "model" or finding.subject in self.ignored
        ):
            row.held_by = sorted(identities | self.firing.intersection(row.held_by))

    def _alerts_about(self, finding: Finding) -> set[str]:
        return {identity for ref in finding.involved for identity in self.firing_by_subject[ref]}

    def _with_uncleared_victims(self, finding: Finding, old: Finding) -> Finding:
        """A run about one victim says nothing of the others, nor does a crash loop's quiet moment."""
        involved = finding.involved
        unreported = (victim for victim in old.affected if victim.ref not in involved)
        kept = [each for each in unreported if not self.coverage.includes(each.ref) or self._may_still_hurt(each.ref)]
        if not kept:
            return finding
        severity = min(finding.severity, old.severity, key=SEVERITIES.index)
        return finding.model_copy(update={"affected": finding.affected + kept, "severity": severity})

    def _judged_later(self) -> set[Ref]:
        rows = self.session.scalars(select(FindingRow).where(FindingRow.judged_at > self.change.looked_at))
        return {diagnosis(row).subject for row in rows}

    def _still_firing(self, identities: set[str]) -> set[str]:
        deliveries = alerts.latest(self.session, identities).values()
        return {
            last.identity for last in deliveries if last.firing and self.change.now - last.received_at < ALERT_LASTS
        }
