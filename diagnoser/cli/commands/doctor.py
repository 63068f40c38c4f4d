from typing import Annotated

import typer

from diagnoser.cli.choosing import chosen_clusters
from diagnoser.cli.options import Cluster, Config, Format, Kubeconfig, KubeContext, Namespaces, Output, Snapshot
from diagnoser.errors import UsageError
from diagnoser.settings.load import load_settings


def command(
    cluster: Cluster = None,
    namespace: Namespaces = None,
    snapshot: Snapshot = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    config: Config = None,
    output: Output = Format.text,
    notify: Annotated[bool, typer.Option("--notify", help="Send a test notice to every channel, pagers too.")] = False,
) -> None:
    """Check the settings, cluster access, database, model, tools and notices, and say how to mend each failure."""
    from diagnoser.cli.doctor.report import print_results
    from diagnoser.cli.doctor.result import Result, exit_status

    try:
        settings = load_settings(config)
        clusters = chosen_clusters(settings, cluster, namespace, snapshot, kubeconfig, context)
    except UsageError as error:
        fix = "Correct it, and run this again for the other checks. docs/configuration.md lists every setting."
        results = [Result("settings", "settings", "failed", str(error), fix)]
    else:
        from diagnoser.cli.doctor.examine import examine

        source = f"{config} and the environment" if config else "the environment"
        results = [Result("settings", "settings", "ok", f"read from {source}")]
        results += examine(settings, clusters, notify=notify)
    print_results(results, output)
    raise typer.Exit(exit_status(results))
