"""Puts alerts into as few runs as will answer them promptly."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import insert
from sqlalchemy.orm import Session

from diagnoser.domain import Alert, Run, utc_now
from diagnoser.store import alerts as stored
from diagnoser.store.database import cluster_of
from diagnoser.store.queue import Queue
from diagnoser.store.tables import AlertRow

MAX_ALERTS_PER_RUN = 500
SPACING = timedelta(seconds=5)
"""The first alert starts a run at once. Those that follow within this time share the next."""
REDELIVERY = timedelta(minutes=30)
"""A repeat within this time is answered with the run that it already has."""


def enqueue(
    session: Session, queue: Queue, namespaces: list[str], alerts: Sequence[Alert], *, even_if_full: bool = False
) -> dict[str, str]:
    """The run of each alert, by identity. The session is confined to their cluster, and holds the topic `queue`."""
    now = utc_now()
    newest = {stored.identity(alert): alert for alert in alerts}
    run_ids = {
        identity: last.run_id
        for identity, last in stored.latest(session, newest).items()
        if last.phase == stored.phase(newest[identity])
        and last.run_status != "failed"
        and now - last.received_at < REDELIVERY
    }
    news = [(identity, alert) for identity, alert in newest.items() if identity not in run_ids]
    while news:
        run_id, room = _collecting_run(session, queue, namespaces, now, even_if_full)
        taken, news = news[:room], news[room:]
        run_ids |= add_alerts(session, run_id, taken)
    return run_ids


def add_alerts(session: Session, run_id: str, alerts: Sequence[tuple[str, Alert]]) -> dict[str, str]:
    """Each comes with its identity."""
    now = utc_now()
    rows = [
        {
            "run_id": run_id,
            "identity": identity,
            "phase": stored.phase(alert),
            "received_at": now,
            "document": alert.model_dump_json(),
        }
        for identity, alert in alerts
    ]
    session.connection().execute(insert(AlertRow), rows)
    return {identity: run_id for identity, _ in alerts}


def _collecting_run(
    session: Session, queue: Queue, namespaces: list[str], now: datetime, even_if_full: bool
) -> tuple[str, int]:
    """A run that has not started, and how many more alerts it takes."""
    last = stored.last_run(session)
    if last and last.status == "queued" and last.alerts < MAX_ALERTS_PER_RUN:
        return last.id, MAX_ALERTS_PER_RUN - last.alerts
    due_at = max(now, last.started_at + SPACING if last.started_at else last.due_at) if last else now
    run = Run(cluster=cluster_of(session), trigger="alert", namespaces=namespaces)
    return queue.add(session, run, due_at=due_at, even_if_full=even_if_full).id, MAX_ALERTS_PER_RUN
