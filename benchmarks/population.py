"""A big cluster's objects, written to an API server that has no controllers: so their statuses are written too."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from kubernetes import client, config

PODS_PER_WORKLOAD = 5
WORKLOADS_PER_NAMESPACE = 50
BROKEN_ONE_IN = 100
NODES = 100

_THEN = (datetime.now(UTC) - timedelta(hours=3)).strftime("%Y-%m-%dT%H:%M:%SZ")


def place_of(number: int) -> tuple[str, str]:
    return f"team-{number // WORKLOADS_PER_NAMESPACE}", f"service-{number}"


def is_broken(number: int) -> bool:
    return number % BROKEN_ONE_IN == 7


def api_version(kind: str) -> str:
    return "apps/v1" if kind in ("Deployment", "ReplicaSet") else "v1"


class Population:
    def __init__(self, kubeconfig: object = None, nodes: int = NODES) -> None:
        settings = client.Configuration()
        config.load_kube_config(
            str(kubeconfig or os.environ["DIAGNOSER_TEST_KUBECONFIG"]), client_configuration=settings
        )
        settings.connection_pool_maxsize = 8
        self._pool, self._host = client.ApiClient(settings).rest_client.pool_manager, settings.host
        self.workloads, self.nodes = 0, nodes

    def grow_to(self, pods: int) -> None:
        numbers = range(self.workloads, pods // PODS_PER_WORKLOAD)
        for number in range(0 if self.workloads else self.nodes):
            self._create("Node", "", f"node-{number}", status=_node_status())
        for namespace in dict.fromkeys(place_of(number)[0] for number in numbers):
            self._create("Namespace", "", namespace)
            self._create("ServiceAccount", namespace, "default")
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self._add_workload, numbers))
        self.workloads = numbers.stop

    def _add_workload(self, number: int) -> None:
        namespace, name = place_of(number)
        template, ready = _template(number), 0 if is_broken(number) else PODS_PER_WORKLOAD
        selector = {"app.kubernetes.io/name": name}
        spec = {"replicas": PODS_PER_WORKLOAD, "selector": {"matchLabels": selector}, "template": template}
        status = {"replicas": PODS_PER_WORKLOAD, "readyReplicas": ready, "availableReplicas": ready}
        deployment = self._create("Deployment", namespace, name, spec=spec, status=status)
        metadata = _owned_by(deployment) | {"annotations": {"deployment.kubernetes.io/revision": "1"}}
        replica_set = self._create("ReplicaSet", namespace, f"{name}-6d4b75cb6d", metadata, spec=spec, status=status)
        ports = [{"name": "http", "port": 80, "targetPort": "http"}]
        self._create("Service", namespace, name, spec={"selector": selector, "ports": ports})
        for replica in range(PODS_PER_WORKLOAD):
            serial = number * PODS_PER_WORKLOAD + replica
            pod = self._create(
                "Pod",
                namespace,
                f"{name}-6d4b75cb6d-{serial:05x}",
                template["metadata"] | _owned_by(replica_set),
                spec=template["spec"] | {"nodeName": f"node-{serial % self.nodes}"},
                status=_pod_status(number, serial, template["spec"]["containers"][0]["image"]),
            )
            if is_broken(number) or replica == 0:
                self._add_event(pod, is_broken(number))

    def _add_event(self, pod: dict, failed: bool) -> None:
        image, metadata = pod["spec"]["containers"][0]["image"], pod["metadata"]
        about = {"apiVersion": "v1", "kind": "Pod", **{key: metadata[key] for key in ("name", "namespace", "uid")}}
        told = {"type": "Normal", "reason": "Started", "message": "Started container app"}
        if failed:
            message = f'Failed to pull image "{image}": rpc error: code = NotFound desc = {image}: not found'
            told = {"type": "Warning", "reason": "Failed", "message": message}
        times = {"firstTimestamp": _THEN, "lastTimestamp": _THEN, "count": 4}
        self._create("Event", metadata["namespace"], f"{metadata['name']}.1", involvedObject=about, **told, **times)

    def _create(self, kind, namespace, name, metadata=None, status=None, **fields) -> dict:
        within = f"/namespaces/{namespace}" if namespace else ""
        version = api_version(kind)
        path = f"{self._host}/{'apis' if '/' in version else 'api'}/{version}{within}/{kind.lower()}s"
        made = self._send("POST", path, {"metadata": {"name": name, **(metadata or {})}, **fields})
        return self._send("PUT", f"{path}/{name}/status", made | {"status": status}) if status else made

    def _send(self, method: str, url: str, body: dict) -> dict:
        reply = self._pool.request(method, url, body=json.dumps(body), headers={"Content-Type": "application/json"})
        assert reply.status < 300, reply.data
        return json.loads(reply.data)


def _owned_by(owner: dict) -> dict:
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {k: owner["metadata"][k] for k in ("name", "uid")}
    return {"ownerReferences": [reference | {"controller": True, "blockOwnerDeletion": True}]}


def _template(number: int) -> dict:
    namespace, name = place_of(number)
    probe = {"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 10}
    env = {"SERVICE_NAME": name, "LOG_LEVEL": "info", "PORT": "8080", "JAVA_OPTS": "-Xms128m -Xmx384m"}
    env |= {"UPSTREAM_URL": f"http://{place_of(number - number % 10)[1]}:80", "API_TOKEN": f"fake-token-{number:012}"}
    container = {
        "name": "app",
        "image": f"example.com/{namespace}/{name}:1.{number % 40}.0",
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [{"name": key, "value": value} for key, value in env.items()],
        "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"memory": "512Mi"}},
        "readinessProbe": probe,
        "livenessProbe": probe,
        "volumeMounts": [{"name": "scratch", "mountPath": "/tmp"}],
    }
    labels = {"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": namespace, "pod-template-hash": "6d4b75cb6d"}
    return {
        "metadata": {"labels": labels, "annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": "8080"}},
        "spec": {"containers": [container], "volumes": [{"name": "scratch", "emptyDir": {}}]},
    }


def _pod_status(number: int, serial: int, image: str) -> dict:
    well = not is_broken(number)
    holds = {"PodReadyToStartContainers": True, "Initialized": True, "Ready": well, "ContainersReady": well}
    state = {"running": {"startedAt": _THEN}} if well else {"waiting": {"reason": "ImagePullBackOff"}}
    ids = {"imageID": f"{image}@sha256:{number:064x}", "containerID": f"containerd://{serial:064x}"}
    return {
        "phase": "Running" if well else "Pending",
        "conditions": [
            {"type": name, "status": str(status), "lastTransitionTime": _THEN}
            for name, status in (holds | {"PodScheduled": True}).items()
        ],
        "hostIP": f"10.0.0.{serial % NODES + 1}",
        "podIP": f"10.244.{serial // 250}.{serial % 250 + 2}",
        "startTime": _THEN,
        "qosClass": "Burstable",
        "containerStatuses": [
            {"name": "app", "image": image, "ready": well, "started": well, "restartCount": 0, "state": state, **ids}
        ],
    }


def _node_status() -> dict:
    room = {"cpu": "16", "memory": "64Gi", "pods": "110"}
    ready = {"type": "Ready", "status": "True", "reason": "KubeletReady", "lastTransitionTime": _THEN}
    return {"capacity": room, "allocatable": room, "conditions": [ready]}
