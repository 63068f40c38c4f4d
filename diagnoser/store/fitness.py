"""Whether a daemon could start on a database and work with it. Nothing is changed, and a daemon may be running."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from alembic.script import ScriptDirectory
from sqlalchemy import URL, event, select, text
from sqlalchemy.orm import Session

from diagnoser.phrases import listed
from diagnoser.store.database import Database, DatabaseError, Topic, take
from diagnoser.store.schema import alembic_config, migrate, revision_of
from diagnoser.store.space import check_writable
from diagnoser.store.tables import Base

REHEARSAL_SECONDS = 2.0
"""An upgrade locks tables that a running daemon needs, so its rehearsal starts no statement after this time."""
_OUT_OF_TIME = ("55P03", "57014")  # lock_not_available, query_canceled

_OURS = """
    SELECT oid, relname, relowner FROM pg_class WHERE relkind = 'r' AND pg_table_is_visible(oid)
    AND (relname = ANY(:tables) OR starts_with(relname, 'procrastinate_'))"""
_RIGHTS_LACKING = text(f"""
    WITH ours AS ({_OURS})
    SELECT needed, relname::text FROM ours, unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) AS needed
    WHERE NOT has_table_privilege(oid, needed)
    UNION SELECT 'USAGE', counter.relname::text FROM ours
    JOIN pg_depend ON refobjid = ours.oid AND deptype = 'a' AND classid = 'pg_class'::regclass
    JOIN pg_class AS counter ON counter.oid = objid
    WHERE CASE counter.relkind WHEN 'S' THEN NOT has_sequence_privilege(counter.oid, 'USAGE, UPDATE') END
    UNION SELECT 'EXECUTE', proname::text FROM pg_proc
    WHERE starts_with(proname, 'procrastinate_') AND pg_function_is_visible(oid)
    AND prorettype <> 'trigger'::regtype AND NOT has_function_privilege(oid, 'EXECUTE')
    ORDER BY 1, 2""")
_OWNED_BY_OTHERS = text(f"SELECT relname FROM ({_OURS}) AS ours WHERE NOT pg_has_role(relowner, 'USAGE') ORDER BY 1")

Schema = Literal["none", "older", "current"]


class Fitness(NamedTuple):
    name: str
    schema: Schema


class Unfit(DatabaseError):
    """The database answers, but its schema or the role's rights will not do."""

    def __init__(self, why: str, fix: str) -> None:
        super().__init__(why)
        self.fix = fix


def check_fitness(url: URL) -> Fitness:
    """Raises a DiagnoserError that says why the database will not do."""
    if url.drivername == "sqlite":
        file = Path(url.database or "")
        _check_files(file)
        if not file.exists():
            return Fitness(f"SQLite at {file}", "none")
    with closing(Database(url, as_it_is=True)) as database:
        check_writable(database)
        try:
            with database.read() as session:
                revision = revision_of(session)
            head = ScriptDirectory.from_config(alembic_config()).get_current_head()
            schema: Schema = "current" if revision == head else "older" if revision else "none"
            if database.file:
                _rehearse_on_copy(database, revision)
            else:
                _rehearse_in_place(url, schema)
        except Unfit:
            raise
        except DatabaseError as error:
            raise Unfit(str(error), _fix_for(error)) from error
    return Fitness(database.name, schema)


def _fix_for(error: DatabaseError) -> str:
    if _state_of(error) in ("42501", "3F000"):  # insufficient_privilege, invalid_schema_name
        return "Give the role USAGE and CREATE on the schema, and make it the owner of any tables of diagnoser's there."
    return "Give diagnoser a database of its own. If a newer version wrote this one, run that, or restore a backup."


def _state_of(error: DatabaseError) -> str | None:
    return getattr(getattr(error.__cause__, "orig", None), "sqlstate", None)


def _check_files(file: Path) -> None:
    """SQLite and the daemon keep files beside the database, and make its folder if need be."""
    folder = next(each for each in file.parents if os.path.exists(each))  # noqa: PTH110 (Path.exists raises where closed)
    needed = [folder, *(Path(f"{file}{end}") for end in ("", "-wal", "-shm", ".lock"))]
    closed = [path for path in needed if os.path.exists(path) and not os.access(path, os.R_OK | os.W_OK)]  # noqa: PTH110
    if closed or not folder.is_dir():
        why = f"this user may not write {closed[0]}" if closed else f"{folder} is not a folder"
        raise DatabaseError(f"cannot use SQLite at {file}: {why}. Set database_url to a place that can be written.")


def _rehearse_on_copy(database: Database, revision: str | None) -> None:
    """SQLite has one writer, so the upgrade is tried on a copy of its tables with no rows."""
    with database.read() as session:
        own = "sql IS NOT NULL AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"
        statements = session.scalars(text(f"SELECT sql FROM sqlite_master WHERE {own} ORDER BY rowid")).all()
    with tempfile.TemporaryDirectory(prefix="diagnoser-doctor-") as folder:
        with closing(sqlite3.connect(f"{folder}/copy.db")) as connection, connection:
            for statement in statements:
                with suppress(sqlite3.Error):  # another program's may need an extension
                    connection.execute(statement)
            if revision:
                connection.execute("INSERT INTO alembic_version VALUES (?)", (revision,))
        with closing(Database(URL.create("sqlite", database=f"{folder}/copy.db"), as_it_is=True)) as copy:
            copy.name = database.name
            migrate(copy)
            with copy.read() as session:
                _read_every_column(session)


def _rehearse_in_place(url: URL, schema: Schema) -> None:
    with closing(_Rehearsal(url, hurried=schema == "older")) as rehearsal:
        try:
            migrate(rehearsal)
        except _Rehearsed:
            return
        except _OutOfTime:
            pass
        except DatabaseError as error:
            if _state_of(error) not in _OUT_OF_TIME:
                raise
    # It was cut short, so the catalogue has to tell how it would have ended.
    with closing(Database(url)) as database, database.read() as session:
        if schema == "current":  # another daemon is starting, or a table is locked
            _check_rights(database.name, session)
            return
        session.execute(text("CREATE TABLE diagnoser_doctor_trial ()"))  # a read is never committed
        if others := session.scalars(_OWNED_BY_OTHERS, {"tables": list(Base.metadata.tables)}).all():
            why = f"cannot upgrade {database.name}: the role does not own {listed(others)}"
            raise Unfit(why, "Make it their owner, as with REASSIGN OWNED.")


class _Rehearsed(Exception):
    """Leaves the transaction, which undoes it."""


class _OutOfTime(Exception):
    pass


class _Rehearsal(Database):
    """PostgreSQL, where what is written is looked over and then undone."""

    def __init__(self, url: URL, *, hurried: bool) -> None:
        super().__init__(url)
        self._hurried = hurried
        event.listen(self.engine, "commit", _never)

    @contextmanager
    def write(self, *topics: Topic) -> Iterator[Session]:
        with super().write() as session:
            session.execute(text("SET LOCAL lock_timeout = '500ms'"))
            deadline = time.monotonic() + REHEARSAL_SECONDS

            def stop_if_late(*_: object) -> None:
                if time.monotonic() > deadline:
                    raise _OutOfTime

            for topic in topics:
                take(session, topic)
            if self._hurried:
                session.execute(text("SET LOCAL statement_timeout = '1s'"))
                event.listen(session.connection(), "before_cursor_execute", stop_if_late)
            yield session
            _check_rights(self.name, session)
            _read_every_column(session)
            session.execute(text("SELECT FROM procrastinate_jobs LIMIT 0"))
            raise _Rehearsed


def _never(*_: object) -> None:
    """Should a migration commit halfway, the rehearsal ends there."""
    raise _OutOfTime


def _check_rights(database: str, session: Session) -> None:
    lacking: dict[str, list[str]] = {}
    for right, name in session.execute(_RIGHTS_LACKING, {"tables": list(Base.metadata.tables)}):
        lacking.setdefault(right, []).append(name)
    if lacking:
        rights = "; ".join(f"{right} on {listed(names, 3)}" for right, names in lacking.items())
        fix = "Grant those, or make the role the owner of diagnoser's tables, which the next upgrade will need."
        raise Unfit(f"cannot use {database}: the role lacks {rights}", fix)


def _read_every_column(session: Session) -> None:
    for table in Base.metadata.sorted_tables:
        session.execute(select(table).limit(0))
