"""Several clusters in one database: what they keep apart, and what they share."""

from datetime import timedelta

import pytest
from fastapi.testclient import TestClient

from diagnoser.daemon.alerts.strays import take_in_strays
from diagnoser.daemon.notes import redact_notes_again
from diagnoser.daemon.rechecks import clusters_due
from diagnoser.domain import BlindSpot, JournalEntry, Ref
from diagnoser.errors import ClusterError, UsageError
from diagnoser.settings import Settings
from diagnoser.store import Store
from diagnoser.store.clusters import Profile, tend
from diagnoser.store.database import database_url
from diagnoser.store.retention import prune
from diagnoser.web.app import create_app
from diagnoser.web.mcp.fleet_desk import FleetDesk
from tests.support import clusters
from tests.support.daemon import alert, notification, samples
from tests.support.daemon_rig import deployment, finding
from tests.support.outside import serving

THREE = {"eu": {}, "us": {}, "asia": {}}
PAGER = {"pager": {"url": "pagerduty://integration@key"}}
BAD_IMAGE = {"shared": "shop/base:9"}


@pytest.fixture
def fleet(make_rig):
    return make_rig(clusters=THREE)


def client_of(rig):
    rig.daemon.background.thread("intake", rig.daemon.intake.serve)
    return TestClient(create_app(rig.daemon), base_url="http://localhost")


def listed(client, what, *fields, **filters):
    items = client.get(f"/api/v1/{what}", params=filters).raise_for_status().json()["items"]
    return [tuple(each[field] for field in fields) if fields[1:] else each[fields[0]] for each in items]


def send(client, *alerts, **query):
    return client.post("/webhooks/alertmanager", json=notification(*alerts), params=query)


def unreadable(run):
    raise ClusterError("connection refused")


def test_one_clusters_scans_end_nothing_of_anothers(fleet):
    fleet.turn_to("eu").scan(finding())
    fleet.turn_to("us").scan(finding())
    fleet.heal()
    assert [fleet.turn_to(name).incident(finding()).state for name in ("eu", "us")] == ["open", "resolved"]
    assert fleet.turn_to("asia").store.findings.page(state="all").items == []


def test_a_silence_is_one_clusters(fleet):
    for name in ("eu", "us"):
        fleet.turn_to(name).scan(finding())
    silenced = client_of(fleet).post(
        f"/api/v1/incidents/{fleet.incident(finding()).id}/silence", json={"duration": "1h"}
    )
    assert silenced.json()["cluster"] == "us"
    assert fleet.titles(minutes=2) == ["[eu] Critical: image.not_found on Deployment shop/cart"]


def test_each_has_its_own_schedule_journal_and_outage(fleet):
    for cluster in fleet.daemon.clusters.values():
        cluster.schedules.catch_up()
    assert [[run.cluster for run in fleet.turn_to(name).waiting()] for name in THREE] == [[name] for name in THREE]
    for name in ("eu", "us"):
        entry = JournalEntry(at=fleet.now, subject=deployment(name), before={}, after=None)
        fleet.turn_to(name).store.journal.add({"one key": entry})
    assert [each.subject.name for each in fleet.store.journal.changes(None, entry.at.replace(year=2000))] == ["us"]
    fleet.execute_with(fleet.queue(), unreadable)
    fleet.turn_to("eu").scan()
    fleet.wait(seconds=31)
    assert clusters_due(fleet.daemon.store.database) == {"us"}


def test_the_overview_calls_well_only_what_it_has_seen(fleet):
    client = client_of(fleet)
    fleet.turn_to("us").scan(finding(severity="info"))
    fleet.turn_to("asia").scan(finding(severity="warning"))
    assert listed(client, "clusters", "name", "state") == [("asia", "hurt"), ("eu", "unseen"), ("us", "well")]
    assert client.get("/api/v1/status").json()["last_good_scan"] is None
    assert client.get("/api/v1/status?cluster=us").json()["last_good_scan"]

    fleet.execute_with(fleet.queue(), unreadable)
    assert listed(client, "clusters", "state", "why", cluster="asia") == [("unseen", "It cannot be read.")]
    states = samples(client.get("/metrics").text, "diagnoser_cluster_state")
    assert {each.labels["cluster"]: each.labels["state"] for each in states} == {
        "asia": "unseen",
        "eu": "unseen",
        "us": "well",
    }
    fleet.wait(minutes=13)
    assert listed(client, "clusters", "state", cluster="us") == ["unseen"]


def test_the_home_page_says_healthy_only_of_a_fleet_that_is_all_in_sight(fleet):
    client = client_of(fleet)
    for name in THREE:
        assert "All healthy" not in client.get("/").text
        fleet.turn_to(name).scan()
    assert "All healthy" in client.get("/").text
    fleet.scan(blind_spots=[BlindSpot(what="Node", why="forbidden")])
    assert "All healthy" not in client.get("/").text and "All healthy" in client.get("/?cluster=eu").text


@pytest.mark.parametrize("what", ["incidents", "findings", "runs", "checks"])
def test_every_list_spans_the_fleet_and_takes_a_cluster(fleet, what):
    for name in THREE:
        fleet.turn_to(name).scan(finding())
    client = client_of(fleet)
    assert sorted(listed(client, what, "cluster")) == sorted(THREE)
    assert (listed(client, what, "cluster", cluster="us"), listed(client, what, "cluster", cluster="x")) == (["us"], [])


def test_a_question_goes_to_the_cluster_that_it_names_and_a_follow_up_stays_there(fleet):
    client = client_of(fleet)
    vague = client.post("/api/v1/runs", json={"question": "Is cart OK?"})
    assert (vague.status_code, vague.json()["detail"]) == (422, "name the cluster; the clusters are asia, eu, us")
    first = client.post("/api/v1/runs", json={"question": "Is cart OK?", "cluster": "us"}).json()["id"]
    client.post("/api/v1/runs", json={"question": "Why?", "follows": first})
    assert listed(client, "runs", "cluster") == ["us", "us"]
    assert client.post("/api/v1/runs", json={"follows": first, "cluster": "eu"}).status_code == 422


def test_alerts_find_their_cluster_by_the_label_that_is_set(make_rig):
    rig = make_rig(clusters=THREE | {"us": {"namespaces": ["ads"]}}, alert_cluster_label="k8s", cluster_name="asia")
    client, cart = client_of(rig), {"namespace": "shop", "deployment": "cart"}
    reply = send(client, alert(k8s="eu", **cart), alert(k8s="us", **cart), alert(cluster="eu", **cart)).json()
    assert reply["dropped"] == {"outside the namespaces that are diagnosed": 1}
    assert [client.get(f"/api/v1/runs/{run}").json()["cluster"] for run in reply["runs"]] == ["eu", "asia"]


def test_the_same_alert_from_two_clusters_is_two_alerts(fleet):
    client = client_of(fleet)
    eu, us, again = (send(client, alert(), cluster=name).json()["runs"] for name in ("eu", "us", "eu"))
    assert eu == again != us


def test_a_full_queue_refuses_only_its_own_clusters_alerts(make_rig):
    rig = make_rig(clusters=THREE, max_queued_runs=1)
    rig.turn_to("eu").queue()
    client = client_of(rig)
    assert [send(client, alert(cluster=name)).status_code for name in ("eu", "us")] == [503, 202]


@pytest.mark.parametrize(("later", "diagnosed"), [(23, True), (25, False)])
def test_an_alert_for_an_unknown_cluster_is_shown_kept_and_diagnosed_if_it_turns_up(make_rig, later, diagnosed):
    rig = make_rig(clusters=THREE)
    client = client_of(rig)
    [kept] = send(client, alert("DiskFull", cluster="mars")).json()["runs"]
    assert send(client, alert("DiskGone", cluster="mars")).json()["runs"] == [kept]
    assert send(client, alert("Nameless")).json()["runs"] != [kept]
    run = client.get(f"/api/v1/runs/{kept}").json()
    assert (run["status"], [each["name"] for each in run["alerts"]]) == ("failed", ["DiskFull", "DiskGone"])
    assert all(text in client.get("/").text for text in ("mars", f"runs/{kept}", "has no cluster label"))
    assert "mars" in client.get(f"/runs/{kept}").text and "mars" not in client.get("/metrics").text
    rig.daemon.stop()

    rig = make_rig(clusters=THREE | {"mars": {}}).turn_to("mars")
    rig.wait(hours=later)
    for _ in range(2):
        take_in_strays(rig.store, {"mars": []})
    assert [len(run.alerts) for run in rig.waiting()] == [2] * diagnosed
    assert ("A later run took them up" in rig.store.runs.get(kept).answer) == diagnosed


def test_of_kept_alerts_only_the_last_word_within_the_namespaces_is_diagnosed(make_rig):
    rig = make_rig(clusters=THREE)
    client, labels = client_of(rig), {"cluster": "mars", "deployment": "cart"}
    for status in ("firing", "firing", "firing", "resolved"):
        send(client, alert(status=status, namespace="shop", **labels), alert(namespace="vault", **labels))
        rig.wait(hours=4)
    rig.daemon.stop()
    rig = make_rig(clusters={"mars": {}})
    take_in_strays(rig.store, {"mars": ["shop"]})
    assert [[each.status for each in run.alerts] for run in rig.waiting()] == [["resolved"]]


@pytest.mark.parametrize("named", [{"labels": {"cluster": "mars"}}, {"query": {"cluster": " mars"}}])
@pytest.mark.parametrize(("beside", "goes_to"), [({}, "default"), ({"eu": Profile()}, "mars")])
def test_an_unnamed_daemon_takes_any_alert_only_while_it_is_alone(make_rig, named, beside, goes_to):
    rig = make_rig()
    with rig.daemon.store.database.write() as session:
        tend(session, beside | {"default": Profile()})
    rig.daemon.fleet.refresh()
    [run] = send(client_of(rig), alert(**named.get("labels", {})), **named.get("query", {})).json()["runs"]
    assert rig.daemon.store.runs.get(run).cluster == goes_to


def test_one_bad_image_in_several_clusters_is_one_row_and_one_notice_with_each_command(make_rig):
    rig = make_rig(clusters=THREE)
    for name, workload in (("eu", "cart"), ("us", "web")):
        fixes = [{"summary": "Roll back.", "command": f"kubectl --context {name} rollout undo deployment/{workload}"}]
        rig.turn_to(name).scan(finding(subject=deployment(workload), fixes=fixes, **BAD_IMAGE))
        rig.wait(minutes=1)
    rig.turn_to("asia").scan(finding(shared="another:1"))
    client = client_of(rig)
    assert client.get("/").text.count('class="row finding"') == 2
    assert client.get("/?name=cart").text.count('class="row finding"') == 2
    others = {
        name: [each["cluster"] for each in also] for name, also in listed(client, "incidents", "cluster", "also_in")
    }
    assert others == {"eu": ["us"], "us": ["eu"], "asia": []}

    assert rig.titles(seconds=1) == ["[us, eu] Critical: image.not_found on Deployment shop/web"]
    assert all(f"kubectl --context {name} " in rig.sent[0][1].body for name in ("eu", "us"))
    assert rig.titles(minutes=2) == ["[asia] Critical: image.not_found on Deployment shop/cart"]


def test_one_cause_pages_once_and_is_resolved_with_its_last_cluster(make_rig):
    rig = make_rig(clusters=THREE, notices=PAGER)
    for name in THREE:
        rig.turn_to(name).scan(finding(**BAD_IMAGE))
        rig.titles(minutes=3)
    assert len(rig.sent) == 3 and len({key for _, _, key in rig.sent}) == 1
    for name in THREE:
        assert not any(message.ends for _, message, _ in rig.sent)
        rig.turn_to(name).heal()
        rig.titles(seconds=1)
    assert [(message.ends, key) for _, message, key in rig.sent[3:]] == [(True, rig.sent[0][2])]


IMAGE, OOM = finding(**BAD_IMAGE), finding("container.oom_killed")


@pytest.mark.parametrize(
    ("first", "then", "minutes", "acknowledged", "pages"),
    [
        ([IMAGE], IMAGE, 12, False, 1),
        ([IMAGE], IMAGE, 16, False, 2),
        ([IMAGE], IMAGE, 5, True, 2),
        ([finding(severity="warning", **BAD_IMAGE)], IMAGE, 5, False, 2),
        ([IMAGE, finding("container.oom_killed", deployment("web"))], IMAGE, 5, False, 2),
        ([OOM], OOM, 5, False, 2),
    ],
    ids=["soon", "later", "acknowledged", "worse", "in a digest", "nothing outside"],
)
def test_a_later_cluster_pages_again_unless_the_first_page_still_says_it(
    make_rig, first, then, minutes, acknowledged, pages
):
    rig = make_rig(clusters=THREE, notices=PAGER)
    rig.scan(*first)
    rig.titles(minutes=minutes)
    if acknowledged:
        rig.store.incidents.acknowledge(rig.incident(first[0]).id, "ana")
    rig.turn_to("us").scan(then)
    rig.titles(minutes=2)
    assert len({key for _, _, key in rig.sent}) == pages


def test_a_silenced_incident_stands_for_no_other_in_the_list(fleet):
    fleet.turn_to("us").scan(finding(severity="warning", **BAD_IMAGE))
    fleet.turn_to("eu").scan(IMAGE)
    incidents = fleet.daemon.store.incidents
    assert [each.cluster for each in incidents.page(folded=True).items] == ["eu"]
    incidents.silence(fleet.incident(IMAGE).id, "ana", timedelta(days=1))
    assert [each.cluster for each in incidents.page(folded=True).items] == ["eu", "us"]


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (finding("container.oom_killed"), finding("container.oom_killed"), True),
        (finding("container.oom_killed"), finding("container.oom_killed", deployment("web")), False),
        (finding("container.crash", summary="No such table."), finding("container.crash", summary="Bad flag."), False),
        (*(finding("container.crash", summary=f"It got {status}.") for status in (401, 503)), False),
        (*(finding("container.crash", summary=f"It got 503 from 10.0.{n}.4:443, {n} times.") for n in (1, 2)), True),
        (*(finding("dependency.tls", deployment(n), shared="db-0.db.shop:5432") for n in "ab"), False),
        (finding("unknown"), finding("unknown"), False),
        (*[finding("node.not_ready", Ref(kind="Node", name="node-1"), shared="silent")] * 2, False),
        (*[finding("scheduling.insufficient", shared="cpu")] * 2, False),
        (*(finding("dependency.tls", deployment(n), shared="api.pay.example:443") for n in "ab"), True),
        (*(finding("dependency.tls", deployment(n), shared="db.shop.svc:5432") for n in "ab"), False),
    ],
)
def test_what_counts_as_the_same_cause(fleet, one, other, same):
    fleet.turn_to("eu").scan(one)
    fleet.turn_to("us").scan(other)
    assert bool(fleet.incident(other).also_in) == same


def test_channels_windows_and_severities_can_be_one_clusters(make_rig):
    rig = make_rig(
        clusters=THREE,
        notices={"team": {"url": "json://127.0.0.1/team", "clusters": ["us", "as*"]}},
        maintenance=[{"start": "2026-03-02T11:00", "duration": "5h", "clusters": ["asia"]}],
        severities=[{"clusters": ["us"], "at_most": "warning"}],
    )
    for name in THREE:
        rig.turn_to(name).scan(finding())
    assert rig.titles(minutes=2) == ["[us] Warning: image.not_found on Deployment shop/cart"]


def uid(value):
    return [clusters.make("v1", "Namespace", "kube-system", None, metadata={"uid": value})]


@pytest.mark.parametrize(("met", "inherits"), [("same", True), ("another", False)])
def test_a_renamed_cluster_keeps_its_incident_and_its_silence(make_rig, met, inherits):
    rig = make_rig(objects=uid("same"))
    rig.scan(finding())
    before = rig.incident(finding())
    client_of(rig).post(f"/api/v1/incidents/{before.id}/silence", json={"duration": "1d"})
    rig.daemon.stop()
    rig = make_rig(objects=uid(met), clusters={"prod": {}})
    rig.daemon.fleet.tend()
    rig.scan(finding())
    [after] = rig.store.incidents.page().items
    assert (after.id == before.id, bool(after.silenced), after.cluster) == (inherits, inherits, "prod")
    assert sorted(listed(client_of(rig), "clusters", "name")) == (["prod"] if inherits else ["default", "prod"])


def moved(make_rig, rig, identity, name):
    rig.daemon.stop()
    rig = make_rig(objects=uid(identity), clusters={name: {}})
    rig.daemon.fleet.tend()
    return rig


def test_a_fault_that_returns_after_a_rename_has_its_fingerprint_and_silence(make_rig):
    rig = make_rig(objects=uid("blue"))
    first = rig.scan(finding())
    rig.store.incidents.silence(rig.incident(finding()).id, "ana", timedelta(days=1))
    rig.heal()
    rig = moved(make_rig, rig, "blue", "prod")
    assert rig.scan(finding()).findings[0].fingerprint == first.findings[0].fingerprint
    assert rig.titles(minutes=3) == []
    assert {rig.store.runs.get(first.id).cluster, *(each.cluster for each in rig.store.runs.page().items)} == {"prod"}


def test_a_name_can_pass_to_a_new_cluster_with_the_same_faults(make_rig):
    def suffer(rig):
        for _ in range(2):
            rig.scan(finding())
        for _ in range(3):
            rig.execute_with(rig.queue(), unreadable)
            rig.wait(minutes=1)

    rig = make_rig(objects=uid("blue"), clusters={"prod": {}})
    suffer(rig)
    rig = moved(make_rig, rig, "blue", "prod-old")
    rig.scan(finding())
    rig = moved(make_rig, rig, "green", "prod")
    suffer(rig)
    assert sorted(listed(client_of(rig), "findings", "cluster", "cause", "state", state="all")) == [
        ("prod", "cluster.api_unavailable", "open"),
        ("prod", "image.not_found", "open"),
        ("prod-old", "cluster.api_unavailable", "resolved"),
        ("prod-old", "image.not_found", "open"),
    ]


def test_a_named_clusters_default_file_is_not_left_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    fleet = Settings.model_validate({"clusters": THREE})
    assert database_url(fleet).database.endswith("default.db")
    file = Store(Settings(cluster_name="us")).database.file
    with pytest.raises(UsageError, match=f"database_url: sqlite:///{file}"):
        database_url(fleet)


def test_a_shared_dead_man_is_told_nothing_while_one_of_its_clusters_is_lost(make_rig):
    with serving("ok") as monitor:
        own = {"asia": {"dead_man_url": f"{monitor.url}/asia"}}
        rig = make_rig(clusters=THREE | own, dead_man_url=f"{monitor.url}/shared")
        for name in THREE:
            rig.turn_to(name).scan()
        rig.turn_to("us").execute_with(rig.queue(), unreadable)
        for name in ("eu", "asia"):
            rig.turn_to(name).scan()
        assert [request.path for request in monitor.requests] == ["/shared", "/asia", "/asia"]


def test_a_note_that_came_through_another_daemon_is_redacted_by_the_clusters_own(make_rig):
    secret, rig = "plum7tree9orchard", make_rig(clusters=THREE).turn_to("us")
    rig.scan(finding())
    rig.titles(minutes=3)
    before, note = rig.incident(finding()), {"note": f"It was {secret} again."}
    rig.daemon.stop()
    rig = make_rig(clusters={"eu": {}})
    for action, more in (("feedback", {"verdict": "wrong"}), ("acknowledgement", {}), ("close", {})):
        client_of(rig).post(f"/api/v1/incidents/{before.id}/{action}", json=note | more).raise_for_status()
    rig.daemon.stop()

    rig = make_rig(clusters={"us": {}})
    rig.reader.redactor.learn([secret])
    rig.scan(finding())
    rig.titles(minutes=3)
    told = "".join(message.body for _, message, _ in rig.sent)
    assert told.count(" again.") == 3 and secret not in told
    redact_notes_again(rig.store.database, rig.daemon.redact)
    kept = str([rig.store.incidents.page(state="all"), rig.store.findings.history(before.findings[0])])
    assert " again." in kept and secret not in kept


def test_a_cluster_that_is_gone_stays_unseen_until_it_is_forgotten(make_rig):
    rig = make_rig(clusters=THREE, notices=PAGER)
    rig.turn_to("us").scan(finding())
    waiting = rig.queue()
    rig.titles(minutes=2)
    rig.daemon.stop()
    rig = make_rig(clusters={"eu": {}}, notices=PAGER)
    client = client_of(rig)
    assert listed(client, "clusters", "state", "why", cluster="us") == [("unseen", "No daemon works it.")]
    assert client.post("/api/v1/runs", json={"cluster": "us"}).status_code == 422
    send(client, alert("DiskFull", cluster="us"))
    assert "no daemon works its cluster at present" in client.get("/").text
    assert [client.delete(f"/api/v1/clusters/{name}").status_code for name in ("eu", "us", "us")] == [422, 204, 404]
    assert listed(client, "incidents", "state", state="all") == ["closed"]
    assert FleetDesk(rig.daemon).incidents("", "all", 10, "")["unseen"] == ["asia", "eu"]
    assert client.get(f"/api/v1/runs/{waiting}").json()["status"] == "failed"
    assert rig.titles(seconds=1) == ["[us] Closed, not known to be fixed: image.not_found on Deployment shop/cart"]


def test_another_daemons_cluster_is_pruned_by_its_settings_and_not_ours(fleet):
    for name in ("eu", "us"):
        fleet.turn_to(name).scan(finding())
        fleet.heal()
    fleet.wait(days=100)
    prune(fleet.daemon.store.database, fleet.settings.retention, fleet.now, spared=["us"])
    client = client_of(fleet)
    assert {name for what in ("runs", "incidents") for name in listed(client, what, "cluster", state="all")} == {"us"}
    assert fleet.history(finding()) == ["opened", "resolved"]
