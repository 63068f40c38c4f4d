"""The gauges of /metrics. They are read from the database at each scrape, so all daemons on it agree."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from diagnoser.daemon.fleet import Fleet
from diagnoser.daemon.outlook import ClusterStatus, outlooks
from diagnoser.domain import utc_now
from diagnoser.settings import Settings
from diagnoser.store import checks, space, track_record
from diagnoser.store.clusters import Member
from diagnoser.store.database import Database, DatabaseError
from diagnoser.store.tables import FindingRow, NoticeRow, RunRow

MAX_FINDING_SERIES = 500
MAX_BLIND_SPOT_SERIES = 100


def gauge(
    name: str, description: str, labels: Iterable[str], series: Iterable[tuple[object, ...]]
) -> GaugeMetricFamily:
    """Each series is its cluster, its other labels and its value."""
    family = GaugeMetricFamily(f"diagnoser_{name}", description, labels=("cluster", *labels))
    for *label_values, value in series:
        family.add_metric(list(map(str, label_values)), float(value))  # type: ignore[arg-type]
    return family


class StoredState(Collector):
    def __init__(self, settings: Settings, database: Database, fleet: Fleet) -> None:
        self._settings = settings
        self._database = database
        self._fleet = fleet

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauges, usable, members = [], False, self._fleet.members
        with suppress(DatabaseError):
            with self._database.read() as session:
                gauges = [
                    *_findings(session),
                    *_clusters([each.status for each in outlooks(session, members).values()]),
                    *_checks(session, members),
                    *_queues(session, members),
                    self._outbox(session),
                    *_track_record(session),
                ]
            space.check_writable(self._database)
            usable = True
        ours = ((name, usable) for name in self._fleet.worked)
        yield gauge("database_up", "Whether this replica can read and write the database.", (), ours)
        yield from gauges

    def _outbox(self, session: Session) -> GaugeMetricFamily:
        pending = Counter({(name, channel): 0 for name in self._fleet.worked for channel in self._settings.notices})
        keys = (NoticeRow.cluster, NoticeRow.channel)
        unsent = select(*keys, func.count()).where(NoticeRow.sent_at.is_(None)).group_by(*keys)
        for cluster, channel, count in session.execute(unsent):
            if (cluster, channel) in pending:
                pending[cluster, channel] = count
        return gauge("notices_pending", "Notices in the outbox.", ["channel"], ((*k, n) for k, n in pending.items()))


def _findings(session: Session) -> Iterator[GaugeMetricFamily]:
    row, is_open, now = FindingRow, FindingRow.state == "open", utc_now()
    columns = (row.cluster, row.fingerprint, row.cause, row.severity, row.kind, row.namespace, row.name)
    query = select(*columns, row.silenced_until).where(is_open).order_by(row.position).limit(MAX_FINDING_SERIES)
    worst = session.execute(query).all()
    yield gauge(
        "finding_open",
        f"1 for each open finding, up to the worst {MAX_FINDING_SERIES}.",
        ("fingerprint", "cause", "severity", "object_kind", "object_namespace", "object_name"),
        ((*found[:-1], 1) for found in worst),
    )
    silenced = ((*each[:2], 1) for each in worst if each.silenced_until and each.silenced_until > now)
    yield gauge("finding_silenced", "1 for each open finding that is silenced.", ["fingerprint"], silenced)
    keys = (row.cluster, row.cause, row.severity)
    counts = session.execute(select(*keys, func.count()).where(is_open).group_by(*keys))
    yield gauge("findings", "Open findings.", ("cause", "severity"), map(tuple, counts))


def _clusters(statuses: list[ClusterStatus]) -> Iterator[GaugeMetricFamily]:
    states = ((each.name, each.state, 1) for each in statuses)
    yield gauge("cluster_state", "1 for each cluster's state: well, hurt or unseen.", ["state"], states)
    counts = ((each.name, *pair) for each in statuses for pair in each.incidents.items())
    yield gauge("incidents", "Open incidents.", ["severity"], counts)
    readable = ((each.name, each.outage is None) for each in statuses)
    yield gauge("cluster_readable", "0 if the last run could not read the cluster.", (), readable)
    scans = {each.name: each.last_good_scan for each in statuses}
    ends = ((name, scan.finished_at.timestamp() if scan else 0) for name, scan in scans.items())
    yield gauge("last_good_scan_timestamp_seconds", "When the last good scan ended; 0 before it.", (), ends)
    spots = {name: Counter(spot.what for spot in scan.blind_spots) for name, scan in scans.items() if scan}
    tallies = ((name, *pair) for name, some in spots.items() for pair in some.most_common(MAX_BLIND_SPOT_SERIES))
    yield gauge("blind_spots", "What the last good scan could not see.", ["what"], tallies)


def _checks(session: Session, members: Mapping[str, Member]) -> Iterator[GaugeMetricFamily]:
    clusters_with = defaultdict(set)
    for cluster, member in members.items():
        for check in member.profile.checks:
            clusters_with[check.name].add(cluster)
    latest = {
        (cluster, name): record.latest
        for name, clusters in clusters_with.items()
        for cluster, record in checks.records_by_cluster(session, name).items()
        if record.latest and cluster in clusters
    }
    results = ((*key, spell.result, 1) for key, spell in latest.items())
    yield gauge("check_result", "1 for each check's latest result.", ("check", "result"), results)
    ends = ((*key, spell.until.timestamp()) for key, spell in latest.items())
    yield gauge("check_last_run_timestamp_seconds", "When each check's last run ended.", ["check"], ends)


def _track_record(session: Session) -> Iterator[GaugeMetricFamily]:
    verdicts, times = track_record.verdicts(session), track_record.times(session)
    judged = ((*key, verdict, counts[verdict]) for key, counts in verdicts.items() for verdict in ("right", "wrong"))
    yield gauge("feedback", "Diagnoses that people have judged, by their cause.", ("cause", "verdict"), judged)
    for verb, by_cluster in (("diagnose", times.to_diagnose), ("resolve", times.to_resolve)):
        spreads = {name: track_record.Spread.of(seconds) for name, seconds in by_cluster.items()}
        series = ((name, each, getattr(spread, each)) for name, spread in spreads.items() for each in ("median", "p90"))
        meaning = f"How long it took to {verb} incidents of the last {track_record.WINDOW.days} days."
        yield gauge(f"incident_time_to_{verb}_seconds", meaning, ["statistic"], series)


def _queues(session: Session, members: Mapping[str, Member]) -> Iterator[GaugeMetricFamily]:
    now = utc_now()
    waiting = select(RunRow.cluster, func.count(), func.min(RunRow.due_at)).where(RunRow.status == "queued")
    queues = dict.fromkeys(members, (0, now)) | {
        cluster: (count, oldest) for cluster, count, oldest in session.execute(waiting.group_by(RunRow.cluster))
    }
    yield gauge("queue_depth", "Runs that wait for a worker.", (), ((name, n) for name, (n, _) in queues.items()))
    ages = ((name, max((now - oldest).total_seconds(), 0)) for name, (_, oldest) in queues.items())
    yield gauge("queue_age_seconds", "How long the oldest of the waiting runs has been due.", (), ages)
