"""How bad an incident is: its worst finding or alert, within what the settings allow."""

from collections.abc import Sequence
from datetime import timedelta

from diagnoser.cluster.selectors import fits_labels, is_among
from diagnoser.domain import SEVERITIES, Alert, Finding, Severity, utc_now
from diagnoser.settings import Settings

IMMINENT = timedelta(hours=4)
"""What will run out sooner than this cannot wait for the morning, and counts one step worse."""
_OF_ALERTS: dict[str, Severity] = {"critical": "critical", "page": "critical", "error": "warning", "warning": "warning"}


def worst(*severities: Severity) -> Severity:
    return min(severities, key=SEVERITIES.index)


def severity_of(findings: Sequence[Finding], alerts: Sequence[Alert], settings: Settings) -> Severity:
    firing = [each for each in alerts if each.status == "firing"]
    alerted = [_OF_ALERTS.get(each.labels.get("severity", "").strip().lower(), "info") for each in firing]
    return worst(
        *(
            _bounded(_own(finding, alerted), namespace, finding, settings)
            for finding in findings
            for namespace in {ref.namespace for ref in finding.involved if ref.namespace} or {""}
        )
    )


def _own(finding: Finding, alerted: Sequence[Severity]) -> Severity:
    if finding.expected_at and finding.expected_at - utc_now() < IMMINENT:
        return worst("warning" if finding.severity == "info" else "critical", *alerted)
    # A remark does not explain an alert, so it does not take the alert's weight.
    return "info" if finding.severity == "info" else worst(finding.severity, *alerted)


def _bounded(severity: Severity, namespace: str, finding: Finding, settings: Settings) -> Severity:
    """By the first rule that matches. A cap on one namespace does not hide the harm done to another."""
    for rule in settings.severities:
        in_cluster = not rule.clusters or is_among(settings.cluster_name, rule.clusters)
        in_namespace = not rule.namespaces or is_among(namespace, rule.namespaces)
        if in_cluster and in_namespace and fits_labels(finding.labels, rule.labels):
            raised = worst(severity, rule.at_least) if severity != "info" else severity
            return max(raised, rule.at_most, key=SEVERITIES.index)
    return severity
