"""Builds the image, and installs the chart on the test cluster in a namespace that enforces `restricted`."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

import httpx
import pytest

from tests.support.chart import CHART, ROOT, secret
from tests.support.daemon import finished, samples
from tests.support.outside import free_port
from tests.support.scenarios import Lab
from tests.support.services import listens, wait_until

REGISTRY = "127.0.0.1:15000/library"  # the test cluster's Docker Hub
AUTHORITIES = "/etc/ssl/certs"
PATIENCE = 300


@dataclass
class Release:
    lab: Lab
    name: str
    namespace: str
    values: dict

    def install(self, **settings):
        values = self.values | {"settings": self.values["settings"] | settings}
        options = [f"--set-json={key}={json.dumps(value)}" for key, value in values.items()]
        done = self.lab.attempt(
            *("helm", "upgrade", "--install", self.name, CHART, f"--namespace={self.namespace}"),
            *("--wait", f"--timeout={PATIENCE}s", *options),
        )
        assert done.returncode == 0, done.stderr + self.kubectl("describe", "pods,replicasets")

    def kubectl(self, *arguments):
        return self.lab.run("kubectl", f"--namespace={self.namespace}", *arguments)

    def in_pod(self, *command):
        return self.kubectl("exec", f"deployment/{self.name}", "--", *command).strip()

    def pod(self):
        return self.kubectl("get", "pods", f"--selector=app.kubernetes.io/instance={self.name}", "--output=name")

    @contextmanager
    def client(self, token):
        """Through the port-forward that the notes give."""
        port = free_port()
        command = [
            "kubectl",
            f"--kubeconfig={os.environ['DIAGNOSER_TEST_KUBECONFIG']}",
            f"--namespace={self.namespace}",
        ]
        command += ["port-forward", "--address=127.0.0.1", f"service/{self.name}", f"{port}:8080"]
        options = {"headers": {"Authorization": f"Bearer {token}"}, "timeout": 60, "trust_env": False}
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as forward:
            try:
                wait_until(lambda: listens(port), "the port-forward")
                with httpx.Client(base_url=f"http://127.0.0.1:{port}", **options) as client:
                    yield client
            finally:
                forward.terminate()


@pytest.fixture(scope="module")
def lab():
    return Lab()


@pytest.fixture(scope="module")
def tag(lab):
    tag = f"t{uuid4().hex[:8]}"
    lab.run(
        *("buildah", "build", "--isolation=chroot", "--tls-verify=false", f"--tag=diagnoser:{tag}"),
        *(f"--build-arg=BASE={REGISTRY}/python:3.11-slim", "--build-arg=EXTRAS=compute"),
        *(f"--volume={AUTHORITIES}:{AUTHORITIES}:ro", f"--env=PIP_CERT={AUTHORITIES}/ca-certificates.crt", ROOT),
    )
    lab.run("buildah", "push", "--tls-verify=false", f"diagnoser:{tag}", f"docker://{REGISTRY}/diagnoser:{tag}")
    lab.run("buildah", "rmi", f"diagnoser:{tag}")
    return tag


@pytest.fixture(scope="module")
def namespaces(lab, tag):
    """One for the releases, and one with a workload that works."""
    own, shop = f"chart-{tag}", f"chart-{tag}-shop"
    try:
        for name in (own, shop):
            lab.run("kubectl", "create", "namespace", name)
        lab.run("kubectl", "label", "namespace", own, "pod-security.kubernetes.io/enforce=restricted")
        lab.run("kubectl", "-n", shop, "create", "deployment", "web", "--image=busybox:1.36", "--", "sleep", "3600")
        yield own, shop
    finally:
        lab.run("kubectl", "delete", "namespace", own, shop, "--wait=false", "--ignore-not-found")


@pytest.fixture(scope="module")
def storage_class(lab, tag, tmp_path_factory):
    """The cluster has no provisioner. The kubelet applies fsGroup to a local volume, as it does to a cloud's disk."""
    name, folder = f"chart-{tag}", tmp_path_factory.mktemp("volume")
    anywhere = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
    spec = {
        "storageClassName": name,
        "capacity": {"storage": "2Gi"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": str(folder)},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [anywhere]}},
    }
    manifest = tmp_path_factory.mktemp("manifest") / "volume.json"
    manifest.write_text(
        json.dumps({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec})
    )
    lab.run("kubectl", "create", f"--filename={manifest}")
    yield name
    lab.run("kubectl", "delete", "persistentvolume", name, "--wait=false")


@contextmanager
def installed(lab, name, namespace, tag, **values):
    # The node is shared, and a request that it cannot meet would leave the pod Pending.
    values |= {"image": {"tag": tag}, "resources": {"requests": {"cpu": "50m"}}}
    release = Release(lab, name, namespace, values)
    try:
        release.install()
        yield release
    finally:
        lab.run("helm", "uninstall", name, f"--namespace={namespace}", "--ignore-not-found")


def break_workload(lab, namespace):
    lab.run("kubectl", "-n", namespace, "set", "image", "deployment/web", "*=busybox:no-such-tag")


def finding_in(client, namespace):
    def look():
        return client.get("/api/v1/findings", params={"namespace": namespace}).raise_for_status().json()["items"]

    [finding] = wait_until(look, "a finding", PATIENCE, every=1)
    assert (finding["cause"], finding["subject"]["name"]) == ("image.not_found", "web")
    return finding


def test_it_finds_a_fault_and_an_upgrade_keeps_the_finding_and_the_token(lab, tag, namespaces, storage_class, tmp_path):
    own, shop = namespaces
    settings = {"namespaces": [shop], "compute": {"enabled": True}}
    with installed(
        lab, "diagnoser", own, tag, settings=settings, persistence={"storageClass": storage_class}
    ) as release:
        break_workload(lab, shop)
        token, first_pod = release.in_pod("diagnoser", "token"), release.pod()
        checks = {c["name"]: c for c in json.loads(release.in_pod("diagnoser", "doctor", "--output=json"))["checks"]}
        assert [checks[name]["status"] for name in ("Pod", "logs", "Node", "connection", "compute")] == ["ok"] * 5
        # Only custom kinds, which other tests may have installed, can be closed to it.
        assert not [
            c for name, c in checks.items() if c["status"] == "warning" and "." not in name and name != "PodMetrics"
        ]
        assert release.in_pod("id", "-u") == "65532"
        assert re.search(r"(?m)^\S+ / \S+ ro,", release.in_pod("cat", "/proc/mounts"))

        with release.client(token) as client:
            before = finding_in(client, shop)
            [series] = samples(client.get("/metrics").text, "diagnoser_finding_open")
            assert (series.labels["fingerprint"], series.labels["object_name"]) == (before["fingerprint"], "web")
            assert client.get("/api/v1/findings", headers={"Authorization": "Bearer wrong"}).status_code == 401

        in_pod = f"kubectl --namespace {own} exec -i {first_pod.strip()} -- diagnoser copy"
        backup = tmp_path / "backup.db"
        lab.run("sh", "-ec", f"{in_pod} --to - > {backup} < /dev/null; {in_pod} --from - --replace < {backup}")

        release.install(workers=2)

        assert release.pod() != first_pod
        with release.client(token) as client:
            after = finding_in(client, shop)
        assert (after["fingerprint"], after["first_seen"]) == (before["fingerprint"], before["first_seen"])


def test_limited_to_a_namespace_it_diagnoses_there_and_lists_its_blind_spots(lab, tag, namespaces):
    own, shop = namespaces
    break_workload(lab, shop)
    values = {
        "rbac": {"namespaces": [shop]},
        "persistence": {"enabled": False},
        "settings": {"auth": {"token": tag * 4}},
    }
    with installed(lab, "diagnoser-limited", own, tag, **values) as release, release.client(tag * 4) as client:
        finding_in(client, shop)
        run = finished(client, client.post("/api/v1/runs", json={}).json()["id"])
        metric = samples(client.get("/metrics").text, "diagnoser_blind_spots")
        account = f"--as=system:serviceaccount:{own}:{release.name}"

        assert (run["status"], run["namespaces"]) == ("done", [shop])
        assert {"Node", "PersistentVolume", "Namespace"} <= {spot["what"] for spot in run["blind_spots"]}
        assert "Pod" not in {spot["what"] for spot in run["blind_spots"]}
        assert "Node" in {series.labels["what"] for series in metric}
        assert lab.attempt("kubectl", "auth", "can-i", "list", "pods", "-n", own, account).stdout.strip() == "no"


def test_a_hub_reads_through_kubeconfigs_in_secrets_and_has_no_token_of_its_own(lab, tag, namespaces, tmp_path):
    own, shop = namespaces
    break_workload(lab, shop)
    kubectl, grants, kubeconfig = ("kubectl", f"--namespace={own}"), tmp_path / "grants.yaml", tmp_path / "kubeconfig"
    parts = [f"--show-only=templates/{name}.yaml" for name in ("serviceaccount", "rbac")]
    grants.write_text(lab.run("helm", "template", "diagnoser-away", CHART, f"--namespace={own}", *parts))
    config = json.loads(lab.run("kubectl", "config", "view", "--minify", "--flatten", "--output=json"))
    address = lab.run("kubectl", "get", "service/kubernetes", "-n", "default", "--output=jsonpath={.spec.clusterIP}")
    config["clusters"][0]["cluster"]["server"] = f"https://{address}"
    clusters = {name: {"kubeconfig": secret(name, "kubeconfig")} for name in ("away", "expired")}
    settings = {"clusters": clusters, "namespaces": [shop], "auth": {"token": tag * 4}}
    lab.run(*kubectl, "apply", f"--filename={grants}")
    try:
        tokens = {"away": lab.run(*kubectl, "create", "token", "diagnoser-away").strip(), "expired": "expired"}
        for name, token in tokens.items():
            config["users"][0]["user"] = {"token": token}
            kubeconfig.write_text(json.dumps(config))
            lab.run(*kubectl, "create", "secret", "generic", name, f"--from-file={kubeconfig}")
        hub = installed(lab, "diagnoser-hub", own, tag, settings=settings, persistence={"enabled": False})
        with hub as release, release.client(tag * 4) as client:
            finding = finding_in(client, shop)
            states = {each["name"]: each["state"] for each in client.get("/api/v1/clusters").json()["items"]}

            assert (finding["cluster"], states) == ("away", {"away": "hurt", "expired": "unseen"})
            assert finding["fixes"][0]["command"].startswith(f"kubectl --context away -n {shop} ")
            assert "kubernetes.io/serviceaccount" not in release.in_pod("cat", "/proc/mounts")
    finally:
        lab.run(*kubectl, "delete", f"--filename={grants}")
