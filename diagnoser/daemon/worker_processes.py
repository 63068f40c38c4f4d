"""Runs the workers in processes of their own, since a scan that shared the interpreter would hold up every request.

The halves meet in the database. A pipe to each process carries only the order to stop, and what is never stored.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import NamedTuple

from diagnoser.daemon.background import STUCK_AFTER_SECONDS
from diagnoser.daemon.fleet import Cluster
from diagnoser.daemon.metrics import Metrics, RunCount
from diagnoser.daemon.worker import Worker

MakeWorker = Callable[[Sequence[Cluster], Callable[[RunCount], None]], Worker]

MAX_PROCESSES = 4
"""Each costs its own caches and connections. Past this many clusters, some share an interpreter."""
_REPORT_SECONDS = 0.25
_LEAVE_SECONDS = 4
"""After the drain, for handing back runs and ending the watches."""

log = logging.getLogger(__name__)


def shares_of(clusters: Sequence[Cluster]) -> list[list[Cluster]]:
    """The clusters of each process."""
    return [list(clusters[first::MAX_PROCESSES]) for first in range(min(len(clusters), MAX_PROCESSES))]


class _Report(NamedTuple):
    dead: list[str]
    finished: list[RunCount]
    secrets: dict[str, list[str]]
    """By cluster, the values met in specs, whenever there are new ones: an alert or a question may repeat them."""


class WorkerProcesses:
    """Start it before any thread, and with no database connection open: it forks."""

    def __init__(self, make_worker: MakeWorker, shares: Sequence[Sequence[Cluster]], metrics: Metrics) -> None:
        self._metrics = metrics
        self._children = [_Child(make_worker, share, metrics) for share in shares]

    def start(self) -> None:
        self._metrics.include_processes("diagnoser_worker", [child.fork() for child in self._children])
        for child in self._children:
            child.listener.start()

    def stop(self, seconds: float) -> bool:
        """False if any did not end of its own accord."""
        for child in self._children:
            child.order_to_stop(seconds)
        deadline = time.monotonic() + seconds + _LEAVE_SECONDS
        return all([child.wait(deadline) for child in self._children])  # noqa: C419 (each is waited for)

    def dead(self) -> list[str]:
        return [name for child in self._children for name in child.dead()]


class _Child:
    _pipe: Connection
    listener: threading.Thread

    def __init__(self, make_worker: MakeWorker, clusters: Sequence[Cluster], metrics: Metrics) -> None:
        self._make_worker = make_worker
        self._clusters = clusters
        self._redactors = {cluster.name: cluster.reader.redactor for cluster in clusters}
        self._metrics = metrics
        self._dead: list[str] = []
        self._heard_at = time.monotonic()
        self._stopping = False

    def fork(self) -> int:
        self._pipe, its_end = multiprocessing.Pipe()
        # No child may hold our end of any pipe, or its sibling would not notice our death.
        os.register_at_fork(after_in_child=self._pipe.close)
        self._process = multiprocessing.get_context("fork").Process(target=self._work, args=[its_end], name="worker")
        self._process.start()
        its_end.close()
        self.listener = threading.Thread(target=self._listen, name="reports", daemon=True)
        return self._process.pid or 0

    def order_to_stop(self, seconds: float) -> None:
        self._stopping = True
        with suppress(OSError):  # it is dead already
            self._pipe.send(seconds)

    def wait(self, deadline: float) -> bool:
        self.listener.join(max(deadline - time.monotonic(), 0))
        if self.listener.is_alive():
            self._process.kill()
            self.listener.join()
        return self._process.exitcode == 0

    def dead(self) -> list[str]:
        silent = not self.listener.is_alive() or time.monotonic() - self._heard_at > STUCK_AFTER_SECONDS
        return ["the worker process"] if silent else self._dead

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                report: _Report = self._pipe.recv()
                self._dead, self._heard_at = report.dead, time.monotonic()
                for cluster, secrets in report.secrets.items():
                    self._redactors[cluster].learn(secrets)
                for count in report.finished:
                    self._metrics.run_finished(count)
        self._process.join()
        if not self._stopping:
            died = "The worker process died with status %s; -9 often means too little memory. It worked %s."
            log.error(died, self._process.exitcode, ", ".join(self._redactors))
            os.kill(os.getpid(), signal.SIGTERM)  # with threads running there is no safe second fork

    def _work(self, pipe: Connection) -> None:
        """In the child."""
        # A terminal or systemd signals all processes, and the parent decides. SIG_IGN would pass on to MCP servers.
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        finished: SimpleQueue[RunCount] = SimpleQueue()
        try:
            # Only now: a fork marks even unstarted threads as ended.
            worker = self._make_worker(self._clusters, finished.put)
            worker.start()
            worker.stop(self._report_until_stopped(pipe, worker, finished))
        except (EOFError, ConnectionError):
            os._exit(1)  # the parent was killed, and its next life must find the database free
        except Exception:
            log.exception("The worker failed.")
            os._exit(1)
        os._exit(0)  # an ordinary exit would wait for the threads of the runs that were handed back

    def _report_until_stopped(self, pipe: Connection, worker: Worker, finished: SimpleQueue[RunCount]) -> float:
        """Returns the seconds that it has to stop in."""
        told = {name: redactor.revision for name, redactor in self._redactors.items()}
        while not pipe.poll(_REPORT_SECONDS):
            revisions = {name: redactor.revision for name, redactor in self._redactors.items()}
            secrets = {name: self._redactors[name].known_values() for name in told if revisions[name] != told[name]}
            counts, told = [finished.get() for _ in range(finished.qsize())], revisions
            pipe.send(_Report(worker.dead(), counts, secrets))
        return float(pipe.recv())
