"""Runs every check: those of each cluster, and once those of what the clusters share."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from diagnoser.cli.doctor import services
from diagnoser.cli.doctor.cluster import check_cluster
from diagnoser.cli.doctor.result import Area, Result
from diagnoser.cli.doctor.storage import check_storage
from diagnoser.redaction import Redactor
from diagnoser.settings import Settings
from diagnoser.settings.clusters import ClusterSettings
from diagnoser.settings.tools import ToolSettings

_PARALLEL_CHECKS = 64
_TOOLS = frozenset(ToolSettings.model_fields)
_CLUSTER_TOOLS = _TOOLS & ClusterSettings.model_fields.keys()


class _Check(NamedTuple):
    area: Area
    run: Callable[[], Iterable[Result]]
    cluster: str | None = None


def examine(settings: Settings, clusters: dict[str, Settings], *, notify: bool = False) -> list[Result]:
    """Side by side, so that several dead services or clusters cost one time-out."""
    logging.getLogger("apprise").disabled = True  # its warnings repeat a channel's URL
    with ThreadPoolExecutor(_PARALLEL_CHECKS, thread_name_prefix="doctor") as pool:
        results = [result for some in pool.map(_results_of, _checks(settings, clusters, notify)) for result in some]
    redact = Redactor().text
    return [result._replace(detail=redact(result.detail)) for result in results]


def _checks(settings: Settings, clusters: dict[str, Settings], notify: bool) -> Iterator[_Check]:
    yield _Check("settings", partial(_check_choices, clusters))
    shared_tools = _TOOLS - _CLUSTER_TOOLS
    for name, own in clusters.items():
        cluster = name if name in settings.clusters else None
        inherited = {"mcp"} if own.mcp == settings.mcp else set()
        shared_tools |= inherited
        yield _Check("cluster", partial(check_cluster, own), cluster)
        yield _Check("tools", partial(services.check_outside_tools, own, _CLUSTER_TOOLS - inherited), cluster)
    yield _Check("tools", partial(services.check_outside_tools, settings, shared_tools))
    yield _Check("database", partial(check_storage, settings, clusters))
    yield _Check("model", partial(services.check_model, settings))
    yield _Check("notices", partial(services.check_notices, settings, notify))


def _check_choices(clusters: dict[str, Settings]) -> Iterator[Result]:
    """What is amiss in every cluster is said once."""
    found = {name: list(services.check_choices(own)) for name, own in clusters.items()}
    common = [each for each in next(iter(found.values())) if all(each in results for results in found.values())]
    yield from common
    for name, results in found.items():
        yield from (each._replace(cluster=name) for each in results if each not in common)


def _results_of(check: _Check) -> list[Result]:
    try:
        results = list(check.run())
    except Exception as error:  # it would stop `serve` too, and must not hide the other results
        fix = "Look at the settings of this part. If they are right, report this as a fault of diagnoser's."
        results = [Result(check.area, check.area, "failed", f"{type(error).__name__}: {error}", fix)]
    return [result._replace(cluster=result.cluster or check.cluster) for result in results]
