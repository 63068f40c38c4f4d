"""The clusters that this daemon works, among all that its database holds. A lone cluster is a fleet of one."""

from collections.abc import Mapping
from datetime import timedelta
from itertools import permutations

from diagnoser.cluster.connect import connect
from diagnoser.cluster.reader import Reader
from diagnoser.daemon.rechecks import Rechecks
from diagnoser.daemon.schedules import Schedules, listed_checks
from diagnoser.domain import utc_now
from diagnoser.errors import DiagnoserError, UsageError
from diagnoser.phrases import listed
from diagnoser.redaction import redact_with_all
from diagnoser.settings import Settings
from diagnoser.store import Store, clusters
from diagnoser.store.clusters import Member, Profile

STAGGER = timedelta(seconds=0.6)
"""From one cluster to the next, for scheduled runs and first lists. All at once, they would hold up an alert's run."""


class Cluster:
    """One that this daemon works. Its parts see nothing of any other."""

    def __init__(self, settings: Settings, store: Store, reader: Reader, delay: timedelta) -> None:
        self.name = settings.cluster_name
        self.settings = settings
        self.store = store.of(self.name)
        self.reader = reader
        self.delay = delay
        self.schedules = Schedules(settings, self.store, reader.redactor, delay)
        self.rechecks = Rechecks(settings, self.store)
        self.dead_man_peers: list[str] = []
        """The others that have its `dead_man_url`."""
        self.profile = Profile(
            namespaces=settings.namespaces,
            checks=listed_checks(settings, reader.redactor),
            keeps_journal=settings.watch and not settings.snapshot,
        )


class Fleet:
    def __init__(self, settings: Settings, store: Store, readers: Mapping[str, Reader]) -> None:
        self._settings = settings
        self._store = store
        self.worked = {
            name: Cluster(own, store, readers[name], position * STAGGER)
            for position, (name, own) in enumerate(settings.by_cluster().items())
        }
        for cluster, other in permutations(self.worked.values(), 2):
            if cluster.settings.dead_man_url and cluster.settings.dead_man_url == other.settings.dead_man_url:
                cluster.dead_man_peers.append(other.name)
        names = list(self.worked)
        self.home = names[0] if len(names) == 1 else settings.cluster_name if settings.cluster_name in names else None
        """The one that is meant where none is named."""
        self.others: dict[str, Member] = {}
        """Those that other daemons work, or once did; as of the last `tend`."""

    @property
    def members(self) -> dict[str, Member]:
        """All, by name."""
        own = {name: Member(cluster.profile, utc_now()) for name, cluster in self.worked.items()}
        return dict(sorted((self.others | own).items()))

    @property
    def is_lone(self) -> bool:
        return not (self._settings.clusters or self.others)

    @property
    def works_beside_others(self) -> bool:
        """Unlike `is_lone`, it does not count those that are only history."""
        return bool(self._settings.clusters) or any(member.is_tended for member in self.others.values())

    def is_worked(self, name: str) -> bool:
        return name in self.worked or (name in self.others and self.others[name].is_tended)

    def profile(self, name: str) -> Profile | None:
        member = self.worked.get(name) or self.others.get(name)
        return member.profile if member else None

    def settings_of(self, name: str) -> Settings:
        """For another daemon's cluster, or a forgotten one, as much as is known here."""
        if own := self.worked.get(name):
            return own.settings
        known = {"cluster_name": name, "namespaces": (self.profile(name) or Profile()).namespaces, "clusters": {}}
        return self._settings.model_copy(update=known)

    def tend(self) -> None:
        """Says that our clusters are looked after, and learns of the others."""
        self.refresh()
        with self._store.database.write() as session:
            clusters.tend(session, {name: cluster.profile for name, cluster in self.worked.items()})

    def refresh(self) -> None:
        with self._store.database.read() as session:
            self.others = {name: each for name, each in clusters.members(session).items() if name not in self.worked}
        if self.works_beside_others:
            for cluster in self.worked.values():
                name_context(cluster.reader, cluster.name)

    def choose(self, name: str | None) -> tuple[str, Profile]:
        """The cluster that a request is about. Raises UsageError unless that is plain."""
        name = name or self.home or ""
        if name not in self.worked:
            self.refresh()
        if (profile := self.profile(name)) is None:
            problem = "there is no such cluster" if name else "name the cluster"
            raise UsageError(f"{problem}; the clusters are {listed(self.members, 20)}")
        return name, profile

    def redact(self, text: str) -> str:
        """For text that may be about any of them."""
        return redact_with_all([cluster.reader.redactor for cluster in self.worked.values()], text)


def connect_all(settings: Settings) -> dict[str, Reader]:
    """Sends nothing, so a cluster that is down stops no other."""
    readers = {}
    for name, own in settings.by_cluster().items():
        try:
            readers[name] = connect(own)
        except DiagnoserError as error:
            if settings.clusters:
                raise UsageError(f"clusters.{name}: {error}") from None
            raise
    return readers


def name_context(reader: Reader, cluster: str) -> None:
    """Among several clusters, a command that named none would act on whichever a shell points at."""
    if not reader.origin.context:
        reader.origin = reader.origin._replace(context=cluster)
