from typing import Annotated

import typer

from diagnoser.cli.choosing import chosen_cluster
from diagnoser.cli.options import Cluster, Config, Format, Kubeconfig, KubeContext, Namespaces, Output, Snapshot
from diagnoser.settings.load import load_settings


def command(
    name: Annotated[str | None, typer.Argument(help="One of the configured checks. Default: all.")] = None,
    cluster: Cluster = None,
    namespace: Namespaces = None,
    snapshot: Snapshot = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    config: Config = None,
    output: Output = Format.text,
) -> None:
    """Run the configured checks once. Exits with 1 unless all pass."""
    from diagnoser.cli.checking import print_checks, run_checks

    settings = chosen_cluster(load_settings(config), cluster, namespace, snapshot, kubeconfig, context)
    runs = run_checks(settings, name)
    print_checks(runs, output)
    if any(run.check is None or run.check.result != "pass" for run in runs):
        raise typer.Exit(1)
