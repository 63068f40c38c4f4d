"""`diagnoser serve` on several clusters, with each database."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

import pytest

from diagnoser.store.retention import prune
from tests.support.api_server import ApiServer
from tests.support.clusters import crashing, deployment, make, node
from tests.support.daemon import CASES, DaemonProcess, alert, eventually, finished
from tests.support.daemon_rig import Rig, finding
from tests.support.postgres import Postgres
from tests.support.released import released_postgres

DSP = {"snapshot": CASES / "dsp-image.tar.gz"}
IDENTITY = [make("v1", "Namespace", "kube-system", None, metadata={"uid": "blue"})]
ARN = "arn:aws:eks:eu-central-1:123456789012:cluster/payments-production-blue"


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


def states(daemon):
    return {each["name"]: each["state"] for each in daemon.items("clusters")}


def call(daemon, tool, **arguments):
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    reply = daemon.client.post("/mcp", json=request, headers={"Accept": "application/json, text/event-stream"})
    result = reply.raise_for_status().json()["result"]
    return result["content"][0]["text"] if result["isError"] else result["structuredContent"]


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_cluster_that_hangs_holds_up_no_other(tmp_path, request, kind):
    """There are more clusters than processes, so the one that hangs shares its process with the last."""
    url = request.getfixturevalue("postgres").new_database() if kind == "postgres" else f"sqlite:///{tmp_path}/a.db"
    released = threading.Event()
    with ApiServer([node()]) as api, ExitStack() as stack:
        api.before_reply = lambda request: released.wait()
        stack.callback(released.set)
        hung = {"kubeconfig": api.kubeconfig(tmp_path), "api": {"timeout": "5m"}, "workers": 2}
        clusters = {"hung": hung, **dict.fromkeys(("a", "b", "c", ARN), DSP)}
        daemon = stack.enter_context(DaemonProcess(tmp_path, clusters=clusters, database_url=url))
        stuck = [daemon.client.post("/api/v1/runs", json={"cluster": "hung"}).json()["id"] for _ in range(4)]
        eventually(lambda: len(daemon.items("runs", cluster="hung", status="running")) == 2, "its places to fill")

        run = finished(daemon.client, *daemon.send(alert(namespace="ads", deployment="dsp", cluster=ARN)))
        assert (run["cluster"], run["findings"][0]["cause"]) == (ARN, "image.not_found")
        eventually(lambda: len(daemon.findings()) == 4, "the other scans")
        assert all(" --context " in each["fixes"][0]["command"] for each in daemon.findings())
        assert states(daemon) == {"hung": "unseen", **dict.fromkeys(("a", "b", "c", ARN), "hurt")}
        changes = daemon.client.get("/api/v1/changes").json()
        assert {each["cluster"] for each in changes["items"]} == {"a", "b", "c", ARN}
        assert "cluster hung" in [spot["what"] for spot in changes["blind_spots"]]
        assert len(daemon.items("runs", cluster="hung", status="running")) == 2

        released.set()
        assert [finished(daemon.client, each)["status"] for each in stuck] == ["done"] * 4
        assert daemon.terminate() == 0


def test_daemons_in_each_cluster_share_one_database(tmp_path, postgres):
    private = make("v1", "Namespace", "vault", None, metadata={"annotations": {"diagnoser/share": "false"}})
    password = "Xk29-fjq83-Lmz77"
    objects = [node(), make("v1", "Namespace", "shop", None), private]
    objects += deployment("web", crashing(), env={"DB_PASSWORD": password})
    objects += deployment("vaultd", crashing(), namespace="vault")
    url = postgres.new_database()
    with ApiServer(objects) as api, ExitStack() as stack, ThreadPoolExecutor() as pool:
        eu = DaemonProcess(tmp_path, "eu", cluster_name="eu", database_url=url, **DSP)
        us = DaemonProcess(tmp_path, "us", cluster_name="us", database_url=url, kubeconfig=api.kubeconfig(tmp_path))
        list(pool.map(stack.enter_context, (eu, us)))
        eventually(lambda: states(eu) == states(us) == {"eu": "hurt", "us": "hurt"}, "both scans")
        assert eu.findings() == us.findings() and len(eu.items("checks")) == 2

        sent = alert(namespace="shop", deployment="web", cluster="us") | {"annotations": {"tried": f"with {password}"}}
        run = finished(eu.client, *eu.send(sent))
        assert (run["cluster"], run["status"]) == ("us", "done") and password not in json.dumps(run)
        assert run["id"] in us.log.read_text() and run["id"] not in eu.log.read_text()

        shared = call(eu, "list_findings")["items"]
        assert {(each["cluster"], each["subject"]["name"]) for each in shared} == {("eu", "dsp"), ("us", "web")}
        assert "vault" not in json.dumps([shared, call(eu, "list_incidents", cluster="us")])
        assert "ask its own daemon" in call(eu, "diagnose", cluster="us")
        assert eu.client.delete("/api/v1/clusters/us").status_code == 422


def test_the_run_of_a_replica_that_is_killed_is_done_by_the_other(tmp_path, postgres):
    released = threading.Event()
    with ApiServer([node()]) as api, ExitStack() as stack:
        api.before_reply = lambda request: released.wait()
        stack.callback(released.set)
        settings = {"kubeconfig": api.kubeconfig(tmp_path), "api": {"timeout": "5m"}, "watch": False}
        settings["database_url"] = postgres.new_database()
        lost = stack.enter_context(DaemonProcess(tmp_path, "lost", **settings))
        [run] = eventually(lambda: lost.items("runs", status="running"), "the first scan")
        survivor = stack.enter_context(DaemonProcess(tmp_path, "survivor", **settings))
        lost.kill()
        released.set()
        assert finished(survivor.client, run["id"])["status"] == "done"


def test_a_daemon_that_stalls_in_a_transaction_holds_up_no_other_cluster(postgres, monkeypatch):
    rig = Rig(postgres.new_database(), monkeypatch, clusters={"well": {}, "stalled": {}})
    with rig.daemon.store.database.of("stalled").write("findings", "queue", "values"), ThreadPoolExecutor() as pool:

        def live_a_while():
            rig.execute(*rig.receive(alert(cluster="well")), finding())
            rig.daemon.store.incidents.silence(rig.incident(finding()).id, "ana", timedelta(hours=1))
            rig.heal()
            rig.wait(days=100)
            prune(rig.daemon.store.database, rig.settings.retention, rig.now)
            return rig.store.findings.page(state="all").items

        assert pool.submit(live_a_while).result(50) == []
    rig.daemon.stop()


def test_a_run_that_was_waiting_under_an_earlier_name_is_done(tmp_path, postgres, monkeypatch):
    url = postgres.new_database()
    with monkeypatch.context() as patch:
        rig = Rig(url, patch, objects=IDENTITY, clusters={"old": {}})
        rig.scan()
        [waiting] = rig.receive(alert())
        rig.daemon.stop()
    with ApiServer(IDENTITY) as api:
        clusters = {"new": {"kubeconfig": api.kubeconfig(tmp_path)}}
        with DaemonProcess(tmp_path, database_url=url, clusters=clusters) as daemon:
            eventually(lambda: states(daemon).keys() == {"new"}, "the rename")
            assert finished(daemon.client, waiting)["cluster"] == "new"


def test_a_released_database_is_not_taken_over_by_the_first_cluster_that_joins_it(postgres, monkeypatch):
    rig = Rig(released_postgres(postgres)[0], monkeypatch, objects=IDENTITY, clusters={"us": {}})
    rig.scan()
    assert {each.cluster for each in rig.daemon.store.incidents.page().items} == {"default"}
    rig.daemon.stop()


def test_sighup_takes_up_sound_settings_refuses_no_request_and_outlives_bad_ones(tmp_path):
    with DaemonProcess(tmp_path, clusters={"a": DSP}) as daemon:
        eventually(daemon.findings, "the first scan")
        daemon.configure(clusters={"a": DSP, "b": {"snapshot": tmp_path / "missing"}})
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda: "not reloaded, and the old ones hold: clusters.b" in daemon.log.read_text(), "the refusal")
        assert states(daemon) == {"a": "hurt"}

        daemon.configure(clusters={"a": DSP, "b": DSP}, log={"format": "text"})
        daemon.process.send_signal(signal.SIGHUP)
        daemon.client.headers["Connection"] = "close"
        daemon.client.get("/healthz")
        eventually(lambda: states(daemon) == {"a": "hurt", "b": "hurt"}, "the new cluster's scan")
        assert " INFO    Opened: " in daemon.log.read_text().partition("Reloading the settings.")[2]
        assert daemon.terminate() == 0
