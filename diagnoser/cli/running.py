"""What `scan` and `ask` share: one run, shown as it goes."""

import time
from collections.abc import Sequence
from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from diagnoser.cli.daemon_client import fetch
from diagnoser.cli.options import Format
from diagnoser.domain import SEVERITIES, Run
from diagnoser.errors import ClusterError, UsageError
from diagnoser.settings import Settings

_POLL_SECONDS = 0.3


class Threshold(StrEnum):
    critical = "critical"
    warning = "warning"
    info = "info"


FailOn = Annotated[
    Threshold | None,
    typer.Option("--fail-on", case_sensitive=False, help="Exit with 1 on a finding of this severity or worse."),
]
Strategy = Annotated[str | None, typer.Option("--strategy", help="How a model is used: default or classic.")]


class Session:
    """Runs on one cluster, each of which can build on those before it."""

    def __init__(self, settings: Settings, output: Format) -> None:
        from diagnoser.cluster.connect import connect

        if not settings.playbooks and not settings.model.configured:
            raise UsageError("playbooks is false and no model is configured, so nothing could find a cause.")
        self._settings = settings
        self._output = output
        self._reader = connect(settings)
        self.runs: list[Run] = []

    def run(self, question: str | None = None) -> None:
        from diagnoser.cli.render import Progress, print_run
        from diagnoser.engine.hooks import Hooks
        from diagnoser.engine.loop import diagnose

        hooks = Hooks(progress=Progress(), earlier=tuple(self.runs))
        self.runs.append(diagnose(Run(question=question), self._reader, self._settings, hooks))
        print_run(self.runs[-1], self._output)


class RemoteSession:
    """The same, carried out by a daemon, which remembers changes and past findings."""

    def __init__(
        self, settings: Settings, output: Format, url: str, cluster: str | None, namespace: str | None
    ) -> None:
        self._fetch = partial(fetch, settings, url)
        self._output = output
        self._scope = {key: value for key, value in (("cluster", cluster), ("namespace", namespace)) if value}
        self.runs: list[Run] = []

    def run(self, question: str) -> None:
        from diagnoser.cli.render import Progress, print_run

        wanted = {"question": question, "follows": self.runs[-1].id if self.runs else None, **self._scope}
        path, progress = f"runs/{self._fetch('runs', wanted)['id']}", Progress()
        while (run := Run.model_validate(self._fetch(path))).status in ("queued", "running"):
            progress(run)
            time.sleep(_POLL_SECONDS)
        if run.status == "failed":
            raise ClusterError(run.answer or "the daemon's run failed")
        progress(run)
        self.runs.append(run)
        print_run(run, self._output)


def exit_on(threshold: Threshold | None, runs: Sequence[Run]) -> None:
    worst = SEVERITIES[: list(Threshold).index(threshold) + 1] if threshold else ()
    if any(finding.severity in worst for run in runs for finding in run.findings):
        raise typer.Exit(1)
