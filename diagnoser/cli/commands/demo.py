import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from diagnoser.daemon.service import Daemon

RECORDING = Path(__file__).parents[2] / "demo" / "cluster.tar.gz"
_FIRST_SCAN_SECONDS = 30


def command(port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on.")] = 8080) -> None:
    """Run the daemon on a recording of a broken cluster. It needs no cluster and no key, and keeps nothing."""
    import tempfile

    from diagnoser.settings import Settings
    from diagnoser.web.server import serve

    with tempfile.TemporaryDirectory(prefix="diagnoser-demo-") as folder:
        # Built directly, so that nothing in the environment can point it at a real cluster, database or channel.
        own = {"cluster_name": "demo", "snapshot": RECORDING, "database_url": f"sqlite:///{folder}/demo.db"}
        settings = Settings.model_validate(own | {"log": {"level": "warning"}})
        serve(settings, "127.0.0.1", port, on_started=_show_the_way)


def _show_the_way(daemon: "Daemon", url: str) -> None:
    deadline = time.monotonic() + _FIRST_SCAN_SECONDS
    while not (daemon.store.values.sight().last_good_scan or daemon.stopping) and time.monotonic() < deadline:
        time.sleep(0.05)
    findings = daemon.store.findings.page().items
    lines = [
        "Scanned a recording of a broken cluster:",
        *(f"  {finding.severity:8}  {finding.cause} on {finding.subject}" for finding in findings),
        "",
        f"Open {url} for the proof and the fixes, or to ask a question.",
        f"The same as JSON: {url}/api/v1/findings",
        f"Metrics:          {url}/metrics",
        "Ctrl-C stops it.",
    ]
    print("\n".join(lines), flush=True)
