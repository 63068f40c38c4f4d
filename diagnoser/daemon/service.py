"""The daemon's parts, put together."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from diagnoser.cluster.reader import Reader
from diagnoser.daemon import rechecks
from diagnoser.daemon.alerts.intake import Intake
from diagnoser.daemon.alerts.strays import take_in_strays
from diagnoser.daemon.attempt import Diagnose
from diagnoser.daemon.background import Background
from diagnoser.daemon.dispatch import dispatcher_for
from diagnoser.daemon.fleet import Fleet, connect_all
from diagnoser.daemon.logs import Presence
from diagnoser.daemon.metrics import Metrics
from diagnoser.daemon.notes import redact_notes_again
from diagnoser.daemon.notices.announcing import announce_due
from diagnoser.daemon.notices.channels import check_channel
from diagnoser.daemon.notices.delivery import Delivery
from diagnoser.daemon.sources import PROBE_SECONDS, probes_of
from diagnoser.daemon.worker import Worker
from diagnoser.daemon.worker_processes import WorkerProcesses, shares_of
from diagnoser.domain import Run, utc_now
from diagnoser.errors import UsageError
from diagnoser.settings import Settings
from diagnoser.settings.daemon import MAX_QUESTION_CHARACTERS
from diagnoser.store import Store, queue, runs
from diagnoser.store.clusters import TENDED_EVERY
from diagnoser.store.database import DatabaseError
from diagnoser.store.retention import prune
from diagnoser.store.schema import migrate

DRAIN_SECONDS = 20
"""Kubernetes waits 30 s after SIGTERM by default."""
_NAMESPACE = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")

log = logging.getLogger(__name__)


def refuse_unworkable(settings: Settings) -> None:
    if not settings.playbooks and not settings.model.configured:
        raise UsageError("playbooks is false and no model is configured, so nothing could find a cause.")
    for name, channel in settings.notices.items():
        check_channel(name, channel)


class Daemon:
    """Once made, it has a database at the current schema, and can queue runs. `start` sets it to work."""

    def __init__(
        self, settings: Settings, diagnose: Diagnose, readers: Mapping[str, Reader] | None = None, *, fork: bool = False
    ) -> None:
        """With `fork` the workers get processes of their own, and no thread may be running before `start`."""
        refuse_unworkable(settings)
        readers = readers or connect_all(settings)
        self.settings = settings
        self.stopping = False
        self.store = Store(settings)
        self.fleet = Fleet(settings, self.store, readers)
        self.clusters = self.fleet.worked
        self.redact = self.fleet.redact
        self.metrics = Metrics(settings, self.store.database, self.fleet)
        self.background = Background()
        self.intake = Intake(settings, self.store, self.fleet, self.metrics)
        self._own = self.store.of(*self.clusters)
        self._database = Presence(self.store.database.name)
        worked = list(self.clusters.values())
        shares = shares_of(worked) if fork else [worked]
        make = partial(Worker, diagnose, dispatcher_for(self.store, shares))
        self.worker = WorkerProcesses(make, shares, self.metrics) if fork else make(worked, self.metrics.run_finished)
        migrate(self.store.database)
        with suppress(DatabaseError):  # a full disk must not stop the daemon that would prune it
            self.fleet.tend()

    def start(self) -> None:
        settings, background = self.settings, self.background
        self.store.database.close()  # a connection must not cross a fork
        self.worker.start()
        background.thread("intake", self.intake.serve)
        for cluster in self.clusters.values():
            cluster.schedules.start(background)
        background.chore("fleet", TENDED_EVERY.total_seconds(), self._tend)
        background.chore("rechecks", 1, self._queue_rechecks)
        background.chore("announcements", 1, lambda: announce_due(self._own.database, settings))
        for name in settings.notices:
            delivery = Delivery(name, settings, self._own.database, self.metrics, self.redact)
            background.chore(f"notices to {name}", 1, delivery.send_due)
        background.chore("retention", 30, self._prune)
        background.chore("sources", PROBE_SECONDS, probes_of(settings))
        background.start()

    def stop(self, seconds: float = DRAIN_SECONDS) -> bool:
        """Lets the runs under way finish; unsent notices stay in the outbox. False if a worker did not end well."""
        self.stopping = True
        self.intake.stop()
        ended_well = self.worker.stop(seconds)
        self.background.stop()
        self.store.database.close()
        return ended_well

    def dead(self) -> list[str]:
        """The background tasks that have died or are stuck."""
        return [*self.background.dead(), *self.worker.dead()]

    def ask(
        self,
        question: str | None,
        namespace: str | None,
        by: str,
        follows: str | None = None,
        *,
        cluster: str | None = None,
        once: bool = False,
    ) -> str:
        """Queues a question, or without one a scan. Returns the run's id. With `once`, a double click gets one run."""
        question, namespace = (question or "").strip(), (namespace or "").strip()
        if len(question) > MAX_QUESTION_CHARACTERS:
            raise UsageError(f"the question is longer than {MAX_QUESTION_CHARACTERS} characters")
        if namespace and not _NAMESPACE.fullmatch(namespace):
            raise UsageError("namespace should be a namespace's name: lower-case letters, digits and hyphens")
        cluster, profile = self.fleet.choose(self._cluster_of(follows, cluster) if follows else cluster)
        if not self.fleet.is_worked(cluster):
            raise UsageError(f"no daemon works the cluster {cluster} at present")
        if namespace and profile.namespaces and namespace not in profile.namespaces:
            raise UsageError(f"this daemon diagnoses only the namespaces {', '.join(profile.namespaces)}")
        run = Run(
            cluster=cluster,
            trigger="api",
            question=self.redact(question) or None,
            namespaces=[namespace] if namespace else profile.namespaces,
            requested_by=self.redact(by),
        )
        store = self.store.of(cluster)
        with store.database.write("queue") as session:
            if once and (twin := queue.twin_of(session, run, follows or None)):
                return twin
            return store.queue.add(session, run, follows=follows or None).id

    def _cluster_of(self, earlier: str, named: str | None) -> str:
        with self.store.database.read() as session:
            row = runs.row_of(session, earlier)
        if row is None or (named and named != row.cluster):
            raise UsageError("follows should be the id of an earlier run, of the same cluster")
        return row.cluster

    def _tend(self) -> None:
        try:
            self.fleet.tend()
            take_in_strays(self._own, {name: each.settings.namespaces for name, each in self.clusters.items()})
            if self.fleet.others:
                redact_notes_again(self._own.database, self.redact)
        except DatabaseError as error:
            self._database.lost(str(error))
        else:
            self._database.present()

    def _queue_rechecks(self) -> None:
        for name in rechecks.clusters_due(self._own.database):
            try:
                self.clusters[name].rechecks.queue_due()
            except queue.QueueFull as error:
                self.background.complain(error)

    def _prune(self) -> None:
        # SQLite has no other daemon, so what it holds of other clusters is only history.
        spared = () if self.store.database.file else list(self.fleet.others)
        prune(self.store.database, self.settings.retention, utc_now(), spared=spared)
