import hashlib
import hmac
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from diagnoser.cli.doctor.storage import check_storage
from diagnoser.daemon.alerts import intake
from diagnoser.store.database import Database, DatabaseError
from diagnoser.web import pages
from diagnoser.web.app import create_app
from tests.support.daemon import alert, eventually, finished, notification, samples, serving_daemon
from tests.support.daemon_rig import deployment, finding

TOKENS = {"token": "main\n", "read_token": "reader", "webhook_token": "sender", "grafana_secret": "shared"}
BODY = notification(alert(namespace="ads", deployment="dsp"))


def client_of(rig, host="127.0.0.1"):
    rig.daemon.background.thread("intake", rig.daemon.intake.serve)
    return TestClient(create_app(rig.daemon, host), base_url="http://localhost")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_a_schedule_a_webhook_and_a_question_each_end_in_the_same_stored_finding(tmp_path):
    with serving_daemon(tmp_path) as (_, client):
        [found] = eventually(lambda: client.get("/api/v1/findings").json()["items"], "the first scan")
        assert (found["cause"], found["subject"]["name"]) == ("image.not_found", "dsp")
        gone = alert("KubePodNotReady", namespace="ads", pod="vanished")
        reply = client.post("/webhooks/alertmanager", json=notification(*BODY["alerts"], gone, alert("Watchdog")))
        assert (reply.status_code, reply.json()["dropped"]) == (202, {"not an incident": 1})
        run = finished(client, *reply.json()["runs"])
        assert [each["subject"] and each["subject"]["name"] for each in run["alerts"]] == ["dsp", None]
        assert "vanished" in run["answer"]
        asked = client.post("/api/v1/runs", json={"question": "Is DSP OK? password=hunter2hunter2", "by": "on-call"})
        events = client.get(f"/api/v1/runs/{asked.json()['id']}/events").text
        last = json.loads(events.strip().rpartition("\ndata: ")[2])
        assert (last["status"], last["requested_by"]) == ("done", "on-call (local)")
        assert "hunter2" not in events
        assert [each["findings"][0]["fingerprint"] for each in (run, last)] == [found["fingerprint"]] * 2
        [series] = samples(client.get("/metrics").text, "diagnoser_finding_open")
        assert series.labels == {
            "cluster": "default",
            "fingerprint": found["fingerprint"],
            "cause": "image.not_found",
            "severity": "critical",
            "object_kind": "Deployment",
            "object_namespace": "ads",
            "object_name": "dsp",
        }


def test_each_token_may_do_only_its_own(make_rig):
    client = client_of(make_rig(auth=TOKENS))
    for token, expected in {
        "main": [200, 202, 202],
        "reader": [200, 403, 403],
        "sender": [403, 403, 202],
        "shared": [401, 401, 401],
        "": [401, 401, 401],
    }.items():
        replies = [
            client.get("/api/v1/findings", headers=bearer(token)),
            client.post("/api/v1/runs", headers=bearer(token)),
            client.post("/webhooks/alertmanager", json=BODY, headers=bearer(token)),
        ]
        assert [reply.status_code for reply in replies] == expected, token
    assert client.post("/webhooks/grafana", json=BODY, auth=("grafana", "sender")).status_code == 202
    assert [client.get(path).status_code for path in ("/metrics", "/healthz", "/readyz")] == [200] * 3
    assert client.get("/openapi.json").status_code == 401


def test_beyond_loopback_a_token_is_made_once_and_needed(make_rig):
    rig = make_rig(auth={"token": ""})
    first, restarted = client_of(rig, "0.0.0.0"), TestClient(create_app(rig.daemon, "0.0.0.0"))
    assert first.get("/api/v1/runs", headers=bearer("")).status_code == 401
    assert restarted.get("/api/v1/runs", headers=bearer(rig.store.values.secret("token"))).status_code == 200


@pytest.mark.parametrize(
    "header",
    [{"Host": "rebound.example.com"}, {"Origin": "https://other.example.com"}, {"X-Forwarded-For": "192.0.2.7"}],
)
def test_without_a_token_another_sites_page_and_a_proxys_visitor_get_nothing(rig, header):
    client = client_of(rig)
    assert client.post("/api/v1/runs", headers=header).status_code == 403
    assert client.get("/metrics", headers=header).status_code == 403


def test_metrics_are_open_to_any_host_only_beyond_loopback(make_rig):
    rig, foreign = make_rig(auth=TOKENS), {"Host": "diagnoser.example.com"}
    client = client_of(rig)
    assert client.get("/metrics", headers=foreign).status_code == 401
    assert client.get("/metrics", headers=foreign | bearer("reader")).status_code == 200
    assert TestClient(create_app(rig.daemon, "0.0.0.0")).get("/metrics", headers=foreign).status_code == 200


def test_behind_a_sign_in_proxy_loopback_needs_a_token_too(make_rig):
    client = client_of(make_rig(sso={"header": "X-Forwarded-Email", "proxies": ["127.0.0.1"]}))
    assert client.post("/api/v1/runs").status_code == 401


def test_the_charts_ingress_leads_to_every_route_but_metrics(rig):
    listed = (Path(__file__).parents[3] / "helm/diagnoser/files/public-paths.txt").read_text().split()
    app = create_app(rig.daemon)
    paths = [*app.openapi()["paths"], *(route.path for router in pages.ROUTERS for route in router.routes)]
    assert {"/" + path.split("/")[1] for path in paths} - set(listed) == {"/metrics"}


def test_an_alert_that_is_turned_away_shows_on_the_page_for_a_day(make_rig):
    rig = make_rig(cluster_name="prod")
    client = client_of(rig)
    client.post("/webhooks/alertmanager", json=notification(alert("Slow", cluster="prod-eu"), alert("Watchdog")))
    [refusal] = client.get("/api/v1/status").json()["turned_away"]
    assert (refusal["count"], refusal["example"]) == (1, 'Slow with cluster="prod-eu"')
    assert "1 alert turned away" in client.get("/").text
    [_, warning] = check_storage(rig.settings, {})
    assert warning.status == "warning" and "prod-eu" in warning.detail
    rig.wait(hours=25)
    assert "turned away" not in client.get("/").text


def test_a_big_delivery_holds_up_no_small_one(rig, monkeypatch):
    reading, release, admit = threading.Event(), threading.Event(), intake.admit

    def slowly(sent, *others):
        if len(sent) > 1:
            reading.set()
            release.wait()
        return admit(sent, *others)

    monkeypatch.setattr(intake, "admit", slowly)
    with client_of(rig) as client, ThreadPoolExecutor(1) as pool:
        big = pool.submit(client.post, "/webhooks/alertmanager", json=notification(*BODY["alerts"] * 100))
        assert reading.wait(60)
        small = client.post("/webhooks/alertmanager", json=BODY)
        release.set()
        assert (small.status_code, big.result().status_code) == (202, 202)


def test_grafanas_signature_stands_in_for_a_token(make_rig):
    client, body = client_of(make_rig(auth=TOKENS)), json.dumps(BODY).encode()

    def status(signed, stamp=None, path="grafana"):
        headers = {"X-Grafana-Alerting-Signature": hmac.new(b"shared", signed, hashlib.sha256).hexdigest()}
        headers |= {"X-Grafana-Alerting-Timestamp": stamp} if stamp else {}
        return client.post(f"/webhooks/{path}", content=body, headers=headers).status_code

    now, old = str(int(time.time())), str(int(time.time()) - 3600)
    assert [status(body), status(f"{now}:".encode() + body, now)] == [202, 202]
    assert [status(body + b" "), status(f"{old}:".encode() + body, old), status(body, path="alertmanager")] == [401] * 3


def test_a_full_queue_and_a_dead_database_are_503(make_rig, monkeypatch):
    rig = make_rig(max_queued_runs=1)
    client = client_of(rig)
    statuses = [
        client.post(path, json={} if "runs" in path else BODY)
        for path in ("/api/v1/runs",) * 2 + ("/webhooks/grafana",)
    ]
    assert [reply.status_code for reply in statuses] == [202, 503, 503]

    def down(*_):
        raise DatabaseError("cannot use it")

    monkeypatch.setattr(Database, "write", down)
    monkeypatch.setattr(Database, "read", down)
    assert client.post("/webhooks/alertmanager", json=BODY).status_code == 503
    assert [client.get(path).status_code for path in ("/readyz", "/healthz")] == [503, 200]
    assert [sample.value for sample in samples(client.get("/metrics").text, "diagnoser_database_up")] == [0]


def test_a_dead_task_fails_healthz(rig):
    client = client_of(rig)
    rig.daemon.background.thread("watcher", lambda: 1 / 0).join()
    reply = client.get("/healthz")
    assert (reply.status_code, reply.json()) == (503, {"detail": "dead: watcher"})


def test_what_is_past_a_limit_is_refused_and_not_repeated(rig):
    client = client_of(rig)
    assert client.post("/webhooks/alertmanager", content=b" " * (16 * 2**20 + 1)).status_code == 413
    assert client.post("/api/v1/runs", content=iter([b" " * 70_000])).status_code == 413
    for body in ({"question": "hunter2 " * 600}, {"namespace": "../hunter2"}, {"follows": "hunter2"}, {"query": "x"}):
        reply = client.post("/api/v1/runs", json=body)
        assert reply.status_code == 422 and "hunter2" not in reply.text
    json_type = {"Content-Type": "application/json"}
    for content in (b"[" * 30_000, b'{"question": "\\ud800"}', b'{"\\ud800": 1}', b"\xff"):
        assert client.post("/api/v1/runs", content=content, headers=json_type).status_code in (400, 422)
    assert rig.waiting() == []


def test_lists_are_filtered_and_paged_worst_first(rig):
    client = client_of(rig)
    rig.scan(finding("probe.failing", deployment("gone")))
    rig.scan(
        finding(subject=deployment("mild", "ads"), severity="warning"), *(finding(subject=deployment(n)) for n in "ab")
    )

    def walk(what, key, **query):
        page = client.get(f"/api/v1/{what}", params={"limit": 1, **query}).json()
        rest = walk(what, key, **query | {"cursor": page["next"]}) if page["next"] else []
        return [key(item) for item in page["items"]] + rest

    def names(**query):
        return walk("findings", lambda item: item["subject"]["name"], **query)

    assert names(state="all") == ["a", "b", "mild", "gone"]
    assert [names(namespace="ads"), names(severity="warning"), names(name="IL")] == [["mild"]] * 3
    assert [names(state="resolved", cause="probe"), names(name="%")] == [["gone"], []]
    assert walk("runs", lambda item: item["finding_count"]) == [3, 1]
    assert walk("runs", str, status="failed") == []


def test_who_silenced_is_recorded(rig):
    client, image = client_of(rig), finding()
    rig.scan(image)
    path = f"/api/v1/findings/{image.fingerprint}"
    for duration in ("0s", "999d", "soon", "9" * 30 + "w"):
        assert client.post(f"{path}/silence", json={"duration": duration}).status_code == 422
    silenced = client.post(f"{path}/silence", json={"duration": "1h30m", "by": "on-call", "note": "Known."}).json()
    assert silenced["silenced"]["by"] == "on-call (local)"
    assert len(samples(client.get("/metrics").text, "diagnoser_finding_silenced")) == 1
    assert client.post(f"{path}/acknowledgement").json()["acknowledged"] == {"by": "local", "until": None}
    assert client.delete(f"{path}/silence").json()["silenced"] is None
    history = client.get(f"{path}/history").json()["items"]
    assert [entry["what"] for entry in history] == ["unsilenced", "acknowledged", "silenced", "opened"]
    assert client.post("/api/v1/findings/0000/acknowledgement").status_code == 404


def test_series_are_capped_and_the_counts_are_not(rig, monkeypatch):
    monkeypatch.setattr("diagnoser.daemon.gauges.MAX_FINDING_SERIES", 2)
    rig.scan(finding("other", severity="info"), *(finding(subject=deployment(name)) for name in "abc"))
    text = rig.daemon.metrics.exposition().decode()
    assert [sample.labels["object_name"] for sample in samples(text, "diagnoser_finding_open")] == ["a", "b"]
    assert sum(sample.value for sample in samples(text, "diagnoser_findings")) == 4


def test_stopping_waits_for_a_run_and_hands_back_one_that_takes_too_long(rig):
    started, release = threading.Event(), threading.Event()
    rig.engine = lambda run: (started.set(), release.wait())
    rig.daemon.start()
    assert started.wait(60)
    assert rig.daemon.stop(seconds=0.05) is False
    assert [run.status for run in rig.waiting()] == ["queued"]
    release.set()
