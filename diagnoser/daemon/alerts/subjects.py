"""Which object an alert is about, going by its labels alone.

Beside the subject's labels an alert carries those of the exporter that was scraped: a failed Job's alert has the `pod`
of kube-state-metrics. So a standard rule is read by its name, and only an unknown one by whatever labels it has.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from diagnoser.domain import Ref
from diagnoser.store.alerts import EXPORTER

Labels = Mapping[str, str]


class _Target(NamedTuple):
    group: str
    kind: str
    namespaced: bool = True


# By label, most telling first. `job` is the scrape job, never a Kubernetes Job.
_OBJECTS = {
    "job_name": _Target("batch", "Job"),
    "cronjob": _Target("batch", "CronJob"),
    "deployment": _Target("apps", "Deployment"),
    "statefulset": _Target("apps", "StatefulSet"),
    "daemonset": _Target("apps", "DaemonSet"),
    "replicaset": _Target("apps", "ReplicaSet"),
    "horizontalpodautoscaler": _Target("autoscaling", "HorizontalPodAutoscaler"),
    "hpa": _Target("autoscaling", "HorizontalPodAutoscaler"),
    "poddisruptionbudget": _Target("policy", "PodDisruptionBudget"),
    "persistentvolumeclaim": _Target("", "PersistentVolumeClaim"),
    "persistentvolume": _Target("", "PersistentVolume", namespaced=False),
    "resourcequota": _Target("", "ResourceQuota"),
    "ingress": _Target("networking.k8s.io", "Ingress"),
}
_TARGETS = _OBJECTS | {
    "pod": _Target("", "Pod"),
    "service": _Target("", "Service"),
    "node": _Target("", "Node", namespaced=False),
    "instance": _Target("", "Node", namespaced=False),
    "namespace": _Target("", "Namespace", namespaced=False),
    "name": _Target("apiregistration.k8s.io", "APIService", namespaced=False),
}

# The rules of kube-prometheus, and the labels that name their subjects. The first that matches holds.
_STANDARD_RULES: tuple[tuple[str, tuple[str, ...]], ...] = (
    (r"Kube(CPU|Memory)(Quota)?Overcommit|KubeVersionMismatch|KubeAPI(ErrorBudgetBurn|TerminatedRequests)", ()),
    (r"Kube(API|let|Scheduler|ControllerManager|Proxy)Down", ()),
    (r"KubePod(CrashLooping|NotReady)|KubeContainerWaiting|CPUThrottlingHigh", ("pod",)),
    (r"KubeDeployment\w+", ("deployment",)),
    (r"KubeStatefulSet\w+", ("statefulset",)),
    (r"KubeDaemonSet\w+", ("daemonset",)),
    (r"KubeJob\w+", ("job_name",)),
    (r"KubeHpa\w+", ("horizontalpodautoscaler", "hpa")),
    (r"KubePdb\w+", ("poddisruptionbudget",)),
    (r"KubePersistentVolume(Inodes)?FillingUp", ("persistentvolumeclaim",)),
    (r"KubePersistentVolumeErrors", ("persistentvolume",)),
    (r"KubeQuota\w+", ("resourcequota",)),
    (r"KubeAggregatedAPI\w+", ("name",)),
    (r"KubeNode\w+", ("node",)),  # its `instance` is kube-state-metrics
    (r"Kubelet\w+|KubeClient\w+|Kube\w+InstanceUnreachable|etcd[A-Z]\w+", ("node", "instance")),
    (
        r"Node(Filesystem|Network|HighNumber|TextFile|Clock|RAID|FileDescriptor|CPU|System|Memory|Disk|Bonding)\w+",
        ("node", "instance"),
    ),
    (r"TargetDown", ("service",)),
)

_NAME = re.compile(r"[A-Za-z0-9:][A-Za-z0-9_.:-]{0,252}")


def candidates(name: str, labels: Labels) -> list[Ref]:
    """Likeliest first. A Node may be named by its address."""
    # Without `honor_labels`, Prometheus renames those of the subject's labels that clash with the target's.
    exported = {key.removeprefix("exported_"): value for key, value in labels.items() if key.startswith("exported_")}
    labels = {**labels, **{key: value for key, value in exported.items() if value and key != "job"}}
    for pattern, keys in _STANDARD_RULES:
        if re.fullmatch(pattern, name):
            return _refs(labels, *keys)
    return _by_labels(labels)


def _by_labels(labels: Labels) -> list[Ref]:
    exporter = EXPORTER.search(labels.get("job", ""))
    if exporter and exporter[0].startswith("node"):
        return _refs(labels, "node", "instance")
    objects = _refs(labels, *_OBJECTS)
    pod = _refs(labels, "pod")
    if EXPORTER.search(labels.get("pod", "")):
        # An exporter can break too, but is the subject only where nothing else is named.
        return objects or _refs(labels, "node") or pod
    service = [] if exporter or EXPORTER.search(labels.get("service", "")) else _refs(labels, "service")
    # A wider object is no fallback for a narrower one: an alert about a pod that is gone is not about its node.
    if objects or pod:
        return objects + pod + service
    return _refs(labels, "node") or service or _refs(labels, "namespace")


def _refs(labels: Labels, *keys: str) -> list[Ref]:
    refs = []
    for key in keys:
        target = _TARGETS[key]
        name = _host(labels.get(key, "")) if key == "instance" else labels.get(key, "").strip()
        namespace = labels.get("namespace", "").strip() if target.namespaced else ""
        if _NAME.fullmatch(name) and (not target.namespaced or _NAME.fullmatch(namespace)):
            refs.append(Ref(group=target.group, kind=target.kind, namespace=namespace, name=name))
    return list(dict.fromkeys(refs))


def _host(instance: str) -> str:
    with_port = re.fullmatch(r"\[(.+)\](?::\d+)?|([^:]+):\d+", instance)
    return (with_port[1] or with_port[2]) if with_port else instance


def namespace_beyond(refs: Sequence[Ref], diagnosed: Sequence[str]) -> str:
    """That of an alert's likeliest subject, if it is not among those that are diagnosed."""
    namespace = (refs[0].name if refs[0].kind == "Namespace" else refs[0].namespace) if refs else ""
    return namespace if diagnosed and namespace not in diagnosed else ""
