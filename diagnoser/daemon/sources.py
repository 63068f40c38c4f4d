"""Asks the sources of metrics, traces and logs whether they are there. Runs are too far apart to notice a short gap."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from diagnoser.daemon.logs import Presence, about
from diagnoser.settings import Settings
from diagnoser.settings.tools import HttpService
from diagnoser.tools.outside.bridge import ServiceError
from diagnoser.tools.outside.http import Service

PROBE_SECONDS = 15
_AT_ONCE = 32


def probes_of(settings: Settings) -> Callable[[], None]:
    """A function that tries each once. One that several clusters share is one source."""
    users: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    services = {}
    for cluster, own in settings.by_cluster().items():
        for name, section, path in _sources(own):
            if section.url:
                services[name, section.url, path] = Service.configured(name, section)
                users[name, section.url, path].append(cluster)
    probes = [
        partial(_probe, service, key[2], Presence(service.name), users[key][0] if len(users[key]) == 1 else None)
        for key, service in services.items()
    ]

    def probe_all() -> None:
        with ThreadPoolExecutor(_AT_ONCE, thread_name_prefix="source") as pool:
            list(pool.map(lambda probe: probe(), probes))

    return probe_all


def _sources(settings: Settings) -> Iterator[tuple[str, HttpService, str]]:
    """Each with a cheap request to the API that runs use: a proxy may pass no other, and a token is tried too."""
    yield "Prometheus", settings.prometheus, "/api/v1/query"
    yield "Loki", settings.loki, "/loki/api/v1/labels"
    yield "Jaeger", settings.jaeger, "/api/services"
    yield "Tempo", settings.tempo, "/api/search/tag/service.name/values"


def _probe(service: Service, path: str, presence: Presence, cluster: str | None) -> None:
    with about(cluster=cluster):
        try:
            service.request(path, params={"query": "1"} if service.name == "Prometheus" else None)
        except ServiceError as error:
            presence.lost(str(error))
        else:
            presence.present()
