"""Second looks: at what may be over or is about to be announced, and at a cluster that could not be read."""

from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import select

from diagnoser.daemon import lanes
from diagnoser.daemon.lifecycle.coverage import to_recheck
from diagnoser.domain import Ref, Run, utc_now
from diagnoser.settings import Settings
from diagnoser.store import Store, values
from diagnoser.store.database import Database
from diagnoser.store.findings import diagnosis
from diagnoser.store.incidents import story
from diagnoser.store.queue import last_in_lane
from diagnoser.store.runs import UNFINISHED
from diagnoser.store.tables import FindingRow, IncidentRow
from diagnoser.store.views import Outage

LANE = "recheck"
SOONEST, LATEST = timedelta(seconds=15), timedelta(minutes=10)
SPACING = timedelta(seconds=5)
AFTER_RECOVERY = timedelta(seconds=3)
RETRY_CLUSTER_AFTER = timedelta(seconds=30)


def clusters_due(database: Database) -> set[str]:
    """Those that may need a second look: a few queries for all, where `queue_due` takes a few for each."""
    now = utc_now()
    with database.read() as session:
        findings = session.scalars(select(FindingRow.cluster).where(FindingRow.recheck_at <= now)).all()
        incidents = session.scalars(select(IncidentRow.cluster).where(IncidentRow.recheck_at <= now)).all()
        outages = values.of_each(session, values.OUTAGE, Outage)
    return {*findings, *incidents, *(name for name, each in outages.items() if _is_worth_retrying(each))}


def _is_worth_retrying(outage: Outage) -> bool:
    return utc_now() - outage.last_tried >= RETRY_CLUSTER_AFTER


class Rechecks:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store

    def queue_due(self) -> None:
        now = utc_now()
        findings = select(FindingRow).where(FindingRow.recheck_at <= now)
        incidents = select(IncidentRow).where(IncidentRow.recheck_at <= now)
        with self._store.database.read() as session:
            outage = values.get_model(session, values.OUTAGE, Outage)
            last = last_in_lane(session, LANE)
            if outage:
                is_time = _is_worth_retrying(outage)
            else:
                is_time = bool(session.scalar(findings.limit(1)) or session.scalar(incidents.limit(1)))
            if not is_time or (last and last.status in UNFINISHED):
                return
        with self._store.database.write("findings", "queue") as session:
            refs: list[Ref] = []
            for finding in [] if outage else session.scalars(findings).all():
                refs += to_recheck(diagnosis(finding))
                finding.recheck_at = None
            for incident in [] if outage else session.scalars(incidents).all():
                refs += story(incident).members
                incident.recheck_at = now + LATEST  # the run sets it anew, unless it fails
            subjects = dict.fromkeys(ref for ref in refs if (ref.group, ref.kind) != ("", "Cluster"))
            if refs or outage:  # with no subject, or too many, it is a scan
                run = Run(
                    cluster=self._settings.cluster_name,
                    trigger="schedule",
                    namespaces=self._settings.namespaces,
                    subjects=list(subjects),
                    requested_by="recheck",
                )
                lanes.merge(session, self._store.queue, LANE, run, wait=timedelta(0), spacing=SPACING)

    def after_recovery(self, recovered: Collection[Ref]) -> None:
        """Brings forward the next look at the open findings that these objects have a part in."""
        soon = utc_now() + AFTER_RECOVERY
        with self._store.database.write("findings") as session:
            for row in session.scalars(select(FindingRow).where(FindingRow.state == "open")):
                if not diagnosis(row).involved.isdisjoint(recovered):
                    row.recheck_at = min(row.recheck_at or soon, soon)
