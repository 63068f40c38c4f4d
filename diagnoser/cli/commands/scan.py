from diagnoser.cli.choosing import chosen_cluster
from diagnoser.cli.options import Cluster, Config, Format, Kubeconfig, KubeContext, Namespaces, Output, Snapshot
from diagnoser.cli.running import FailOn, Session, Strategy, exit_on
from diagnoser.settings.load import load_settings


def command(
    cluster: Cluster = None,
    namespace: Namespaces = None,
    snapshot: Snapshot = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    config: Config = None,
    output: Output = Format.text,
    fail_on: FailOn = None,
    strategy: Strategy = None,
) -> None:
    """Find and diagnose everything that is wrong, once."""
    settings = load_settings(config, strategy=strategy)
    session = Session(chosen_cluster(settings, cluster, namespace, snapshot, kubeconfig, context), output)
    session.run()
    exit_on(fail_on, session.runs)
