"""The clusters that a database holds. Each daemon says what the others need to know of those that it works."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pydantic import BaseModel
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from diagnoser.domain import utc_now
from diagnoser.store.database import insert_into
from diagnoser.store.tables import ClusterRow, JournalRow, OfCluster, ValueRow

TENDED_EVERY = timedelta(seconds=10)
UNTENDED_AFTER = timedelta(minutes=1)


class ListedCheck(BaseModel):
    """A scheduled check, redacted."""

    name: str
    every: timedelta | None
    cron: str | None
    timezone: str
    is_scan: bool
    question: str | None
    namespaces: list[str]
    steps: list[dict[str, Any]]
    """Those that a person wrote."""
    plan_key: str | None
    """That of a model's plan for it, where a person wrote none."""


class Profile(BaseModel):
    namespaces: list[str] = []
    checks: list[ListedCheck] = []
    keeps_journal: bool = False


class Member(NamedTuple):
    profile: Profile
    tended_at: datetime | None
    """When a daemon last said that it works the cluster. None if none has since the schema had this table."""

    @property
    def is_tended(self) -> bool:
        return self.tended_at is not None and utc_now() - self.tended_at < UNTENDED_AFTER


def members(session: Session) -> dict[str, Member]:
    rows = session.scalars(select(ClusterRow))
    return {row.cluster: Member(Profile.model_validate_json(row.document), row.tended_at) for row in rows}


def tend(session: Session, profiles: Mapping[str, Profile]) -> None:
    now = utc_now()
    rows = [
        {"cluster": name, "tended_at": now, "document": profiles[name].model_dump_json()}
        for name in sorted(profiles)  # one order everywhere, or two replicas could deadlock
    ]
    insert = insert_into(session, ClusterRow)
    anew = {"tended_at": insert.excluded.tended_at, "document": insert.excluded.document}
    session.connection().execute(insert.on_conflict_do_update(index_elements=["cluster"], set_=anew), rows)


def rename(session: Session, old: str, new: str) -> None:
    """The session holds every topic, for both names."""
    for keyed in (ValueRow, JournalRow):
        taken = select(keyed.key).where(keyed.cluster == new).correlate(None)
        session.execute(delete(keyed).where(keyed.cluster == old, keyed.key.in_(taken)))
    session.execute(delete(ClusterRow).where(ClusterRow.cluster == old))
    for table in OfCluster.__subclasses__():
        session.execute(update(table).where(table.cluster == old).values(cluster=new))


def remove(session: Session, name: str) -> None:
    """Its runs, findings and incidents stay for as long as any others."""
    for table in (ClusterRow, ValueRow):
        session.execute(delete(table).where(table.cluster == name))
