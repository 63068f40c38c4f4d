"""What /metrics shows. The counters are each daemon's own; `gauges` has the rest."""

from collections import Counter as Tally
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Literal, NamedTuple, Self, get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from diagnoser.daemon.fleet import Fleet
from diagnoser.daemon.gauges import StoredState
from diagnoser.domain import Outcome, Run, RunStatus, Trigger, Usage, utc_now
from diagnoser.settings import Settings
from diagnoser.store.database import Database

_DIAGNOSIS_SECONDS = (0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320)

AlertOutcome = Literal["accepted", "dropped", "refused"]
NoticeOutcome = Literal["sent", "failed"]


class RunCount(NamedTuple):
    """What a finished run adds to the counters."""

    cluster: str
    trigger: Trigger
    status: RunStatus
    seconds: float
    tool_calls: Tally[tuple[str, Outcome]]
    usage: Usage

    @classmethod
    def of(cls, run: Run, created_at: datetime) -> Self:
        tool_calls = Tally((each.tool, each.outcome) for each in run.evidence)
        return cls(
            run.cluster, run.trigger, run.status, (utc_now() - created_at).total_seconds(), tool_calls, run.usage
        )


class Metrics:
    def __init__(self, settings: Settings, database: Database, fleet: Fleet) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._first = fleet.home or next(iter(fleet.worked))
        self._registry = CollectorRegistry()
        self._registry.register(StoredState(settings, database, fleet))
        ProcessCollector(registry=self._registry)
        self._runs = self._counter("runs", "Finished runs.", "trigger", "outcome")
        self._alerts = self._counter("alerts", "Alerts that webhooks delivered.", "outcome")
        self._tool_calls = self._counter("tool_calls", "Tool calls.", "tool", "outcome")
        self._model_calls = self._counter("model_calls", "Requests to a model.")
        self._tokens = self._counter("model_tokens", "Tokens that models read and wrote.", "direction")
        self._notices = self._counter("notices", "Tries to send a notice.", "channel", "outcome")
        self._diagnosis = Histogram(
            "diagnoser_time_to_diagnosis_seconds",
            "From a run's trigger to its result, the wait in the queue included.",
            ("cluster", "trigger"),
            buckets=_DIAGNOSIS_SECONDS,
            registry=self._registry,
        )
        for cluster in fleet.worked:
            self._start_at_zero(cluster, settings)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)

    def include_processes(self, prefix: str, pids: Sequence[int]) -> None:
        self._registry.register(_Processes(prefix, pids))

    def run_finished(self, run: RunCount) -> None:
        self._runs.labels(run.cluster, run.trigger, run.status).inc()
        if run.status == "done":
            self._diagnosis.labels(run.cluster, run.trigger).observe(run.seconds)
        for (tool, outcome), count in run.tool_calls.items():
            self._tool_calls.labels(run.cluster, tool, outcome).inc(count)
        self._model_calls.labels(run.cluster).inc(run.usage.model_calls)
        self._tokens.labels(run.cluster, "input").inc(run.usage.input_tokens)
        self._tokens.labels(run.cluster, "output").inc(run.usage.output_tokens)

    def alerts(self, cluster: str | None, outcome: AlertOutcome, count: int) -> None:
        """What is of no known cluster counts for the daemon's first: a sender must not be able to make series."""
        self._alerts.labels(cluster or self._first, outcome).inc(count)

    def notice(self, cluster: str, channel: str, outcome: NoticeOutcome) -> None:
        self._notices.labels(cluster, channel, outcome).inc()

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(f"diagnoser_{name}", description, ("cluster", *labels), registry=self._registry)

    def _start_at_zero(self, cluster: str, settings: Settings) -> None:
        """`increase` cannot see the step from no series to 1."""
        for trigger in set(get_args(Trigger)) - {"cli"}:
            self._diagnosis.labels(cluster, trigger)
            self._runs.labels(cluster, trigger, "done")
            self._runs.labels(cluster, trigger, "failed")
        for outcome in get_args(AlertOutcome):
            self._alerts.labels(cluster, outcome)
        for channel in settings.notices:
            for outcome in get_args(NoticeOutcome):
                self._notices.labels(cluster, channel, outcome)
        self._model_calls.labels(cluster)
        self._tokens.labels(cluster, "input")
        self._tokens.labels(cluster, "output")


class _Processes(Collector):
    """Several processes as one."""

    def __init__(self, prefix: str, pids: Sequence[int]) -> None:
        self._each = [ProcessCollector(prefix, partial(int, pid), registry=None) for pid in pids]

    def collect(self) -> Iterator[Metric]:
        for families in zip(*filter(None, (each.collect() for each in self._each)), strict=False):
            whole, combine = families[0], min if families[0].name.endswith(("_time_seconds", "_max_fds")) else sum
            whole.samples = [whole.samples[0]._replace(value=combine(each.samples[0].value for each in families))]
            yield whole
