"""The half of the daemon that reads clusters: their watches, and their runs."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from diagnoser.daemon.attempt import Diagnose
from diagnoser.daemon.background import Background
from diagnoser.daemon.dispatch import Dispatcher
from diagnoser.daemon.fleet import Cluster
from diagnoser.daemon.heaps import trim_heaps
from diagnoser.daemon.metrics import RunCount
from diagnoser.daemon.runner import Runner
from diagnoser.daemon.turnstile import Turnstile
from diagnoser.daemon.watch.debounce import Debouncer

if TYPE_CHECKING:
    from diagnoser.cluster.live.watch import WatchingReader

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        diagnose: Diagnose,
        dispatcher: Dispatcher,
        clusters: Sequence[Cluster],
        count: Callable[[RunCount], None],
    ) -> None:
        self._background = Background()
        self._dispatcher = dispatcher
        self._watches: dict[str, tuple[WatchingReader, Debouncer]] = {}
        self.scans = Turnstile()
        self.runners: dict[str, Runner] = {}
        for cluster in clusters:
            debouncer = Debouncer(cluster.settings, cluster.store, cluster.rechecks)
            if watch := _watching(cluster, debouncer):
                self._watches[cluster.name] = watch, debouncer
            self.runners[cluster.name] = Runner(cluster, watch or cluster.reader, diagnose, count, self.scans)

    def start(self) -> None:
        for name, (watch, debouncer) in self._watches.items():
            watch.start()
            self._background.expect(f"watch of {name}", partial(getattr, watch, "alive"))
            self._background.chore(f"changes in {name}", 1, partial(_flush, watch, debouncer))
        self._dispatcher.start(self.runners, self._background)
        self._background.chore("heaps", 5, trim_heaps)
        self._background.start()

    def stop(self, seconds: float) -> bool:
        """Lets the runs under way finish. False if some had to be handed back, and their threads still run."""
        drained = self._dispatcher.drain(seconds)
        self._background.stop()
        if not drained:
            log.warning("Runs were still going after %d s. They are queued again.", seconds)
            for runner in self.runners.values():
                runner.hand_back()
        with ThreadPoolExecutor(len(self.runners)) as pool:  # each may wait a moment for a cluster that hangs
            for watch, _ in self._watches.values():
                pool.submit(watch.stop)
        return drained

    def dead(self) -> list[str]:
        return self._background.dead()


def _flush(watch: "WatchingReader", debouncer: Debouncer) -> None:
    debouncer.note_contact(watch.is_in_contact)
    debouncer.flush()


def _watching(cluster: Cluster, debouncer: Debouncer) -> "WatchingReader | None":
    settings, reader = cluster.settings, cluster.reader
    if not settings.watch or settings.snapshot:
        return None
    from diagnoser.cluster.live import LiveReader
    from diagnoser.cluster.live.watch import WatchingReader

    if not isinstance(reader, LiveReader):
        return None
    return WatchingReader(reader, settings.namespaces, debouncer.on_change, cluster.delay.total_seconds())
