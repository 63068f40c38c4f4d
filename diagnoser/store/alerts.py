"""The alerts that were accepted, each under the run that answers it."""

import hashlib
import re
from collections.abc import Collection
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from sqlalchemy import ColumnElement, bindparam, func, select
from sqlalchemy.orm import Session

from diagnoser.domain import Alert
from diagnoser.store.database import cluster_of
from diagnoser.store.tables import AlertRow, RunRow

EXPORTER = re.compile(r"kube-state-metrics|node[-_]exporter|kubelet|cadvisor")
"""The scrape targets that report on other objects than themselves."""
_OF_THE_SENDER = {"prometheus_replica", "__replica__"}
_OF_THE_TARGET = {"job", "instance", "service", "endpoint", "metrics_path"}
_OF_ITS_POD = {"pod", "container", "node", "kubernetes_node", "pod_template_hash", "controller_revision_hash"}
_IDENTITIES_PER_QUERY = 1000


class Delivery(NamedTuple):
    """The latest news of an alert."""

    identity: str
    phase: str
    received_at: datetime
    run_id: str
    run_status: str

    @property
    def firing(self) -> bool:
        return self.phase.startswith("firing")


class AlertRun(NamedTuple):
    id: str
    status: str
    due_at: datetime
    started_at: datetime | None
    alerts: int


def identity(alert: Alert) -> str:
    """Every label tells two alerts apart, except an exporter's own: those change when it restarts."""
    labels, subject = alert.labels, next(iter(alert.candidates), None)
    incidental = set(_OF_THE_SENDER)
    if subject and subject.kind != "Namespace" and any(EXPORTER.search(labels.get(key, "")) for key in ("job", "pod")):
        incidental |= _OF_THE_TARGET
        if EXPORTER.search(labels.get("pod", "")) or "exported_pod" in labels or labels.get("job", "")[:4] == "node":
            incidental |= _OF_ITS_POD
    own = [f"{name}={value}" for name, value in sorted(labels.items()) if name not in incidental]
    return hashlib.sha256("\0".join((alert.name, str(subject), *own)).encode()).hexdigest()[:24]


def phase(alert: Alert) -> str:
    return f"{alert.status} {alert.starts_at or ''}"


# These run for each delivery, so they are built once, and sent past the ORM and its confinement.
_ALERTS_OF_RUN = select(func.count()).where(AlertRow.run_id == RunRow.id).scalar_subquery()
_LAST_RUN = (
    select(RunRow.id, RunRow.status, RunRow.due_at, RunRow.started_at, _ALERTS_OF_RUN)
    .where(RunRow.cluster == bindparam("cluster"), RunRow.trigger == "alert", RunRow.lane.is_(None))
    .order_by(RunRow.seq.desc())
    .limit(1)
)
_IS_OF_CLUSTER = select(RunRow.cluster).where(RunRow.id == AlertRow.run_id).scalar_subquery() == bindparam("cluster")
_NEWEST = select(func.max(AlertRow.seq)).where(
    AlertRow.identity.in_(bindparam("identities", expanding=True)), _IS_OF_CLUSTER
)
_LATEST = (
    select(AlertRow.identity, AlertRow.phase, AlertRow.received_at, RunRow.id, RunRow.status)
    .join(RunRow, RunRow.id == AlertRow.run_id)
    .where(AlertRow.seq.in_(_NEWEST.group_by(AlertRow.identity).correlate(None)))
)


def latest(session: Session, identities: Collection[str]) -> dict[str, Delivery]:
    found: dict[str, Delivery] = {}
    remaining = iter(identities)
    while some := list(islice(remaining, _IDENTITIES_PER_QUERY)):
        rows = session.connection().execute(_LATEST, {"identities": some, "cluster": cluster_of(session)})
        found |= {row.identity: Delivery(*row) for row in rows}
    return found


def last_run(session: Session) -> AlertRun | None:
    row = session.connection().execute(_LAST_RUN, {"cluster": cluster_of(session)}).first()
    return AlertRun(*row) if row else None


def unanswered(session: Session, since: datetime) -> list[Alert]:
    """Alerts whose run has failed since then, and of which nothing newer was heard."""
    return last_words(session, RunRow.status == "failed", RunRow.trigger == "alert", RunRow.started_at >= since)


def last_words(session: Session, *of_runs: ColumnElement[bool]) -> list[Alert]:
    """The alerts of these runs, but for those that a later run has heard of."""
    runs = select(RunRow.id).where(*of_runs, RunRow.cluster == cluster_of(session))
    rows = session.scalars(select(AlertRow).where(AlertRow.run_id.in_(runs)).order_by(AlertRow.seq)).all()
    newest = latest(session, {row.identity for row in rows})
    return [Alert.model_validate_json(row.document) for row in rows if newest[row.identity].run_id == row.run_id]
