from typing import TYPE_CHECKING, Annotated

import typer

from diagnoser.cli.choosing import chosen_cluster
from diagnoser.cli.daemon_client import (
    DaemonUrl,
    Limit,
    clusters_of,
    fetch,
    one_namespace,
    print_table,
    refuse_cluster_options,
)
from diagnoser.cli.options import Cluster, Config, Format, Kubeconfig, KubeContext, Namespaces, Output, Snapshot
from diagnoser.errors import UsageError

if TYPE_CHECKING:
    from diagnoser.engine.changes import Changes


def command(
    since: Annotated[str, typer.Option(help="How far back, such as 30m, 4h or 7d.")] = "1h",
    limit: Limit = 200,
    cluster: Cluster = None,
    namespace: Namespaces = None,
    snapshot: Snapshot = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    url: DaemonUrl = None,
    config: Config = None,
    output: Output = Format.text,
) -> None:
    """List what changed, newest first: rollouts, edits, scalings and deletions."""
    from pydantic import TypeAdapter, ValidationError

    from diagnoser.cluster.connect import connect
    from diagnoser.engine.changes import Changes, context_of, recent_changes
    from diagnoser.settings.base import Duration
    from diagnoser.settings.load import load_settings

    try:
        reach = TypeAdapter(Duration).validate_python(since)
    except ValidationError:
        raise UsageError("--since should be a duration such as 30m, 4h or 7d") from None
    settings = load_settings(config)
    is_fleet = False
    if url:
        refuse_cluster_options(snapshot, kubeconfig, context)
        is_fleet = len(clusters_of(settings, url, cluster)) > 1
        scope = {"cluster": cluster, "namespace": one_namespace(namespace)}
        reply = fetch(settings, url, "changes", since=since, limit=limit, **scope)
        changes = Changes.model_validate(reply)
    else:
        settings = chosen_cluster(settings, cluster, namespace, snapshot, kubeconfig, context)
        changes = recent_changes(context_of(connect(settings), settings, (), None), reach, limit)
    _print(changes, output, is_fleet)


def _print(changes: "Changes", output: Format, is_fleet: bool) -> None:
    from diagnoser.cli.render import print_json, unseen
    from diagnoser.escaping import visible

    if output is Format.json:
        print_json(changes.model_dump(mode="json"))
        return
    rows = [
        (f"{c.at.astimezone():%Y-%m-%d %H:%M:%S}", c.type, str(c.subject), c.summary, c.by or "") for c in changes.items
    ]
    if rows:
        whose = [change.cluster for change in changes.items] if is_fleet else []
        print_table(("TIME", "TYPE", "SUBJECT", "CHANGE", "BY"), rows, output, whose)
    else:
        print(f"No change is recorded since {changes.since.astimezone():%Y-%m-%d %H:%M}.")
    notes = unseen(changes.blind_spots)
    notes += ["There are more: raise --limit, or name a namespace."] if changes.next else []
    notes += [] if changes.journal else ["Only a daemon's watch (--url) keeps deletions and the old values of edits."]
    for note in notes:
        typer.echo(visible(note), err=True)
