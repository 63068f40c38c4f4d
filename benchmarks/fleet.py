"""Fifty simulated clusters in one daemon; what a second replica adds; and alerts while a cluster and a replica fail."""

import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from uuid import uuid4

import psycopg

from benchmarks.measuring import LAB
from benchmarks.population import Population, api_version
from benchmarks.table import Row, print_table
from tests.support.api_server import ApiServer
from tests.support.certificates import issue, server_context, trusting
from tests.support.daemon import DaemonProcess
from tests.support.fleet_lab import ordeal
from tests.support.postgres import Postgres

CLUSTERS, PODS = 50, 200
ROUNDS = 3
LISTS = ("/", "/clusters", "/api/v1/incidents", "/api/v1/findings", "/api/v1/clusters")
API_SECONDS = 0.3
WINDOW_SECONDS = 45


class _Simulated(Population):
    def __init__(self, pods: int) -> None:
        self.api, self.workloads, self.nodes = ApiServer(), 0, 10
        self.grow_to(pods)

    def _create(self, kind, namespace, name, metadata=None, status=None, **fields) -> dict:
        place = {"name": name, "uid": str(uuid4()), "creationTimestamp": "2026-01-01T00:00:00Z"}
        metadata = place | ({"namespace": namespace} if namespace else {}) | (metadata or {})
        made = {"apiVersion": api_version(kind), "kind": kind, "metadata": metadata, "status": status or {}, **fields}
        self.api.put(made)
        if kind == "Pod" and status["phase"] == "Running":
            lines = (f"level=info msg=served path=/orders/{n} status=200 took={n % 17}ms\n" for n in range(100))
            self.api.logs[f"{namespace}/{name}/app.log"] = "".join(lines)
        return made


@contextmanager
def _simulated(folder: Path, clusters: int, pods: int, delay: float = 0) -> Iterator[dict]:
    """The setting `clusters`. The servers have a process of their own."""

    def serve() -> None:
        authority = issue("clusters")
        for number in range(clusters):
            api = _Simulated(pods).api
            api.before_reply = lambda request: time.sleep(delay)
            api.tls = server_context(authority, folder)
            api.start()
            api.kubeconfig(folder, name=f"cluster-{number}", cluster=trusting(authority))
        ready.set()
        time.sleep(3600)

    ready = multiprocessing.Event()
    (servers := multiprocessing.Process(target=serve, daemon=True)).start()
    try:
        ready.wait()
        yield {f"cluster-{number}": {"kubeconfig": f"{folder}/cluster-{number}"} for number in range(clusters)}
    finally:
        servers.kill()


def _processes(daemon: DaemonProcess) -> list[Path]:
    pid = daemon.process.pid
    return [Path(f"/proc/{each}") for each in (pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]


def _megabytes(daemon: DaemonProcess, measure: str) -> float:
    lines = (line.split() for each in _processes(daemon) for line in (each / "smaps_rollup").read_text().splitlines())
    return sum(int(line[1]) for line in lines if line[0] == f"{measure}:") * 1024 / 1e6


def _cpu_seconds(daemon: DaemonProcess) -> float:
    times = ((each / "stat").read_text().split()[13:15] for each in _processes(daemon))
    return sum(int(ticks) for pair in times for ticks in pair) / os.sysconf("SC_CLK_TCK")


def _connections(url: str) -> str:
    if url.startswith("sqlite"):
        return ""
    with psycopg.connect(url) as ours:
        [(count,)] = ours.execute("SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()")
    return f", {count} connections"


def _is_idle(daemon: DaemonProcess) -> bool:
    return not (daemon.items("runs", status="queued") or daemon.items("runs", status="running"))


def _one_daemon(folder: Path, clusters: dict, database: str, url: str) -> Iterator[Row]:
    work, memory, slowest = f"{CLUSTERS} clusters of {PODS} pods, watched, on {database}", [], {}
    with DaemonProcess(folder, database, clusters=clusters, database_url=url) as daemon:

        def until_idle() -> None:
            while not (_is_idle(daemon) and len(daemon.findings()) >= CLUSTERS):
                memory.append((_megabytes(daemon, "Pss"), _megabytes(daemon, "Rss")))
                time.sleep(0.5)

        until_idle()
        began = _cpu_seconds(daemon)
        for _ in range(ROUNDS):
            for name in clusters:  # all at once, which no schedule does
                daemon.client.post("/api/v1/runs", json={"cluster": name}).raise_for_status()
            until_idle()
        scan, began = (_cpu_seconds(daemon) - began) / ROUNDS / CLUSTERS, _cpu_seconds(daemon)
        time.sleep(20)
        rest = _megabytes(daemon, "Pss")
        connections = _connections(url)
        idle = (_cpu_seconds(daemon) - began) / 20
        assert [each["state"] for each in daemon.items("clusters")] == ["hurt"] * CLUSTERS
        assert not daemon.items("runs", status="failed")
        for path in LISTS:
            times = sorted(daemon.client.get(path).raise_for_status().elapsed.total_seconds() for _ in range(40))
            slowest[path] = times[-2] * 1000
    peak, cost = max(memory), f"{scan:.2f} s of CPU a scan, at rest {rest:.0f} MB and {idle:.2f} cores"
    yield Row(work, "under 1 GB", f"{peak[0]:.0f} MB (RSS summed: {peak[1]:.0f}); {cost}{connections}", peak[0] < 1000)
    path = max(slowest, key=slowest.get)
    yield Row("its slowest list, p95", "under 200 ms", f"{slowest[path]:.0f} ms (`{path}`)", slowest[path] < 200)


def _runs_a_minute(daemon: DaemonProcess, clusters: dict) -> float:
    def done_after(seconds: float) -> int:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            for name in clusters:
                for _ in range(10 - len(daemon.items("runs", cluster=name, status="queued"))):
                    daemon.client.post("/api/v1/runs", json={"cluster": name}).raise_for_status()
            time.sleep(1)
        return len(daemon.items("runs", status="done"))

    before = done_after(10)
    return (done_after(WINDOW_SECONDS) - before) * 60 / WINDOW_SECONDS


def _second_replica(folder: Path, url: str) -> Row:
    with _simulated(folder, 2, 25, API_SECONDS) as clusters, ExitStack() as stack:
        settings, rates = {"clusters": clusters, "database_url": url, "watch": False}, []
        daemons = []
        for name in ("first", "second"):
            daemons.append(stack.enter_context(DaemonProcess(folder, name, **settings)))
            rates.append(_runs_a_minute(daemons[0], clusters))
    work = f"a second replica, where each API request takes {API_SECONDS} s"
    measured = f"{rates[0]:.0f} to {rates[1]:.0f} runs a minute: {rates[1] / rates[0]:.2f}×"
    return Row(work, "at least 1.5×", measured, rates[1] >= 1.5 * rates[0])


def _in_trouble(folder: Path) -> Row:
    result = ordeal(LAB, folder)
    before, after = result.seconds(False), result.seconds(True)
    measured = (
        f"median {median(before):.1f} s, then {median(after):.1f} s; longest {before[-1]:.1f}, then {after[-1]:.1f}"
    )
    work = "a stream of alerts to diagnoses, before and after another cluster hangs and a replica is killed"
    return Row(work, "median within 1.2×", measured, median(after) <= 1.2 * median(before))


def measure() -> Iterator[Row]:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # for the simulated servers
    with tempfile.TemporaryDirectory() as name, Postgres() as postgres:
        folder = Path(name)
        with _simulated(folder, CLUSTERS, PODS) as clusters:
            yield from _one_daemon(folder, clusters, "SQLite", f"sqlite:///{folder}/fleet.db")
            yield from _one_daemon(folder, clusters, "PostgreSQL", postgres.new_database())
        yield _second_replica(folder, postgres.new_database())
        yield _in_trouble(folder)


if __name__ == "__main__":
    print_table(measure())
