"""What people wrote of an incident may have come through another cluster's daemon, which knows none of its secrets."""

import re
from collections.abc import Callable
from typing import Any

import orjson
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, undefer

from diagnoser.store.database import Database
from diagnoser.store.tables import EventRow, FeedbackRow, FindingRow, HistoryRow, IncidentRow

_LATEST_ENTRIES, _LATEST_INCIDENTS = 1000, 20
"""This runs every few seconds."""
_TEXT = r'("(?:[^"\\]|\\.)+")'
_NOTE, _EVENT_NOTE = (re.compile(f'("(?:{keys})":){_TEXT}') for keys in ("note|ended_by", "summary"))

Redact = Callable[[str], str]


def with_notes_redacted(document: str, redact: Redact, notes: re.Pattern[str] = _NOTE) -> str:
    """For compact JSON."""
    return notes.sub(lambda found: found[1] + orjson.dumps(redact(orjson.loads(found[2]))).decode(), document)


def redact_notes_again(database: Database, redact: Redact) -> None:
    """`database` is confined to our clusters."""
    with database.read() as session:
        clusters = {cluster for cluster, _, _ in _unredacted(session, redact)}
    for cluster in clusters:
        with database.of(cluster).write("findings") as session:
            for _, row, document in _unredacted(session, redact):
                row.document = document


def _unredacted(session: Session, redact: Redact) -> list[tuple[str, Any, str]]:
    """Each row with its cluster, and its document as it should be."""
    incidents = select(IncidentRow, IncidentRow.cluster).options(undefer(IncidentRow.document)).limit(_LATEST_INCIDENTS)
    queries: list[Select[Any, str]] = [
        _by_people(EventRow).add_columns(IncidentRow.cluster).join(IncidentRow),
        _by_people(HistoryRow).add_columns(FindingRow.cluster).join(FindingRow),
        _by_people(FeedbackRow).add_columns(FeedbackRow.cluster),
        incidents.where(IncidentRow.state == "closed").order_by(IncidentRow.closed_at.desc()),
        incidents.where(IncidentRow.state == "open").order_by(IncidentRow.opened_at.desc()),  # they quote earlier ones
    ]
    return [
        (cluster, row, clean)
        for query in queries
        for row, cluster in session.execute(query)
        if (clean := with_notes_redacted(row.document, redact, _EVENT_NOTE if isinstance(row, EventRow) else _NOTE))
        != row.document
    ]


def _by_people(table: type[EventRow | HistoryRow | FeedbackRow]) -> Select[Any]:
    newest = select(func.max(table.seq)).correlate(None).scalar_subquery()
    is_theirs = table.document.contains('"by":"') | table.document.contains('"what":"closed"')
    return select(table).where(table.seq > newest - _LATEST_ENTRIES, is_theirs)
