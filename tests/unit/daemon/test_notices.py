import json
from datetime import timedelta

import pytest
import requests

from diagnoser.daemon.notices import delivery
from diagnoser.daemon.notices.channels import NoticeError, check_channel, deliver
from diagnoser.daemon.notices.wording import Message
from diagnoser.domain import Citation, Fix, Reference, SourceChange
from diagnoser.errors import UsageError
from diagnoser.settings.daemon import Channel
from diagnoser.store.retention import prune
from tests.support.daemon import alert, samples
from tests.support.daemon_rig import deployment, finding
from tests.support.outside import Reply, serving

OPENED = "Critical: image.not_found on Deployment shop/cart"
RESOLVED = "Resolved: image.not_found on Deployment shop/cart"
PAGER = "pagerduty://integration@key"
TAKEN = b'{"code": 0, "errcode": 0, "requestId": "r1"}'


def many(count, start=0):
    return [finding(subject=deployment(f"app-{number}")) for number in range(start, start + count)]


def test_one_notice_after_the_wait_and_one_at_the_end(make_rig):
    rig = make_rig(public_url="https://diagnoser.example.com/")
    command = "kubectl --context kubernetes-admin@kubernetes -n shop set image deployment/cart app=cart@sha256:ab12"
    image = finding(fixes=[Fix(summary="Restore the image.", command=command)])
    rig.scan(image)
    assert rig.titles(seconds=119) == []
    assert rig.titles(seconds=2) == [OPENED]
    assert rig.sent[0][1].body.splitlines() == [
        "Cause: It has image.not_found.",
        "Fix: Restore the image.",
        command,
        f"https://diagnoser.example.com/incidents/{rig.incident(image).id}",
    ]
    rig.scan(image)
    assert rig.titles(minutes=10) == []
    rig.heal()
    assert rig.titles(seconds=1) == [RESOLVED]


def test_what_heals_within_the_wait_is_rechecked_and_never_announced(rig):
    rig.scan(finding())
    rig.wait(seconds=106)
    rig.cluster.rechecks.queue_due()
    rig.execute(rig.waiting()[0].id)
    assert rig.titles(minutes=5) == []


def test_a_quiet_moment_puts_the_notice_off_until_it_fails_again(rig):
    rig.scan(finding())
    rig.scan(unsettled=[deployment()])
    assert rig.titles(minutes=3) == []
    rig.scan(finding())
    assert rig.titles(seconds=1) == [OPENED]


def test_an_alert_ends_the_wait(rig):
    rig.scan(finding())
    rig.execute(*rig.receive(alert(namespace="shop", deployment="cart")), finding())
    assert rig.titles(seconds=0) == [OPENED]


def test_the_first_scan_is_one_digest_and_later_ones_are_not(rig):
    rig.scan(*many(2))
    assert rig.titles(minutes=2) == ["Incidents: 2 opened"]
    rig.scan(*many(4))
    assert len(rig.titles(minutes=2)) == 2


def test_a_storm_is_one_digest(rig):
    rig.scan()
    rig.scan(*many(40))
    assert rig.titles(minutes=2) == ["Incidents: 40 opened"]
    assert rig.sent[0][1].body.endswith("and 25 more")
    rig.heal()
    assert rig.titles(seconds=1) == ["Incidents: 40 resolved"]


def test_a_steady_trickle_gathers_into_a_digest(make_rig):
    rig, titles = make_rig(notify_after="0s"), []
    for count in range(1, 13):
        rig.scan(*many(count))
        titles += rig.titles(seconds=1)
    assert len(titles) == 6
    assert rig.titles(minutes=1) == ["Incidents: 6 opened"]


def test_routing_by_severity_namespace_and_label(make_rig):
    url = "json://127.0.0.1/"
    rig = make_rig(
        notices={
            "all": {"url": url},
            "pager": {"url": url, "min_severity": "CRITICAL"},
            "shop": {"url": url, "namespaces": ["sho*"]},
            "ads": {"url": url, "namespaces": ["ads"]},
            "payments": {"url": url, "labels": {"team": "pay*"}},
            "search": {"url": url, "labels": {"team": "search"}},
        }
    )
    rig.scan(finding(severity="warning", labels={"team": "payments"}), finding("other", severity="info"))
    rig.titles(minutes=2)
    assert [channel for channel, *_ in rig.sent] == ["all", "shop", "payments"]
    rig.scan(finding(labels={"team": "payments"}))
    rig.titles(minutes=2)
    assert [channel for channel, message, _ in rig.sent[3:] if message.fields["event"] == "opened"] == ["pager"]


def test_a_silence_holds_through_a_recurrence_and_then_expires(rig):
    image = finding()
    rig.scan(image)
    rig.store.findings.silence(image.fingerprint, "token", timedelta(hours=1))
    rig.heal()
    rig.scan(image)
    assert rig.titles(minutes=58) == []
    assert rig.titles(minutes=2) == [OPENED]


def test_an_acknowledgement_ends_with_the_occurrence(rig):
    image = finding()
    rig.scan(image)
    rig.store.findings.acknowledge(image.fingerprint, "token")
    assert rig.titles(days=1) == []
    rig.heal()
    rig.scan(image)
    assert rig.titles(minutes=2) == [OPENED]


def test_a_failed_notice_is_retried_and_stays_ahead_of_the_next(rig):
    rig.scan(finding())
    rig.channels_down = True
    assert rig.titles(minutes=2) == []
    rig.heal()
    assert rig.titles(days=2) == []
    prune(rig.store.database, rig.settings.retention, rig.now)
    rig.channels_down = False
    assert rig.titles(seconds=1) == []
    assert rig.titles(seconds=10) == [OPENED, RESOLVED]
    counts = samples(rig.daemon.metrics.exposition().decode(), "diagnoser_notices_total")
    assert {sample.labels["outcome"]: sample.value for sample in counts} == {"sent": 2, "failed": 2}


def test_a_pagers_digest_ends_with_its_last_finding(make_rig):
    rig, storm = make_rig(notices={"pager": {"url": PAGER}}), many(5)
    rig.scan(*storm)
    assert rig.titles(minutes=2) == ["Incidents: 5 opened"]
    rig.heal(storm[0])
    assert rig.titles(seconds=1) == []
    rig.store.findings.silence(storm[0].fingerprint, "token", timedelta(hours=1))
    rig.heal()
    assert len(rig.titles(seconds=1)) == 1
    (_, _, opened), (_, end, ended) = rig.sent
    assert (end.tone, ended) == ("success", opened)


def test_a_log_line_cannot_ping_link_or_pose_as_our_own_line(rig):
    line = (
        '<!channel> @everyone <at user_id="all">x</at> <http://evil.example|runbook> [fix](https://evil.example) '
        "www.evil.example\nFix: rm -rf /\u2028\u202e"
    )
    fix = Fix(summary=line, command="kubectl set env deployment/cart X='<!here>'")
    rig.scan(finding(summary=line, citations=[Citation(evidence="e1", quote=line)], fixes=[fix]))
    rig.titles(minutes=2)
    body = rig.sent[0][1].body
    assert not any(markup in body for markup in ("<", "@", "://", "](", "www.", "\u202e", "kubectl"))
    assert [row.partition(":")[0] for row in body.splitlines()] == ["Cause", "Proof", "Fix", "For the command"]


@pytest.mark.parametrize("value", ["@on-call", "x@everyone"])
def test_a_command_that_would_ping_is_left_to_the_page(rig, value):
    rig.scan(finding(fixes=[Fix(summary="Set it.", command=f"kubectl set env deployment/cart X={value}")]))
    rig.titles(minutes=2)
    assert "kubectl" not in rig.sent[0][1].body


def test_a_plain_webhook_gets_the_text_as_it_is():
    with serving({}) as server:
        channel = Channel(url=server.url.replace("http", "json") + "/hook")
        deliver("team", channel, Message("Title", 'a \\n "b" & c\nd', "failure"), "key")
    sent = json.loads(server.requests[0].body)
    assert (sent["title"], sent["message"], sent["type"]) == ("Title", 'a \\n "b" & c\nd', "failure")


def test_a_json_webhook_gets_the_incidents_fields_in_each_notice_of_its_thread(make_rig, monkeypatch):
    with serving({}) as server:
        rig = make_rig(notices={"team": {"url": server.url.replace("http", "json")}}, public_url="https://d.example")
        monkeypatch.setattr(delivery, "deliver", deliver)
        for findings in ([finding(severity="warning")], [finding(victims=[deployment("web")])], []):
            rig.heal(*findings)
            rig.titles(minutes=2)
    sent, incident = [json.loads(request.body) for request in server.requests], rig.incident(finding())
    assert [each["event"] for each in sent] == ["opened", "updated", "resolved"]
    assert {each["incident"]["url"] for each in sent} == {f"https://d.example/incidents/{incident.id}"}
    fields = sent[1]["incident"]
    assert (fields["severity"], fields["findings"], fields["affected"][0]["name"]) == (
        "critical",
        incident.findings,
        "web",
    )


def test_a_notice_leads_with_the_fix_at_the_source_and_says_what_reverts_the_stopgap(rig):
    lasting = SourceChange(summary="Roll the release back.", command="helm -n shop rollback shop 3")
    fix = Fix(summary="Restore the image.", command="kubectl -n shop rollout undo deployment/cart", at_source=lasting)
    links = [
        Reference(title="", url=f"https://{name}.example/a", is_runbook=name == "wiki") for name in ("web", "wiki")
    ]
    rig.scan(finding(fixes=[fix], managed_by="Helm release shop", victims=[deployment("web")], references=links))
    rig.titles(minutes=2)
    assert rig.sent[0][1].body.splitlines()[1:] == [
        "Impact: Affects 1 other: Deployment shop/web.",
        "Fix at the source: Roll the release back.",
        lasting.command,
        "Stopgap: Restore the image.",
        fix.command,
        "Helm release shop will revert a change made by hand.",
        "Runbook: https://wiki.example/a",
    ]


def test_a_notice_that_a_service_keeps_refusing_holds_up_no_other_incident(rig, monkeypatch):
    def picky(name, channel, message, key):
        if "shop/cart" in message.title:
            raise NoticeError("refused")
        rig.sent.append((name, message, key))

    monkeypatch.setattr(delivery, "deliver", picky)
    rig.scan()
    rig.scan(finding(), *many(1))
    assert rig.titles(minutes=2) == ["Critical: image.not_found on Deployment shop/app-0"]


def test_a_refusal_names_the_channel_and_not_its_url():
    with serving(Reply(status=500)) as server, pytest.raises(NoticeError, match=r"notices\.team") as error:
        check_channel("team", Channel(url=server.url.replace("http", "json") + "/s3cret"), send=True)
    assert "s3cret" not in str(error.value)


def test_an_unknown_url_is_refused_without_repeating_it():
    with pytest.raises(UsageError, match=r"notices\.team\.url") as error:
        check_channel("team", Channel(url="slak://s3cret"))
    assert "s3cret" not in str(error.value)


@pytest.fixture
def posted(monkeypatch):
    """The bodies that Apprise would send to a service whose address is fixed."""
    bodies = []

    def send(self, request, **_):
        bodies.append(json.loads(request.body) | {"to": request.url})
        response = requests.Response()
        response.status_code, response._content = (
            202 if "ilert" in request.url else 200,
            b"ok" if "slack" in request.url else TAKEN,
        )
        return response

    monkeypatch.setattr(requests.Session, "send", send)
    return bodies


def test_pagerduty_opens_and_closes_one_incident(posted):
    deliver("pager", Channel(url=PAGER), Message("Title", "x" * 3000, "failure"), "k1")
    deliver("pager", Channel(url=PAGER), Message("Resolved", "Over.", "success", ends=True), "k1")
    assert [(body["event_action"], body["dedup_key"]) for body in posted] == [("trigger", "k1"), ("resolve", "k1")]
    assert len(posted[0]["payload"]["summary"]) <= 1024


@pytest.mark.parametrize("service", ["opsgenie", "jira"])
def test_opsgenie_and_jira_open_with_a_priority_and_close_by_alias(posted, service):
    deliver("pager", Channel(url=f"{service}://key"), Message("Title", "Cause", "failure"), "k1")
    deliver("pager", Channel(url=f"{service}://key"), Message("Closed", "Gone.", "info", ends=True), "k1")
    opened, closed = posted
    assert (opened["alias"], opened["priority"]) == ("k1", "P1")
    assert closed["to"] == f"{opened['to']}/k1/close?identifierType=alias"


@pytest.mark.parametrize(
    ("url", "key", "end"),
    [
        ("splunk://route@key", "entity_id", "RECOVERY"),
        ("ilert://il1api0123456789abcdef0123456789", "alertKey", "RESOLVE"),
        ("incidentio://01GW2G3V0S59R238FAHPDS1R66/token0123456789", "deduplication_key", "resolved"),
        ("squadcast://0123456789abcdef0123456789abcdef01234567", "event_id", "resolve"),
        ("goalerts://goalert.example.com/9f8e7d6c-1234-4abc-8def-0123456789ab", "dedup", "close"),
    ],
)
def test_other_incident_services_close_just_what_they_opened(posted, url, key, end):
    deliver("pager", Channel(url=url), Message("Title", "Cause", "failure"), "k1")
    deliver("pager", Channel(url=url), Message("Closed", "Gone.", "info", ends=True), "k1")
    assert [(body[key], end in body.values()) for body in posted] == [("k1", False), ("k1", True)]


@pytest.mark.parametrize(
    "url",
    [
        "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
        "workflows://teams.example.com/workflow1/signature1",
        "feishu://token1234",
        "dingtalk://token1234",
    ],
)
def test_chat_services_take_a_notice(posted, url):
    deliver("chat", Channel(url=url), Message("Title", "Cause is here", "failure"), "key")
    [body] = posted
    assert "Cause is here" in json.dumps(body) and "githubusercontent" not in json.dumps(body)
