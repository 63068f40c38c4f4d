"""A reader that answers from memory for as long as it can show that its memory is current."""

import threading
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from math import inf
from types import MappingProxyType

from diagnoser.cluster.kinds import BUILT_IN, Kind
from diagnoser.cluster.live.mirror import Mirror, OnChange
from diagnoser.cluster.live.reader import NAMESPACE, SOURCES_OF_SECRETS, LiveReader
from diagnoser.cluster.objects import Obj
from diagnoser.cluster.reader import Listing, Log, Origin

TRUSTED_SECONDS = 1.0
"""How long one sign of the API's health is relied on."""
_PARALLEL_LISTS = 4


class WatchingReader:
    """`on_change(before, after)` is called on the watch's own threads, for each change after a kind's first list."""

    namespaces: Sequence[str] = ()
    is_narrowed = False
    unread_files: Mapping[str, str] = MappingProxyType({})

    def __init__(
        self, live: LiveReader, namespaces: Sequence[str], on_change: OnChange, after_seconds: float = 0
    ) -> None:
        """Once started, it waits `after_seconds` before its first lists."""
        self.redactor = live.redactor
        self._live = live
        slots = threading.Semaphore(_PARALLEL_LISTS)

        def on_namespace(before: Obj | None, after: Obj | None) -> None:
            live.known_namespaces.note([after] if after else [])
            on_change(before, after)

        self._mirrors = {
            (kind, part): Mirror(
                live, kind, part, on_namespace if kind == NAMESPACE else on_change, slots, after_seconds
            )
            for kind in BUILT_IN
            for part in (namespaces if namespaces and kind.namespaced else [None])
        }
        self._healthy = False
        self._checked_at = -inf
        self._checking = threading.Lock()

    def start(self) -> None:
        for mirror in self._mirrors.values():
            mirror.thread.start()

    def stop(self) -> None:
        for mirror in self._mirrors.values():
            mirror.stop()
        deadline = time.monotonic() + 2  # one that is in the middle of a request ends after it
        for mirror in self._mirrors.values():
            if mirror.thread.is_alive():
                mirror.thread.join(max(deadline - time.monotonic(), 0))

    @property
    def alive(self) -> bool:
        """Whether every watch is running or retrying. An outage of the API leaves this true."""
        return all(mirror.thread.is_alive() for mirror in self._mirrors.values())

    @property
    def origin(self) -> Origin:
        return self._live.origin

    @origin.setter
    def origin(self, origin: Origin) -> None:
        self._live.origin = origin

    @property
    def is_in_contact(self) -> bool:
        """Whether any watch is open. It costs no request."""
        return any(mirror.current for mirror in self._mirrors.values())

    def wait_until_current(self, timeout: float) -> bool:
        """Waits until each kind has been either listed and watched, or refused."""
        deadline = time.monotonic() + timeout
        return all(mirror.settled.wait(max(deadline - time.monotonic(), 0)) for mirror in self._mirrors.values())

    def now(self) -> datetime:
        return self._live.now()

    def kinds(self) -> Sequence[Kind]:
        return self._live.kinds()

    def list(self, kind: Kind, namespace: str | None) -> Listing:
        namespace = namespace if kind.namespaced else None
        mirror = self._current_mirror(kind, namespace)
        if mirror and self._api_is_healthy() and mirror.current:
            listing = Listing(mirror.objects(namespace))
            return self._live.known_namespaces.completed(listing) if kind == NAMESPACE else listing
        return self._live.list(kind, namespace)

    def resource_metrics(self, namespace: str | None) -> Listing:
        return self._live.resource_metrics(namespace)

    def logs(self, namespace: str, pod: str, container: str, *, previous: bool, tail: int) -> Log:
        if all(self._current_mirror(kind, namespace) for kind in SOURCES_OF_SECRETS):
            return self._live.log_as_known(namespace, pod, container, previous, tail)
        return self._live.logs(namespace, pod, container, previous=previous, tail=tail)

    def attachment(self, name: str) -> bytes | None:
        return None

    def _current_mirror(self, kind: Kind, namespace: str | None) -> Mirror | None:
        mirror = self._mirrors.get((kind, namespace)) or self._mirrors.get((kind, None))
        return mirror if mirror and mirror.current else None

    def _api_is_healthy(self) -> bool:
        """A watch also stays open, and silent, when the server hangs or has lost etcd."""
        with self._checking:
            if time.monotonic() - self._checked_at >= TRUSTED_SECONDS:
                self._healthy = self._live.api.answers("/readyz")
                self._checked_at = time.monotonic()
            return self._healthy
