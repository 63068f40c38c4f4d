"""For the commands that use a running daemon: calling its API, and printing a table."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer

from diagnoser.cli.options import Format
from diagnoser.errors import UsageError
from diagnoser.escaping import markdown_table
from diagnoser.phrases import listed
from diagnoser.settings import Settings

if TYPE_CHECKING:
    from diagnoser.daemon.outlook import ClusterStatus

Url = Annotated[str | None, typer.Option("--url", help="The daemon. Default: public_url, or http://127.0.0.1:8080.")]
DaemonUrl = Annotated[
    str | None, typer.Option("--url", help="Let the daemon at this address answer, with all that it remembers.")
]
Limit = Annotated[int, typer.Option("--limit", min=1, max=500, help="The most that are listed.")]


def refuse_cluster_options(*given: object) -> None:
    if any(given):
        raise UsageError("with --url the daemon reads its own clusters: leave out --snapshot, --kubeconfig, --context")


def one_namespace(namespaces: Sequence[str] | None) -> str | None:
    if namespaces and len(namespaces) > 1:
        raise UsageError("with --url, name one namespace at most")
    return namespaces[0] if namespaces else None


def fetch(settings: Settings, url: str | None, path: str, post: object = None, **query: object) -> Any:
    """With `post`, sends that as JSON, which takes the token that may write."""
    import httpx

    base = (url or settings.public_url or "http://127.0.0.1:8080").rstrip("/")
    auth = settings.auth
    token = (auth.read_token or auth.token) if post is None else (auth.token or auth.read_token)
    try:
        response = httpx.request(
            "GET" if post is None else "POST",
            f"{base}/api/v1/{path}",
            params={name: str(value) for name, value in query.items() if value is not None},
            json=post,
            headers={b"Authorization": b"Bearer " + token.get_secret_value().encode()} if token else {},
            timeout=120,
        )
        body = response.json()
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UsageError(f"cannot reach the daemon at {base}: {error}. Start it, or give --url.") from error
    except ValueError as error:
        raise UsageError(f"{base} does not answer as the daemon does (status {response.status_code}).") from error
    if response.status_code == 401:
        raise UsageError(f"the daemon at {base} wants its token in DIAGNOSER_AUTH__TOKEN; `diagnoser token` prints it.")
    if not response.is_success:
        raise UsageError(f"the daemon at {base} answered {response.status_code}: {response.text[:300]}")
    return body


def clusters_of(settings: Settings, url: str | None, cluster: str | None) -> list["ClusterStatus"]:
    """Those that the daemon shows, or the named one. A misspelt name must not pass for a cluster with no findings."""
    from diagnoser.daemon.outlook import ClusterStatus

    shown = {each["name"]: ClusterStatus.model_validate(each) for each in fetch(settings, url, "clusters")["items"]}
    if cluster and cluster not in shown:
        raise UsageError(f"the daemon has no cluster {cluster!r}, only {listed(sorted(shown), 50)}")
    return [shown[cluster]] if cluster else list(shown.values())


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], output: Format, clusters: Sequence[str] = ()
) -> None:
    """The first column is an id, which is never cut, so that it can be pasted. `clusters` gives each row's."""
    from rich.console import Console
    from rich.table import Table

    from diagnoser.cli.render import plain

    if clusters:
        headings = (headings[0], "CLUSTER", *headings[1:])
        rows = [(row[0], cluster, *row[1:]) for row, cluster in zip(rows, clusters, strict=True)]
    if output is Format.markdown:
        print(markdown_table(headings, rows))
        return
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, no_wrap=heading == headings[0], overflow="fold")
    for row in rows:
        table.add_row(*(plain(" ".join(cell.split())) for cell in row))
    console = Console()
    console.width = console.width if console.is_terminal else 1000  # one line a row, for grep
    console.print(table)
