"""Decides which alerts are ours to answer, and makes them safe to keep."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from diagnoser.daemon.alerts.payload import SentAlert
from diagnoser.daemon.alerts.strays import NO_CLUSTER
from diagnoser.daemon.alerts.subjects import candidates, namespace_beyond
from diagnoser.daemon.fleet import Fleet
from diagnoser.domain import Alert
from diagnoser.settings import Settings
from diagnoser.settings.clusters import MAX_NAME_CHARACTERS
from diagnoser.store.alerts import identity

MAX_VALUE_CHARACTERS = 2000
_LONGEST_SECRET = 4000
_NOT_INCIDENTS = {"Watchdog", "DeadMansSwitch", "InfoInhibitor", "DatasourceError", "DatasourceNoData"}
_UNNAMED = "default"

_Redact = Callable[[str], str]


class Admitted(NamedTuple):
    """Of one delivery."""

    alerts: dict[str, dict[str, Alert]]
    """By cluster and identity."""
    strays: dict[str, dict[str, Alert]]
    """The same, for clusters that are not known."""
    dropped: Counter[str]
    """By reason."""
    examples: dict[str, str]
    """For the reasons that a setting decides, and that may be a mistake."""


class _Dropped(Exception):
    def __init__(self, reason: str, example: str = "") -> None:
        self.reason, self.example = reason, example


def admit(sent: Sequence[SentAlert], settings: Settings, fleet: Fleet, named: str | None = None) -> Admitted:
    """`named` is the cluster that the sender says all of them are of."""
    admitted = Admitted(defaultdict(dict), defaultdict(dict), Counter(), {})
    redact = cache(fleet.redact)  # the alerts of one delivery repeat most of their text
    # When an exporter restarts, one body may end an alert and begin its twin. The firing one is the truth.
    for each in sorted(sent, key=lambda alert: alert.status == "firing"):
        cluster = _cluster_of(each.labels, named, settings, fleet)
        profile = fleet.profile(cluster)
        try:
            alert = _admit(each, profile.namespaces if profile else [], redact)
            if not profile and fleet.is_lone:
                label = settings.alert_cluster_label
                reason = f"its {label} label is not {settings.cluster_name} (the setting cluster_name)"
                raise _Dropped(reason, f'{alert.name} with {label}="{_head(cluster, redact)}"')
        except _Dropped as dropped:
            admitted.dropped[dropped.reason] += 1
            admitted.examples.update({dropped.reason: dropped.example[:200]} if dropped.example else {})
        else:
            if profile:
                admitted.alerts[cluster][identity(alert)] = alert
            else:
                printable = "".join(filter(str.isprintable, _head(cluster, redact)))[:MAX_NAME_CHARACTERS]
                admitted.strays[printable or NO_CLUSTER][identity(alert)] = alert
    return admitted


def _cluster_of(labels: Mapping[str, str], named: str | None, settings: Settings, fleet: Fleet) -> str:
    label = settings.alert_cluster_label
    names_a_database = label == "cluster" and labels.get("alertname", "").startswith("CNPG")  # CloudNativePG's rules
    name = (named or ("" if names_a_database else labels.get(label, ""))).strip()
    takes_any = settings.cluster_name == _UNNAMED and not fleet.works_beside_others
    return name if name and (fleet.profile(name) or not takes_any) else fleet.home or ""


def _admit(sent: SentAlert, namespaces: Sequence[str], redact: _Redact) -> Alert:
    name = sent.labels.get("alertname", "")
    if name in _NOT_INCIDENTS or sent.labels.get("severity", "").strip().lower() == "none":
        raise _Dropped("not an incident")
    if name.startswith("Diagnoser"):
        raise _Dropped("raised by diagnoser's own metrics")
    labels = _redacted(sent.labels, redact)
    name = labels.get("alertname") or "unnamed"
    refs = candidates(name, labels)
    if namespace := namespace_beyond(refs, namespaces):
        raise _Dropped("outside the namespaces that are diagnosed", f"{name} in {namespace}")
    link = sent.generator_url or ""
    return Alert(
        name=name,
        status=sent.status,
        labels=labels,
        annotations=_redacted(sent.annotations or {}, redact),
        starts_at=sent.starts_at,
        generator_url=_head(link, redact)[:MAX_VALUE_CHARACTERS] if link.startswith(("http://", "https://")) else "",
        candidates=refs,
    )


def _redacted(pairs: Mapping[str, str], redact: _Redact) -> dict[str, str]:
    clean = {}
    for key, value in pairs.items():
        # Together, because it may be the key that marks the value as a secret.
        line = f"{key}={value}"
        if (redacted := _head(line, redact)) != line:
            key = _head(key, redact)
            value = redacted[len(key) + 1 :] if redacted.startswith(f"{key}=") else redacted
        clean[key[:MAX_VALUE_CHARACTERS]] = value[:MAX_VALUE_CHARACTERS]
    return clean


def _head(text: str, redact: _Redact) -> str:
    """Redacts no more than can be kept. The cut may halve a secret, so what lies near it is not kept."""
    most = MAX_VALUE_CHARACTERS + 2 * _LONGEST_SECRET
    return redact(text) if len(text) <= most else redact(text[:most])[:-_LONGEST_SECRET]
