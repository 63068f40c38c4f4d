from functools import partial
from typing import Annotated

import typer

from diagnoser.cli.options import Config, Kubeconfig, KubeContext, Namespaces, Snapshot


def command(
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8080,
    config: Config = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    namespaces: Namespaces = None,
    snapshot: Snapshot = None,
) -> None:
    """Run the daemon: schedules, the watch, webhooks, the API, pages and metrics."""
    from diagnoser.settings.load import load_settings

    load = partial(
        load_settings, config, kubeconfig=kubeconfig, context=context, namespaces=namespaces, snapshot=snapshot
    )
    settings = load()

    from diagnoser.web.server import serve

    serve(settings, host, port, load=load)
