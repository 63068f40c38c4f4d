"""The daemon in a test: in this process with `serving_daemon`, or as users run it with `DaemonProcess`."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.outside import free_port, serving

CASES = Path(__file__).parents[1] / "cases"


def eventually(condition, what, seconds=90):
    deadline, pause = time.monotonic() + seconds, 0.02
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause := min(pause * 1.3, 0.5))
    return result


def alert(name="KubeDeploymentReplicasMismatch", status="firing", starts="2026-01-01T00:00:00.123456789Z", **labels):
    """One alert as Alertmanager sends it."""
    return {
        "status": status,
        "labels": {"alertname": name, "severity": "warning", **labels},
        "annotations": {"summary": "It has not matched the expected number of replicas."},
        "startsAt": starts,
        "endsAt": "0001-01-01T00:00:00Z",
        "generatorURL": "http://prometheus.monitoring:9090/graph?g0.expr=up",
        "fingerprint": "5ef77f1f8a3ecaa4",
    }


def notification(*alerts):
    return {"version": "4", "groupKey": "{}:{}", "status": "firing", "receiver": "diagnoser", "alerts": list(alerts)}


def samples(exposition, name):
    families = text_string_to_metric_families(exposition)
    return [sample for family in families for sample in family.samples if sample.name == name]


def finished(client, run_id):
    def look():
        run = client.get(f"/api/v1/runs/{run_id}").json()
        return run if run["status"] in ("done", "failed") else None

    return eventually(look, f"run {run_id}")


@contextmanager
def serving_daemon(folder, **settings):
    """A working daemon with the real engine, and a client of it. By default it reads the `dsp-image` recording."""
    from fastapi.testclient import TestClient

    from diagnoser.daemon.service import Daemon
    from diagnoser.engine.loop import diagnose
    from diagnoser.settings import Settings
    from diagnoser.web.app import create_app

    defaults = {"database_url": f"sqlite:///{folder}/daemon.db", "snapshot": CASES / "dsp-image.tar.gz"}
    daemon = Daemon(Settings.model_validate(defaults | settings), diagnose)
    daemon.start()
    try:
        with TestClient(create_app(daemon), base_url="http://localhost") as client:
            yield daemon, client
    finally:
        daemon.stop()


class DaemonProcess:
    """`diagnoser serve` on loopback, which sees nothing of the developer's own settings or cluster."""

    def __init__(self, folder, name="daemon", **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = Path(folder) / f"{name}.log"
        self.config = Path(folder) / f"{name}.yaml"
        self._settings = {"database_url": f"sqlite:///{folder}/daemon.db"}
        self.configure(**settings)
        token = settings.get("auth", {}).get("token")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.client = httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        self.environment = {key: value for key, value in os.environ.items() if not key.startswith("DIAGNOSER_")}
        self.environment["KUBECONFIG"] = str(Path(folder) / "no-kubeconfig")
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        self.client.close()

    def configure(self, **settings):
        """For its next start."""
        self._settings |= settings
        self.config.write_text(json.dumps(self._settings, default=str))

    def command(self, *arguments):
        return [sys.executable, "-m", "diagnoser", *arguments, "--config", str(self.config)]

    def cli(self, *arguments):
        command = self.command(*arguments)
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, timeout=120, check=False)

    def start(self):
        with self.log.open("a") as output:
            command = self.command("serve", "--port", str(self.port))
            self.process = subprocess.Popen(command, env=self.environment, stdout=output, stderr=output)
        eventually(self._answers, "the daemon to start")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def kill_in_a_run(self, having=""):
        """Or just after it, if the run is quick. `having` is a part of the line that tells of its start."""

        def starts():
            return sum('"Started ' in line and having in line for line in self.log.read_text().splitlines())

        before, deadline = starts(), time.monotonic() + 120
        while starts() == before:
            assert time.monotonic() < deadline, "this replica gets no work"
            time.sleep(0.005)
        self.kill()

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)

    def findings(self, **filters):
        return self.items("findings", **filters)

    def items(self, what, **filters):
        items, cursor = [], {}
        while True:
            page = (
                self.client.get(f"/api/v1/{what}", params={"limit": 500, **filters, **cursor}).raise_for_status().json()
            )
            items += page["items"]
            if not page["next"]:
                return items
            cursor = {"cursor": page["next"]}

    def history(self, finding):
        """Oldest first."""
        return [entry["what"] for entry in reversed(self.items(f"findings/{finding['fingerprint']}/history"))]

    def send(self, *alerts):
        """The runs that the alerts went to."""
        return self.client.post("/webhooks/alertmanager", json=notification(*alerts)).raise_for_status().json()["runs"]

    def series(self, name):
        return samples(self.client.get("/metrics").text, name)

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.client.get("/healthz").is_success
        except httpx.TransportError:
            return False


@contextmanager
def channel():
    """A plain webhook. Gives the `notices` setting that leads to it, and a function for what it has received."""
    with serving({}) as server:
        setting = {"team": {"url": server.url.replace("http:", "json:")}}
        yield setting, lambda: [json.loads(request.body) for request in server.requests]
