"""The daemon under SIGKILL, a PostgreSQL restart, the loss of a replica and the loss of the API, while alerts come."""

import random
import threading
import time
from contextlib import ExitStack
from itertools import count

import httpx
import pytest
from sqlalchemy import select

from diagnoser.settings import Settings
from diagnoser.store import Store
from diagnoser.store.queue import MAX_ATTEMPTS
from diagnoser.store.tables import NoticeRow
from diagnoser.store.views import Notice
from tests.support.daemon import DaemonProcess, alert, channel, eventually, finished
from tests.support.daemon_lab import MISSING_IMAGE, Namespace, Relay, deployment, kubeconfig
from tests.support.postgres import Postgres

BROKEN = ["cart", "search", "web"]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Each workload has its own image, since those that fail alike are one finding."""
    with Namespace(tmp_path_factory.mktemp("shop"), "survives") as namespace:
        namespace.apply(*(deployment(name, image=f"{name}:0.0.404") for name in BROKEN))
        eventually(lambda: namespace.kubectl("get", "events").count("Failed to pull") >= len(BROKEN), "the faults")
        yield namespace


@pytest.fixture
def postgres():
    with Postgres() as server:
        yield server


class Siege:
    """Replicas that scan all the time, and a sender of alerts that remembers each 202."""

    def __init__(self, folder, shop, database_url, replicas=1, **settings):
        self._shop, self._folder, self._replicas = shop, folder, replicas
        self._settings = {"kubeconfig": kubeconfig(), "namespaces": [shop.name], "database_url": database_url}
        self._settings |= {"checks": [{"name": "often", "every": "3s"}], "notify_after": "0s", **settings}
        self._over = threading.Event()
        self._sender = threading.Thread(target=self._send, daemon=True)
        self.accepted, self.refusals = set(), set()

    def __enter__(self):
        with ExitStack() as stack:
            notices, self._received = stack.enter_context(channel())
            made = (
                DaemonProcess(self._folder, str(n), notices=notices, **self._settings) for n in range(self._replicas)
            )
            self.daemons = [stack.enter_context(daemon) for daemon in made]
            self._sender.start()
            stack.callback(self._over.set)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _send(self):
        for number in count():
            if self._over.wait(0.1):
                return
            sent = alert(f"Alert{number}", namespace=self._shop.name, deployment=random.choice(BROKEN))
            try:
                random.choice(self.daemons).send(sent)
            except httpx.HTTPStatusError as error:
                self.refusals.add(error.response.status_code)
            except httpx.TransportError:
                continue
            else:
                self.accepted.add(sent["labels"]["alertname"])

    def wait_for_more_alerts(self):
        before = len(self.accepted)
        eventually(lambda: len(self.accepted) > before + 20, "alerts to be accepted")

    def wait_for_runs(self, daemon):
        for run in daemon.items("runs"):
            finished(daemon.client, run["id"])

    def check(self, daemon):
        """Each accepted alert was diagnosed, and each fault was found and announced once."""
        self._over.set()
        self._sender.join()
        self.wait_for_runs(daemon)
        done = [finished(daemon.client, run["id"]) for run in daemon.items("runs", trigger="alert", status="done")]
        answered = [each["name"] for run in done for each in run["alerts"] if each["subject"]]
        assert len(self.accepted) > 20 and self.accepted <= set(answered)
        assert len(answered) == len(set(answered))
        assert self.refusals <= {503}

        findings = daemon.findings()
        assert sorted(each["subject"]["name"] for each in findings) == BROKEN
        assert [daemon.history(each) for each in findings] == [["opened"]] * len(BROKEN)
        eventually(lambda: all(name in str(self._received()) for name in BROKEN), "the notices")
        # A kill between sending a notice and noting that repeats it, so "once" is judged in the outbox.
        database = Store(Settings(database_url=self._settings["database_url"])).database
        with database.read() as session:
            outbox = [Notice.model_validate_json(each) for each in session.scalars(select(NoticeRow.document))]
        database.close()
        opened = [each.incident.diagnosis.subject.name for each in outbox if each.news == "opened"]
        assert sorted(name for name in opened if name in BROKEN) == BROKEN
        assert daemon.client.get("/healthz").is_success


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_sigkill_at_random_moments(tmp_path, shop, request, kind):
    url = request.getfixturevalue("postgres").new_database() if kind == "postgres" else f"sqlite:///{tmp_path}/a.db"
    with Siege(tmp_path, shop, url) as siege:
        [daemon] = siege.daemons
        for _ in range(3):
            for _ in range(MAX_ATTEMPTS - 1):  # one more in a row may fail a run, as if it were the killer
                time.sleep(random.uniform(0, 3))
                daemon.kill()
                daemon.start()
            siege.wait_for_runs(daemon)
        siege.check(daemon)


def test_a_postgresql_restart(tmp_path, shop, postgres):
    with Siege(tmp_path, shop, postgres.new_database(), replicas=2) as siege:
        for seconds in (1, 35):  # the second outlasts the time after which a worker counts as dead
            siege.wait_for_more_alerts()
            postgres.crash()
            time.sleep(seconds)
            assert [siege.daemons[0].client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
            postgres.start()
        siege.wait_for_more_alerts()
        assert siege.refusals == {503}
        siege.check(siege.daemons[1])


def test_the_loss_of_one_of_two_replicas(tmp_path, shop, postgres):
    with Siege(tmp_path, shop, postgres.new_database(), replicas=2) as siege:
        lost, survivor = siege.daemons
        siege.wait_for_more_alerts()
        orphans = []
        while not orphans:  # until it dies in the middle of a run
            lost.kill_in_a_run()
            orphans = [run for run in survivor.items("runs", status="running") if run["id"] in lost.log.read_text()]
            if not orphans:
                lost.start()
        assert finished(survivor.client, orphans[0]["id"])["status"] == "done"
        assert orphans[0]["id"] in survivor.log.read_text()
        siege.check(survivor)


def test_nothing_resolves_while_the_api_is_unreachable(tmp_path, shop):
    url = f"sqlite:///{tmp_path}/a.db"
    with Relay(tmp_path) as relay, Siege(tmp_path, shop, url, kubeconfig=relay.kubeconfig) as siege:
        [daemon] = siege.daemons
        shop.apply(deployment("mended", image=MISSING_IMAGE))
        [mended] = eventually(lambda: daemon.findings(name="mended", cause="image"), "the finding")
        with relay.cut():
            shop.apply(deployment("mended"))
            shop.wait_for("mended")
            [outage] = eventually(lambda: daemon.findings(cause="cluster.api_unavailable"), "the outage's finding", 180)
            assert len(daemon.findings(cause="image")) == len(BROKEN) + 1
            assert [each.value for each in daemon.series("diagnoser_cluster_readable")] == [0]
            assert daemon.client.get("/healthz").is_success
        eventually(lambda: len(daemon.findings()) == len(BROKEN), "both to resolve")
        assert [daemon.history(outage), daemon.history(mended)] == [["opened", "resolved"]] * 2
        siege.check(daemon)
