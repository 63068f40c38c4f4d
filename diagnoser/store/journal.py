"""The changes that the watch saw, with the old values that Kubernetes forgets."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlalchemy import select

from diagnoser.domain import JournalEntry
from diagnoser.store.database import Database, cluster_of, insert_into
from diagnoser.store.tables import JournalRow

MAX_CHANGES_READ = 500


class StoredJournal:
    """Of one cluster."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, entries: Mapping[str, JournalEntry]) -> None:
        """A key that another replica has already written is left alone."""
        rows = [
            {"key": key, "at": entry.at, "namespace": entry.subject.namespace, "document": entry.model_dump_json()}
            for key, entry in sorted(entries.items())  # one order everywhere, or two replicas could deadlock
        ]
        with self._database.write() as session:
            session.execute(
                insert_into(session, JournalRow).values(cluster=cluster_of(session)).on_conflict_do_nothing(), rows
            )

    def changes(self, namespace: str | None, since: datetime) -> Sequence[JournalEntry]:
        query = select(JournalRow.document).where(JournalRow.at >= since)
        if namespace is not None:
            query = query.where(JournalRow.namespace == namespace)
        with self._database.read() as session:
            documents = session.scalars(query.order_by(JournalRow.at.desc()).limit(MAX_CHANGES_READ))
            return [JournalEntry.model_validate_json(document) for document in documents]
