"""Keeps the database from growing for ever, past its cap, or to the end of its disk."""

import logging
from collections.abc import Callable, Collection
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, func, literal, select
from sqlalchemy.orm import InstrumentedAttribute, aliased

from diagnoser.settings.daemon import RetentionSettings
from diagnoser.store import recordings, space
from diagnoser.store.database import Database, Topic, take
from diagnoser.store.mutes import is_unsilenced
from diagnoser.store.packs import BASELINE_LASTS
from diagnoser.store.runs import UNFINISHED
from diagnoser.store.tables import (
    AlertRow,
    BaselineRow,
    FindingRow,
    HistoryRow,
    IncidentRow,
    JournalRow,
    NoticeRow,
    RecordingRow,
    RunRow,
    ValueRow,
)

MAX_JOURNAL_ENTRIES = 5000
JOURNAL_LASTS = timedelta(days=7)
SENT_LAST, UNSENT_LAST = timedelta(days=1), timedelta(days=30)
ROOM_KEPT_BYTES = 32 * 2**20
"""For what may be written before the next pruning."""
ALWAYS_KEPT = timedelta(minutes=10)
"""However little room there is, whoever asked for a run has this long to read it."""
_BATCH = 20  # small, so that a webhook never waits long behind it, and a full disk can take its log

log = logging.getLogger(__name__)

_Key = InstrumentedAttribute[Any]
_Remove = Callable[..., int]
_OPEN_INCIDENTS = select(IncidentRow.id).where(IncidentRow.state == "open")
_SPARE_RUN = (
    RunRow.status.not_in(UNFINISHED),
    RunRow.id.not_in(select(FindingRow.run_id).where(FindingRow.incident_id.in_(_OPEN_INCIDENTS))),
)


def prune(database: Database, retention: RetentionSettings, now: datetime, *, spared: Collection[str] = ()) -> None:
    """`spared` are other daemons' clusters, which may keep things for longer."""
    space.trim_ballast(database)
    remove_some = partial(_remove_some, database, spared)
    _expire(database, remove_some, retention, now)
    _make_room(database, remove_some, retention, now)


def _expire(database: Database, remove_some: _Remove, retention: RetentionSettings, now: datetime) -> None:
    def remove(topic: Topic, key: _Key, *conditions: ColumnElement[bool]) -> None:
        while remove_some(topic, key, *conditions):
            pass

    remove("findings", RunRow.seq, RunRow.created_at < now - retention.runs, *_SPARE_RUN)
    _remove_unused_baselines(database, now)
    remove("findings", RecordingRow.seq, recordings.unneeded_since(now - retention.runs))
    unsilenced = is_unsilenced(FindingRow, now)
    remove("findings", FindingRow.fingerprint, FindingRow.closed_at < now - retention.findings, unsilenced)
    of_entry = FindingRow.fingerprint == HistoryRow.fingerprint
    earlier_occurrence = exists().where(of_entry, HistoryRow.at < FindingRow.first_seen, unsilenced)
    remove("findings", HistoryRow.seq, HistoryRow.at < now - retention.findings, earlier_occurrence)
    remove(
        "findings", IncidentRow.id, IncidentRow.closed_at < now - retention.findings, is_unsilenced(IncidentRow, now)
    )
    remove("notices", NoticeRow.seq, (NoticeRow.sent_at < now - SENT_LAST) | (NoticeRow.created_at < now - UNSENT_LAST))
    remove("values", ValueRow.key, ValueRow.expires_at < now)
    remove("values", JournalRow.key, JournalRow.at < now - JOURNAL_LASTS)
    overfull = select(JournalRow.cluster).group_by(JournalRow.cluster).having(func.count() > MAX_JOURNAL_ENTRIES)
    with database.read() as session:
        clusters = session.scalars(overfull).all()
    for cluster in clusters:
        theirs = JournalRow.cluster == cluster
        newest = select(JournalRow.key).where(theirs).order_by(JournalRow.at.desc()).limit(MAX_JOURNAL_ENTRIES)
        remove("values", JournalRow.key, theirs, JournalRow.key.not_in(newest.correlate(None)))


def _make_room(database: Database, remove_some: _Remove, retention: RetentionSettings, now: datetime) -> None:
    """The oldest runs and recordings go early, then the oldest changes. Findings, and what people did, stay."""

    def is_short() -> bool:
        room = space.room(database)
        return space.used(database) > retention.max_megabytes * 10**6 or (room is not None and room < ROOM_KEPT_BYTES)

    # Whether an alert still fires is known from its last delivery, which goes with its run.
    lately_alerted = RunRow.id.in_(select(AlertRow.run_id).where(AlertRow.received_at > now - timedelta(days=1)))
    old_enough, removed = RunRow.created_at < now - ALWAYS_KEPT, 0
    oldest_run = select(func.min(RunRow.created_at)).where(*_SPARE_RUN).scalar_subquery()
    outlived = recordings.unneeded_since(now), RecordingRow.created_at < oldest_run
    while is_short():
        count = (
            remove_some("findings", RecordingRow.seq, *outlived)
            or remove_some("findings", RunRow.seq, old_enough, ~lately_alerted, *_SPARE_RUN)
            or remove_some("findings", RecordingRow.seq, recordings.UNHELD, RecordingRow.created_at < now - ALWAYS_KEPT)
            or remove_some("values", JournalRow.key, order=JournalRow.at)
            or remove_some("findings", RunRow.seq, old_enough, *_SPARE_RUN)
        )
        if not count:
            break
        removed += count
        _remove_unused_baselines(database, now)
    if removed:
        log.info("Pruned %d runs and changes early, to stay within retention.max_megabytes and the disk.", removed)


def _remove_unused_baselines(database: Database, now: datetime) -> None:
    retired = BaselineRow.created_at < now - BASELINE_LASTS - ALWAYS_KEPT  # no run that is being stored has chosen it
    unused = ~exists().where(RunRow.baseline == BaselineRow.seq)
    while _remove_some(database, (), "findings", BaselineRow.seq, retired, unused):
        pass


def _remove_some(
    database: Database,
    spared: Collection[str],
    topic: Topic,
    key: _Key,
    *conditions: ColumnElement[bool],
    order: _Key | None = None,
) -> int:
    """Of one cluster, so that no other waits."""
    owner = _cluster_in(key.class_)
    batch = select(key).where(*conditions).order_by(key if order is None else order).limit(_BATCH)
    with database.read() as session:
        if (first := session.execute(batch.add_columns(owner).where(owner.not_in(spared))).first()) is None:
            return 0
    _, cluster = first
    with database.write() as session:
        take(session, topic, cluster)
        keys = session.scalars(batch.where(owner == cluster)).all()
        session.execute(delete(key.class_).where(key.in_(keys), owner == cluster))  # two clusters may share a key
    database.checkpoint()
    return len(keys)


def _cluster_in(table: Any) -> Any:
    if table is HistoryRow:
        finding = aliased(FindingRow)
        return select(finding.cluster).where(finding.fingerprint == HistoryRow.fingerprint).scalar_subquery()
    return literal("") if table is BaselineRow else table.cluster
