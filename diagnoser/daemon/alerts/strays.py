"""Alerts for a cluster that no daemon works. They are kept in a failed run, and queued if the cluster turns up."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from diagnoser.daemon.alerts.coalescing import MAX_ALERTS_PER_RUN, add_alerts, enqueue
from diagnoser.daemon.alerts.subjects import namespace_beyond
from diagnoser.domain import Alert, Run, utc_now
from diagnoser.store import Store, runs
from diagnoser.store.alerts import identity, last_words
from diagnoser.store.queue import last_in_lane
from diagnoser.store.tables import AlertRow, RunRow

LANE, _TAKEN_IN = "strays", "strays taken in"
NO_CLUSTER = "(none)"
"""Stands for the cluster of an alert that names none."""
GATHER_FOR = timedelta(hours=1)
WORTH_DOING_FOR = timedelta(days=1)


def keep_strays(session: Session, cluster: str, alerts: Sequence[Alert]) -> dict[str, str]:
    """The run of each, by identity. The session is confined to that cluster, and holds the topic `queue`."""
    run_ids: dict[str, str] = {}
    news = list({identity(alert): alert for alert in alerts}.items())
    while news:
        run_id, room = _gathering_run(session, cluster)
        taken, news = news[:room], news[room:]
        run_ids |= add_alerts(session, run_id, taken)
    return run_ids


def take_in_strays(store: Store, namespaces: Mapping[str, list[str]]) -> None:
    """Queues the last word of each alert of the store's clusters. `namespaces` are those that each diagnoses."""
    waiting = RunRow.lane == LANE, RunRow.created_at > utc_now() - WORTH_DOING_FOR
    with store.database.read() as session:
        clusters = set(session.scalars(select(RunRow.cluster).where(*waiting)))
    for cluster in clusters:
        own, diagnosed = store.of(cluster), namespaces[cluster]
        with own.database.write("queue") as session:
            alerts = [
                each for each in last_words(session, *waiting) if not namespace_beyond(each.candidates, diagnosed)
            ]
            enqueue(session, own.queue, diagnosed, alerts, even_if_full=True)
            for row in session.scalars(select(RunRow).where(*waiting)).all():
                row.lane = _TAKEN_IN
                runs.amend(row, answer="These alerts came before their cluster was known. A later run took them up.")


def _gathering_run(session: Session, cluster: str) -> tuple[str, int]:
    now, last = utc_now(), last_in_lane(session, LANE)
    if last and now - last.created_at < GATHER_FOR:
        held = session.scalar(select(func.count()).where(AlertRow.run_id == last.id)) or 0
        if held < MAX_ALERTS_PER_RUN:
            return last.id, MAX_ALERTS_PER_RUN - held
    why = "they name no cluster" if cluster == NO_CLUSTER else f"no daemon is given the cluster {cluster}"
    answer = f"These alerts were not diagnosed: {why}."
    run = Run(cluster=cluster, trigger="alert", status="failed", finished_at=now, answer=answer)
    return runs.insert(session, run, lane=LANE).id, MAX_ALERTS_PER_RUN
