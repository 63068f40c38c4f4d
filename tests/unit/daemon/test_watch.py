import copy
from itertools import pairwise

import pytest

from diagnoser.cluster.objects import Obj
from diagnoser.daemon.watch.debounce import Debouncer
from diagnoser.store.database import DatabaseError
from tests.support.daemon_rig import deployment, finding


def obj(kind, name="cart", namespace="shop", version="1", metadata=None, **fields):
    identity = {"name": name, "namespace": namespace, "uid": f"uid-{name}", "resourceVersion": version}
    group = "apps" if kind == "Deployment" else ""
    return Obj(kind, group, copy.deepcopy({"kind": kind, "metadata": identity | (metadata or {}), **fields}))


def pod(state=None, ready=False, name="cart-5d9f-abcde", restarts=0, **more):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name.rsplit("-", 1)[0], "controller": True}
    status = {
        "conditions": [{"type": "Ready", "status": str(ready)}],
        "containerStatuses": [{"name": "app", "state": state or {"running": {}}, "restartCount": restarts}],
    }
    metadata = {"ownerReferences": [owner], "labels": {"pod-template-hash": "5d9f"}}
    return obj("Pod", name, metadata=metadata, status=status, **more)


def waiting(reason, **more):
    return pod({"waiting": {"reason": reason}}, **more)


def warning(count):
    about = {"apiVersion": "v1", "kind": "Pod", "namespace": "shop", "name": "cart-1", "uid": "u"}
    return obj("Event", type="Warning", reason="FailedMount", count=count, involvedObject=about)


@pytest.fixture
def watch(rig):
    return Debouncer(rig.settings, rig.store, rig.cluster.rechecks)


def runs_after(rig, watch, *states):
    """Feeds an object's states one after another, and carries out the runs that they cause."""
    runs = []
    for before, after in pairwise(states):
        watch.on_change(before, after)
        watch.flush()
        runs += [rig.execute(run.id) for run in rig.waiting()]
    return runs


def test_the_pods_of_a_broken_rollout_share_one_run_about_their_deployment(rig, watch):
    for suffix in "abc":
        watch.on_change(None, waiting("ErrImagePull", name=f"cart-5d9f-{suffix}"))
        watch.flush()
    watch.on_change(None, waiting("CrashLoopBackOff", name="web-5d9f-a"))
    watch.flush()
    [run] = rig.waiting()
    assert (run.trigger, run.subjects) == ("watch", [deployment("cart"), deployment("web")])


def test_so_many_subjects_become_a_scan(rig, watch):
    for number in range(60):
        watch.on_change(None, waiting("ErrImagePull", name=f"app{number}-5d9f-a"))
    watch.flush()
    assert [run.is_scan for run in rig.waiting()] == [True]


def test_heartbeats_and_a_healthy_pods_life_cause_nothing(rig, watch):
    def node(beat):
        conditions = [{"type": "Ready", "status": "True", "lastHeartbeatTime": beat}]
        return obj("Node", namespace="", metadata={"annotations": {"beat": beat}}, status={"conditions": conditions})

    leaving = pod({"terminated": {"exitCode": 143}})
    leaving.data["metadata"]["deletionTimestamp"] = "2026-03-02T12:00:00Z"
    start = rig.now
    assert runs_after(rig, watch, None, waiting("ContainerCreating"), pod(), pod(ready=True), leaving, None) == []
    assert runs_after(rig, watch, node("1"), node("2")) == []
    assert runs_after(rig, watch, obj("Lease", spec={"renewTime": "1"}), obj("Lease", spec={"renewTime": "2"})) == []
    assert runs_after(rig, watch, *(obj("Deployment", spec={"replicas": count}) for count in (2, 5))) == []
    assert rig.store.journal.changes(None, start) == []


def test_a_crash_loop_is_not_news_each_time_round(rig, watch):
    round_ = [pod(ready=True), pod({"terminated": {"exitCode": 1}}, restarts=9), waiting("CrashLoopBackOff")]
    assert len(runs_after(rig, watch, *round_)) == 2
    assert runs_after(rig, watch, *round_ * 5) == []


def test_a_warning_is_looked_at_again_each_time_it_has_doubled(rig, watch):
    assert len(runs_after(rig, watch, None, *map(warning, range(1, 8)))) == 3


def test_a_node_that_goes_down_twice_is_looked_at_twice(rig, watch):
    states = ("True", "Unknown", "Unknown", "True", "False")
    nodes = (obj("Node", namespace="", status={"conditions": [{"type": "Ready", "status": s}]}) for s in states)
    assert len(runs_after(rig, watch, *nodes)) == 2


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (obj("Service", spec={"selector": {"app": "a"}}), obj("Service", version="2", spec={"selector": {"app": "b"}})),
        (obj("Deployment", spec={"replicas": 1}), obj("Deployment", version="2", spec={"replicas": 0})),
        (obj("Service", spec={"ports": [{"port": 80}]}), None),
    ],
)
def test_a_change_that_only_callers_feel_is_journalled_and_scans_the_namespace(rig, watch, before, after):
    start = rig.now
    [run] = runs_after(rig, watch, before, after)
    assert (run.is_scan, run.namespaces) == (True, ["shop"])
    [entry] = rig.store.journal.changes("shop", start)
    assert (entry.before["spec"], entry.after and entry.after["spec"]) == (
        before.get("spec"),
        after and after.get("spec"),
    )


def second_looks(rig, watch):
    """What the watch queues of its own accord, half a minute, a minute and ten minutes on."""
    looks = []
    for seconds in (30, 31, 540):
        rig.wait(seconds=seconds)
        watch.flush()
        looks.append([rig.execute(run.id) for run in rig.waiting()])
    return [[(run.namespaces, run.subjects) for run in runs] for runs in looks]


def test_a_service_that_was_too_young_to_judge_is_scanned_once_more(rig, watch):
    runs_after(rig, watch, None, obj("Service", spec={"selector": {"app": "crat"}}))
    assert second_looks(rig, watch) == [[], [(["shop"], [])], []]


def test_trouble_that_no_finding_explains_is_looked_at_once_more(rig, watch):
    for name in ("cart-5d9f-a", "web-5d9f-a"):
        runs_after(rig, watch, None, waiting("ErrImagePull", name=name))
    rig.scan(finding(subject=deployment("cart")))
    assert second_looks(rig, watch) == [[], [([], [deployment("web")])], []]


def test_a_configmap_that_is_rewritten_all_day_does_not_flood_the_journal(rig, watch):
    start = rig.now
    runs_after(rig, watch, *(obj("ConfigMap", version=str(n), data={"status": str(n)}) for n in range(30)), None)
    changes = rig.store.journal.changes("shop", start)
    assert (len(changes), changes[0].after) == (11, None)


def test_a_recovery_brings_a_recheck_only_where_a_finding_is_open(rig, watch):
    rig.scan(finding())
    for name in ("web-5d9f-a", "cart-5d9f-a"):
        assert rig.waiting() == []
        watch.on_change(pod(name=name), pod(ready=True, name=name))
        watch.flush()
        rig.wait(seconds=4)
        rig.cluster.rechecks.queue_due()
    assert [run.subjects for run in rig.waiting()] == [[deployment("cart")]]


def test_an_ignored_namespace_causes_no_run(make_rig):
    rig = make_rig(ignore={"namespaces": ["sh*"]})
    assert (
        runs_after(rig, Debouncer(rig.settings, rig.store, rig.cluster.rechecks), None, waiting("ErrImagePull")) == []
    )


def test_what_could_not_be_written_is_kept_for_the_next_flush(rig, watch, monkeypatch):
    def down(*_):
        raise DatabaseError("down")

    watch.on_change(None, waiting("ErrImagePull"))
    with monkeypatch.context() as patched, pytest.raises(DatabaseError):
        patched.setattr(rig.store.database, "write", down)
        watch.flush()
    watch.flush()
    assert len(rig.waiting()) == 1
