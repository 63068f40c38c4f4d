"""How often each cause was right, and how long incidents took."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from math import ceil
from statistics import median
from typing import NamedTuple, Self

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from diagnoser.domain import utc_now
from diagnoser.store.tables import FeedbackRow, IncidentRow

WINDOW = timedelta(days=30)
_MOST_INCIDENTS = 2_000
"""The latest. They are read at each scrape."""


class Spread(NamedTuple):
    """In seconds."""

    incidents: int
    median: float
    p90: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> Self | None:
        if not seconds:
            return None
        return cls(len(seconds), median(seconds), sorted(seconds)[ceil(len(seconds) * 0.9) - 1])


class Times(NamedTuple):
    """Seconds for each incident, by cluster."""

    to_diagnose: dict[str, list[float]]
    to_resolve: dict[str, list[float]]


def verdicts(session: Session) -> dict[tuple[str, str], Counter[str]]:
    """By cluster and the cause that was judged."""
    key = FeedbackRow.cluster, FeedbackRow.cause, FeedbackRow.verdict
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for cluster, cause, verdict, count in session.execute(select(*key, func.count()).group_by(*key)):
        counts[cluster, cause][verdict] = count
    return counts


def times(session: Session) -> Times:
    row, found = IncidentRow, Times(defaultdict(list), defaultdict(list))
    query = select(row.cluster, row.state, row.began_at, row.diagnosed_at, func.coalesce(row.well_since, row.closed_at))
    query = query.where(row.began_at > utc_now() - WINDOW, row.state != "merged", row.severity != "info")
    for cluster, state, began, diagnosed, ended in session.execute(
        query.order_by(row.began_at.desc()).limit(_MOST_INCIDENTS)
    ):
        if began and diagnosed:
            found.to_diagnose[cluster].append(max((diagnosed - began).total_seconds(), 0))
        if began and state == "resolved":
            found.to_resolve[cluster].append(max((ended - began).total_seconds(), 0))
    return found
