"""Empties the outbox: each thread in order, with retries, and as a digest when much is waiting."""

import logging
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import func, select, update

from diagnoser.daemon.metrics import Metrics
from diagnoser.daemon.notes import Redact, with_notes_redacted
from diagnoser.daemon.notices.announcing import MAX_SEPARATE
from diagnoser.daemon.notices.channels import NoticeError, deliver, keeps_incidents
from diagnoser.daemon.notices.wording import compose
from diagnoser.domain import utc_now
from diagnoser.settings import Settings
from diagnoser.store.database import Database
from diagnoser.store.tables import NoticeRow
from diagnoser.store.views import Notice

LEASE = timedelta(minutes=1)
"""Other replicas leave a notice alone for this long once one has begun to send it."""
FIRST_RETRY, LAST_RETRY = timedelta(seconds=5), timedelta(minutes=10)
MAX_MESSAGES_A_MINUTE = 6
"""Past this, news gathers into a digest."""

log = logging.getLogger(__name__)


class _Batch(NamedTuple):
    """What goes into one message."""

    rows: Sequence[int]
    notices: Sequence[Notice]
    attempts: int


class Delivery:
    """Of one channel, so that a dead one holds up no other."""

    def __init__(self, name: str, settings: Settings, database: Database, metrics: Metrics, redact: Redact) -> None:
        self._redact = redact
        self._name = name
        self._channel = settings.notices[name]
        self._settings = settings
        self._database = database
        self._metrics = metrics
        self._pending = (
            select(NoticeRow).where(NoticeRow.channel == name, NoticeRow.sent_at.is_(None)).order_by(NoticeRow.seq)
        )

    def send_due(self) -> None:
        while batch := self._claim():
            cluster = batch.notices[0].incident.cluster
            these = update(NoticeRow).where(NoticeRow.seq.in_(batch.rows))
            try:
                self._send(batch.notices)
            except NoticeError as error:
                wait = min(FIRST_RETRY * 2 ** min(batch.attempts, 10), LAST_RETRY)
                log.warning("%s. Trying again in %d s.", error, wait.total_seconds())
                self._metrics.notice(cluster, self._name, "failed")
                outcome = these.values(due_at=utc_now() + wait, attempts=batch.attempts + 1)
            else:
                self._metrics.notice(cluster, self._name, "sent")
                outcome = these.values(sent_at=utc_now())
            with self._database.write("notices") as session:
                session.execute(outcome)

    def _send(self, notices: Sequence[Notice]) -> None:
        documents = (with_notes_redacted(notice.model_dump_json(), self._redact) for notice in notices)
        message = compose([Notice.model_validate_json(each) for each in documents], self._settings)
        for key in notices[0].keys if keeps_incidents(self._channel) else notices[0].keys[:1]:
            deliver(self._name, self._channel, message, key)

    def _claim(self) -> _Batch | None:
        now = utc_now()
        lately = select(func.count(NoticeRow.sent_at.distinct())).where(
            NoticeRow.channel == self._name, NoticeRow.sent_at > now - timedelta(minutes=1)
        )
        with self._database.read() as session:
            if session.scalar(self._pending.where(NoticeRow.due_at <= now).limit(1)) is None:
                return None
            if (session.scalar(lately) or 0) >= MAX_MESSAGES_A_MINUTE:
                return None
        with self._database.write("notices") as session:
            ready = list(_ready(session.scalars(self._pending.limit(1000)).all(), now))
            if not ready:
                return None
            rows, notices = zip(*ready[: self._how_many_together([notice for _, notice in ready])], strict=True)
            for row in rows:
                row.due_at = now + LEASE
            return _Batch([row.seq for row in rows], notices, rows[0].attempts)

    def _how_many_together(self, notices: Sequence[Notice]) -> int:
        first = notices[0]
        if keeps_incidents(self._channel):
            others = (i for i, notice in enumerate(notices) if (notice.news, notice.keys) != (first.news, first.keys))
        elif 1 + sum(not later.goes_with(earlier) for earlier, later in pairwise(notices)) <= MAX_SEPARATE:
            apart = (not (each.goes_with(first) or (each.in_digest and first.in_digest)) for each in notices)
            others = (i for i, is_apart in enumerate(apart) if i and is_apart)
        else:
            return len(notices)
        return next(others, len(notices))


def _ready(rows: Sequence[NoticeRow], now: datetime) -> Iterator[tuple[NoticeRow, Notice]]:
    """Each thread keeps its order. One that the service refuses holds up no other."""
    waiting: set[str] = set()
    for row in rows:
        notice = Notice.model_validate_json(row.document)
        if row.due_at > now or not waiting.isdisjoint(notice.keys):
            waiting.update(notice.keys)
        else:
            yield row, notice
