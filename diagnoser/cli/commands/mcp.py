from diagnoser.cli.choosing import chosen_cluster
from diagnoser.cli.options import Cluster, Config, Kubeconfig, KubeContext, Namespaces, Snapshot


def command(
    cluster: Cluster = None,
    namespace: Namespaces = None,
    snapshot: Snapshot = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    config: Config = None,
) -> None:
    """Serve read-only tools to a coding agent, over MCP on stdio."""
    from diagnoser.cluster.connect import connect
    from diagnoser.settings.load import load_settings
    from diagnoser.web.mcp.desk import Desk
    from diagnoser.web.mcp.server import build_server

    settings = chosen_cluster(load_settings(config), cluster, namespace, snapshot, kubeconfig, context)
    build_server(Desk(connect(settings), settings)).run()
