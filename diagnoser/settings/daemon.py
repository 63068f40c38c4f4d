"""Settings of the daemon."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, PositiveInt, SecretStr, model_validator

from diagnoser.domain import Severity
from diagnoser.settings.base import AnyCase, Duration, Section

MAX_QUESTION_CHARACTERS = 4000
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$"

CRON_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def _trimmed(secret: SecretStr | None) -> SecretStr | None:
    # A Secret made with `echo` ends in a newline, and an empty one must not become a valid token.
    text = secret.get_secret_value().strip() if secret else ""
    return SecretStr(text) if text else None


Credential = Annotated[SecretStr | None, AfterValidator(_trimmed)]


def _checked_cron(cron: str) -> str:
    from cronsim import CronSim, CronSimError

    cron = CRON_NICKNAMES.get(cron.strip().lower(), cron)
    if len(cron.split()) != 5:
        raise ValueError("should have five fields, such as `0 9 * * 1-5`")
    try:
        next(CronSim(cron, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        raise ValueError(f"is not a cron expression: {str(error) or 'it never comes due'}") from error
    return cron


def _checked_timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError) as error:
        raise ValueError("should be a time zone such as UTC or Europe/Berlin") from error
    return name


Cron = Annotated[str, AfterValidator(_checked_cron)]
Timezone = Annotated[str, AfterValidator(_checked_timezone)]


class AuthSettings(Section):
    token: Credential = None
    """May do everything. With no credential set, a daemon on loopback needs none; any other makes one and keeps it."""
    webhook_token: Credential = None
    """May only deliver alerts."""
    read_token: Credential = None
    """May only read runs and findings."""
    grafana_secret: Credential = None
    """The HMAC secret of a Grafana contact point. A request signed with it needs no token."""


class Channel(Section):
    url: SecretStr
    """An Apprise URL, such as `slack://…`, `pagerduty://…`, `mailtos://…` or `jsons://…`."""
    min_severity: Annotated[Severity, AnyCase] = "warning"
    """The mildest incident that is announced here."""
    namespaces: list[str] = Field(default_factory=list)
    """Only incidents whose subject or a victim is in one of these; all, if empty. `*` is a wildcard."""
    labels: dict[str, str] = Field(default_factory=dict)
    """Only incidents with all these labels on a subject, its namespace or an alert. `*` is a wildcard in a value."""
    clusters: list[str] = Field(default_factory=list)
    """Only incidents in one of these; all, if empty. `*` is a wildcard."""
    owners: list[str] = Field(default_factory=list)
    """Only incidents of one of these owners; all, if empty. `*` is a wildcard, and `none` stands for no owner."""


class SeverityRule(Section):
    clusters: list[str] = Field(default_factory=list)
    """The clusters that it holds in; all, if empty. `*` is a wildcard."""
    namespaces: list[str] = Field(default_factory=list)
    """The namespaces that it holds in; all, if empty. `*` is a wildcard."""
    labels: dict[str, str] = Field(default_factory=dict)
    """It holds only where the subject, or its namespace, has all these labels."""
    at_least: Annotated[Severity, AnyCase] = "info"
    """Raises a warning to this. What is merely `info` stays so."""
    at_most: Annotated[Severity, AnyCase] = "critical"
    """Lowers an incident to this, whatever its alerts say."""


class Window(Section):
    start: datetime | None = None
    """When a single window begins, such as `2027-01-09T22:00`. Give this or `cron`."""
    cron: Cron | None = None
    """When each of a series of windows begins."""
    timezone: Timezone = "UTC"
    """The time zone of `cron`, and of a `start` that names none."""
    duration: Duration
    """How long it lasts."""
    clusters: list[str] = Field(default_factory=list)
    """It covers only these; all, if empty. `*` is a wildcard."""
    namespaces: list[str] = Field(default_factory=list)
    """It covers only incidents that lie wholly in these; all, if empty. `*` is a wildcard."""
    labels: dict[str, str] = Field(default_factory=dict)
    """It covers only incidents whose subjects, or their namespaces, have all these labels."""

    @model_validator(mode="after")
    def _has_one_start(self) -> Self:
        if (self.start is None) == (self.cron is None):
            raise ValueError("needs either `start` or `cron`")
        return self


class RetentionSettings(Section):
    runs: Duration = timedelta(days=7)
    """How long runs and their evidence are kept. The last run that saw an open finding stays."""
    findings: Duration = timedelta(days=90)
    """How long an ended incident or finding is kept. One that is silenced stays until the silence ends."""
    max_megabytes: PositiveInt = 1000
    """The most that the store holds. Past this, or when SQLite's disk runs short, the oldest runs go early."""


class LogSettings(Section):
    level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"
    """The least that the daemon logs."""
    format: Annotated[Literal["json", "text"], AnyCase] = "json"
    """One JSON object a line, or lines for people."""


class DaemonSettings(Section):
    database_url: Credential = None
    """`sqlite:///FILE` or `postgres://USER:PASSWORD@HOST/NAME`. Default: a file in `~/.local/state/diagnoser/`."""
    replaces_cluster: str | None = None
    """Lets a rebuilt cluster take over the database of the one that it replaces. The refusal gives the value."""
    alert_cluster_label: str = "cluster"
    """The label in which alerts name their cluster. So do the series of a Prometheus that a fleet shares."""
    log: LogSettings = Field(default_factory=LogSettings)
    auth: AuthSettings = Field(default_factory=AuthSettings)
    public_url: str | None = Field(None, pattern=r"^https?://[^\s/]+\S*$")
    """The address at which people reach the pages. Notices link to it."""
    watch: bool = True
    """Whether to watch the cluster, diagnose what breaks at once, and keep a journal of changes."""
    notices: dict[Annotated[str, Field(pattern=NAME_PATTERN)], Channel] = Field(default_factory=dict)
    """Where incidents are announced, by a name of your choice."""
    notify_after: Duration = timedelta(minutes=2)
    """How long an incident must last before it is announced. One that an alert asked about does not wait."""
    resolve_after: Duration = timedelta(minutes=1)
    """How long all of an incident must be well before it ends. One that flaps, or fails requests, waits longer."""
    severities: list[SeverityRule] = Field(default_factory=list)
    """Bounds on an incident's severity, by namespace or label. The first rule that matches holds."""
    maintenance: list[Window] = Field(default_factory=list)
    """Windows in which no incident is announced. What is still broken at a window's end is announced then."""
    dead_man_url: Credential = None
    """Fetched after each good scan, so that an outside service notices when the scans stop."""
    retention: RetentionSettings = Field(default_factory=RetentionSettings)
    workers: PositiveInt = 3
    """The most runs of one cluster that one replica carries out at once."""
    max_queued_runs: PositiveInt = 100
    """With this many runs of a cluster waiting, its new alerts and questions are refused with 503."""

    def link_to(self, page: str) -> str | None:
        return f"{self.public_url.rstrip('/')}/{page}" if self.public_url else None
