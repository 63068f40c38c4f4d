import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diagnoser.cluster.snapshot import SnapshotReader
from diagnoser.daemon.alerts.admission import admit
from diagnoser.daemon.alerts.payload import parse
from diagnoser.daemon.alerts.subjects import candidates
from diagnoser.daemon.fleet import Fleet
from diagnoser.errors import UsageError
from diagnoser.settings import Settings
from diagnoser.store import Store
from diagnoser.store.alerts import identity
from diagnoser.store.queue import QueueFull
from tests.support.daemon import alert, notification

EXPORTER = {
    "job": "kube-state-metrics",
    "pod": "stack-kube-state-metrics-7d9c-x2x4z",
    "container": "kube-state-metrics",
    "service": "stack-kube-state-metrics",
    "instance": "10.244.1.7:8080",
    "endpoint": "http",
}
SHOP = {"namespace": "shop"}


def admitted(sent, **configured):
    """None if it is dropped."""
    parsed = parse(json.dumps(notification(sent)).encode())
    settings = Settings(database_url="postgres://unused.invalid/none", **configured)
    fleet = Fleet(settings, Store(settings), {settings.cluster_name: SnapshotReader.from_objects([])})
    return next(iter(admit(parsed, settings, fleet).alerts[settings.cluster_name].values()), None)


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("KubeJobFailed", {**EXPORTER, **SHOP, "job_name": "backup-297"}, ["Job shop/backup-297"]),
        ("KubePodCrashLooping", {**EXPORTER, **SHOP, "pod": "cart-1"}, ["Pod shop/cart-1"]),
        ("KubePodCrashLooping", {**EXPORTER, "namespace": "mon"}, [f"Pod mon/{EXPORTER['pod']}"]),
        (
            "KubePodNotReady",
            {**EXPORTER, "namespace": "mon", "exported_namespace": "shop", "exported_pod": "cart-1"},
            ["Pod shop/cart-1"],
        ),
        ("KubeHpaMaxedOut", {**EXPORTER, **SHOP, "hpa": "web"}, ["HorizontalPodAutoscaler shop/web"]),
        ("KubeNodeNotReady", {**EXPORTER, "namespace": "mon", "node": "n1"}, ["Node n1"]),
        (
            "KubePersistentVolumeFillingUp",
            {**SHOP, "persistentvolumeclaim": "data", "node": "n1", "service": "kubelet"},
            ["PersistentVolumeClaim shop/data"],
        ),
        ("KubePersistentVolumeErrors", {"namespace": "mon", "persistentvolume": "pv1"}, ["PersistentVolume pv1"]),
        ("NodeClockSkewDetected", {"namespace": "mon", "pod": "ne-1", "instance": "10.0.0.5:9100"}, ["Node 10.0.0.5"]),
        ("NodeRAIDDegraded", {"instance": "[fd00::5]:9100"}, ["Node fd00::5"]),
        ("NodeMemoryHighUtilization", {"instance": "worker-2"}, ["Node worker-2"]),
        ("KubeAggregatedAPIDown", {"name": "v1.metrics.k8s.io", **SHOP}, ["APIService v1.metrics.k8s.io"]),
        ("TargetDown", {**SHOP, "service": "cart", "job": "cart"}, ["Service shop/cart"]),
        ("KubeCPUOvercommit", {**EXPORTER, "namespace": "mon"}, []),
        ("KubeletDown", {}, []),
        ("PrometheusBadConfig", {"namespace": "mon", "pod": "prometheus-0"}, ["Pod mon/prometheus-0"]),
        ("Custom", {**EXPORTER, **SHOP, "statefulset": "db"}, ["StatefulSet shop/db"]),
        ("Custom", {**EXPORTER, "namespace": "mon", "node": "n1"}, ["Node n1"]),
        (
            "Custom",
            {**SHOP, "pod": "cart-1", "service": "cart", "node": "n1"},
            ["Pod shop/cart-1", "Service shop/cart"],
        ),
        ("Custom", {"job": "node-exporter", "namespace": "mon", "pod": "x", "instance": "n1:9100"}, ["Node n1"]),
        ("NodeJsHeapHigh", {**SHOP, "pod": "web-1", "instance": "10.244.0.9:80"}, ["Pod shop/web-1"]),
        ("Custom", {**SHOP, "job": "backup"}, ["Namespace shop"]),
        ("Custom", {"pod": "cart-1"}, []),
    ],
)
def test_subjects(name, labels, expected):
    assert [str(ref) for ref in candidates(name, labels)] == expected


NAMES = st.from_regex(r"[a-j][a-j0-9-]{0,12}", fullmatch=True)
RULES = [
    ("KubeJobFailed", "job_name", "Job"),
    ("KubeDeploymentRolloutStuck", "deployment", "Deployment"),
    ("KubeDaemonSetNotScheduled", "daemonset", "DaemonSet"),
    ("KubeQuotaExceeded", "resourcequota", "ResourceQuota"),
    ("KubePdbNotEnoughHealthyPods", "poddisruptionbudget", "PodDisruptionBudget"),
    ("SomebodysOwnRule", "statefulset", "StatefulSet"),
]
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=60)


@SEEDED
@given(st.sampled_from(RULES), NAMES, NAMES, NAMES, st.booleans())
def test_the_exporters_labels_change_neither_subject_nor_identity(rule, namespace, name, suffix, honoured):
    alertname, label, kind = rule
    own = {"namespace": namespace} if honoured else {"namespace": "monitoring", "exported_namespace": namespace}
    restarted = EXPORTER | {"pod": f"kube-state-metrics-{suffix}", "instance": f"{suffix}:8080", "node": suffix}
    before, after = (
        admitted(alert(alertname, **exporter, **own, **{label: name})) for exporter in (EXPORTER, restarted)
    )
    assert [(ref.kind, ref.namespace, ref.name) for ref in after.candidates] == [(kind, namespace, name)]
    assert identity(before) == identity(after)


@SEEDED
@given(
    st.sampled_from(["KubePodNotReady", "KubeletTooManyPods", "TargetDown", "Custom", ""]),
    st.dictionaries(st.sampled_from([*EXPORTER, "namespace", "node", "deployment", "exported_pod"]), st.text() | NAMES),
)
def test_any_labels_give_only_names_that_they_hold_and_that_fit_in_a_path(name, labels):
    for ref in candidates(name, labels):
        assert any(ref.name in value for value in labels.values())
        assert ref.name and not set(ref.name + ref.namespace) & set("/?#% \n\0")


@pytest.mark.parametrize(
    "sent",
    [
        alert("Watchdog"),
        alert("InfoInhibitor"),
        alert("DatasourceError"),
        alert("Anything", severity="none"),
        alert("DiagnoserCriticalFinding"),
        alert(cluster="staging"),
        alert(namespace="ads", deployment="dsp"),
    ],
)
def test_alerts_that_are_not_ours_are_dropped(sent):
    assert admitted(sent, cluster_name="prod", namespaces=["shop"]) is None


def test_only_a_named_cluster_turns_away_anothers_alerts_and_by_the_label_that_is_set():
    assert admitted(alert(cluster="prod"))
    assert admitted(alert("CNPGClusterOffline", cluster="orders-db"), cluster_name="prod")
    named = {"cluster_name": "prod", "alert_cluster_label": "k8s_cluster"}
    assert admitted(alert(cluster="orders-db", k8s_cluster="prod"), **named)
    assert admitted(alert(cluster="prod", k8s_cluster="staging"), **named) is None


@pytest.mark.parametrize("label", ["queue", "endpoint", "instance", "cluster"])
def test_any_label_of_its_own_tells_an_alert_from_another(label):
    one, other = (admitted(alert("Deep", **SHOP, deployment="worker", **{label: value})) for value in "ab")
    assert identity(one) != identity(other)


def test_only_the_head_of_a_huge_annotation_is_redacted_and_no_secret_is_halved(monkeypatch):
    lengths, text = [], Fleet.redact
    monkeypatch.setattr(Fleet, "redact", lambda self, given: lengths.append(len(given)) or text(self, given))
    assert admitted(alert() | {"annotations": {"dump": "[a], b " * 2_000_000}}).annotations["dump"][:7] == "[a], b "
    assert max(lengths) <= 10_000
    # The first secret shrinks to a mark, which brings the second, cut in its middle, near the front.
    shrinking = f"password={'Zq9' * 3310} postgres://app:{'s3cretPassw0rd' * 9}@db/app"
    assert "s3cret" not in admitted(alert() | {"annotations": {"note": shrinking}}).model_dump_json()


def test_a_nodes_alert_is_kept_whatever_namespace_its_exporter_is_in():
    sent = alert("KubeNodeNotReady", node="n1", namespace="monitoring", cluster="prod")
    assert admitted(sent, cluster_name="prod", namespaces=["shop"]).candidates[0].name == "n1"


def test_secrets_in_an_alert_are_redacted_as_it_enters():
    sent = alert(password="Tr0ub4dor3xyz", dsn="postgres://app:s3cretPassw0rd@db:5432/app")
    sent["annotations"] = {"description": "Authorization: Bearer abcDEF123456ghiJKL789"}
    sent["generatorURL"] = "https://viewer:grafanaPassw0rd@grafana.example.com/alerting"
    kept = admitted(sent).model_dump_json()
    assert "db:5432" in kept
    assert not any(secret in kept for secret in ("Tr0ub4dor", "s3cretPassw0rd", "abcDEF123456", "grafanaPassw0rd"))


def test_a_script_is_no_link():
    assert admitted(alert() | {"generatorURL": "javascript:alert(1)"}).generator_url == ""


def test_grafanas_body_and_a_byte_order_mark_are_read():
    body = {"version": "1", "orgId": 1, "alerts": [alert(replicas=3) | {"values": None, "annotations": None}]}
    [parsed] = parse(b"\xef\xbb\xbf" + json.dumps(body).encode())
    assert (parsed.labels["replicas"], parsed.starts_at.year) == ("3", 2026)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (b"", "Invalid JSON"),
        (b"{}", "alerts: Field required"),
        (b'{"alerts": [{"labels": []}]}', r"alerts\.0\.labels"),
        (b'{"alerts": [], "x": ' + b"[" * 100_000, "recursion limit"),
        (b'{"alerts": [], "x": [' + b"[]," * 5_000_000 + b"0]}", "more than 600,000 JSON values"),
        (b'{"alerts": [], "x": [' + b'"",' * 600_000 + b"0]}", "more than 600,000 JSON values"),
    ],
    ids=["empty", "no alerts", "wrong type", "deep", "tiny arrays", "tiny strings"],
)
def test_a_bad_body_says_what_is_wrong(body, complaint):
    with pytest.raises(UsageError, match=complaint):
        parse(body)


def on(name, **more):
    return alert(namespace="shop", deployment=name, **more)


def test_a_redelivery_gets_the_same_run_and_a_repeat_hours_later_a_new_one(rig):
    [first] = rig.receive(on("cart"))
    assert rig.receive(on("cart")) == [first]
    assert len(rig.execute(first).alerts) == 1
    assert rig.receive(on("cart")) == [first]
    rig.wait(hours=4)
    assert rig.receive(on("cart")) != [first]


def test_a_repeat_from_another_time_zone_is_no_news_and_a_null_is_no_value(rig):
    [run] = rig.receive(alert(starts="2026-01-01T00:00:00Z"))
    rig.execute(run)
    assert rig.receive(alert(starts="2026-01-01T05:30:00+05:30", team=None)) == [run]


def test_an_end_and_a_new_start_are_news(rig):
    [first] = rig.receive(on("cart"))
    rig.execute(first)
    [second] = rig.receive(on("cart", status="resolved"))
    rig.execute(second)
    [third] = rig.receive(on("cart", starts="2026-01-02T00:00:00Z"))
    assert len({first, second, third}) == 3


def test_a_storm_shares_few_runs_and_the_first_does_not_wait(rig):
    [first] = rig.receive(on("first"))
    assert rig.waiting_rows()[0].due_at <= rig.now
    rig.execute(first)
    for number in range(6):
        rig.receive(*(on(f"app-{number}-{each}") for each in range(100)))
    assert [len(run.alerts) for run in rig.waiting()] == [500, 100]
    assert rig.waiting_rows()[0].due_at > rig.now


def test_a_full_queue_refuses_and_stores_nothing(make_rig):
    rig = make_rig(max_queued_runs=1)
    rig.queue()
    with pytest.raises(QueueFull):
        rig.receive(on("cart"))
    assert [run.alerts for run in rig.waiting()] == [[]]
