"""Feedback through the API, on an engine that finds what the test says."""

import pytest
from fastapi.testclient import TestClient

from diagnoser.domain import Ref
from diagnoser.store.likeness import has_same_signals
from diagnoser.store.retention import prune
from diagnoser.web.app import create_app
from tests.support.daemon import alert, samples
from tests.support.daemon_rig import deployment, finding

WRONG = {"verdict": "wrong", "note": "The mirror had not synced."}


@pytest.fixture
def api(rig):
    return TestClient(create_app(rig.daemon), base_url="http://localhost/api/v1")


def opened(rig, found):
    rig.scan(found)
    return rig.incident(found).id


def judge(api, incident, **said):
    return api.post(f"/incidents/{incident}/feedback", json=said or WRONG)


def gauge(rig, name):
    series = samples(rig.daemon.metrics.exposition().decode(), f"diagnoser_{name}")
    return {" ".join(value for _, value in sorted(each.labels.items())): round(each.value) for each in series}


def test_it_counts_once_can_be_changed_and_withdrawn_and_is_on_the_timeline(rig, api):
    incident = opened(rig, found := finding())
    judge(api, incident, verdict="right", by="Ann")
    judge(api, incident, verdict="right", by="Ann")
    assert gauge(rig, "feedback") == {"image.not_found default right": 1, "image.not_found default wrong": 0}

    subject = {"kind": "deployment", "namespace": "ci", "name": "mirror"}
    said = WRONG | {"cause": "image.registry_unreachable", "subject": subject}
    given = api.post(f"/findings/{found.fingerprint}/feedback", json=said).json()
    assert Ref(**given["subject"]) == deployment("mirror", "ci")
    assert api.get(f"/incidents/{incident}").json()["feedback"] == given
    assert api.get("/feedback").json()["items"] == [given]
    assert gauge(rig, "feedback") == {"image.not_found default right": 0, "image.not_found default wrong": 1}

    assert api.delete(f"/findings/{found.fingerprint}/feedback").status_code == 204
    assert api.delete(f"/incidents/{incident}/feedback").status_code == 204
    assert gauge(rig, "feedback") == {}
    assert [each.what for each in rig.incident(found).timeline] == ["opened", "confirmed", "corrected", "withdrawn"]


@pytest.mark.parametrize(
    ("said", "why"),
    [
        ({"verdict": "wrong", "note": " "}, "say what it really was"),
        ({"verdict": "right", "cause": "unknown"}, "only with the verdict `wrong`"),
        ({"verdict": "wrong", "cause": "image.notfound"}, "such as image.not_found"),
        (WRONG | {"subject": {"kind": "Deployment", "name": "cart"}}, "needs its namespace"),
        (WRONG | {"subject": {"kind": "Node", "name": "<b>"}}, "should name an object"),
        (WRONG | {"note": "x" * 1001}, "at most 1000"),
    ],
)
def test_bad_feedback_is_refused_and_the_earlier_one_stays(rig, api, said, why):
    incident = opened(rig, finding())
    judge(api, incident, verdict="right")
    reply = judge(api, incident, **said)
    assert reply.status_code == 422 and why in reply.json()["detail"]
    assert [each["verdict"] for each in api.get("/feedback").json()["items"]] == ["right"]


def test_what_does_not_exist_cannot_be_judged(api):
    for path in ("/incidents/abc/feedback", "/findings/abc/feedback"):
        assert (api.post(path, json=WRONG).status_code, api.delete(path).status_code) == (404, 404)


def test_a_note_is_redacted_and_pings_nobody(rig, api):
    judge(api, opened(rig, found := finding()), verdict="wrong", note="<!channel> set password=hunter2hunter2")
    assert "hunter2" not in api.get("/feedback").text + api.get("/incidents").text
    rig.heal()
    rig.scan(found)
    rig.titles(minutes=10)
    assert "‹!channel> set password=[redacted:" in rig.sent[-1][1].body


def test_it_stays_with_the_cause_that_was_judged(rig, api):
    incident = opened(rig, first := finding("container.crash"))
    rig.scan(second := finding("config.missing_env"))
    assert rig.incident(second).id == incident
    api.post(f"/findings/{first.fingerprint}/feedback", json=WRONG)
    assert gauge(rig, "feedback")["container.crash default wrong"] == 1
    assert rig.incident(second).diagnosis.cause == "config.missing_env"


def test_it_follows_its_incident_into_another(rig, api):
    older = opened(rig, cause := finding(subject=deployment("db")))
    rig.scan(cause, victim := finding("container.crash"))
    judge(api, newer := rig.incident(victim).id)
    rig.scan(finding(subject=deployment("db"), victims=[deployment()]))
    assert rig.store.incidents.get(newer).merged_into == older
    assert rig.store.incidents.get(older).feedback.diagnosis.cause == "container.crash"
    judge(api, newer, verdict="right")
    assert gauge(rig, "feedback") == {"image.not_found default right": 1, "image.not_found default wrong": 0}


def test_a_correction_outlives_its_incident_and_is_shown_when_the_same_signals_return(rig, api):
    first = opened(rig, found := finding())
    judge(api, first)
    assert rig.incident(found).corrections == []
    rig.heal()
    rig.wait(days=100)
    prune(rig.store.database, rig.settings.retention, rig.now)
    assert api.get(f"/incidents/{first}").status_code == 404

    rig.scan(found, other := finding(subject=deployment("web")))
    again = rig.incident(found)
    assert ([each.incident for each in again.corrections], again.diagnosis.cause) == ([first], "image.not_found")
    assert rig.incident(other).corrections == []
    assert WRONG["note"] in api.get(f"http://localhost/findings/{found.fingerprint}").text
    rig.titles(minutes=10)
    assert {"cart" in each.title: WRONG["note"] in each.body for _, each, _ in rig.sent} == {True: True, False: False}

    api.delete(f"/incidents/{first}/feedback")
    assert rig.incident(found).corrections == []


def test_a_correction_reaches_other_clusters_and_is_counted_in_its_own(make_rig):
    rig = make_rig(clusters={"east": {}, "west": {}})
    api = TestClient(create_app(rig.daemon), base_url="http://localhost/api/v1")
    rig.scan(finding())
    judge(api, rig.store.incidents.page().items[0].id)
    rig.heal()
    rig.turn_to("west").scan(finding())
    assert [each.cluster for each in rig.store.incidents.page().items[0].corrections] == ["east"]
    rig.titles(minutes=10)
    assert WRONG["note"] in rig.sent[-1][1].body
    assert gauge(rig, "feedback") == {"image.not_found east right": 0, "image.not_found east wrong": 1}
    pages = {name: api.get(f"http://localhost/feedback?cluster={name}").text for name in ("", "east", "west")}
    assert [name for name, text in pages.items() if "image.not_found" in text] == ["", "east"]


def test_a_confirmation_is_no_correction(rig, api):
    judge(api, opened(rig, found := finding()), verdict="right")
    rig.heal()
    rig.scan(found)
    assert rig.incident(found).corrections == []


@pytest.mark.parametrize(
    ("cause", "one", "other", "same"),
    [
        ("container.crash", {"summary": "KeyError: id at 12:00"}, {"summary": "KeyError: id at 13:30"}, True),
        ("container.crash", {"summary": "KeyError: id"}, {"summary": "division by zero"}, False),
        ("unknown", {"shared": "FailedSync"}, {"shared": "Unhealthy"}, False),
        ("probe.failing", {"variant": "liveness"}, {"variant": "readiness"}, False),
        ("image.not_found", {"shared": "base:9"}, {"shared": "base:9", "subject": deployment("web")}, True),
        ("image.not_found", {"shared": "base:9"}, {"shared": "web:2", "subject": deployment("web")}, False),
        ("dependency.tls", {"shared": "db.corp:443"}, {"shared": "db.corp:443", "subject": deployment("web")}, True),
        ("dependency.tls", {"shared": "db:443"}, {"shared": "db:443", "subject": deployment("web", "bank")}, False),
        ("scheduling.insufficient", {"shared": "cpu"}, {"shared": "cpu", "subject": deployment("web")}, False),
    ],
)
def test_which_signals_are_the_same(cause, one, other, same):
    assert has_same_signals(finding(cause, **one), finding(cause, **other)) is same


def test_the_list_is_paged_and_takes_a_cluster(rig, api):
    rig.scan(*(some := [finding(subject=deployment(name)) for name in "abc"]))
    for each in some:
        judge(api, rig.incident(each).id)
    first = api.get("/feedback", params={"limit": 2, "cluster": "default"}).json()
    rest = api.get("/feedback", params={"cursor": first["next"]}).json()
    assert [each["diagnosis"]["subject"]["name"] for each in first["items"] + rest["items"]] == ["c", "b", "a"]
    assert rest["next"] is None
    assert api.get("/feedback", params={"cluster": "other"}).json()["items"] == []


def test_with_no_recording_the_exports_say_so(rig, api):
    incident = opened(rig, finding())
    assert api.get(f"/incidents/{incident}/feedback/case.tar.gz").status_code == 404
    assert judge(api, incident).json()["recorded"] is False
    for name in ("case.tar.gz", "rule.yaml"):
        reply = api.get(f"/incidents/{incident}/feedback/{name}")
        assert reply.status_code == 409 and "There is no recording" in reply.json()["detail"]


def test_the_times_run_from_the_first_alert_to_a_named_cause_and_to_the_cure(rig):
    firing = {"starts": rig.now.isoformat(), "namespace": "shop", "deployment": "cart"}
    rig.wait(seconds=60)
    rig.execute(*rig.receive(alert(**firing)), finding("unknown"))
    assert gauge(rig, "incident_time_to_diagnose_seconds") == {}
    rig.wait(seconds=40)
    rig.scan(finding(), finding(subject=deployment("web"), severity="info"))
    assert gauge(rig, "incident_time_to_diagnose_seconds") == {"default median": 100, "default p90": 100}
    assert gauge(rig, "incident_time_to_resolve_seconds") == {}
    rig.wait(seconds=200)
    rig.execute(*rig.receive(alert(status="resolved", **firing)))
    rig.heal()
    assert gauge(rig, "incident_time_to_resolve_seconds") == {"default median": 300, "default p90": 300}
    rig.wait(days=31)
    assert gauge(rig, "incident_time_to_resolve_seconds") == {}
