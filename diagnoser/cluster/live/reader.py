"""Reads a cluster through its API."""

import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from math import inf
from types import MappingProxyType
from typing import Self

from diagnoser.cluster.custom_kinds import POD_METRICS
from diagnoser.cluster.kinds import BUILT_IN, Kind
from diagnoser.cluster.live.api import Api, RequestError
from diagnoser.cluster.live.connection import Connection
from diagnoser.cluster.live.discovery import discover_custom_kinds
from diagnoser.cluster.live.kubeconfig import Target, as_people_call_it, find_target, pod_target
from diagnoser.cluster.live.lists import list_all
from diagnoser.cluster.live.logs import read_log
from diagnoser.cluster.live.namespaces import KnownNamespaces
from diagnoser.cluster.reader import Listing, Log
from diagnoser.domain import utc_now
from diagnoser.errors import ClusterError
from diagnoser.redaction import Redactor
from diagnoser.settings.diagnosis import ApiSettings, DiagnosisSettings

FRESH_SECONDS = 300

NAMESPACE = next(kind for kind in BUILT_IN if kind.name == "Namespace")
SOURCES_OF_SECRETS = tuple(kind for kind in BUILT_IN if kind.name in ("ConfigMap", "Pod"))
"""The kinds whose values a program may print."""


class LiveReader:
    namespaces: Sequence[str] = ()
    is_narrowed = False
    unread_files: Mapping[str, str] = MappingProxyType({})

    def __init__(self, target: Target, settings: ApiSettings, named: Sequence[str] = ()) -> None:
        self.origin = target.origin
        self.redactor = Redactor()
        self.api = Api(Connection(target), settings, self.redactor)
        self.known_namespaces = KnownNamespaces(self.api, self.redactor, named)
        self._log_slots = threading.Semaphore(settings.concurrent_log_reads)
        self._kinds: Sequence[Kind] = BUILT_IN
        self._discovered_at = -inf
        self._listed_at: dict[tuple[Kind, str | None], float] = {}
        self._discovering = threading.Lock()
        self._learning = threading.Lock()

    @classmethod
    def connect(cls, settings: DiagnosisSettings) -> Self:
        """Sends nothing yet, so a daemon can start while the API is down."""
        context = settings.context
        target = pod_target(context) if settings.in_cluster else find_target(settings.kubeconfig, context)
        name = settings.cluster_name if "cluster_name" in settings.model_fields_set else None
        return cls(as_people_call_it(target, context or name), settings.api, settings.namespaces)

    def now(self) -> datetime:
        return utc_now()

    def kinds(self) -> Sequence[Kind]:
        with self._discovering:
            if time.monotonic() - self._discovered_at > FRESH_SECONDS:
                try:
                    self._kinds = (*BUILT_IN, *discover_custom_kinds(self.api))
                    self._discovered_at = time.monotonic()
                except RequestError as error:
                    if 300 <= error.status < 400 or error.status in (400, 404):
                        raise self.api.unreadable(f"it answers {error.status}; is this a Kubernetes API?") from None
            return self._kinds

    def list(self, kind: Kind, namespace: str | None) -> Listing:
        listed = list_all(self.api, self.redactor, kind, namespace)
        if kind in SOURCES_OF_SECRETS:
            now = time.monotonic()
            recent = {key: at for key, at in self._listed_at.copy().items() if now - at < FRESH_SECONDS}
            if not listed.error or namespace:
                self._listed_at = recent | {(kind, namespace): now}
        listing = Listing(listed.objects, str(listed.error) if listed.error else None)
        return self.known_namespaces.completed(listing) if kind == NAMESPACE else listing

    def resource_metrics(self, namespace: str | None) -> Listing:
        return self.list(POD_METRICS, namespace)

    def logs(self, namespace: str, pod: str, container: str, *, previous: bool, tail: int) -> Log:
        self._learn_secrets(namespace)
        return self.log_as_known(namespace, pod, container, previous, tail)

    def log_as_known(self, namespace: str, pod: str, container: str, previous: bool, tail: int) -> Log:
        """For a caller that has already shown the redactor the namespace's `SOURCES_OF_SECRETS`."""
        with self._log_slots:
            return read_log(self.api, self.redactor, namespace, pod, container, previous, tail)

    def attachment(self, name: str) -> bytes | None:
        return None

    def _learn_secrets(self, namespace: str) -> None:
        """A bare value in a log is recognised only once the spec that holds it has been read."""
        with self._learning, suppress(ClusterError):
            for kind in SOURCES_OF_SECRETS:
                listed_at = max(self._listed_at.get((kind, part), -inf) for part in (None, namespace))
                if time.monotonic() - listed_at > FRESH_SECONDS:
                    self.list(kind, namespace)
