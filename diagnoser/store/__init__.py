"""The daemon's memory, in SQLite or PostgreSQL. Whatever touches the database may raise `DatabaseError`."""

from diagnoser.settings import Settings
from diagnoser.store.database import Database, database_url
from diagnoser.store.feedback import Feedbacks
from diagnoser.store.findings import Findings
from diagnoser.store.incidents import Incidents
from diagnoser.store.journal import StoredJournal
from diagnoser.store.queue import OnQueued, Queue
from diagnoser.store.runs import Runs
from diagnoser.store.values import Values


class Store:
    """All that the database holds; or, from `of`, only some clusters' part of it."""

    def __init__(self, settings: Settings, database: Database | None = None, on_queued: OnQueued | None = None) -> None:
        self._settings = settings
        # A fleet is worked by several processes, each with a pool of its own.
        self.database = database or Database(database_url(settings), pool_size=2 if settings.clusters else 5)
        self.runs = Runs(self.database)
        self.queue = Queue(self.database, settings.max_queued_runs, on_queued or (lambda session, row: None))
        self.findings = Findings(self.database)
        self.incidents = Incidents(self.database)
        self.feedback = Feedbacks(self.database)
        self.journal = StoredJournal(self.database)
        self.values = Values(self.database)

    def of(self, *clusters: str) -> "Store":
        return Store(self._settings, self.database.of(*clusters), lambda *given: self.queue.on_queued(*given))
