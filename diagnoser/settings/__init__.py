"""All settings. Each area keeps its own in one file; `load` reads them from a file, the environment and flags."""

import json
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from diagnoser.settings.checks import CheckSettings
from diagnoser.settings.clusters import ClusterName, ClusterSettings
from diagnoser.settings.daemon import DaemonSettings
from diagnoser.settings.diagnosis import DiagnosisSettings
from diagnoser.settings.model import ModelSettings
from diagnoser.settings.pages import PageSettings
from diagnoser.settings.tools import ToolSettings


class FleetSettings(DiagnosisSettings):
    clusters: dict[ClusterName, ClusterSettings] = Field(default_factory=dict)
    """The clusters of a [fleet](fleet.md), by name. Without it there is one, named `cluster_name`."""


class Settings(PageSettings, CheckSettings, DaemonSettings, ToolSettings, ModelSettings, FleetSettings):
    """Built directly, it reads neither a file nor the environment."""

    def by_cluster(self) -> dict[str, Self]:
        """Each cluster's settings, as if it were alone."""
        return {name: self._of(name, own) for name, own in self.clusters.items()} or {self.cluster_name: self}

    def _of(self, name: str, own: ClusterSettings) -> Self:
        values: dict[str, Any] = {"cluster_name": name, "clusters": {}, "in_cluster": own.in_cluster}
        if not (own.kubeconfig or own.snapshot):
            values["context"] = name  # or all would read the shared kubeconfig's current one
        if own.in_cluster or own.snapshot:
            values["kubeconfig"] = None
        for key, value in _given(own).items():
            # A server of its own must not be sent the shared one's token.
            is_overlay = isinstance(value, BaseModel) and not getattr(value, "url", None)
            values[key] = getattr(self, key).model_copy(update=_given(value)) if is_overlay else value
        for key in ("prometheus", "loki"):
            service = values.get(key, getattr(self, key))
            is_shared = service.url and not getattr(own, key).url
            if is_shared and "selector" not in getattr(own, key).model_fields_set:
                matchers = (service.selector, f"{self.alert_cluster_label}={json.dumps(name, ensure_ascii=False)}")
                values[key] = service.model_copy(update={"selector": ",".join(filter(None, matchers))})
        return self.model_copy(update=values)

    @model_validator(mode="after")
    def _keeps_clusters_apart(self) -> Self:
        """What one cluster's source says must never be taken for another's."""
        whose = {"context": self.context, "snapshot": self.snapshot, "in_cluster": self.in_cluster}
        if len(self.clusters) > 1:
            whose |= {"jaeger": self.jaeger.url, "tempo": self.tempo.url, "ssh": bool(self.ssh.hosts)}
        if self.clusters and (key := next((key for key, value in whose.items() if value), None)):
            raise ValueError(f"have `{key}` beside `clusters`; move it under the cluster that it belongs to")
        if sum(own.in_cluster for own in self.clusters.values()) > 1:
            raise ValueError("have in_cluster under several clusters, but a pod is in only one")
        return self


def _given(section: BaseModel) -> dict[str, Any]:
    return {key: getattr(section, key) for key in section.model_fields_set}
