"""SQLite on a small disk of its own, which something else fills. Mounting it needs root."""

import os
import shutil
import subprocess

import pytest
from fastapi.testclient import TestClient

from diagnoser.daemon.runner import Unfinished
from diagnoser.domain import Evidence
from diagnoser.store.retention import prune
from diagnoser.web.app import create_app
from tests.support.daemon_rig import Rig, finding


@pytest.fixture
def disk(tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=80m", "tmpfs", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_it_never_fills_its_disk_and_recovers_from_one_that_something_else_filled(disk, monkeypatch):
    monkeypatch.setattr("diagnoser.daemon.runner.STORE_TRIES", 1)
    rig = Rig(f"sqlite:///{disk}/daemon.db", monkeypatch)
    client = TestClient(create_app(rig.daemon), base_url="http://localhost")

    def scan(megabytes=1, **more):
        noise = os.urandom(megabytes * 10**6).hex()
        log = Evidence(id="e1", tool="logs", arguments={}, outcome="found", observed_at=rig.now, content=noise)
        run = rig.scan(finding(), evidence=[log], **more)
        rig.wait(minutes=5)
        return run

    for _ in range(90):
        assert scan().status == "done"
        prune(rig.store.database, rig.settings.retention, rig.now)
    assert 2 < len(rig.store.runs.page(limit=90).items) < 45

    with pytest.raises(Unfinished):
        scan(40, meanwhile=lambda: (disk / "other").write_bytes(bytes(shutil.disk_usage(disk).free)))
    [unstored] = rig.store.queue.unfinished()
    assert client.get("/readyz").status_code == 503
    assert 'diagnoser_database_up{cluster="default"} 0.0' in client.get("/metrics").text

    prune(rig.store.database, rig.settings.retention, rig.now)
    assert client.get("/readyz").status_code == 200
    assert rig.execute(unstored.id, finding()).status == "done" and rig.history(finding()) == ["opened"]
    rig.daemon.stop()
