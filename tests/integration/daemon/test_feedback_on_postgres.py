"""Feedback's statements on PostgreSQL, with the recording made by a worker process."""

from datetime import timedelta

from diagnoser.domain import utc_now
from diagnoser.settings import Settings
from diagnoser.settings.daemon import RetentionSettings
from diagnoser.store import Store, space
from diagnoser.store.retention import prune
from tests.support.daemon import CASES, DaemonProcess, eventually, finished
from tests.support.postgres import Postgres


def test_a_correction_is_recorded_counted_shown_again_and_never_pruned(tmp_path, monkeypatch):
    with Postgres() as postgres:
        url = postgres.new_database()
        with DaemonProcess(tmp_path, snapshot=CASES / "dsp-image.tar.gz", database_url=url) as daemon:
            [first] = eventually(lambda: daemon.items("incidents"), "the first scan")
            path, client = f"/api/v1/incidents/{first['id']}", daemon.client
            client.post(f"{path}/feedback", json={"verdict": "wrong", "note": "A stale\0mirror."}).raise_for_status()
            eventually(lambda: daemon.items("feedback")[0]["recorded"], "the recording")
            client.post(f"{path}/close").raise_for_status()
            finished(client, client.post("/api/v1/runs").json()["id"])
            [second] = daemon.items("incidents")
            assert [each["incident"] for each in second["corrections"]] == [first["id"]]
            assert sum(each.value for each in daemon.series("diagnoser_feedback")) == 1
            assert len(daemon.series("diagnoser_incident_time_to_diagnose_seconds")) == 2

            monkeypatch.setattr(space, "used", lambda _: 2 * 10**9)
            database = Store(Settings(database_url=url)).database
            prune(database, RetentionSettings(), utc_now() + timedelta(days=100))
            database.close()
            assert client.get(path).status_code == 404
            assert "Failed to pull image" in client.get(f"{path}/feedback/rule.yaml").raise_for_status().text
