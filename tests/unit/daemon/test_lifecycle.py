from datetime import timedelta

import pytest

from diagnoser.domain import BlindSpot, Finding, Ref, RunError
from diagnoser.errors import ClusterError
from diagnoser.tools.outside.ssh.checks import check_host
from tests.support.daemon import alert
from tests.support.daemon_rig import deployment, finding, proven_by

CART, WEB, REDIS = deployment("cart"), deployment("web"), deployment("redis")
ON_CART = {"namespace": "shop", "deployment": "cart"}


def unreachable(run):
    raise ClusterError("https://api.internal refused the connection")


def test_opens_resolves_and_reopens_with_its_last_occurrence(rig):
    image = finding()
    rig.scan(image)
    first = rig.tracked(image)
    rig.wait(minutes=5)
    second_run = rig.scan(image)
    assert second_run.findings[0].first_seen == first.first_seen
    last_seen = rig.tracked(image).last_seen
    rig.scan()
    assert rig.tracked(image).state == "resolved"
    rig.wait(days=1)
    rig.scan(image)
    again = rig.tracked(image)
    assert (again.state, again.occurrences, again.last_occurred_at) == ("open", 2, last_seen)
    assert again.first_seen > last_seen
    assert rig.history(image) == ["opened", "resolved", "reopened"]


@pytest.mark.parametrize(
    ("results", "state"),
    [
        ({"namespaces": ["other"]}, "open"),
        ({"namespaces": ["shop"]}, "resolved"),
        ({"unsettled": [CART]}, "open"),
        ({"blind_spots": [BlindSpot(what="Pod", why="forbidden")]}, "open"),
        ({"blind_spots": [BlindSpot(what="Deployment", why="timeout", namespace="shop")]}, "open"),
        ({"blind_spots": [BlindSpot(what="logs", why="timeout", namespace="shop")]}, "open"),
        ({"blind_spots": [BlindSpot(what="Pod", why="forbidden", namespace="other")]}, "resolved"),
        ({"blind_spots": [BlindSpot(what="StorageClass", why="forbidden")]}, "resolved"),
        ({"blind_spots": [BlindSpot(what="Prometheus", why="down")]}, "resolved"),
        ({"errors": [RunError(where="playbook", message="KeyError")]}, "open"),
        ({"errors": [RunError(where="model", message="429")]}, "resolved"),
    ],
)
def test_only_a_run_that_could_have_seen_it_resolves_it(rig, results, state):
    crash = finding("container.crash")
    rig.scan(crash, **proven_by("logs", crash))
    rig.scan(**results)
    assert rig.tracked(crash).state == state


def test_what_prometheus_showed_does_not_resolve_while_prometheus_is_down(rig):
    full = finding("storage.full")
    rig.scan(full, **proven_by("volume_usage", full))
    rig.scan(blind_spots=[BlindSpot(what="Prometheus", why="down")])
    assert rig.tracked(full).state == "open"


def test_a_models_finding_does_not_resolve_while_the_model_fails(rig):
    guess = finding(source="model")
    rig.scan(guess)
    rig.scan(errors=[RunError(where="model", message="429")])
    assert rig.tracked(guess).state == "open"


def test_a_blind_spot_that_was_always_there_does_not_keep_it_open(rig):
    image, no_events = finding(), [BlindSpot(what="Event", why="forbidden")]
    rig.scan(image, blind_spots=no_events)
    rig.scan(blind_spots=no_events)
    assert rig.tracked(image).state == "resolved"


def test_a_look_at_something_else_changes_nothing(rig):
    image = finding()
    rig.scan(image)
    rig.look_at([WEB])
    assert rig.tracked(image).state == "open"


def test_a_subject_that_is_gone_resolves(rig):
    image = finding()
    rig.scan(image)
    rig.execute(rig.queue(subjects=[CART, WEB]), subjects=[WEB], examined=[WEB])
    assert rig.tracked(image).state == "resolved"


def test_a_cause_that_shows_in_its_victims_is_rechecked_with_them(rig):
    zero = finding("workload.scaled_to_zero", REDIS, victims=[CART])
    rig.scan(zero)
    rig.look_at([REDIS])
    assert rig.tracked(zero).state == "open"
    rig.wait(seconds=16)
    rig.cluster.rechecks.queue_due()
    [recheck] = rig.waiting()
    assert recheck.subjects == [REDIS, CART]
    rig.execute(recheck.id)
    assert rig.tracked(zero).state == "resolved"


def test_a_run_about_one_victim_keeps_the_others(rig):
    rig.scan(finding(subject=REDIS, victims=[CART, WEB]))
    narrow = finding(subject=REDIS, victims=[CART], severity="warning")
    rig.look_at([CART], narrow)
    kept = rig.tracked(narrow)
    assert ([victim.name for victim in kept.affected], kept.severity) == (["cart", "web"], "critical")


def test_a_run_about_one_of_the_workloads_that_fail_alike_opens_no_second_finding(rig):
    web = deployment("web")
    shared, own = finding(victims=[web]), finding(subject=web)
    rig.scan(shared)
    rig.look_at([web], own)
    assert (rig.tracked(own), rig.history(shared)) == (None, ["opened"])
    rig.look_at([CART, web], own)  # only cart was mended
    assert [rig.tracked(each).state for each in (shared, own)] == ["superseded", "open"]


def test_a_slow_old_run_neither_reopens_nor_resolves(rig):
    image = finding()
    rig.scan(image)
    rig.execute(rig.queue(subjects=[CART]), image, meanwhile=lambda: rig.look_at([CART]))
    assert rig.tracked(image).state == "resolved"
    rig.execute(rig.queue(), meanwhile=lambda: rig.look_at([CART], image))
    assert rig.tracked(image).state == "open"


def test_a_slow_old_run_does_not_bring_back_an_older_diagnosis(rig):
    old, new = finding(), finding("container.oom_killed")
    rig.execute(rig.queue(subjects=[CART]), old, meanwhile=lambda: rig.look_at([CART], new))
    assert (rig.tracked(old), rig.tracked(new).state) == (None, "open")


def test_a_slow_old_scan_opens_nothing_after_a_newer_clean_one(rig):
    rig.execute(rig.queue(), finding(), meanwhile=rig.scan)
    assert rig.store.findings.page(state="all").items == []


def test_a_better_diagnosis_inherits_and_announces_no_end(rig):
    vague, precise = finding("unknown"), finding("container.oom_killed")
    rig.scan(vague)
    assert rig.titles(minutes=2) == ["Critical: unknown on Deployment shop/cart"]
    rig.store.findings.acknowledge(vague.fingerprint, "day shift")
    rig.store.findings.silence(vague.fingerprint, "night shift", timedelta(hours=1))
    rig.scan(precise)
    old, new = rig.tracked(vague), rig.tracked(precise)
    assert (old.state, old.superseded_by) == ("superseded", precise.fingerprint)
    assert (new.acknowledged.by, new.silenced.by, new.first_seen) == ("day shift", "night shift", old.first_seen)
    assert rig.titles(hours=2) == []
    rig.heal()
    assert rig.titles(seconds=1) == ["Resolved: container.oom_killed on Deployment shop/cart"]


def test_diagnoses_that_alternate_are_each_announced_once(rig):
    crash, probe = finding("container.crash"), finding("probe.failing")
    titles = []
    for found in (crash, probe, crash, probe, crash):
        rig.scan(found)
        titles += rig.titles(minutes=3)
    assert titles == [
        "Critical: container.crash on Deployment shop/cart",
        "Critical, new diagnosis: probe.failing on Deployment shop/cart",
    ]
    assert rig.tracked(crash).occurrences == 1


def test_a_victim_is_superseded_by_its_root_cause(rig):
    own, root = finding("container.crash", CART), finding(subject=REDIS)
    rig.scan(own, root)
    rig.titles(minutes=2)
    rig.store.findings.silence(own.fingerprint, "cart's team", timedelta(hours=1))
    rig.scan(finding(subject=REDIS, victims=[CART]))
    assert rig.tracked(own).superseded_by == root.fingerprint
    assert rig.tracked(root).silenced is None


def test_of_two_faults_in_one_subject_the_mended_one_resolves(rig):
    image, probe = finding(), finding("probe.wrong_port", container="sidecar")
    rig.scan(image, probe)
    rig.scan(probe)
    assert rig.tracked(image).state == "resolved"


def test_unknown_replaces_a_known_cause_only_once_that_has_long_gone_unseen(rig):
    oom, vague = finding("container.oom_killed"), finding("unknown")
    rig.scan(oom)
    rig.scan(vague)
    assert (rig.tracked(oom).state, rig.tracked(vague)) == ("open", None)
    rig.wait(minutes=6)
    rig.scan(vague)
    assert (rig.tracked(oom).state, rig.tracked(vague).state) == ("superseded", "open")


def test_a_firing_alert_holds_an_unknown_finding_until_it_resolves(rig):
    vague = finding("unknown")
    rig.execute(*rig.receive(alert(**ON_CART)), vague)
    rig.scan()
    assert rig.tracked(vague).state == "open"
    rig.execute(*rig.receive(alert(status="resolved", **ON_CART)))
    assert rig.tracked(vague).state == "resolved"


def test_an_alert_that_just_stops_arriving_lets_go(rig):
    vague = finding("unknown")
    rig.execute(*rig.receive(alert(**ON_CART)), vague)
    rig.wait(hours=12)
    rig.scan()
    assert rig.tracked(vague).state == "open"
    rig.wait(hours=2)
    rig.scan()
    assert rig.tracked(vague).state == "resolved"


def test_a_known_cause_resolves_without_waiting_for_its_alert(rig):
    image = finding()
    rig.execute(*rig.receive(alert(**ON_CART)), image)
    rig.scan()
    assert rig.tracked(image).state == "resolved"


def annotated_cart():
    metadata = {"name": "cart", "namespace": "shop", "annotations": {"diagnoser/ignore": "true"}}
    return [{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata}]


def test_a_finding_that_comes_to_be_ignored_closes_without_claiming_a_cure(make_rig):
    rig, image = make_rig(objects=annotated_cart()), finding()
    rig.scan(image)
    assert len(rig.titles(minutes=2)) == 1
    rig.scan(unsettled=[CART])
    assert (rig.tracked(image).state, rig.incident(image).state) == ("closed", "closed")
    assert rig.titles(seconds=1) == []


def test_an_ignored_subject_is_tracked_for_an_alert_but_not_for_a_question(make_rig):
    rig, image = make_rig(objects=annotated_cart()), finding()
    assert rig.execute(rig.queue(question="Is cart OK?"), image).findings
    assert rig.tracked(image) is None
    rig.execute(*rig.receive(alert(**ON_CART)), image)
    rig.scan(unsettled=[CART])
    assert rig.tracked(image).state == "open"


def test_an_outage_resolves_nothing_and_becomes_a_finding_once_it_lasts(rig):
    image = finding()
    rig.scan(image)
    failed = rig.execute_with(rig.queue(), unreachable)
    assert (failed.status, failed.findings) == ("failed", [])
    rig.wait(seconds=61)
    rig.cluster.rechecks.queue_due()
    [retry] = rig.waiting()
    failed = rig.execute_with(retry.id, unreachable)
    [outage] = failed.findings
    assert (outage.cause, outage.subject) == ("cluster.api_unavailable", Ref(kind="Cluster", name="default"))
    assert outage.citations[0].quote in failed.evidence[0].content
    assert (rig.tracked(image).state, rig.tracked(outage).state) == ("open", "open")
    assert "refused" in rig.store.values.sight().outage.message
    rig.scan(image)
    assert (rig.tracked(outage).state, rig.store.values.sight().outage) == ("resolved", None)


def test_alerts_that_an_outage_failed_are_diagnosed_after_it(rig):
    rig.execute_with(*rig.receive(alert(**ON_CART)), unreachable)
    rig.scan()
    [again] = rig.waiting()
    assert [each.candidates for each in again.alerts] == [[CART]]


def test_a_crash_in_the_engine_fails_that_run_alone(rig):
    def crash(run):
        raise RuntimeError("could not use postgres://app:hunter2hunter2@db/app")

    image = finding()
    rig.scan(image)
    failed = rig.execute_with(rig.queue(), crash)
    assert failed.status == "failed"
    assert "RuntimeError" in failed.answer and "hunter2" not in failed.model_dump_json()
    assert rig.tracked(image).state == "open"


def test_a_storms_findings_are_not_each_compared_with_all_that_are_open(rig, monkeypatch):
    rig.scan(*(finding(subject=deployment(f"old-{n}")) for n in range(40)))
    storm, looks, involved = [finding(subject=deployment(f"new-{n}")) for n in range(40)], [], Finding.involved.fget
    monkeypatch.setattr(Finding, "involved", property(lambda self: looks.append(self) or involved(self)))
    rig.look_at([each.subject for each in storm], *storm)
    assert len(rig.store.findings.all_open()) == 80
    assert len(looks) < 40 * 40 / 2


def test_a_victims_quiet_moment_neither_drops_it_nor_resolves_the_cause(rig):
    zero = finding("workload.scaled_to_zero", REDIS, victims=[CART, WEB])
    rig.scan(zero)
    rig.scan(finding("workload.scaled_to_zero", REDIS, victims=[WEB]), unsettled=[CART])
    assert {victim.ref for victim in rig.tracked(zero).affected} == {CART, WEB}
    rig.scan(unsettled=[CART])
    assert rig.tracked(zero).state == "open"
    rig.scan()
    assert rig.history(zero) == ["opened", "resolved"]


def test_an_ignored_victim_that_never_settles_keeps_nothing_open(make_rig):
    rig, image = make_rig(objects=annotated_cart()), finding(subject=REDIS, victims=[CART])
    rig.scan(image)
    rig.scan(unsettled=[CART])
    assert rig.tracked(image).state == "resolved"


@pytest.mark.parametrize("known_before", [True, False])
def test_a_mere_remark_does_not_explain_a_firing_alert(rig, known_before):
    vague, remark = finding("unknown"), finding("workload.paused", severity="info")
    rig.execute(*rig.receive(alert(**ON_CART)), vague, *[remark] * known_before)
    rig.scan(remark)
    assert (rig.tracked(vague).state, rig.tracked(remark).state) == ("open", "open")


def test_a_finding_is_not_superseded_by_itself(rig):
    vague = finding("unknown", victims=[WEB], container="app")
    rig.scan(vague)
    rig.look_at([CART], finding("unknown"))
    assert rig.history(vague) == ["opened"]


def test_ignoring_an_object_without_pods_claims_no_cure(make_rig):
    [marked] = annotated_cart()
    rig = make_rig(objects=[marked | {"apiVersion": "v1", "kind": "Service"}])
    mismatch = finding("network.selector_mismatch", Ref(kind="Service", namespace="shop", name="cart"))
    rig.scan(mismatch)
    assert len(rig.titles(minutes=2)) == 1
    rig.scan()
    assert (rig.tracked(mismatch).state, rig.titles(seconds=1)) == ("closed", [])


@pytest.mark.parametrize(("checked", "state"), [(["shop"], "open"), ([], "closed")])
def test_a_full_scan_claims_no_cure_outside_its_scope(make_rig, checked, state):
    rig = make_rig(namespaces=["ads"], checks=[{"name": "scan", "every": "5m", "namespaces": checked}])
    rig.scan(finding(), namespaces=["shop"])
    assert len(rig.titles(minutes=2)) == 1
    rig.scan(namespaces=["ads"])
    assert (rig.tracked(finding()).state, rig.titles(seconds=1)) == (state, [])


def test_a_team_hears_of_a_finding_that_spreads_to_its_namespace(make_rig):
    url = "json://127.0.0.1/"
    rig = make_rig(notices={"all": {"url": url}, "ads": {"url": url, "namespaces": ["ads"]}})
    for victims in ([], [deployment("banner", "ads")], [deployment("banner", "ads")]):
        rig.scan(finding(victims=victims))
        rig.titles(minutes=2)
    assert [channel for channel, *_ in rig.sent] == ["all", "ads"]


@pytest.mark.parametrize("kind", ["Host", "Node"])
def test_what_only_ssh_showed_waits_for_another_look_by_ssh(rig, kind):
    machine = Ref(kind=kind, name="db-1")
    full = finding("storage.full", machine)
    proof = proven_by(check_host.name, full)
    proof["evidence"][0].about = [machine]
    rig.execute(rig.queue(question="Is db-1 OK?"), full, subjects=[machine], **proof)
    rig.scan()
    rig.look_at([machine])
    assert rig.tracked(full).state == "open"
    rig.execute(rig.queue(question="Is db-1 OK?"), subjects=[machine], **proof)
    assert rig.tracked(full).state == "resolved"


def test_one_run_that_hung_is_no_lasting_outage(rig):
    def hang(run):
        rig.wait(minutes=3)
        unreachable(run)

    assert rig.execute_with(rig.queue(), hang).findings == []
    assert rig.titles(seconds=1) == []


def test_a_full_queue_loses_no_alert_that_an_outage_failed(make_rig):
    rig = make_rig(max_queued_runs=1)
    rig.execute_with(*rig.receive(alert(**ON_CART)), unreachable)
    rig.execute(rig.queue(), meanwhile=rig.queue)
    assert [each.candidates for run in rig.waiting() for each in run.alerts] == [[CART]]


def test_the_end_of_one_alert_does_not_end_its_twin_on_another_queue(rig):
    vague, (payments, mail) = finding("unknown"), ({**ON_CART, "queue": name} for name in ("payments", "mail"))
    rig.execute(*rig.receive(alert(**payments), alert(**mail)), vague)
    rig.execute(*rig.receive(alert(status="resolved", **mail)))
    rig.scan()
    assert rig.tracked(vague).state == "open"
    rig.execute(*rig.receive(alert(status="resolved", **payments)))
    assert rig.tracked(vague).state == "resolved"
