"""Every benchmark, as one table. It replaces a running lab cluster, and needs root and a quiet machine."""

from benchmarks import (
    alerts,
    big_cluster,
    big_webhooks,
    daemon_memory,
    fleet,
    mass_outage,
    one_fault,
    store_growth,
    stored_runs,
    telemetry,
)
from benchmarks.table import print_table

RUNS = (big_cluster, mass_outage, one_fault, telemetry)
DAEMON = (alerts, big_webhooks, daemon_memory, stored_runs, store_growth, fleet)

print_table(row for each in (*RUNS, *DAEMON) for row in each.measure())
