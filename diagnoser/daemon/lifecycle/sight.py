"""Keeps track of whether the cluster can be read at all. A lasting failure is a finding of its own."""

import shlex
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from diagnoser.cluster.reader import Origin
from diagnoser.daemon.lifecycle.coverage import Coverage
from diagnoser.daemon.lifecycle.transitions import Transitions
from diagnoser.domain import BlindSpot, Citation, Evidence, Finding, Fix, Ref, Run
from diagnoser.settings import Settings
from diagnoser.store import values
from diagnoser.store.findings import refingerprint
from diagnoser.store.tables import FindingRow
from diagnoser.store.views import GoodScan, Outage

LASTING = timedelta(minutes=1)
IS_OUTAGE = (FindingRow.kind == "Cluster") & (FindingRow.cause == "cluster.api_unavailable")
_OPEN_OUTAGE = select(FindingRow).where(FindingRow.state == "open", IS_OUTAGE)


def note_outage(session: Session, change: Transitions, message: str, origin: Origin) -> None:
    run, settings = change.run, change.settings
    earlier = values.get_model(session, values.OUTAGE, Outage)
    since = earlier.since if earlier else change.looked_at
    values.put(session, values.OUTAGE, Outage(since=since, last_tried=change.now, message=message).model_dump_json())
    change.sight.lost = "" if earlier else message
    if earlier is None or change.now - since < LASTING:  # one run may hang while others read the cluster
        return
    evidence = Evidence(
        id="outage",
        tool="read_cluster",
        arguments={},
        outcome="unavailable",
        observed_at=change.now,
        content=message,
    )
    summary = f"The cluster has been unreadable since {since:%Y-%m-%d %H:%M} UTC: {message}"
    finding = _finding(settings, summary, origin)
    finding.citations = [Citation(evidence=evidence.id, quote=message)]
    run.evidence = [*(each for each in run.evidence if each.id != evidence.id), evidence]
    run.findings = [finding]
    if row := session.scalar(_OPEN_OUTAGE):
        finding.fingerprint = row.fingerprint
        change.confirm(row, finding, 0)
    else:
        refingerprint(session, [finding])
        change.open(finding, 0).first_seen = since


def note_reading(session: Session, change: Transitions) -> datetime | None:
    """For a run that read the cluster. Returns the start of the outage that this ends, if any."""
    run, settings = change.run, change.settings
    if is_good_scan(run, settings):
        last = values.get_model(session, values.GOOD_SCAN, GoodScan)
        before = last.blind_spots if last else []
        change.sight.unseen, change.sight.seen_again = (
            _beyond(run.blind_spots, before),
            _beyond(before, run.blind_spots),
        )
        scan = GoodScan(run=run.id, finished_at=change.now, blind_spots=run.blind_spots)
        values.put(session, values.GOOD_SCAN, scan.model_dump_json())
    outage = values.get_model(session, values.OUTAGE, Outage)
    if outage is None or change.looked_at < outage.last_tried:
        return None
    values.remove(session, values.OUTAGE)
    change.sight.back_from = outage.since
    if row := session.scalar(_OPEN_OUTAGE):
        change.resolve(row)
    return outage.since


def is_good_scan(run: Run, settings: Settings) -> bool:
    """One that shows the daemon doing its job: all that it was set up to scan, and not blind to every pod."""
    as_set_up = Coverage(run, settings.namespaces).is_full_scan or (run.is_scan and run.trigger == "schedule")
    podless = {spot.namespace for spot in run.blind_spots if spot.what == "Pod"}
    blind = "" in podless or (bool(run.namespaces) and podless >= set(run.namespaces))
    return run.status == "done" and as_set_up and not blind


def _beyond(some: list[BlindSpot], others: list[BlindSpot]) -> list[BlindSpot]:
    """By place alone, since a reason may hold a count."""
    places = {(spot.what, spot.namespace) for spot in others}
    return [spot for spot in some if (spot.what, spot.namespace) not in places]


def _finding(settings: Settings, summary: str, origin: Origin) -> Finding:
    fix = Fix(
        summary="Check the control plane, and the daemon's route and credentials. Until then no finding changes.",
        check=shlex.join([*origin.kubectl, "get", "--raw", "/readyz?verbose"]),
    )
    return Finding(
        cause="cluster.api_unavailable",
        severity="critical",
        confidence="high",
        subject=Ref(kind="Cluster", name=settings.cluster_name),
        summary=summary,
        fixes=[fix],
    ).fingerprinted(settings.cluster_name)
