"""Recordings and what is made of them, with the real engine on a cluster that then heals."""

import gzip
import io
import json
import tarfile
from datetime import timedelta

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import func, select
from typer.testing import CliRunner

from diagnoser.cli import build_app
from diagnoser.daemon.feedback import recorder
from diagnoser.daemon.service import Daemon
from diagnoser.domain import Run, utc_now
from diagnoser.engine.loop import diagnose
from diagnoser.settings import Settings
from diagnoser.settings.daemon import RetentionSettings
from diagnoser.store import space
from diagnoser.store.copying import copy_store, file_url
from diagnoser.store.retention import prune
from diagnoser.store.tables import RecordingRow
from diagnoser.web.app import create_app
from diagnoser.web.mcp.fleet_desk import FleetDesk
from tests.support.clusters import crashing, deployment, log, make, node, reader_of, waiting
from tests.support.daemon import alert, notification

SECRET = "pl4nted-s3cr3t-Valu3"
WRONG = {"verdict": "wrong", "note": f"The licence [v2] ran out; it was {SECRET}", "cause": "config.invalid"}


class World:
    def __init__(self, database_url, readers):
        self.readers = readers
        clusters = {"clusters": {name: {} for name in readers}} if len(readers) > 1 else {}
        self.daemon = Daemon(Settings.model_validate({"database_url": database_url, **clusters}), self._engine, readers)
        self.api = TestClient(create_app(self.daemon), base_url="http://localhost/api/v1")

    def _engine(self, run, reader, settings, hooks):
        return diagnose(run, self.readers[run.cluster], settings, hooks)

    def scan(self, cluster="default"):
        store = self.daemon.clusters[cluster].store
        with store.database.write("queue") as session:
            run_id = store.queue.add(session, Run(trigger="schedule", cluster=cluster)).id
        self.daemon.worker.runners[cluster].execute(run_id)

    def incident(self, name):
        return self.api.get("/incidents", params={"name": name, "state": "all"}).json()["items"][0]["id"]

    def judge(self, name, **said):
        return self.api.post(f"/incidents/{self.incident(name)}/feedback", json=said).raise_for_status().json()

    def export(self, feedback, name):
        return self.api.get(f"/incidents/{feedback['incident']}/feedback/{name}").raise_for_status().content

    def case(self, feedback, folder):
        with tarfile.open(fileobj=io.BytesIO(self.export(feedback, "case.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
        return folder / f"case-{feedback['incident']}"

    def recordings(self):
        with self.daemon.store.database.read() as session:
            return session.scalar(select(func.count(RecordingRow.seq)))

    def prune(self, hours, **retention):
        prune(self.daemon.store.database, RetentionSettings(**retention), utc_now() + timedelta(hours=hours))


@pytest.fixture
def make_world(database_url):
    worlds = []

    def make_one(url=database_url, **readers):
        worlds.append(World(url, readers))
        return worlds[-1]

    yield make_one
    for each in worlds:
        each.daemon.stop()


@pytest.fixture
def world(make_world):
    """Two faults in one namespace, of which `web` ranks second. Both have since healed."""
    web = deployment("web", crashing(), env={"LICENCE_TOKEN": SECRET})
    api = deployment("api", waiting("InvalidImageName", "couldn't parse image name"))
    world = make_world(default=reader_of(node(), *web, *api, logs=log("web", f"panic: licence (a+b) {SECRET} refused")))
    world.scan()
    assert [each["subject"]["name"] for each in world.api.get("/findings").json()["items"]] == ["api", "web"]
    world.readers = {"default": reader_of(node(), *deployment("web"), *deployment("api"))}
    world.scan()
    return world


def score(case, *more):
    result = CliRunner().invoke(build_app(), ["eval", str(case), "-o", "json", *map(str, more)])
    [outcome] = json.loads(result.stdout)["cases"]
    assert outcome["defect"] is None
    return outcome["right"], outcome["said"]


def test_the_case_replays_the_fault_and_is_scored_by_the_verdict(world, tmp_path):
    said = "container.crash on Deployment/web"
    assert score(world.case(world.judge("web", verdict="right"), tmp_path / "right")) == (True, said)
    assert score(world.case(world.judge("web", **WRONG), tmp_path / "wrong")) == (False, said)
    false_alarm = world.case(world.judge("web", verdict="wrong", cause="none"), tmp_path / "none")
    assert [each["causes"] for each in json.loads((false_alarm / "truth.json").read_text()).values()] == [[]]


def test_the_draft_rule_loads_and_meets_the_case_and_neither_holds_a_secret(world, tmp_path):
    feedback = world.judge("web", **WRONG)
    case, rule = world.case(feedback, tmp_path), world.export(feedback, "rule.yaml")
    (tmp_path / "draft.yaml").write_bytes(rule)
    right, said = score(case, "--rules", tmp_path / "draft.yaml")
    assert right and said.startswith("custom.the_licence_v2_ran_")
    for content in (rule, (case / "truth.json").read_bytes(), gzip.decompress(next(case.glob("*.gz")).read_bytes())):
        assert b"[redacted:" in content and SECRET.encode() not in content


def test_what_only_an_alert_showed_is_replayed_with_that_alert(make_world, tmp_path):
    world = make_world(default=reader_of(node(), *deployment("web")))
    body = notification(alert("QueueDeep", namespace="shop", deployment="web"))
    world.daemon.background.thread("intake", world.daemon.intake.serve)
    world.daemon.background.start()
    [run_id] = world.api.post("http://localhost/webhooks/alertmanager", json=body).json()["runs"]
    world.daemon.worker.runners["default"].execute(run_id)
    assert score(world.case(world.judge("web", verdict="right"), tmp_path)) == (True, "unknown on Deployment/web")


def broken_namespaces(count):
    spaces = [f"team{number}" for number in range(count)]
    return reader_of(node(), *(obj for name in spaces for obj in deployment(name, crashing(), namespace=name)))


def test_a_run_records_only_a_few_and_the_next_the_rest_even_for_feedback_that_came_first(make_world):
    world = make_world(default=broken_namespaces(5))
    world.scan()
    assert [world.judge(f"team{number}", verdict="right")["recorded"] for number in range(5)].count(True) == 3
    world.scan()
    world.scan()
    assert world.recordings() == 5
    assert all(each["recorded"] for each in world.api.get("/feedback").json()["items"])


def test_one_that_is_too_large_is_not_tried_again(make_world, monkeypatch):
    world = make_world(default=broken_namespaces(1))
    with monkeypatch.context() as patched:
        patched.setattr(recorder, "MAX_RAW_BYTES", 100)
        world.scan()
    world.scan()
    assert world.judge("team0", verdict="right")["recorded"] is False


@pytest.mark.parametrize("short_of_room", [False, True])
def test_recordings_are_pruned_unless_feedback_holds_them(make_world, monkeypatch, tmp_path, short_of_room):
    world = make_world(default=broken_namespaces(2))
    world.scan()
    feedback = world.judge("team0", verdict="right")
    world.prune(hours=24 * 8)
    assert world.recordings() == 2, "their incidents are open"
    for name in ("team0", "team1"):
        world.api.post(f"/incidents/{world.incident(name)}/close")
    world.prune(hours=24 * 6)
    assert world.recordings() == 2
    if short_of_room:
        monkeypatch.setattr(space, "used", lambda _: 2 * 10**9)
    world.prune(hours=1 if short_of_room else 24 * 8)
    assert world.recordings() == 1
    assert world.judge("team1", verdict="right")["recorded"] is False

    world.prune(hours=24 * 100)
    copy_store(world.daemon.store.database.url, file_url(tmp_path / "copy.db"))
    copied = make_world(f"sqlite:///{tmp_path}/copy.db", default=reader_of(node()))
    assert score(copied.case(feedback, tmp_path))[0]


@pytest.mark.parametrize(("shares", "note", "shown"), [(True, "A key.", 1), (False, "A key.", 0), (True, "bank", 0)])
def test_an_agent_gets_a_correction_only_if_its_own_cluster_shares_it(make_world, shares, note, shown):
    def cluster(shares):
        shop = make("v1", "Namespace", "shop", None, metadata={"labels": {"diagnoser/share": str(shares)}})
        return [node(), shop, *deployment("web", crashing())]

    bank = make("v1", "Namespace", "bank", None, metadata={"labels": {"diagnoser/share": "false"}})
    world = make_world(east=reader_of(*cluster(shares), bank), west=reader_of(*cluster(True)))
    world.scan("east")
    world.judge("web", verdict="wrong", note=note)
    world.scan("west")
    desk = FleetDesk(world.daemon).at("west")
    lists = (desk.incidents("", "open", 5, "")["items"], desk.findings("", "open", 5, "")["items"])
    for [item] in (*lists, desk.diagnose("", "")["findings"]):
        assert [each["note"] for each in item["corrections"]] == [note] * shown
