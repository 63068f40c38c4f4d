"""On a real PostgreSQL, `doctor` fails where the daemon would, and leaves the database as it was."""

import json
import re
import subprocess
from contextlib import closing
from uuid import uuid4

import psycopg
import pytest
from typer.testing import CliRunner

from diagnoser.cli import build_app
from diagnoser.daemon.service import Daemon
from diagnoser.errors import DiagnoserError
from diagnoser.settings import Settings
from diagnoser.store import fitness
from diagnoser.store.database import Database, parse_url
from diagnoser.store.schema import migrate
from tests.support.daemon import CASES, DaemonProcess, eventually, finished
from tests.support.postgres import Postgres
from tests.support.released import released_postgres

RECORDING = str(CASES / "dsp-image.tar.gz")
TABLES = "GRANT ALL ON ALL TABLES IN SCHEMA public TO {role};"
ALL = TABLES + "GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO {role};"
CREATE = "GRANT CREATE ON SCHEMA public TO {role};"


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def doctor(tmp_path):
    """What it says of the database, which it must leave as it was."""

    def run(url):
        (tmp_path / "doctor.yaml").write_text(json.dumps({"database_url": url, "snapshot": RECORDING}))
        done = CliRunner().invoke(build_app(), ["doctor", "--config", str(tmp_path / "doctor.yaml"), "-o", "json"])
        [check] = [check for check in json.loads(done.stdout)["checks"] if check["area"] == "database"]
        assert (done.exit_code == 0) == (check["status"] == "ok") != bool(check["fix"])
        return check

    return run


def prepared(postgres, schema, statements):
    """The URL of a database for its owner, and for a new role. `statements` are run by the owner."""
    url = released_postgres(postgres)[0] if schema == "released" else postgres.new_database()
    if schema == "current":
        with closing(Database(parse_url(url))) as database:
            migrate(database)
    role = f"r{uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {role} LOGIN; {statements.format(role=role)}")
    return url, url.replace("//diagnoser@", f"//{role}@")


def dumped(url):
    """Without the counters, which no rollback sets back, and the random key of a dump."""
    lines = subprocess.check_output(["pg_dump", url], text=True).splitlines()
    return [line for line in lines if not re.match(r"\\(un)?restrict|SELECT pg_catalog.setval", line)]


def the_daemon_works(url):
    try:
        daemon = Daemon(Settings(database_url=url, snapshot=RECORDING), None)
        with closing(daemon.store.database):
            daemon.ask("Is all well?", None, "a test")
    except DiagnoserError:
        return False
    return True


@pytest.mark.parametrize(
    ("schema", "statements", "as_owner", "said"),
    [
        ("none", CREATE, False, "holds no store yet"),
        ("released", "", True, "has an older schema"),
        ("current", ALL, False, "has this version's schema"),
    ],
    ids=["a role that may create", "the owner of an older one", "a role that may only write"],
)
def test_what_will_do(postgres, doctor, schema, statements, as_owner, said):
    owner, role = prepared(postgres, schema, statements)
    before = dumped(owner)

    check = doctor(owner if as_owner else role)

    assert (check["status"], dumped(owner)) == ("ok", before) and said in check["detail"]
    assert the_daemon_works(owner if as_owner else role)


@pytest.mark.parametrize(
    ("schema", "statements", "said"),
    [
        ("none", "", "permission denied for schema public"),
        ("none", "REVOKE ALL ON SCHEMA public FROM PUBLIC", "no schema has been selected"),
        ("none", CREATE + "CREATE TABLE runs (lap int)", '"runs" already exists'),
        ("none", CREATE + "ALTER ROLE {role} SET default_transaction_read_only = on", "read-only"),
        ("released", CREATE + ALL, "must be owner of"),
        ("current", "", "permission denied for table"),
        ("current", ALL + "REVOKE INSERT ON runs FROM {role}", "lacks INSERT on runs"),
        ("current", TABLES, "lacks USAGE on"),
        ("current", ALL + "REVOKE ALL ON ALL FUNCTIONS IN SCHEMA public FROM PUBLIC", "lacks EXECUTE on"),
        ("current", ALL + "UPDATE alembic_version SET version_num = '0099_later'", "a newer version"),
        ("current", ALL + "ALTER TABLE runs DROP COLUMN status CASCADE", "runs.status does not exist"),
        ("current", ALL + "DROP TABLE procrastinate_jobs CASCADE", "procrastinate_jobs"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_will_not(postgres, doctor, schema, statements, said):
    owner, role = prepared(postgres, schema, statements)
    before = dumped(owner)

    check = doctor(role)

    assert (check["status"], dumped(owner)) == ("failed", before) and said in check["detail"]
    assert not the_daemon_works(role)


def test_an_upgrade_that_must_wait_for_a_table_is_given_up(postgres, doctor):
    owner, _ = prepared(postgres, "released", "")
    with psycopg.connect(owner) as older_daemon:
        older_daemon.execute("SELECT FROM runs, findings")

        assert doctor(owner)["status"] == "ok"


def test_an_upgrade_that_takes_long_is_judged_by_who_owns_the_tables(postgres, doctor, monkeypatch):
    monkeypatch.setattr(fitness, "REHEARSAL_SECONDS", 0)
    owner, role = prepared(postgres, "released", CREATE + ALL)
    before = dumped(owner)

    assert doctor(owner)["status"] == "ok"
    assert "the role does not own" in doctor(role)["detail"]
    assert dumped(owner) == before


@pytest.mark.parametrize("kind", ["PostgreSQL", "SQLite"])
def test_beside_a_running_daemon(postgres, doctor, tmp_path, kind):
    url = postgres.new_database() if kind == "PostgreSQL" else f"sqlite:///{tmp_path}/daemon.db"
    with DaemonProcess(tmp_path, database_url=url, snapshot=RECORDING) as daemon:
        eventually(daemon.findings, "the first scan")

        assert doctor(url)["status"] == "ok"
        assert finished(daemon.client, daemon.client.post("/api/v1/runs", json={}).json()["id"])["status"] == "done"
