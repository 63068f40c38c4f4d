"""A scan while everything is down, beside a healthy one of the same size. In process, by CPU time; it needs no lab."""

import gc
import time
from collections.abc import Callable, Iterator

from benchmarks.table import Row, print_table
from diagnoser.cli import collect_seldom
from diagnoser.domain import Run
from diagnoser.engine.loop import diagnose
from diagnoser.settings import Settings
from tests.support.clusters import reader_of
from tests.support.outages import OUTAGES, Cluster, healthy

WORKLOADS = 3_000


def measure() -> Iterator[Row]:
    collect_seldom()  # as every command does
    _scan(healthy, 50)  # the first run imports the playbooks
    usual, _ = _scan(healthy, WORKLOADS)
    for name, outage in OUTAGES.items():
        small, _ = _scan(outage.build, WORKLOADS // 10)
        big, run = _scan(outage.build, WORKLOADS)
        causes = tuple(sorted(finding.cause for finding in run.findings))
        yield Row(
            f"{name}, {WORKLOADS:,} workloads",
            "at most 4× the healthy scan, 12× a tenth of the size; one finding a cause",
            f"{big:.1f} s of CPU, {big / usual:.1f}× healthy ({usual:.1f} s), {big / small:.1f}× a tenth; "
            f"findings: {len(causes)}",
            big <= 4 * usual and big <= 12 * small and causes == outage.causes,
        )


def _scan(build: Callable[[int], Cluster], size: int) -> tuple[float, Run]:
    """One run, from taking the objects in to the finished findings."""
    cluster = build(size)
    gc.collect()
    started = time.process_time()
    run = diagnose(Run(), reader_of(*cluster.objects, logs=cluster.logs), Settings())
    assert not run.errors, run.errors
    return time.process_time() - started, run


if __name__ == "__main__":
    print_table(measure())
