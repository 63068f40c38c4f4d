import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from diagnoser.cli.daemon_client import Limit, Url, clusters_of, fetch, local_time, print_table
from diagnoser.cli.options import Cluster, Config, Format, Output
from diagnoser.escaping import visible
from diagnoser.phrases import listed

if TYPE_CHECKING:
    from diagnoser.daemon.outlook import ClusterStatus


def command(
    fingerprint: Annotated[str | None, typer.Argument(help="Show this finding in full.")] = None,
    state: Annotated[str, typer.Option(help="open, resolved, superseded, closed or all.")] = "open",
    severity: Annotated[str | None, typer.Option(help="critical, warning or info.")] = None,
    namespace: Annotated[str | None, typer.Option("--namespace", "-n", help="Only this namespace.")] = None,
    cluster: Cluster = None,
    owner: Annotated[str | None, typer.Option(help="Only this owner's; none for those that have no owner.")] = None,
    limit: Limit = 100,
    url: Url = None,
    config: Config = None,
    output: Output = Format.text,
) -> None:
    """List a running daemon's findings, worst first, or show one."""
    from diagnoser.cli.render import print_json
    from diagnoser.settings.load import load_settings

    settings = load_settings(config)
    if fingerprint:
        _print_one(fetch(settings, url, f"findings/{quote(fingerprint, safe='')}"), output)
        return
    clusters = clusters_of(settings, url, cluster)
    filters = {"state": state.lower(), "severity": severity and severity.lower(), "namespace": namespace}
    reply = fetch(settings, url, "findings", limit=limit, cluster=cluster, owner=owner, **filters)
    if output is Format.json:
        print_json(reply)
        for line in _unseen(clusters):
            print(line, file=sys.stderr)
    else:
        _print_list(reply, clusters, output)


def _print_one(reply: Any, output: Format) -> None:
    from diagnoser.cli.render import print_json, print_run
    from diagnoser.domain import Run
    from diagnoser.store.views import TrackedFinding

    if output is Format.json:
        print_json(reply)
        return
    finding = TrackedFinding.model_validate(reply)
    life = f"First seen {local_time(finding.first_seen)}, last seen {local_time(finding.last_seen)}; {finding.state}."
    where = "" if finding.cluster == Run().cluster else f"In the cluster {finding.cluster}. "
    run = Run(id=finding.run, cluster=finding.cluster, status="done", objective=str(finding.subject))
    print_run(run.model_copy(update={"answer": where + life, "findings": [finding]}), output)


def _print_list(reply: Any, clusters: list["ClusterStatus"], output: Format) -> None:
    from diagnoser.store.views import Page, TrackedFinding

    page = Page[TrackedFinding].model_validate(reply)
    rows = [
        (
            finding.fingerprint,
            finding.severity,
            "silenced" if finding.silenced else "acknowledged" if finding.acknowledged else finding.state,
            local_time(finding.first_seen),
            finding.cause,
            str(finding.subject),
        )
        for finding in page.items
    ]
    if rows:
        whose = [finding.cluster for finding in page.items] if len(clusters) > 1 else []
        print_table(("FINGERPRINT", "SEVERITY", "STATE", "SINCE", "CAUSE", "SUBJECT"), rows, output, whose)
    if page.next:
        print("There are more: raise --limit, or filter.", file=sys.stderr)
    seen = [each for each in clusters if each.state != "unseen"]
    if seen and not rows:
        where = f" in {listed(sorted(each.name for each in seen))}" if len(seen) < len(clusters) else ""
        oldest = min((each.last_good_scan.finished_at for each in seen if each.last_good_scan), default=None)
        scan = f" The last scan{' of each' if len(seen) > 1 else ''} was at" if oldest else ""
        when = f" {local_time(oldest)}{' or later' if len(seen) > 1 else ''}." if oldest else ""
        print(visible(f"No findings{where}.{scan}{when}"))
    for line in _unseen(clusters):
        print(line)


def _unseen(clusters: list["ClusterStatus"]) -> Iterator[str]:
    for each in clusters:
        if each.state == "unseen":
            since = f" The outage began at {local_time(each.outage.since)}." if each.outage else ""
            yield visible(f"The cluster {each.name} is unseen, so anything may be wrong there. {each.why}{since}")
