"""Settings of a run: what it reads, what it leaves alone, and how much it may spend."""

from datetime import timedelta
from pathlib import Path

from pydantic import Field, PositiveInt

from diagnoser.settings.base import Duration, Section


class ApiSettings(Section):
    timeout: Duration = timedelta(seconds=20)
    """The deadline of one request to the Kubernetes API."""
    requests_per_second: float = Field(50, gt=0)
    """The most requests that are sent to the API, after a burst of twice as many."""
    concurrent_log_reads: PositiveInt = 4
    """The most logs that are read at once."""


class LimitSettings(Section):
    run_timeout: Duration = timedelta(minutes=5)
    """After this time a run starts no more steps, and concludes from what it has."""
    match_timeout: Duration = timedelta(seconds=10)
    """The most time that one rule's or check's pattern or expression may take, reading aside."""
    parallel_steps: PositiveInt = 4
    """The most steps that run at once."""
    ready_logs: int = Field(250, ge=0)
    """How many workloads with Ready pods have their logs read in one run. Of a snapshot, all by default."""


class IgnoreSettings(Section):
    namespaces: list[str] = Field(default_factory=list)
    """Scans and the watch report nothing in these namespaces. `*` is a wildcard."""
    labels: dict[str, str] = Field(default_factory=dict)
    """Nor on an object that has any of these labels, or whose namespace has. `*` is a wildcard in a value."""
    annotations: dict[str, str] = Field(default_factory=lambda: {"diagnoser/ignore": "true"})
    """The same for annotations."""


class PrivacySettings(Section):
    no_logs: list[str] = Field(default_factory=list)
    """Namespaces whose logs are never read, besides those annotated `diagnoser/logs: "false"`. `*` is a wildcard."""
    no_sharing: list[str] = Field(default_factory=list)
    """Namespaces of which nothing goes to a model or a search, besides those annotated `diagnoser/share: "false"`."""


class DiagnosisSettings(Section):
    cluster_name: str = "default"
    """The cluster's name in findings, metrics and notices, and in the `cluster` label of alerts."""
    kubeconfig: str | None = None
    """The kubeconfig. Without it: `KUBECONFIG`, `~/.kube/config`, then the pod's own ServiceAccount."""
    context: str | None = None
    """The kubeconfig context. Suggested commands name it."""
    in_cluster: bool = False
    """Whether to use the pod's own ServiceAccount whatever else is set. Then `context` is only named in commands."""
    snapshot: Path | None = None
    """A snapshot to read in place of a live cluster."""
    namespaces: list[str] = Field(default_factory=list)
    """The namespaces to diagnose; all, if empty."""
    owner_labels: list[str] = Field(default_factory=lambda: ["owner", "team"])
    """The labels that name a finding's owner. The first that its subject has holds, or else its namespace's."""
    playbooks: bool = True
    """Whether the built-in playbooks run. Without them the model carries the diagnosis alone."""
    api: ApiSettings = Field(default_factory=ApiSettings)
    limits: LimitSettings = Field(default_factory=LimitSettings)
    ignore: IgnoreSettings = Field(default_factory=IgnoreSettings)
    privacy: PrivacySettings = Field(default_factory=PrivacySettings)
