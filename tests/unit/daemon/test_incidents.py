from datetime import timedelta

import pytest

from diagnoser.cluster.snapshot import SnapshotReader
from diagnoser.domain import BlindSpot, Change, JournalEntry, Ref
from diagnoser.engine.loop import diagnose
from diagnoser.store.retention import prune
from tests.support import clusters
from tests.support.daemon import alert
from tests.support.daemon_rig import TEAM, deployment, finding, proven_by

CART, WEB, REDIS = deployment("cart"), deployment("web"), deployment("redis")
ON_CART = {"namespace": "shop", "deployment": "cart"}
NO_LOGS = [BlindSpot(what="logs", why="timeout", namespace="shop")]


def all_incidents(rig):
    return rig.store.incidents.page(state="all").items


def happenings(incident):
    return [event.what for event in incident.timeline]


def scan_cluster(rig, *objects, **fields):
    """With the real engine."""
    rig.runner._reader = reader = clusters.reader_of(*objects)
    return rig.execute_with(rig.queue(**fields), lambda run: diagnose(run, reader, rig.settings))


def test_it_ends_only_after_two_looks_a_minute_apart_and_takes_the_second_itself(rig):
    rig.scan(image := finding())
    rig.titles(minutes=2)
    rig.scan()
    rig.wait(seconds=58)
    rig.scan()
    assert (rig.incident(image).state, rig.titles(seconds=3)) == ("open", [])
    rig.cluster.rechecks.queue_due()
    rig.execute(rig.waiting()[0].id)
    assert rig.titles(seconds=0) == ["Resolved: image.not_found on Deployment shop/cart"]
    assert happenings(rig.incident(image)) == ["opened", "recovering", "resolved"]


def test_thirty_dead_nodes_are_one_incident_until_the_last_returns(rig):
    def nodes(back):
        dead = [
            clusters.condition("Ready", "Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status.", 600)
        ]
        return [clusters.node(f"node-{n:02}", dead if n >= back else None) for n in range(30)]

    scan_cluster(rig, nodes(back=0))
    assert len(rig.titles(minutes=2)) == 1
    for back in (11, 11, 29, 29):
        rig.cluster.rechecks.after_recovery([Ref(kind="Node", name=f"node-{n:02}") for n in range(back)])
        rig.wait(minutes=2)
        rig.cluster.rechecks.queue_due()
        reader = rig.runner._reader = clusters.reader_of(nodes(back))
        for waiting in rig.waiting():
            rig.execute_with(waiting.id, lambda run, reader=reader: diagnose(run, reader, rig.settings))
        scan_cluster(rig, nodes(back))
        assert rig.titles(seconds=1) == []
    for _ in range(2):
        scan_cluster(rig, nodes(back=30))
        titles = rig.titles(minutes=1)
    assert ([title[:8] for title in titles], len(all_incidents(rig))) == (["Resolved"], 1)


def test_every_member_is_rechecked_and_too_many_become_a_scan(rig):
    nodes = [Ref(kind="Node", name=f"node-{n}") for n in range(60)]
    rig.scan(mass := finding("node.not_ready", nodes[0], nodes[1:]))
    rig.look_at(nodes[:11])
    assert rig.tracked(mass).state == "open"
    rig.wait(seconds=16)
    rig.cluster.rechecks.queue_due()
    assert [run.is_scan for run in rig.waiting()] == [True]


def test_a_flapping_dependency_is_one_incident_that_waits_longer_than_its_lulls(rig):
    failing = finding("dependency.unavailable", REDIS, [CART])
    titles = []
    for lull in (2, 3, 5):
        rig.scan(failing)
        titles += rig.titles(minutes=2)
        rig.scan()
        rig.wait(minutes=lull, seconds=-5)
        rig.scan()
    rig.scan(failing)
    rig.scan()
    rig.wait(minutes=9)
    rig.scan()
    assert titles + rig.titles(minutes=1) == ["Critical: dependency.unavailable on Deployment shop/redis"]
    rig.scan()
    [incident] = all_incidents(rig)
    assert (incident.state, happenings(incident).count("relapsed")) == ("resolved", 3)


@pytest.mark.parametrize("doubt", [{"unsettled": [CART]}, {"blind_spots": NO_LOGS}])
def test_a_doubt_starts_the_wait_again(rig, doubt):
    rig.scan(cause := finding(subject=REDIS, victims=[CART]))
    for results in ({}, doubt, {}):
        rig.scan(**results)
        rig.wait(seconds=40)
    rig.scan()
    assert rig.incident(cause).state == "open"


@pytest.mark.parametrize(("severity", "state"), [("critical", "open"), ("warning", "resolved")])
def test_it_does_not_end_while_a_victim_is_as_broken_for_another_reason(rig, severity, state):
    cause, own = finding(subject=REDIS, victims=[CART]), finding("container.crash", severity=severity)
    rig.scan(cause)
    rig.wait(minutes=10)
    rig.scan(finding(subject=REDIS), own)
    rig.heal(own)
    assert (rig.incident(cause).state, rig.incident(own).state, len(all_incidents(rig))) == (state, "open", 2)


def test_an_alert_on_one_of_many_that_fail_alike_is_announced_at_once(rig):
    rig.scan(finding(victims=[WEB], severity="warning"))
    rig.titles(minutes=2)
    rig.execute(*rig.receive(alert(namespace="shop", deployment="web", severity="critical")), finding(subject=WEB))
    assert rig.titles(seconds=0) == ["Critical, worse: image.not_found on Deployment shop/cart"]


def test_unreadable_logs_neither_end_it_nor_open_a_duplicate_past_its_silence(rig):
    cause = finding("dependency.auth_failed", REDIS, [CART])
    rig.scan(cause, **proven_by("logs", cause))
    rig.titles(minutes=2)
    rig.store.incidents.silence(rig.incident(cause).id, "on-call", timedelta(hours=1))
    poorer = finding("dependency.auth_failed", REDIS, confidence="low")
    for seen in ([poorer], [], [finding("probe.failing", CART, confidence="medium")], [finding("container.crash")], []):
        rig.scan(*seen, blind_spots=NO_LOGS)
        assert rig.titles(minutes=6) == []
    [incident] = all_incidents(rig)
    assert (incident.state, incident.diagnosis.confidence, incident.title[:22]) == ("open", "high", cause.cause)


def kustomization(status):
    ready = clusters.condition("Ready", status, "Progressing" if status == "Unknown" else "BuildFailed")
    return clusters.make("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", status={"conditions": [ready]})


def backup(succeeded):
    status = {"lastScheduleTime": clusters.ago(3600), "lastSuccessfulTime": clusters.ago(succeeded)}
    return clusters.make("batch/v1", "CronJob", "backup", status=status)


@pytest.mark.parametrize(
    ("gone", "cured"),
    [(kustomization("Unknown"), kustomization("True")), (backup(succeeded=86400), backup(succeeded=60))],
    ids=["a Flux resource that tries again", "a CronJob whose failed Job was deleted"],
)
def test_evidence_that_merely_goes_is_no_cure(rig, gone, cured):
    group = gone["apiVersion"].partition("/")[0]
    failed = finding("other", Ref(group=group, kind=gone["kind"], namespace="shop", name=gone["metadata"]["name"]))
    rig.scan(failed)
    rig.runner._reader = SnapshotReader.from_objects([gone])
    rig.heal()
    assert rig.tracked(failed).awaits and rig.incident(failed).well_since is None
    assert len(rig.titles(minutes=2)) == 1
    rig.runner._reader = SnapshotReader.from_objects([cured])
    rig.heal()
    assert rig.incident(failed).state == "resolved"


def test_a_failed_job_that_is_deleted_is_closed_and_not_resolved(rig):
    rig.scan(failed := finding("container.crash", Ref(group="batch", kind="Job", namespace="shop", name="backup")))
    rig.titles(minutes=2)
    rig.runner._reader = clusters.reader_of(clusters.make("batch/v1", "Job", "another"))
    rig.scan()
    assert rig.titles(seconds=1) == ["Closed, not known to be fixed: container.crash on Job shop/backup"]
    assert rig.tracked(failed).state == "closed"


def test_a_full_volume_whose_series_vanishes_waits_for_a_new_measurement(make_rig, monkeypatch):
    from diagnoser.tools import catalog
    from diagnoser.tools.base import absent, found, tool

    @tool("storage")
    def fullness(context, claim: str):
        """How full it is."""
        return found(0.1, "10%", []) if measured else absent("No data.", [])

    monkeypatch.setattr(catalog, "available", lambda context: [fullness])
    rig = make_rig(objects=[clusters.make("v1", "PersistentVolumeClaim", "data")])
    full = finding("storage.full", Ref(kind="PersistentVolumeClaim", namespace="shop", name="data"))
    [evidence] = proven_by("fullness", full)["evidence"]
    evidence.arguments, evidence.about = {"claim": "data"}, [full.subject]
    rig.scan(full, evidence=[evidence])
    for measured in (False, True):
        rig.heal()
        assert rig.incident(full).state == ("resolved" if measured else "open")


def test_an_alert_that_still_fires_keeps_it_open_but_not_for_ever(rig):
    rig.execute(*rig.receive(alert(**ON_CART)), image := finding())
    rig.heal()
    rig.wait(minutes=28)
    rig.scan()
    assert rig.incident(image).state == "open"
    rig.wait(minutes=2)
    rig.scan()
    assert rig.incident(image).state == "resolved"


def test_an_alert_that_outlasts_its_cause_opens_nothing_new_and_makes_no_cause_unknown(rig):
    rig.execute(*rig.receive(alert(**ON_CART)), image := finding())
    assert len(rig.titles(seconds=1)) == 1
    rig.scan()
    rig.execute(*rig.receive(alert("Other", **ON_CART)), finding("unknown"))
    assert (rig.titles(minutes=3), len(all_incidents(rig))) == ([], 1)
    rig.execute(
        *rig.receive(*(alert(name, "resolved", **ON_CART) for name in ("Other", alert()["labels"]["alertname"])))
    )
    rig.heal()
    assert rig.titles(seconds=1) == ["Resolved: image.not_found on Deployment shop/cart"]
    assert happenings(rig.incident(image)).count("alert") == 4


def test_an_alert_on_a_service_lends_its_severity_and_team_to_the_cause_behind_it(make_rig):
    pager = {"url": "pagerduty://a@b", "min_severity": "critical", "labels": {"team": "payments"}}
    rig = make_rig(notices={"pager": pager})
    slo = alert("ErrorBudgetBurn", namespace="shop", service="cart", severity="critical", team="payments")
    slo["annotations"]["runbook_url"] = "https://wiki.example.com/slo"
    vague = finding("unknown", Ref(kind="Service", namespace="shop", name="cart"))
    rig.execute(*rig.receive(slo), vague, finding("config.invalid", REDIS, [CART], severity="warning"))
    assert rig.titles(seconds=0) == ["Critical: config.invalid on Deployment shop/redis"]
    assert "Runbook: https://wiki.example.com/slo" in rig.sent[0][1].body


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (finding(subject=deployment("cart", "dev-7")), "info"),
        (finding(subject=deployment("cart", "dev-7"), victims=[WEB]), "critical"),
        (finding(severity="warning", labels={"tier": "1"}), "critical"),
        (finding(severity="info", labels={"tier": "1"}), "info"),
        (finding(severity="warning"), "warning"),
    ],
)
def test_settings_bound_the_severity_by_namespace_and_label(make_rig, found, expected):
    rules = [{"namespaces": ["dev-*"], "at_most": "info"}, {"labels": {"tier": "1"}, "at_least": "critical"}]
    rig = make_rig(severities=rules)
    rig.scan(found)
    assert rig.incident(found).severity == expected


def test_a_forecast_reaches_the_pager_once_it_is_near(make_rig):
    rig = make_rig(notices={"pager": {"url": "pagerduty://a@b", "min_severity": "critical"}})
    filling = finding("storage.full", severity="warning", expected_at=rig.now + timedelta(hours=4, minutes=4))
    rig.scan(filling)
    assert rig.titles(minutes=5) == []
    rig.scan(filling)
    assert rig.titles(seconds=1) == ["Critical: storage.full on Deployment shop/cart"]
    rig.scan(leak := finding("container.oom_killed", WEB, severity="info", expected_at=filling.expected_at))
    assert rig.incident(leak).severity == "warning"


@pytest.mark.parametrize(("second", "minutes", "count"), [("ebs.csi", 59, 1), ("ebs.csi", 61, 2), ("nfs.csi", 1, 2)])
def test_findings_of_separate_runs_that_blame_one_thing_are_one_incident(rig, second, minutes, count):
    rig.look_at([CART], finding("storage.mount_failed", shared="ebs.csi"))
    rig.wait(minutes=minutes)
    rig.look_at([WEB], finding("storage.mount_failed", WEB, shared=second))
    assert len(all_incidents(rig)) == count


def test_one_registry_outage_alerted_by_namespace_pages_once(make_rig):
    rig, titles = make_rig(notices={"pager": {"url": "pagerduty://a@b"}}), []
    why = "failed to resolve reference: dial tcp 10.9.9.9:443: connect: connection refused"
    places = [f"team-{n}" for n in range(6)]
    pulling = [clusters.deployment("app", clusters.waiting("ErrImagePull", why), namespace=each) for each in places]
    reader = rig.runner._reader = clusters.reader_of(clusters.node(), *pulling)
    for place in places:
        [run_id] = rig.receive(alert(namespace=place, deployment="app"))
        rig.execute_with(run_id, lambda run: diagnose(run, reader, rig.settings))
        titles += rig.titles(seconds=20)
    [incident] = all_incidents(rig)
    assert (len(incident.alerts), incident.diagnosis.cause) == (6, "image.registry_unreachable")
    assert incident.diagnosis.shared == "example.com"
    assert len({key for _, _, key in rig.sent}) == 1
    assert [message.fields["event"] for _, message, _ in rig.sent].count("opened") == 1


def test_it_keeps_its_id_and_acknowledgement_while_its_diagnosis_improves(rig):
    rig.scan(vague := finding("unknown"))
    first = rig.store.incidents.acknowledge(rig.incident(vague).id, "on-call")
    rig.scan(root := finding("container.oom_killed", REDIS, [CART]))
    later = rig.incident(root)
    assert (later.id, later.acknowledged, later.findings) == (
        first.id,
        first.acknowledged,
        [vague.fingerprint, root.fingerprint],
    )
    assert (later.title, rig.tracked(root).acknowledged.by) == (
        "container.oom_killed on Deployment shop/redis",
        "on-call",
    )


def test_two_that_turn_out_to_be_one_merge_and_the_pager_closes_both(make_rig):
    rig = make_rig(notices=TEAM | {"pager": {"url": "pagerduty://a@b"}})
    rig.scan()
    rig.scan(finding("container.crash", CART), finding("probe.failing", WEB))
    rig.titles(minutes=2)
    rig.scan(finding(subject=REDIS, victims=[CART, WEB]))
    assert rig.titles(minutes=2) == ["Critical, new diagnosis: image.not_found on Deployment shop/redis"] * 2
    survivor, merged = all_incidents(rig)
    assert (merged.state, merged.merged_into) == ("merged", survivor.id)
    rig.heal()
    rig.titles(minutes=1)
    ends = [(channel, key) for channel, message, key in rig.sent if message.ends]
    assert [channel for channel, _ in ends] == ["team", "pager", "pager"]
    assert {key for _, key in ends} == {survivor.id, merged.id}


def test_an_old_silenced_fault_does_not_hush_a_new_one_of_the_same_workload(rig):
    rig.scan(chronic := finding("autoscaling.maxed_out", severity="warning"))
    rig.store.incidents.silence(rig.incident(chronic).id, "on-call", timedelta(days=30))
    rig.wait(days=1)
    rig.scan(chronic, finding())
    assert rig.titles(minutes=2) == ["Critical: image.not_found on Deployment shop/cart"]


@pytest.mark.parametrize(
    ("summary", "changed", "hushed"),
    [
        ("It ends: no ledger 9.", False, True),
        ("It ends: bad locale.", False, False),
        ("It ends: no ledger 7.", True, False),
    ],
)
def test_a_new_outage_is_a_new_incident_and_only_the_same_trouble_inherits_a_silence(rig, summary, changed, hushed):
    rig.scan(crash := finding("container.crash", summary="It ends: no ledger 7."))
    first = rig.store.incidents.silence(rig.incident(crash).id, "on-call", timedelta(days=7))
    rig.wait(minutes=3)
    old, new = ({"spec": {"paused": value}} for value in (True, False))
    rig.store.journal.add({"k": JournalEntry(at=rig.now, subject=CART, before=old, after=new)})
    rig.heal()
    rig.wait(days=1)
    rig.scan(
        finding("container.crash", summary=summary, change=Change(at=rig.now, summary="New.") if changed else None)
    )
    second = rig.incident(crash)
    [earlier] = second.similar
    assert second.id != first.id == earlier.id and "spec.paused" in earlier.ended_by
    assert (bool(second.silenced), bool(rig.tracked(crash).silenced), not rig.titles(minutes=2)) == (hushed,) * 3


def test_a_thread_is_updated_when_it_worsens_or_spreads_and_not_when_it_merely_shifts(rig):
    callers, titles = [deployment(f"caller-{n}") for n in range(9)], []
    for severity, count in (
        ("warning", 1),
        ("critical", 1),
        ("warning", 5),
        ("critical", 5),
        ("critical", 6),
        ("critical", 9),
    ):
        rig.scan(finding(victims=callers[:count], severity=severity))
        titles += [title.partition(":")[0] for title in rig.titles(minutes=2)]
    assert titles == ["Warning", "Critical, worse", "Critical, spreading"]


@pytest.mark.parametrize(
    "begins",
    [{"start": "2026-03-02T12:30", "timezone": "Europe/Berlin"}, {"cron": "30 11 * * 1"}],
    ids=["once", "weekly"],
)
def test_a_maintenance_window_holds_what_lies_within_it_until_it_ends(make_rig, begins):
    rig = make_rig(maintenance=[{**begins, "duration": "1h", "namespaces": ["shop"]}])
    rig.scan()
    spills = finding(subject=REDIS, victims=[deployment("banner", "ads")])
    rig.scan(finding(), spills, finding(subject=WEB))
    assert rig.titles(minutes=2) == ["Critical: image.not_found on Deployment shop/redis"]
    rig.heal(finding(), spills)
    assert rig.titles(minutes=26) == []
    assert rig.titles(minutes=2) == ["Critical: image.not_found on Deployment shop/cart"]


def test_the_worst_comes_first_by_impact_and_not_by_age(rig):
    wide, narrow = finding(subject=REDIS, victims=[WEB]), finding()
    rig.scan(wide)
    rig.wait(hours=1)
    rig.scan(narrow, wide)
    assert [each.diagnosis.subject for each in all_incidents(rig)] == [REDIS, CART]
    assert [each.subject for each in rig.store.findings.page().items] == [REDIS, CART]


def test_an_ended_incident_is_pruned_and_an_open_ones_proof_is_not(rig):
    run = rig.scan(finding(), finding(subject=WEB))
    rig.heal(finding(subject=WEB))
    rig.scan(unsettled=[WEB])
    rig.wait(days=91)
    prune(rig.store.database, rig.settings.retention, rig.now)
    [kept] = all_incidents(rig)
    assert (rig.store.runs.get(run.id), bool(rig.store.runs.get(kept.run))) == (None, True)


def test_an_alert_in_the_moment_between_two_pods_belongs_to_the_outage_and_is_no_news(rig):
    crash, starting = finding("container.crash"), finding("dependency.unavailable", severity="info")
    rig.scan(starting.model_copy(update={"severity": "critical"}))
    rig.scan(crash)
    assert len(rig.titles(minutes=3)) == 1
    rig.scan(starting)
    [run] = rig.receive(alert(**ON_CART))
    rig.execute(run, finding("unknown", severity="warning"), starting)
    assert (rig.titles(seconds=1), len(rig.sent)) == ([], 1)
    assert [each.diagnosis.cause for each in all_incidents(rig)] == ["container.crash"]


def test_a_change_that_two_diagnoses_name_is_on_the_timeline_once(rig):
    change = Change(at=rig.now, summary="Revision 2 changed the image.")
    rig.scan(finding(change=change))
    rig.scan(crash := finding("container.crash", change=change))
    assert happenings(rig.incident(crash)).count("change") == 1
