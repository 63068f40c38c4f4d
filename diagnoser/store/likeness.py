"""Whether two findings show the same signals, however far apart in time and in whichever cluster."""

import re

from diagnoser.domain import Finding

VAGUE_CAUSES = ("unknown", "other", "container.crash", "workload.bad_release", "workload.failing_requests")
"""These say little: two outages that have nothing in common may both be one of them."""

# With these, `shared` names one thing. With others it may be no more than "cpu", which next week is other trouble.
_BLAME_BY_NAME = ("image.", "config.missing_", "admission.webhook_unavailable", "storage.provisioning_failed")
_BLAME_BY_ADDRESS = ("dependency.", "network.dns_failure")
_FULL_ADDRESS = re.compile(r"[\w-]+(\.[\w-]+)+(:\d+)?")


def place(finding: Finding) -> str:
    """Its fingerprint, without the cluster."""
    return finding.fingerprinted("").fingerprint


def blamed(finding: Finding) -> str | None:
    cause, shared = finding.cause, finding.shared
    is_named = cause.startswith(_BLAME_BY_NAME) or (
        cause.startswith(_BLAME_BY_ADDRESS) and _FULL_ADDRESS.fullmatch(shared)
    )
    return f"{cause} {shared}" if shared and is_named else None


def has_same_error(one: Finding, other: Finding) -> bool:
    """For two with one cause and subject."""
    words, other_words = words_of(one.summary), words_of(other.summary)
    return one.cause not in VAGUE_CAUSES or words <= other_words or other_words <= words


def has_same_signals(one: Finding, other: Finding) -> bool:
    if place(one) != place(other):
        return blamed(one) is not None and blamed(one) == blamed(other)
    # The summary of `unknown` tells only that it fails, and `shared` of the warning that came with that.
    return has_same_error(one, other) and (one.cause != "unknown" or one.shared == other.shared)


def words_of(text: str) -> set[str]:
    """Without counts, times and generated names."""
    return {word for word in re.findall(r"[\w-]+", text.lower()) if not re.search(r"\d", word)}
