"""What the log says of a run. It is said once the run is stored, so the log tells of nothing that was rolled back."""

import logging

from diagnoser.daemon.lifecycle.transitions import Transitions
from diagnoser.daemon.logs import about
from diagnoser.domain import BlindSpot, Run
from diagnoser.phrases import counted, listed
from diagnoser.settings.base import show_duration
from diagnoser.store.findings import diagnosis

log = logging.getLogger(__name__)


def started(run: Run) -> None:
    log.info("Started %s.", _purpose(run))


def finished(change: Transitions) -> None:
    run = change.run
    for error in run.errors:
        log.warning("%s: %s", error.where, error.message)
    _sight(change)
    for row, finding, *_ in change.opened:
        with about(finding=row.fingerprint, incident=row.incident_id):
            log.info("Opened: %s %s on %s. %s", finding.severity, finding.cause, finding.subject, finding.summary)
    for row in change.ended:
        with about(finding=row.fingerprint, incident=row.incident_id):
            log.info("%s: %s on %s.", row.state.capitalize(), row.cause, diagnosis(row).subject)
    seconds = ((run.finished_at or change.now) - change.looked_at).total_seconds()
    result = f" The check {run.check.name}: {run.check.result}." if run.check and run.check.result else ""
    log.info("The run is %s after %.1f s. Findings: %d.%s", run.status, seconds, len(run.findings), result)


def _purpose(run: Run) -> str:
    if run.check:
        return f"the check {run.check.name}"
    if run.alerts:
        return f"a run for {counted(len(run.alerts), 'alert')} ({listed(each.name for each in run.alerts)})"
    what = "a question" if run.question else f"a look at {listed(run.subjects)}" if run.subjects else "a scan"
    return f"{what} ({run.requested_by or run.trigger})"


def _sight(change: Transitions) -> None:
    news = change.sight
    with about(source="Kubernetes API"):
        if news.lost:
            log.warning("Lost the Kubernetes API: %s", news.lost)
        if news.back_from:
            log.info("The Kubernetes API is back, after %s.", show_duration(change.now - news.back_from))
    for spot in news.unseen:
        with about(source=spot.what):
            log.warning("The scan cannot see %s: %s", _place(spot), spot.why)
    for spot in news.seen_again:
        with about(source=spot.what):
            log.info("The scan sees %s again.", _place(spot))


def _place(spot: BlindSpot) -> str:
    return f"{spot.what} in {spot.namespace}" if spot.namespace else spot.what
