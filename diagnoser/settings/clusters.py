"""One cluster of a fleet: what it has of its own. All else it takes from the top level."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PositiveInt, model_validator

from diagnoser.settings.base import Section
from diagnoser.settings.checks import Checks
from diagnoser.settings.daemon import Credential
from diagnoser.settings.diagnosis import ApiSettings, IgnoreSettings
from diagnoser.settings.tools import HttpService, LokiSettings, McpServer, PrometheusSettings, SshSettings

MAX_NAME_CHARACTERS = 200


def _checked_name(name: str) -> str:
    if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable() and name == name.strip()):
        raise ValueError(f"should be 1 to {MAX_NAME_CHARACTERS} printable characters, with no space at either end")
    return name


ClusterName = Annotated[str, AfterValidator(_checked_name)]


class ClusterSettings(Section):
    context: str | None = None
    """Its kubeconfig context. Default: the current one of its own `kubeconfig`, or else the cluster's name."""
    kubeconfig: str | None = None
    """Its kubeconfig, if not the shared one."""
    in_cluster: bool = False
    """Whether it is the cluster that the daemon's pod is in. Then `context` only names it in commands."""
    snapshot: Path | None = None
    """A snapshot to read in its place."""
    namespaces: list[str] = Field(default_factory=list)
    """In place of the top level's."""
    checks: Checks = Field(default_factory=list)
    """In place of the top level's."""
    scans: bool = True
    """In place of the top level's."""
    watch: bool = True
    """In place of the top level's."""
    workers: PositiveInt = 3
    """In place of the top level's."""
    api: ApiSettings = Field(default_factory=ApiSettings)
    """Laid over the top level's, key by key."""
    ignore: IgnoreSettings = Field(default_factory=IgnoreSettings)
    """Laid over the top level's, key by key."""
    prometheus: PrometheusSettings = Field(default_factory=PrometheusSettings)
    """With a `url`, its own server. Else the top level's, with the default `selector` `cluster="NAME"`."""
    loki: LokiSettings = Field(default_factory=LokiSettings)
    """As for `prometheus`."""
    jaeger: HttpService = Field(default_factory=HttpService)
    """Its own. Clusters cannot share one."""
    tempo: HttpService = Field(default_factory=HttpService)
    """Its own. Clusters cannot share one."""
    ssh: SshSettings = Field(default_factory=SshSettings)
    """Its own. Clusters cannot share one."""
    mcp: dict[str, McpServer] = Field(default_factory=dict)
    """In place of the top level's."""
    dead_man_url: Credential = None
    """In place of the top level's."""
    replaces_cluster: str | None = None
    """As at the top level."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.in_cluster and (self.kubeconfig or self.snapshot):
            raise ValueError("takes no kubeconfig or snapshot with in_cluster")
        return self
