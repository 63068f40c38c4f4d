"""Gives each newly opened finding an incident: that of the outage which it is a part of, or a new one."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from datetime import timedelta
from functools import cached_property

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from diagnoser.daemon.incidents import kinship
from diagnoser.daemon.incidents.case import Case
from diagnoser.daemon.incidents.severity import worst
from diagnoser.daemon.lifecycle.transitions import Opening, Transitions
from diagnoser.domain import Finding, new_id
from diagnoser.store import feedback, incidents, mutes
from diagnoser.store.tables import FindingRow, IncidentRow
from diagnoser.store.views import Earlier, Story

TOGETHER = timedelta(minutes=5)
"""Two lasting faults of one object are one outage only if they began this close: an old silence must hide nothing."""
SPREADS_WITHIN = timedelta(hours=1)
"""A shared fault reaches each workload only when that next needs it."""
RELAPSE = timedelta(minutes=10)
"""Trouble that returns this soon after its end was flapping, and its new incident waits longer to end."""
MAX_SIMILAR = 5


class Cases:
    """The open incidents. The session holds the topic `findings`."""

    def __init__(self, session: Session, change: Transitions) -> None:
        self._session = session
        self._change = change
        rows = select(IncidentRow).where(IncidentRow.state == "open").options(undefer(IncidentRow.document))
        self.by_id = {row.id: Case(session, row) for row in session.scalars(rows.order_by(IncidentRow.opened_at))}
        self._reported = {finding.fingerprint for finding in change.run.findings}
        self._index: dict[Hashable, dict[str, Case]] = defaultdict(dict)
        for case in self.by_id.values() if change.opened else ():
            self._enter(case, case.story.diagnosis)
        opening = {each.row for each in change.opened}
        for row in session.scalars(select(FindingRow).where(FindingRow.state == "open")):
            if row not in opening and row.incident_id in self.by_id:
                self.by_id[row.incident_id].findings.append(row)

    def gather(self) -> None:
        # What has a cause goes first, so that what has none can join it.
        for opening in sorted(self._change.opened, key=lambda each: each.finding.cause == "unknown"):
            self._join(self._home(opening) or self._open(opening), opening)
        for old, successor in self._change.superseded:
            left, joined = self.by_id.get(old.incident_id or ""), self.by_id.get(successor.incident_id or "")
            if left and joined and left is not joined and not left.findings:
                self._merge(*sorted((joined, left), key=self._claim_to_survive))

    def _home(self, opening: Opening) -> Case | None:
        replaced = (old for old, successor in self._change.superseded if successor is opening.row)
        own = [self.by_id[row.incident_id] for row in (opening.row, *replaced) if row.incident_id in self.by_id]
        return min(own or self._kin(opening.finding), key=self._claim_to_survive, default=None)

    def _kin(self, new: Finding) -> Iterator[Case]:
        now = self._change.now
        near = self._index[new.subject] | {
            key: case for ref in new.involved for key, case in self._index["subject", ref].items()
        }
        for case in near.values():
            # While what it had found does not show, the new finding may be another view of the same outage.
            in_sight = any(row.fingerprint in self._reported for row in case.findings)
            if self._is_alike_in_weight(case, new) and (not in_sight or now - case.row.opened_at < TOGETHER):
                yield case
        if new.cause == "unknown":
            yield from (case for case in self._index["before", new.subject].values() if case.row.severity != "info")
        if culprit := kinship.culprit(new):
            blaming = self._index[culprit].values()
            yield from (case for case in blaming if now - case.row.opened_at < SPREADS_WITHIN)

    def _is_alike_in_weight(self, case: Case, new: Finding) -> bool:
        """A remark neither keeps an outage open nor lends it its silence."""
        return (worst(case.story.worst, case.story.diagnosis.severity) == "info") == (new.severity == "info")

    def _claim_to_survive(self, case: Case) -> tuple[object, ...]:
        """Least first. A thread that people follow goes on, and one that was silenced must not hush another."""
        row, muted = case.row, bool(mutes.silence(case.row, self._change.now))
        return not row.threads, muted == bool(row.threads), row.opened_at

    def _open(self, opening: Opening) -> Case:
        finding, now, change = opening.finding, self._change.now, self._change
        involved = finding.involved
        fired = (each.starts_at for each in change.run.alerts if each.status == "firing" and each.subject in involved)
        row = IncidentRow(
            id=new_id()[:16],
            cluster=change.settings.cluster_name,
            state="open",
            severity=finding.severity,
            began_at=min([change.looked_at, *filter(None, fired)]),
            opened_at=opening.row.first_seen,
            lull_seconds=0,
            relies_on=[],
            noted=[],
            threads={},
            from_first_scan=change.is_first_scan,
        )
        story = Story(diagnosis=finding, run=change.run.id, similar=self._similar(opening))
        if opening.is_recurrence and opening.ended_before:
            mutes.copy(opening.row, row)
            earlier = self._past[_place(opening.row)].get(opening.row.incident_id)
            if earlier and earlier.state == "resolved" and now - (earlier.closed_at or now) < RELAPSE:
                row.lull_seconds = int((now - opening.ended_before).total_seconds())
        case = self.by_id[row.id] = Case(self._session, row, story)
        case.save()
        self._session.add(row)
        case.note(row.opened_at, "opened", finding.summary, once=finding.fingerprint, **self._links(finding))
        if silence := mutes.silence(row, now):
            case.note(now, "silenced", "The same trouble was silenced before.", by=silence.by)
        return case

    def _join(self, case: Case, opening: Opening) -> None:
        row, finding, now = opening.row, opening.finding, self._change.now
        if not case.findings and case.row.calm_since:
            case.row.lull_seconds = max(case.row.lull_seconds, int((now - case.row.calm_since).total_seconds()))
            case.note(now, "relapsed", finding.summary, **self._links(finding))
        case.row.calm_since = case.row.well_since = case.row.recheck_at = None
        case.note(now, "diagnosed", finding.summary, once=finding.fingerprint, **self._links(finding))
        if finding.cause != "unknown":
            case.row.diagnosed_at = case.row.diagnosed_at or now
        row.incident_id = case.row.id
        mutes.copy(case.row, row)
        case.findings.append(row)
        case.story.findings = list(dict.fromkeys([*case.story.findings, finding.fingerprint]))
        case.story.causes = list(dict.fromkeys([*case.story.causes, finding.cause]))
        case.story.owners = list(dict.fromkeys(filter(None, [*case.story.owners, finding.owner])))
        case.add_members(kinship.members_of(finding))
        self._enter(case, finding)

    def _merge(self, survivor: Case, other: Case) -> None:
        now, kept, gone = self._change.now, survivor.row, other.row
        if not kept.threads and not (mutes.silence(kept, now) or mutes.acknowledgement(kept, now)):
            mutes.copy(gone, kept)
        for channel, thread in gone.threads.items():
            ours = kept.threads.get(channel, thread)
            kept.threads = kept.threads | {channel: ours | {"keys": list(dict.fromkeys(ours["keys"] + thread["keys"]))}}
        kept.opened_at, kept.lull_seconds = (
            min(kept.opened_at, gone.opened_at),
            max(kept.lull_seconds, gone.lull_seconds),
        )
        kept.began_at = kept.began_at and min(kept.began_at, gone.began_at or kept.began_at)
        kept.diagnosed_at = min(filter(None, (kept.diagnosed_at, gone.diagnosed_at)), default=None)
        kept.calm_since = kept.well_since = None
        feedback.hand_over(self._session, gone.id, kept.id)
        for row in self._session.scalars(select(FindingRow).where(FindingRow.incident_id == gone.id)).all():
            row.incident_id = kept.id
            mutes.copy(kept, row)
        survivor.findings += other.findings
        survivor.story.findings = list(dict.fromkeys(survivor.story.findings + other.story.findings))
        survivor.story.causes = list(dict.fromkeys(survivor.story.causes + other.story.causes))
        survivor.story.alerts += [each for each in other.story.alerts if each not in survivor.story.alerts]
        survivor.add_members(other.story.members)
        survivor.note(now, "merged", f"Took in {other.story.title}, which is the same outage.", incident=gone.id)
        other.note(now, "merged", "It is a part of another incident.", incident=kept.id)
        gone.state, gone.closed_at, gone.merged_into = "merged", now, kept.id
        gone.threads, gone.announce_at, gone.recheck_at = {}, None, None
        other.save()
        del self.by_id[gone.id]

    def _enter(self, case: Case, finding: Finding) -> None:
        before = (("before", ref) for ref in (*case.story.members, *kinship.services_before(finding)))
        keys: list[Hashable] = [*case.story.members, ("subject", finding.subject), *before, kinship.culprit(finding)]
        for key in keys:
            self._index[key][case.row.id] = case

    def _similar(self, opening: Opening) -> list[Earlier]:
        """The latest of its subject, those with the same cause first. Each knows those before itself."""
        finding, rows = opening.finding, self._past[_place(opening.row)].values()
        ended = [incidents.view(row) for row in rows if row.state in ("resolved", "closed")]
        earlier = {each.id: each for incident in ended for each in incident.similar}
        earlier |= {each.id: Earlier.model_validate(each, from_attributes=True) for each in ended}
        latest = sorted(earlier.values(), key=lambda each: (finding.cause in each.causes, each.closed_at), reverse=True)
        return latest[:MAX_SIMILAR]

    @cached_property
    def _past(self) -> dict[Hashable, dict[str | None, IncidentRow]]:
        """The last incident of each finding of the subjects that now have a new one."""
        names = {each.row.name for each in self._change.opened}
        theirs = select(FindingRow, IncidentRow).join(IncidentRow, IncidentRow.id == FindingRow.incident_id)
        theirs = theirs.where(FindingRow.name.in_(names)).options(undefer(IncidentRow.document))
        past: dict[Hashable, dict[str | None, IncidentRow]] = defaultdict(dict)
        for finding, incident in self._session.execute(theirs):
            past[_place(finding)][incident.id] = incident
        return past

    def _links(self, finding: Finding) -> dict[str, str]:
        return {"run": self._change.run.id, "finding": finding.fingerprint}


def _place(row: FindingRow) -> Hashable:
    return row.kind, row.namespace, row.name
