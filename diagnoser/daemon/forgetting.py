"""Takes a cluster that is gone off the overview. Nothing does so unasked: silence may be an outage."""

from sqlalchemy import select, update

from diagnoser.daemon.incidents.ending import close_open
from diagnoser.daemon.service import Daemon
from diagnoser.domain import utc_now
from diagnoser.errors import UsageError
from diagnoser.store import clusters, runs
from diagnoser.store.tables import IncidentRow, NoticeRow, RunRow


def forget(daemon: Daemon, name: str, by: str) -> bool:
    """Closes its incidents and fails its waiting runs; its history stays. False if there is no such cluster."""
    daemon.fleet.refresh()
    if (member := daemon.fleet.members.get(name)) is None:
        return False
    if name in daemon.clusters or (member.is_tended and not daemon.store.database.file):
        raise UsageError("a daemon still works that cluster; take it out of the settings, and wait a minute")
    with daemon.store.database.of(name).write("findings", "notices", "queue") as session:
        for incident in session.scalars(select(IncidentRow).where(IncidentRow.state == "open")).all():
            close_open(session, daemon.settings, incident, by, "its cluster is no longer followed.")
        for row in session.scalars(select(RunRow).where(RunRow.status.in_(runs.UNFINISHED))).all():
            runs.amend(row, status="failed", finished_at=utc_now(), answer="Its cluster is no longer followed.")
        unsent = update(NoticeRow).where(NoticeRow.sent_at.is_(None))
        session.execute(unsent.values(cluster=next(iter(daemon.clusters))))  # a daemon sends only its own clusters'
        clusters.remove(session, name)
    daemon.fleet.refresh()
    return True
