"""The fleet's overview, and the checks of its clusters: for the API, the pages and agents alike."""

from collections.abc import Mapping
from typing import get_args

from diagnoser.daemon.check_statuses import CheckStatus, check_statuses
from diagnoser.daemon.outlook import ClusterState, Outlook, outlooks
from diagnoser.daemon.service import Daemon
from diagnoser.store.clusters import Member


def overview(daemon: Daemon, cluster: str | None = None) -> list[Outlook]:
    """The hurt first, then the unseen."""

    def urgency(outlook: Outlook) -> tuple[int, ...]:
        status = outlook.status
        return get_args(ClusterState).index(status.state), *(-count for count in status.incidents.values())

    members = _members(daemon, cluster)
    with daemon.store.database.read() as session:
        return sorted(outlooks(session, members).values(), key=urgency)


def checks_of(daemon: Daemon, cluster: str | None) -> list[CheckStatus]:
    members = _members(daemon, cluster)
    with daemon.store.database.read() as session:
        return check_statuses(session, members)


def _members(daemon: Daemon, cluster: str | None) -> Mapping[str, Member]:
    daemon.fleet.refresh()
    return {name: member for name, member in daemon.fleet.members.items() if name == (cluster or name)}
