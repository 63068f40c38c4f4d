import random
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from alembic import command

from diagnoser.daemon.service import Daemon
from diagnoser.domain import Evidence, JournalEntry, Step
from diagnoser.errors import DiagnoserError, UsageError
from diagnoser.settings import Settings
from diagnoser.store import Store, retention, space
from diagnoser.store.database import database_url as url_of
from diagnoser.store.fitness import check_fitness
from diagnoser.store.queue import MAX_ATTEMPTS
from diagnoser.store.schema import alembic_config, migrate
from tests.support.daemon import eventually
from tests.support.daemon_rig import deployment, finding, proven_by
from tests.support.outside import Reply, dead_port, serving


def test_the_migrations_build_the_schema_that_the_code_declares(rig):
    config = alembic_config()
    with rig.store.database.write() as session:
        config.attributes["connection"] = session.connection()
        command.check(config)


def test_a_database_from_a_newer_version_is_refused(tmp_path):
    database = Store(Settings(database_url=f"sqlite:///{tmp_path}/a.db")).database
    with closing(sqlite3.connect(database.file)) as connection:
        connection.executescript("create table alembic_version (version_num); insert into alembic_version values ('z')")
    with pytest.raises(DiagnoserError, match="newer version"):
        migrate(database)


@pytest.mark.parametrize("scheme", ["postgres", "postgresql", "postgresql+psycopg2"])
def test_any_spelling_of_postgres_will_do(scheme):
    url = url_of(Settings(database_url=f"{scheme}://app:pw@db/app?sslmode=require\n"))
    assert (url.drivername, url.query["sslmode"]) == ("postgresql+psycopg", "require")


def test_a_bad_database_says_which_and_why_but_not_its_password(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database at all.\n" * 20)
    with dead_port() as port:
        for url, complaint in [
            (f"postgres://app:hunter2@127.0.0.1:{port}/app", f"PostgreSQL at 127.0.0.1:{port}/app: .*refused"),
            ("postgres://app:x@hunter2@db/app", "%40"),
            ("mysql://app:hunter2@db/app", "should be sqlite"),
            ("hunter2", "should be sqlite"),
            (f"sqlite:///{tmp_path}/notes.txt", "notes.txt: file is not a database"),
            (f"sqlite:///{tmp_path}/notes.txt/a.db", "can be written"),
        ]:
            with pytest.raises(DiagnoserError, match=complaint) as error:
                check_fitness(url_of(Settings(database_url=url)))
            assert "hunter2" not in str(error.value)


def test_sqlite_refuses_a_second_daemon(tmp_path, rig):
    settings = Settings(database_url=f"sqlite:///{tmp_path}/only.db")
    first = Daemon(settings, None, {"default": rig.reader})
    with pytest.raises(UsageError, match="another daemon"):
        Daemon(settings, None, {"default": rig.reader})
    first.stop()


def test_a_run_comes_back_whole_and_shows_its_steps_while_it_runs(rig):
    step = Step(id="s1", goal="Survey", planned_by="playbook", status="running")
    evidence = Evidence(id="e1", tool="logs", arguments={}, outcome="found", observed_at=rig.now, content="a\0b 日志")
    run_id = rig.queue()

    def engine(run, reader, settings, hooks):
        run.steps, run.evidence = [step], [evidence]
        hooks.progress(run)
        assert eventually(lambda: rig.store.runs.get(run_id).steps, "progress")[0].status == "running"
        step.status = "done"

    rig.runner._diagnose = engine
    rig.runner.execute(run_id)
    run = rig.store.runs.get(run_id)
    assert (run.status, run.steps, run.evidence) == ("done", [step], [evidence])
    assert rig.store.runs.evidence(run_id, ["e1", "e10"]) == [evidence]


def test_the_result_of_a_worker_that_was_taken_for_dead_is_dropped(rig):
    run_id = rig.queue()
    run = rig.execute(run_id, finding(), meanwhile=lambda: rig.store.queue.claim(run_id))
    assert (run.status, rig.tracked(finding())) == ("running", None)


def test_a_run_that_keeps_killing_its_worker_is_failed(rig):
    run_id = rig.queue()
    for _ in range(MAX_ATTEMPTS + 2):
        rig.store.queue.hand_back(rig.store.queue.claim(run_id))  # a shutdown is not held against it
    for _ in range(MAX_ATTEMPTS):
        assert rig.store.queue.claim(run_id).run.status == "running"
    run = rig.execute(run_id)
    assert run.status == "failed" and "worker died" in run.answer


def test_questions_go_before_scheduled_scans(rig):
    scan, question = rig.queue(), rig.daemon.ask("Is dsp OK?", None, "token")
    assert [run.id for run in rig.waiting()] == [question, scan]


def test_a_follow_up_knows_the_runs_before_it(rig):
    first = rig.daemon.ask("Is dsp OK?", None, "token")
    second = rig.daemon.ask("Why?", None, "token", follows=first)
    third = rig.daemon.ask("Since when?", None, "token", follows=second)
    assert [run.question for run in rig.store.runs.before(third)] == ["Is dsp OK?", "Why?"]


def test_retention_keeps_the_evidence_of_open_findings(rig):
    lasting, brief = finding(), finding(subject=deployment("web"))
    old = rig.scan(lasting, brief)
    cited = rig.heal(lasting, **proven_by("events", lasting))
    rig.wait(days=8)
    waiting = rig.queue()
    retention.prune(rig.store.database, rig.settings.retention, rig.now)
    assert rig.store.runs.get(old.id) is None
    assert rig.store.runs.get(cited.id).evidence and rig.store.runs.get(waiting)
    assert rig.tracked(brief).state == "resolved"
    rig.wait(days=90)
    retention.prune(rig.store.database, rig.settings.retention, rig.now)
    assert (rig.tracked(brief), rig.history(lasting)) == (None, ["opened"])


def test_a_silence_in_force_outlives_retention_with_its_note(rig):
    rig.scan(finding())
    rig.store.findings.silence(finding().fingerprint, "token", timedelta(days=200), "Known.")
    rig.scan()
    rig.wait(days=199)
    retention.prune(rig.store.database, rig.settings.retention, rig.now)
    assert rig.tracked(finding()).silenced and "silenced" in rig.history(finding())
    rig.wait(days=2)
    retention.prune(rig.store.database, rig.settings.retention, rig.now)
    assert rig.tracked(finding()) is None


def noisy_logs(rig, seed):
    """200 kB that no compression shrinks, but for their spelling."""
    noise = random.Random(seed)
    return [
        Evidence(id=f"e{n}", tool="logs", arguments={}, outcome="found", observed_at=rig.now, content=content)
        for n, content in enumerate(f"at {rig.now}\n\n{noise.randbytes(2000).hex()}" for _ in range(100))
    ]


def test_what_scans_share_is_stored_once_and_outlives_the_first_of_them(rig):
    rig.scan(evidence=noisy_logs(rig, 1))
    after_first = space.used(rig.store.database)
    for _ in range(10):
        rig.wait(minutes=5)
        last = rig.scan(evidence=(evidence := noisy_logs(rig, 1)))
    assert space.used(rig.store.database) - after_first < 50_000
    rig.wait(days=7, minutes=-1)
    retention.prune(rig.store.database, rig.settings.retention, rig.now)
    assert [rig.store.runs.get(run.id).evidence for run in rig.store.runs.page().items] == [evidence] == [last.evidence]
    rig.wait(minutes=2)
    retention.prune(rig.store.database, rig.settings.retention, rig.now)
    assert space.used(rig.store.database) < after_first - 150_000


def test_past_its_cap_the_store_drops_its_oldest_runs_but_not_an_open_findings_proof(make_rig):
    rig = make_rig(retention={"max_megabytes": 6})
    cited, others = rig.scan(finding()), []
    for seed in range(40):
        others.append(rig.look_at([deployment("web")], evidence=noisy_logs(rig, seed)).id)
        rig.wait(minutes=5)
    retention.prune(rig.store.database, rig.settings.retention, rig.now)
    *kept, first = (run.id for run in rig.store.runs.page().items)
    assert space.used(rig.store.database) < 6e6
    assert first == cited.id and kept and kept[::-1] == others[-len(kept) :]


def test_the_journal_is_bounded_and_takes_a_change_once(rig, monkeypatch):
    monkeypatch.setattr(retention, "MAX_JOURNAL_ENTRIES", 3)
    start = rig.now
    entries = {
        f"k{n}": JournalEntry(at=start + timedelta(seconds=n), subject=deployment(), before={"n": n}, after=None)
        for n in range(5)
    }
    rig.store.journal.add(entries)
    rig.store.journal.add(entries)
    retention.prune(rig.store.database, rig.settings.retention, rig.now)
    assert [entry.before["n"] for entry in rig.store.journal.changes("shop", start)] == [4, 3, 2]
    assert rig.store.journal.changes("ads", start) == []


def test_conclusions_and_the_token_ledger_last_a_day(rig):
    values = rig.store.values
    values.remember("evidence", "conclusion")
    values.spend(30)
    values.spend(12)
    assert (values.recall("evidence"), values.recall("other"), values.spent_today()) == ("conclusion", None, 42)
    rig.wait(hours=25)
    assert (values.recall("evidence"), values.spent_today()) == (None, 0)


def test_the_dead_man_is_pinged_after_a_good_scan_only(make_rig):
    with serving(Reply()) as server:
        rig = make_rig(dead_man_url=f"{server.url}/ping")
        rig.look_at([deployment()])
        rig.execute_with(rig.queue(), lambda run: 1 / 0)
        rig.execute(rig.queue(trigger="watch", namespaces=["shop"]))
        assert server.requests == []
        rig.scan()
        assert [request.path for request in server.requests] == ["/ping"]
