"""What people wrote of an incident may have come through another cluster's daemon, which knows none of its secrets."""

from collections.abc import Callable
from typing import Any

import orjson
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session, undefer

from diagnoser.store.database import Database
from diagnoser.store.tables import EventRow, FeedbackRow, FindingRow, HistoryRow, IncidentRow

_LATEST = 1000
"""Of each table's rows. This runs every few seconds."""


def redact_notes_again(database: Database, redact: Callable[[str], str]) -> None:
    """`database` is confined to our clusters."""
    with database.read() as session:
        clusters = {cluster for cluster, _, _ in _unredacted(session, redact)}
    for cluster in clusters:
        with database.of(cluster).write("findings") as session:
            for _, row, document in _unredacted(session, redact):
                row.document = document


def _unredacted(session: Session, redact: Callable[[str], str]) -> list[tuple[str, Any, str]]:
    """Each row with its cluster, and its document as it should be."""
    closed = select(IncidentRow, IncidentRow.cluster).where(IncidentRow.state == "closed")
    notes: list[tuple[Select[Any, str], str]] = [
        (_by_a_person(EventRow).add_columns(IncidentRow.cluster).join(IncidentRow), "summary"),
        (_by_a_person(HistoryRow).add_columns(FindingRow.cluster).join(FindingRow), "note"),
        (_by_a_person(FeedbackRow).add_columns(FeedbackRow.cluster), "note"),
        (closed.options(undefer(IncidentRow.document)).order_by(IncidentRow.closed_at.desc()).limit(20), "ended_by"),
    ]
    found = []
    for query, field in notes:
        for row, cluster in session.execute(query):
            document = orjson.loads(row.document)
            if (note := document.get(field)) and (clean := redact(note)) != note:
                found.append((cluster, row, orjson.dumps(document | {field: clean}).decode()))
    return found


def _by_a_person(table: type[EventRow | HistoryRow | FeedbackRow]) -> Select[Any]:
    newest = select(func.max(table.seq)).correlate(None).scalar_subquery()
    return select(table).where(table.seq > newest - _LATEST, table.document.contains('"by":"'))
