"""Which clusters a command reads, from the settings and the options that name one."""

from pathlib import Path
from typing import Any

from diagnoser.errors import UsageError
from diagnoser.phrases import listed
from diagnoser.settings import Settings

_NAMES_SHOWN = 50


def chosen_clusters(
    settings: Settings,
    cluster: str | None,
    namespaces: list[str] | None,
    snapshot: Path | None,
    kubeconfig: str | None,
    context: str | None,
) -> dict[str, Settings]:
    """The settings of the cluster that the options name, or else of each, with the options laid over them."""
    source = {"snapshot": snapshot, "kubeconfig": kubeconfig, "context": context}
    given: dict[str, Any] = {key: value for key, value in (source | {"namespaces": namespaces}).items() if value}
    if cluster is None and any(source.values()):
        settings = without_fleet(settings)
    clusters = settings.by_cluster()
    if cluster is not None:
        if cluster not in clusters:
            raise UsageError(f"the settings have no cluster {cluster!r}, only {listed(clusters, _NAMES_SHOWN)}")
        clusters = {cluster: clusters[cluster]}
    if settings.clusters and kubeconfig:  # as from a terminal, with the settings of a daemon in a pod
        given = {"in_cluster": False, "snapshot": None} | given
    return {name: own.model_copy(update=given) for name, own in clusters.items()}


def chosen_cluster(
    settings: Settings,
    cluster: str | None,
    namespaces: list[str] | None,
    snapshot: Path | None,
    kubeconfig: str | None,
    context: str | None,
) -> Settings:
    """For a command that reads only one."""
    clusters = chosen_clusters(settings, cluster, namespaces, snapshot, kubeconfig, context)
    if len(clusters) == 1:
        return next(iter(clusters.values()))
    if "cluster_name" in settings.model_fields_set and settings.cluster_name in clusters:
        return clusters[settings.cluster_name]
    raise UsageError(f"the settings have several clusters; name one with --cluster: {listed(clusters, _NAMES_SHOWN)}")


def without_fleet(settings: Settings) -> Settings:
    """For reading what may be none of `clusters`: it gets neither their names nor the metrics and logs they share."""
    aside = ["clusters", *(["prometheus", "loki"] if settings.clusters else [])]
    aside += ["cluster_name"] if settings.cluster_name in settings.clusters else []
    defaults = {key: Settings.model_fields[key].get_default(call_default_factory=True) for key in aside}
    return settings.model_copy(update=defaults)
