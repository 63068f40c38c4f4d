"""Which channels want an incident, and when nobody does."""

from collections.abc import Iterable
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim

from diagnoser.cluster.selectors import fits_labels, is_among
from diagnoser.domain import NO_OWNER, SEVERITIES
from diagnoser.settings.daemon import Channel, Window
from diagnoser.store.views import Incident


def wants(channel: Channel, incident: Incident) -> bool:
    alerted = (incident.diagnosis.labels | alert.labels for alert in incident.alerts)
    return (
        SEVERITIES.index(incident.severity) <= SEVERITIES.index(channel.min_severity)
        and (not channel.clusters or is_among(incident.cluster, channel.clusters))
        and (not channel.owners or _is_owned_by(incident, channel.owners))
        and (not channel.namespaces or any(is_among(name, channel.namespaces) for name in _namespaces(incident)))
        and any(fits_labels(labels, channel.labels) for labels in ({}, *incident.labels, *alerted))
    )


def maintained_until(incident: Incident, windows: Iterable[Window], now: datetime) -> datetime | None:
    """The end of a window that covers all of it. What spills out of a window is news."""
    namespaces = _namespaces(incident) or {""}
    covering = (
        window
        for window in windows
        if (not window.clusters or is_among(incident.cluster, window.clusters))
        and (not window.namespaces or all(is_among(name, window.namespaces) for name in namespaces))
        and all(fits_labels(labels, window.labels) for labels in incident.labels or [{}])
    )
    return max(filter(None, (_end_of(window, now) for window in covering)), default=None)


def _is_owned_by(incident: Incident, owners: list[str]) -> bool:
    return any(is_among(each, owners) for each in incident.owners) if incident.owners else NO_OWNER in owners


def _end_of(window: Window, now: datetime) -> datetime | None:
    zone, earliest = ZoneInfo(window.timezone), now - window.duration
    if window.start:
        start = window.start if window.start.tzinfo else window.start.replace(tzinfo=zone)
    else:
        starts = CronSim(window.cron or "", earliest.astimezone(zone))
        start = next(each for each in starts if each.astimezone(UTC) > earliest)
    start = start.astimezone(UTC)
    return start + window.duration if earliest < start <= now else None


def _namespaces(incident: Incident) -> set[str]:
    return {ref.name if ref.kind == "Namespace" else ref.namespace for ref in incident.members} - {""}
