"""Three API-only lab clusters and two replicas on PostgreSQL, which lose a cluster and a replica while alerts come."""

import os
import random
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

import httpx

from benchmarks.population import Population, place_of
from tests.support.daemon import DaemonProcess, alert, channel, eventually, finished
from tests.support.outside import free_port
from tests.support.postgres import Postgres

NAMES = ("eu", "us", "stopped")
BROKEN = place_of(7)
SPELL_SECONDS = 45


class Sent(NamedTuple):
    name: str
    cluster: str
    at: float
    in_trouble: bool


class Ordeal(NamedTuple):
    sent: list[Sent]
    """Those that got a 202."""
    runs: list[dict]
    """The alerts' runs that are done."""
    state_while_stopped: dict[str, str]
    histories: dict[str, list[list[str]]]
    """Of each cluster's findings about its broken workload."""
    notices: list[dict]

    def seconds(self, in_trouble):
        """From each 202 to its diagnosis, in the clusters that were not stopped."""
        ends = {each["name"]: datetime.fromisoformat(run["finished_at"]) for run in self.runs for each in run["alerts"]}
        theirs = (each for each in self.sent if each.cluster != "stopped" and each.in_trouble == in_trouble)
        return sorted(ends[each.name].timestamp() - each.at for each in theirs)


@contextmanager
def api_only_cluster(lab, home):
    """Gives its kubeconfig, and the id of its API server's process."""
    home.mkdir()
    if (installed := Path(os.environ.get("LAB_HOME", "/var/tmp/k8s-lab"), "tools")).is_dir():
        (home / "tools").symlink_to(installed)
    own = {"LAB_HOME": str(home), "LAB_API_PORT": str(free_port()), "LAB_REGISTRY_PORT": str(free_port())}
    try:
        subprocess.run([lab / "cluster", "up", "--api-only"], env=os.environ | own, check=True, capture_output=True)
        server = subprocess.check_output(["pgrep", "--full", f"^kube-apiserver .*{home}/run/"], text=True)
        Population(home / "run/kubeconfig", nodes=3).grow_to(50)
        yield home / "run/kubeconfig", int(server)
    finally:
        subprocess.run([lab / "cluster", "down"], env=os.environ | own, check=True)


def ordeal(lab, folder):
    sent, trouble, over = [], threading.Event(), threading.Event()

    def send():
        for number, cluster in zip(count(), cycle(NAMES)):
            labels = {"cluster": cluster, "namespace": BROKEN[0], "deployment": BROKEN[1]}
            for daemon in random.sample(daemons, 2):  # as behind a Service
                try:
                    daemon.send(alert(f"Alert{number}", **labels))
                except httpx.TransportError:
                    continue
                sent.append(Sent(f"Alert{number}", cluster, time.time(), trouble.is_set()))
                break
            if over.wait(0.1):
                return

    with ExitStack() as stack:
        clusters = {name: stack.enter_context(api_only_cluster(lab, folder / name)) for name in NAMES}
        notices, received = stack.enter_context(channel())
        settings = {"clusters": {name: {"kubeconfig": kubeconfig} for name, (kubeconfig, _) in clusters.items()}}
        settings |= {"database_url": stack.enter_context(Postgres()).new_database(), "notices": notices}
        lost, survivor = daemons = [stack.enter_context(DaemonProcess(folder, name, **settings)) for name in "12"]
        eventually(lambda: len(survivor.findings(name=BROKEN[1])) == len(NAMES), "the first scans")
        (sender := threading.Thread(target=send, daemon=True)).start()
        stack.callback(over.set)
        time.sleep(SPELL_SECONDS)

        os.kill(clusters["stopped"][1], signal.SIGSTOP)  # it takes connections and never answers, which is the worst
        trouble.set()
        eventually(lambda: survivor.items("runs", status="running", cluster="stopped"), "a run to hang")
        lost.kill_in_a_run('"cluster":"eu"')
        time.sleep(SPELL_SECONDS)
        eventually(lambda: survivor.items("clusters", cluster="stopped")[0]["outage"], "the outage to show", 180)
        states = {each["name"]: each["state"] for each in survivor.items("clusters")}
        over.set()
        sender.join()

        os.kill(clusters["stopped"][1], signal.SIGCONT)
        eventually(lambda: not survivor.items("clusters", cluster="stopped")[0]["outage"], "its return", 180)
        for run in survivor.items("runs"):
            finished(survivor.client, run["id"])
        runs = [finished(survivor.client, run["id"]) for run in survivor.items("runs", trigger="alert", status="done")]
        broken = {name: survivor.findings(cluster=name, name=BROKEN[1], state="all") for name in NAMES}
        histories = {name: list(map(survivor.history, findings)) for name, findings in broken.items()}
        return Ordeal(sent, runs, states, histories, received())
