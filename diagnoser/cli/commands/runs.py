from typing import Annotated
from urllib.parse import quote

import typer

from diagnoser.cli.daemon_client import Limit, Url, clusters_of, fetch, local_time, print_table
from diagnoser.cli.options import Cluster, Config, Format, Output


def command(
    run_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Show this run in full.")] = None,
    status: Annotated[str | None, typer.Option(help="queued, running, done or failed.")] = None,
    trigger: Annotated[str | None, typer.Option(help="api, schedule, alert or watch.")] = None,
    cluster: Cluster = None,
    limit: Limit = 20,
    url: Url = None,
    config: Config = None,
    output: Output = Format.text,
) -> None:
    """List a running daemon's runs, newest first, or show one."""
    from diagnoser.cli.render import print_json, print_run
    from diagnoser.domain import Run
    from diagnoser.settings.load import load_settings
    from diagnoser.store.views import Page, RunSummary

    settings = load_settings(config)
    if run_id:
        run = Run.model_validate(fetch(settings, url, f"runs/{quote(run_id, safe='')}"))
        if output is not Format.json and run.finished_at is None:
            run.answer = f"The run is {run.status}."
        print_run(run, output)
        return
    is_fleet = len(clusters_of(settings, url, cluster)) > 1
    filters = {"cluster": cluster, "status": status and status.lower(), "trigger": trigger and trigger.lower()}
    reply = fetch(settings, url, "runs", limit=limit, **filters)
    if output is Format.json:
        print_json(reply)
        return
    runs = Page[RunSummary].model_validate(reply).items
    rows = [
        (
            run.id,
            local_time(run.created_at),
            run.trigger,
            run.status,
            str(run.finding_count),
            run.objective or run.question or "",
        )
        for run in runs
    ]
    whose = [run.cluster for run in runs] if is_fleet else []
    print_table(("ID", "CREATED", "TRIGGER", "STATUS", "FINDINGS", "OBJECTIVE"), rows, output, whose)
