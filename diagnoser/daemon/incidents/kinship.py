"""Whether two findings are of one outage, or of the same trouble come back."""

import hashlib
import re
from datetime import datetime

from diagnoser.domain import Finding, Ref
from diagnoser.store.likeness import VAGUE_CAUSES, has_same_error, words_of

# Each of these blames something that many workloads share, even where the finding cannot name it.
_SHARED_CAUSES = (
    *("image.registry_unreachable", "image.rate_limited", "network.ip_exhausted", "admission.webhook_unavailable"),
    *("scheduling.scheduler_down", "scheduling.scale_up_failed", "node.not_ready", "node.runtime_down"),
)
_OF_ONE_CLUSTER = ("node", "scheduling", "cluster")
_STATUS = re.compile(r"(?<![\w.:-])[45]\d\d(?![\w-]|[.:]\d)")
# `db-0.db.shop` is a StatefulSet's pod.
_OUTSIDE_HOST = re.compile(
    r"(?!.*\.(?:svc|local)\b|[\w-]+-\d+\.[\w-]+\.[\w-]+(?::|$))(?:[\w-]+\.){2,}[a-z]{2,}(?::\d+)?$"
)


def members_of(finding: Finding) -> list[Ref]:
    return [finding.subject, *(victim.ref for victim in finding.affected)]


def services_before(finding: Finding) -> set[Ref]:
    """The Services that lead to its members. An alert on one of them is about the same outage."""
    named_alike = {(ref.namespace, ref.name) for ref in finding.involved}
    passed = (each.via.removeprefix("Service/") for each in finding.affected if each.via.startswith("Service/"))
    names = named_alike | {(finding.subject.namespace, name) for name in passed}
    return {Ref(kind="Service", namespace=namespace, name=name) for namespace, name in names if namespace}


def culprit(finding: Finding) -> str | None:
    """What the finding blames beyond its own subject, such as a registry."""
    if finding.cause in _SHARED_CAUSES or (finding.shared and finding.cause not in VAGUE_CAUSES):
        return f"{finding.cause} {finding.variant} {finding.shared}"
    return None


def blames_outside(finding: Finding) -> bool:
    """An image, a registry or a host, which is one thing for all clusters."""
    area = finding.cause.partition(".")[0]
    return bool(finding.shared and (area == "image" or (area == "dependency" and _OUTSIDE_HOST.match(finding.shared))))


def common_cause(finding: Finding) -> str | None:
    """The same in any cluster that has this fault: it blames a thing outside them, or the same workload alike.

    A node, a taint or a quota is one cluster's own, whatever it is called.
    """
    subject, area = finding.subject, finding.cause.partition(".")[0]
    if blames_outside(finding):
        parts = [finding.cause, finding.shared]
    elif subject.namespace and finding.cause not in ("unknown", "other") and area not in _OF_ONE_CLUSTER:
        words = words_of(finding.summary).union(_STATUS.findall(finding.summary))
        parts = [finding.cause, finding.variant or "", str(subject), *sorted(words)]
    else:
        return None
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def is_same_trouble(new: Finding, earlier: Finding, earlier_ended: datetime) -> bool:
    """For two with one fingerprint. Where it is in doubt they differ, so that somebody is told."""
    if new.change and new.change.at and new.change.at > earlier_ended:
        return False
    return has_same_error(new, earlier)
