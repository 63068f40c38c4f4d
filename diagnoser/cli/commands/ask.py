from collections.abc import Iterator
from typing import Annotated

import typer

from diagnoser.cli.choosing import chosen_cluster
from diagnoser.cli.daemon_client import DaemonUrl, one_namespace, refuse_cluster_options
from diagnoser.cli.options import Cluster, Config, Format, Kubeconfig, KubeContext, Namespaces, Output, Snapshot
from diagnoser.cli.running import FailOn, RemoteSession, Session, Strategy, exit_on
from diagnoser.errors import UsageError
from diagnoser.settings.load import load_settings

_LONGEST_QUESTION = 4000


def command(
    question: Annotated[list[str] | None, typer.Argument(help="Without one, a conversation opens.")] = None,
    cluster: Cluster = None,
    namespace: Namespaces = None,
    snapshot: Snapshot = None,
    kubeconfig: Kubeconfig = None,
    context: KubeContext = None,
    url: DaemonUrl = None,
    config: Config = None,
    output: Output = Format.text,
    fail_on: FailOn = None,
    strategy: Strategy = None,
) -> None:
    """Investigate a question, such as "Check the service named 'DSP'"."""
    settings = load_settings(config, strategy=strategy)
    questions = [_checked(" ".join(question))] if question else _conversation()
    session: RemoteSession | Session
    if url:
        refuse_cluster_options(snapshot, kubeconfig, context)
        session = RemoteSession(settings, output, url, cluster, one_namespace(namespace))
    else:
        session = Session(chosen_cluster(settings, cluster, namespace, snapshot, kubeconfig, context), output)
    for asked in questions:
        session.run(asked)
    exit_on(fail_on, session.runs)


def _checked(question: str) -> str:
    # Bytes that were no text reach us as lone surrogates, which no JSON can hold.
    question = question.encode(errors="replace").decode().lstrip("\ufeff").strip()
    if not 0 < len(question) <= _LONGEST_QUESTION:
        raise UsageError(f"A question has 1 to {_LONGEST_QUESTION} characters; this one has {len(question)}.")
    return question


def _conversation() -> Iterator[str]:
    typer.echo("Ask about the cluster. Follow-ups build on earlier answers; `exit` or Ctrl-D ends.", err=True)
    lines = typer.get_text_stream("stdin", errors="replace")
    while True:
        typer.echo("\n? ", err=True, nl=False)
        line = lines.readline()
        if not line or line.strip().lower() in ("exit", "quit"):
            return
        try:
            if line.strip():
                yield _checked(line)
        except UsageError as error:  # a paste that was too long must not cost the conversation
            typer.echo(error, err=True)
