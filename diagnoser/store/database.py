"""The connection to SQLite or PostgreSQL, and the transactions that everything else is written in."""

import copy
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

from sqlalchemy import URL, create_engine, event, exc, make_url, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import InstrumentedAttribute, ORMExecuteState, Session, with_loader_criteria

from diagnoser.errors import DiagnoserError, UsageError
from diagnoser.settings import Settings
from diagnoser.settings.base import state_folder
from diagnoser.store.tables import OfCluster

Topic = Literal["schema", "queue", "findings", "notices", "values"]
"""What a writer takes for itself, across all replicas. One that needs two takes `findings` first."""
_OF_ALL_CLUSTERS = ("schema", "notices")
"""Of the other topics each cluster has its own, so that a daemon that stalls holds up no other's."""

_WAIT_SECONDS = 10
_LOG_BYTES = 8 * 2**20
_POSTGRES_DEFAULTS = {
    "connect_timeout": "5",
    # Without these, a server that vanishes leaves a query hanging for a quarter of an hour.
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}


class DatabaseError(DiagnoserError):
    """The database cannot be reached or written."""


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        file = _default_file(settings.cluster_name)
        if not file.exists() and (own := next(filter(Path.exists, map(_default_file, settings.clusters)), None)):
            advice = f"Set database_url: sqlite:///{own} to carry on with it, or to another file to start afresh."
            raise UsageError(f"{own} holds the history of one of these clusters, and would be left behind. {advice}")
        return URL.create("sqlite", database=str(file))
    return parse_url(settings.database_url.get_secret_value())


def _default_file(cluster: str) -> Path:
    return state_folder() / f"{quote(cluster, safe='')}.db"


def parse_url(written: str) -> URL:
    try:
        url = make_url(written)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    backend = url.drivername.partition("+")[0].lower()
    if backend in ("postgres", "postgresql"):
        if "@" in (url.host or ""):
            raise UsageError("database_url: write an @ in the password as %40")
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRES_DEFAULTS, **url.query})
    if backend == "sqlite" and url.database and url.database != ":memory:":
        return URL.create("sqlite", database=str(Path(url.database).expanduser().absolute()))
    raise UsageError("database_url should be sqlite:///FILE or postgres://USER:PASSWORD@HOST/NAME")


class _Confined(Session):
    """Adds its clusters to each ORM statement, so that no query has to remember them."""


@event.listens_for(_Confined, "do_orm_execute")
def _confine(state: ORMExecuteState) -> None:
    names = state.session.info["clusters"]
    if state.is_orm_statement and not (state.is_insert or state.is_column_load or state.is_relationship_load):
        ours = with_loader_criteria(
            OfCluster, lambda row: row.cluster.in_(names), include_aliases=True, propagate_to_loaders=False
        )
        state.statement = state.statement.options(ours)


def cluster_of(session: Session) -> str:
    """The one that it is confined to; else empty."""
    names: tuple[str, ...] = session.info["clusters"]
    return names[0] if len(names) == 1 else ""


class Database:
    def __init__(self, url: URL, *, as_it_is: bool = False, pool_size: int = 5) -> None:
        """With `as_it_is`, a SQLite file is neither made nor given a write-ahead log."""
        self.url = url
        self.clusters: tuple[str, ...] = ()
        """Those that its sessions see; all, if empty."""
        self.file = Path(url.database or "") if url.drivername == "sqlite" else None
        self.name = f"SQLite at {self.file}" if self.file else f"PostgreSQL at {_address(url)}"
        self.engine = create_engine(
            url,
            pool_size=pool_size,
            max_overflow=pool_size + 5,
            pool_timeout=_WAIT_SECONDS,
            pool_pre_ping=not self.file,
            hide_parameters=True,
            connect_args={"timeout": _WAIT_SECONDS} if self.file else {},
        )
        # SQLite has one writer, and would make the others poll for their turn.
        self._writer = threading.Lock() if self.file else nullcontext()
        if self.file:
            event.listen(self.engine, "connect", _prepare_sqlite)
        if self.file and not as_it_is:
            self._create(self.file)
            event.listen(self.engine, "connect", _log_ahead)
        elif self.file and not self.file.is_file():
            raise UsageError(f"there is no {self.name}. Check the path, or database_url and cluster_name.")

    def of(self, *clusters: str) -> Self:
        """The same connections, with sessions that see only these clusters; with none, all."""
        view = copy.copy(self)
        view.clusters = tuple(sorted(clusters))
        return view

    def holding(self, column: InstrumentedAttribute[str], key: str) -> Self:
        """Confined to the cluster of that row, if there is one: its topics are those that a writer needs."""
        with self.read() as session:
            found = session.scalar(select(column.class_.cluster).where(column == key)) if key.isalnum() else None
        return self.of(found) if found else self

    @contextmanager
    def read(self) -> Iterator[Session]:
        """Sees one moment, however many statements it takes."""
        with self._explained(), self._session() as session:
            session.execute(text("BEGIN" if self.file else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
            yield session

    @contextmanager
    def write(self, *topics: Topic) -> Iterator[Session]:
        """Commits at the end of the block, unless it raises."""
        with self._explained(), self._writer, self._session() as session, session.begin():
            if self.file:
                session.execute(text("BEGIN IMMEDIATE"))
            for topic in topics:
                take(session, topic)
            yield session

    def checkpoint(self) -> None:
        """Lets SQLite write its log from the start again, rather than grow it."""
        if self.file:
            with suppress(exc.DBAPIError), self.engine.connect() as connection:
                connection.execute(text("PRAGMA wal_checkpoint(PASSIVE)"))

    def close(self) -> None:
        self.engine.dispose()

    def _session(self) -> Session:
        kind = _Confined if self.clusters else Session
        return kind(self.engine, expire_on_commit=False, info={"clusters": self.clusters})

    def _create(self, file: Path) -> None:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            if not file.exists():
                file.touch(mode=0o600)  # it may come to hold the token
        except OSError as error:
            advice = "Set database_url to a place that can be written."
            raise DatabaseError(f"cannot use {self.name}: {error.strerror}. {advice}") from error

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except exc.IntegrityError:
            raise  # a fault of ours, which no retry would mend
        except (exc.DBAPIError, exc.TimeoutError) as error:
            reason = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise DatabaseError(f"cannot use {self.name}: {reason}") from error


def take(session: Session, topic: Topic, *clusters: str) -> None:
    """Until the transaction ends, and by default for the session's own clusters. SQLite has one writer as it is."""
    if session.get_bind().dialect.name == "sqlite":
        return
    theirs = () if topic in _OF_ALL_CLUSTERS else clusters or session.info["clusters"]
    for cluster in theirs or [""]:
        session.execute(_LOCK, _key(f"{topic}.{cluster}" if cluster else topic))


def insert_into(session: Session, table: type[object]) -> postgresql.Insert | sqlite.Insert:
    """An insert that can say what to do on a conflict."""
    return sqlite.insert(table) if session.get_bind().dialect.name == "sqlite" else postgresql.insert(table)


# The time-out frees the lock of a replica that froze or lost its network while holding it.
_LOCK = text("SELECT set_config('idle_in_transaction_session_timeout', '60s', true), pg_advisory_xact_lock(:key)")


def _key(name: str) -> dict[str, int]:
    return {"key": zlib.crc32(f"diagnoser.{name}".encode())}


def _address(url: URL) -> str:
    return f"{url.host or url.query.get('host', 'localhost')}:{url.port or 5432}/{url.database or ''}"


def _prepare_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # transactions are begun above, so that they cover reads and DDL too
    # Some builds would zero every page that is freed, which takes as much log as is deleted.
    connection.executescript("PRAGMA foreign_keys=ON; PRAGMA temp_store=MEMORY; PRAGMA secure_delete=FAST;")


def _log_ahead(connection: Any, _: object) -> None:
    connection.executescript(f"PRAGMA journal_mode=WAL; PRAGMA journal_size_limit={_LOG_BYTES};")
