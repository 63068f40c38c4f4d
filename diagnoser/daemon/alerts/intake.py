"""Stores the alerts of all waiting webhook requests in one transaction a cluster, so that a storm costs few commits."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import NamedTuple

from pydantic import BaseModel

from diagnoser.daemon.alerts.admission import Admitted, admit
from diagnoser.daemon.alerts.coalescing import enqueue
from diagnoser.daemon.alerts.payload import parse
from diagnoser.daemon.alerts.strays import NO_CLUSTER, keep_strays
from diagnoser.daemon.fleet import Fleet
from diagnoser.daemon.metrics import AlertOutcome, Metrics
from diagnoser.domain import Alert
from diagnoser.settings import Settings
from diagnoser.store import Store
from diagnoser.store.queue import QueueFull

MAX_WAITING_REQUESTS = 500
MAX_WAITING_BYTES = 64 * 2**20
BULKY_BYTES = 16 * 1024
_LULL_SECONDS, _MOST_PAUSES = 0.003, 6

log = logging.getLogger(__name__)


class Receipt(BaseModel):
    runs: list[str]
    """The runs that answer these alerts; or that keep them, where their cluster is not known."""
    dropped: dict[str, int]
    """How many alerts were not for this daemon, by reason."""


class _Request(NamedTuple):
    admitted: Admitted
    receipt: Future[Receipt]


class Intake:
    def __init__(self, settings: Settings, store: Store, fleet: Fleet, metrics: Metrics) -> None:
        self._settings = settings
        self._store = store
        self._fleet = fleet
        self._metrics = metrics
        self._waiting: SimpleQueue[_Request | None] = SimpleQueue()
        self._bulky = ThreadPoolExecutor(1, "big deliveries")
        self._bulky_bytes = 0
        self._reasons_logged: set[str] = set()

    async def receive(self, body: bytes, cluster: str | None = None) -> Receipt:
        """Returns once the alerts are safely stored."""
        admitted = self._read(body, cluster) if len(body) <= BULKY_BYTES else await self._read_aside(body, cluster)
        request = _Request(admitted, Future())
        if self._waiting.qsize() >= MAX_WAITING_REQUESTS:
            self._count(admitted, "refused")
            raise QueueFull("too many deliveries are waiting to be stored; try again later")
        self._waiting.put(request)
        return await asyncio.wrap_future(request.receipt)

    def _read(self, body: bytes, cluster: str | None) -> Admitted:
        return admit(parse(body), self._settings, self._fleet, cluster)

    async def _read_aside(self, body: bytes, cluster: str | None) -> Admitted:
        """One at a time, in a thread of their own: big bodies wait for each other, and no small one for them."""
        if self._bulky_bytes + len(body) > MAX_WAITING_BYTES:
            raise QueueFull("too many big deliveries are waiting to be read; try again later")
        self._bulky_bytes += len(body)
        try:
            return await asyncio.wrap_future(self._bulky.submit(self._read, body, cluster))
        finally:
            self._bulky_bytes -= len(body)

    def serve(self) -> None:
        """Until `stop`."""
        while True:
            batch = self._gather()
            requests = [request for request in batch if request and request.receipt.set_running_or_notify_cancel()]
            try:
                outcomes = self._accept([request.admitted for request in requests])
            except Exception as error:
                outcomes = [error] * len(requests)
            for request, outcome in zip(requests, outcomes, strict=True):
                self._count(request.admitted, "refused" if isinstance(outcome, Exception) else "accepted")
                if isinstance(outcome, Exception):
                    request.receipt.set_exception(outcome)
                else:
                    request.receipt.set_result(outcome)
            if None in batch:
                return

    def stop(self) -> None:
        self._bulky.shutdown(wait=False)
        self._waiting.put(None)

    def _gather(self) -> list[_Request | None]:
        """Waits for a lull, since a commit costs as much as several requests."""
        batch = [self._waiting.get()]
        for _ in range(_MOST_PAUSES):
            time.sleep(_LULL_SECONDS)
            if self._waiting.empty():
                break
            batch += [self._waiting.get() for _ in range(self._waiting.qsize())]
        return batch

    def _accept(self, deliveries: Sequence[Admitted]) -> list[Receipt | Exception]:
        """A cluster whose queue is full refuses only the deliveries that have alerts for it."""
        run_ids: dict[str, dict[str, str]] = defaultdict(dict)
        full: dict[str, QueueFull] = {}
        for cluster, alerts in _by_cluster(each.alerts for each in deliveries).items():
            store, profile = self._store.of(cluster), self._fleet.profile(cluster)
            try:
                with store.database.write("queue") as session:
                    run_ids[cluster] = enqueue(session, store.queue, profile.namespaces if profile else [], alerts)
            except QueueFull as error:
                full[cluster] = error
            else:
                self._note_if_unworked(cluster, alerts, run_ids[cluster])
        for cluster, alerts in _by_cluster(each.strays for each in deliveries).items():
            run_ids[cluster] |= self._keep_strays(cluster, alerts)
        self._note_dropped(deliveries)

        def outcome(delivery: Admitted) -> Receipt | Exception:
            if refusing := full.keys() & delivery.alerts.keys():
                return full[min(refusing)]
            parts = (*delivery.alerts.items(), *delivery.strays.items())
            runs = dict.fromkeys(run_ids[cluster][key] for cluster, alerts in parts for key in alerts)
            return Receipt(runs=list(runs), dropped=delivery.dropped)

        return [outcome(each) for each in deliveries]

    def _note_if_unworked(self, cluster: str, alerts: Sequence[Alert], run_ids: Mapping[str, str]) -> None:
        if not self._fleet.is_worked(cluster):
            reason, example = "no daemon works its cluster at present", f"{alerts[-1].name} in {cluster}"
            self._store.values.note_turned_away(reason, len(alerts), example[:300], list(run_ids.values())[-1])

    def _keep_strays(self, cluster: str, alerts: Sequence[Alert]) -> dict[str, str]:
        with self._store.database.of(cluster).write("queue") as session:
            run_ids = keep_strays(session, cluster, alerts)
        label, last = self._settings.alert_cluster_label, alerts[-1].name
        if cluster == NO_CLUSTER:
            reason, example = f"it has no {label} label, and cluster_name is none of the clusters", last
        else:
            reason, example = f"its {label} label names no known cluster", f'{last} with {label}="{cluster}"'
        self._store.values.note_turned_away(reason, len(alerts), example[:300], list(run_ids.values())[-1])
        self._metrics.alerts(None, "dropped", len(alerts))
        self._log_once("Kept an alert, such as %s, without a diagnosis: %s.", example, reason)
        return run_ids

    def _note_dropped(self, deliveries: Sequence[Admitted]) -> None:
        dropped = sum((each.dropped for each in deliveries), Counter[str]())
        self._metrics.alerts(None, "dropped", dropped.total())
        for reason, example in {key: text for each in deliveries for key, text in each.examples.items()}.items():
            self._store.values.note_turned_away(reason, dropped[reason], example, None)
        for reason in dropped:
            self._log_once("Dropped an alert: %s.", reason)

    def _log_once(self, message: str, *arguments: str) -> None:
        """For each reason, which comes last."""
        if arguments[-1] not in self._reasons_logged:
            self._reasons_logged.add(arguments[-1])
            log.warning(f"{message} More of this sort are only counted.", *arguments)

    def _count(self, admitted: Admitted, outcome: AlertOutcome) -> None:
        for cluster, alerts in admitted.alerts.items():
            self._metrics.alerts(cluster, outcome, len(alerts))


def _by_cluster(deliveries: Iterable[Mapping[str, Mapping[str, Alert]]]) -> dict[str, list[Alert]]:
    gathered: dict[str, list[Alert]] = defaultdict(list)
    for delivery in deliveries:
        for cluster, alerts in delivery.items():
            gathered[cluster] += alerts.values()
    return gathered
