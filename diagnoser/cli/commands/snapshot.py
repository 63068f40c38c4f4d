"""`diagnoser snapshot`."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated

import typer

from diagnoser.cli import options
from diagnoser.cli.choosing import chosen_cluster
from diagnoser.escaping import visible


def command(
    path: Annotated[Path, typer.Argument(help="A new folder, or a new file that ends in .tar.gz.")],
    cluster: options.Cluster = None,
    namespace: options.Namespaces = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.KubeContext = None,
    snapshot: options.Snapshot = None,
    config: options.Config = None,
    output: options.Output = options.Format.text,
) -> None:
    """Record the cluster, redacted and with its logs, to diagnose later or elsewhere."""
    import json

    from diagnoser.cluster.connect import connect
    from diagnoser.cluster.custom_kinds import POD_METRICS
    from diagnoser.cluster.index import Index
    from diagnoser.cluster.snapshot.destination import check_destination
    from diagnoser.cluster.snapshot.writer import write_snapshot
    from diagnoser.phrases import counted
    from diagnoser.settings.load import load_settings
    from diagnoser.tools.outside.telemetry.recording import attachments
    from diagnoser.tools.privacy import Privacy

    settings = chosen_cluster(load_settings(config), cluster, namespace, snapshot, kubeconfig, context)
    check_destination(path)
    reader = connect(settings)
    index = Index(reader, settings.namespaces)
    files, unrecorded = attachments(reader, settings, index.scope)
    recorded = write_snapshot(reader, path, settings.namespaces, Privacy(index, settings.privacy).allows_logs, files)

    missing: dict[str, list[str]] = defaultdict(list)
    for gap in recorded.manifest.gaps:
        if gap.kind != POD_METRICS.name:  # many clusters have no metrics API
            missing[gap.why].append(f"{gap.kind} in {gap.namespace}" if gap.namespace else gap.kind)
    unread = Counter(log.why for log in recorded.manifest.unread_logs.values() if log.outcome == "unavailable")
    for why, count in unread.items():
        missing[why].append(f"{count:,} of the logs")
    for name, why in recorded.manifest.unread_files.items():
        missing[why].append(f"file {name}")
    for spot in unrecorded:
        missing[spot.why].append(spot.what)
    for why, parts in missing.items():
        more = f" and {len(parts) - 8} more" if len(parts) > 8 else ""
        typer.echo(visible(" ".join(f"Not recorded ({why}): {', '.join(parts[:8])}{more}".split())), err=True)
    if output is options.Format.json:
        typer.echo(json.dumps({"path": str(path), "objects": recorded.objects, "logs": recorded.logs}))
    else:
        amounts = f"{counted(recorded.objects, 'object')} and {counted(recorded.logs, 'log')}"
        typer.echo(visible(f"Recorded {amounts} in {path}"))
