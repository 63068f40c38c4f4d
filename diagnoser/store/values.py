"""Small facts that outlive a process: made secrets, schedule ticks, model conclusions and the day's tokens.

Each belongs to the cluster that its session is confined to, or else to all.
"""

import hashlib
import secrets
from datetime import timedelta
from typing import TypeVar

from pydantic import BaseModel
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from diagnoser.domain import utc_now
from diagnoser.store.database import Database, cluster_of
from diagnoser.store.tables import ClusterRow, ValueRow
from diagnoser.store.views import GoodScan, Outage, Sight, TurnedAway

M = TypeVar("M", bound=BaseModel)

GOOD_SCAN = "good_scan"
OUTAGE = "outage"
TURNED_AWAY = "turned_away:"
TURNED_AWAY_LASTS = timedelta(days=1)
CONCLUSIONS_LAST = timedelta(hours=24)


def get(session: Session, key: str) -> str | None:
    row = session.get(ValueRow, (cluster_of(session), key))
    return row.value if row and (row.expires_at is None or row.expires_at > utc_now()) else None


def get_model(session: Session, key: str, model: type[M]) -> M | None:
    value = get(session, key)
    return model.model_validate_json(value) if value else None


def of_each(session: Session, key: str, model: type[M]) -> dict[str, M]:
    """By cluster. For a value that does not expire."""
    rows = session.scalars(select(ValueRow).where(ValueRow.key == key))
    return {row.cluster: model.model_validate_json(row.value) for row in rows}


def put(session: Session, key: str, value: str, lasts: timedelta | None = None) -> None:
    session.merge(
        ValueRow(cluster=cluster_of(session), key=key, value=value, expires_at=utc_now() + lasts if lasts else None)
    )


def remove(session: Session, key: str) -> None:
    session.execute(delete(ValueRow).where(ValueRow.cluster == cluster_of(session), ValueRow.key == key))


class Values:
    """Also the engine's `Conclusions` and `TokenLedger`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._shared = database.of()

    def secret(self, name: str) -> str:
        """A random string that is made once, and is the same on every replica."""
        with self._shared.write("values") as session:
            if (secret := get(session, f"secret:{name}")) is None:
                put(session, f"secret:{name}", secret := secrets.token_urlsafe(32))
            return secret

    def sight(self) -> Sight:
        """Of several clusters, the worst: the oldest of their good scans, and the longest outage."""
        with self._database.read() as session:
            scans, outages = of_each(session, GOOD_SCAN, GoodScan), of_each(session, OUTAGE, Outage)
            unscanned = set(self._database.clusters or session.scalars(select(ClusterRow.cluster))) - scans.keys()
        oldest = min(scans.values(), key=lambda scan: scan.finished_at, default=None)
        longest = min(outages.values(), key=lambda outage: outage.since, default=None)
        return Sight(last_good_scan=None if unscanned else oldest, outage=longest, turned_away=self.turned_away())

    def turned_away(self) -> list[TurnedAway]:
        refusals = select(ValueRow.value).where(ValueRow.key.startswith(TURNED_AWAY), ValueRow.expires_at > utc_now())
        with self._shared.read() as session:
            return [TurnedAway.model_validate_json(each) for each in session.scalars(refusals)]

    def note_turned_away(self, reason: str, count: int, example: str, run: str | None) -> None:
        with self._shared.write("values") as session:
            earlier = get_model(session, TURNED_AWAY + reason, TurnedAway)
            count += earlier.count if earlier else 0
            news = TurnedAway(reason=reason, count=count, last_at=utc_now(), example=example, run=run)
            put(session, TURNED_AWAY + reason, news.model_dump_json(), TURNED_AWAY_LASTS)

    def recall(self, key: str) -> str | None:
        with self._database.read() as session:
            return get(session, _conclusion_key(key))

    def remember(self, key: str, conclusion: str) -> None:
        with self._database.write("values") as session:
            put(session, _conclusion_key(key), conclusion, CONCLUSIONS_LAST)

    def spent_today(self) -> int:
        with self._shared.read() as session:
            return int(get(session, _ledger_key()) or 0)

    def spend(self, tokens: int) -> None:
        key = _ledger_key()
        with self._shared.write("values") as session:
            put(session, key, str(int(get(session, key) or 0) + tokens), timedelta(days=2))


def _conclusion_key(key: str) -> str:
    return f"conclusion:{hashlib.sha256(key.encode()).hexdigest()}"


def _ledger_key() -> str:
    return f"tokens:{utc_now().date()}"
