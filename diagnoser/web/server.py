"""Runs the daemon behind its HTTP server, until a signal or the death of a worker stops both."""

import gc
import logging
import os
import resource
import signal
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from datetime import timedelta
from types import FrameType

import uvicorn

from diagnoser.cluster.connect import connect
from diagnoser.cluster.reader import Reader
from diagnoser.daemon import identity
from diagnoser.daemon.fleet import connect_all
from diagnoser.daemon.heaps import share_heaps
from diagnoser.daemon.logs import configure_logs
from diagnoser.daemon.service import Daemon, refuse_unworkable
from diagnoser.engine.loop import diagnose
from diagnoser.errors import ClusterError, DiagnoserError, UsageError
from diagnoser.settings import Settings
from diagnoser.store import Store
from diagnoser.store.database import DatabaseError, database_url
from diagnoser.store.fitness import check_fitness
from diagnoser.web.app import create_app

# A transaction needs the interpreter back after each of its dozens of system calls, and holds its lock meanwhile. At
# Python's default of 5 ms a turn, one beside a scan would keep the webhooks waiting.
_SWITCH_SECONDS = 0.0005
_CLOSE_REQUESTS_SECONDS = 5
_LISTENER = "_DIAGNOSER_LISTENER"

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, daemon: Daemon, load: Callable[[], Settings] | None) -> None:
        super().__init__(config)
        self.reloading = False
        self._daemon = daemon
        self._load = load
        self._had_terminal = sys.stderr.isatty()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.reloading = False
        self._daemon.stopping = True  # ends the event streams, which the server would wait for
        super().handle_exit(sig, frame)

    def handle_hangup(self, sig: int, frame: FrameType | None) -> None:
        if self._load is None or (self._had_terminal and not sys.stderr.isatty()):
            self.handle_exit(signal.SIGTERM, frame)
        else:
            threading.Thread(target=self._reload, args=[self._load], name="reload", daemon=True).start()

    def _reload(self, load: Callable[[], Settings]) -> None:
        try:
            settings = load()
            refuse_unworkable(settings)
            connect_all(settings)
            check_fitness(database_url(settings))
            _refuse_another_cluster(settings)
        except DiagnoserError as error:
            log.error("The settings were not reloaded, and the old ones hold: %s", error)
            return
        if not self.should_exit:
            self.reloading = self.should_exit = self._daemon.stopping = True


def serve(
    settings: Settings,
    host: str,
    port: int,
    *,
    load: Callable[[], Settings] | None = None,
    on_started: Callable[[Daemon, str], None] = lambda daemon, url: None,
) -> None:
    """On SIGHUP it starts afresh, if `load` then gives sound settings; with no `load` it stops."""
    inherited = os.environ.pop(_LISTENER, None)
    listener = socket.socket(fileno=int(inherited)) if inherited else _listen(host, port)
    listener.set_inheritable(False)
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    share_heaps()
    readers = connect_all(settings)
    daemon = Daemon(settings, diagnose, readers, fork=True)
    configure_logs(daemon.redact, settings.log)
    _refuse_another_cluster(settings, readers)
    app = create_app(daemon, host)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,  # the peer's own address is what a trusted proxy is known by
        ws="none",
        timeout_graceful_shutdown=_CLOSE_REQUESTS_SECONDS,
    )
    server = _Server(config, daemon, load)
    for number in (signal.SIGTERM, signal.SIGINT):  # uvicorn raises the signal again once it has stopped
        signal.signal(number, server.handle_exit)
    _allow_all_open_files()
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # the collector never again walks what the imports made, so the processes keep sharing it
    os.register_at_fork(after_in_child=listener.close)
    try:
        daemon.start()
        signal.signal(signal.SIGHUP, server.handle_hangup)  # only now: it starts a thread
        log.info("Listening on %s, with %s.", url, daemon.store.database.name)
        if app.state.auth.required and settings.auth.token is None:
            log.info("`diagnoser token` prints the token.")
        on_started(daemon, url)
        server.run([listener.dup()])
    finally:
        log.info("Reloading the settings." if server.reloading else "Stopping.")
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait
        if not server.reloading:
            listener.close()
        ended_well = daemon.stop()
    if server.reloading:
        _start_afresh(listener)
    if not ended_well:
        sys.exit(1)


def _start_afresh(listener: socket.socket) -> None:
    """As the same process, with the port still open: requests wait meanwhile, and none is refused."""
    listener.set_inheritable(True)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a handler would not last
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {_LISTENER: str(listener.fileno())})


def _refuse_another_cluster(settings: Settings, readers: Mapping[str, Reader] | None = None) -> None:
    """A cluster that does not answer at once is left to the runs, each of which asks again. So is one of a fleet."""
    if settings.clusters:
        return
    hasty = settings.model_copy(update={"api": settings.api.model_copy(update={"timeout": timedelta(seconds=3)})})
    with closing(Store(settings).of(settings.cluster_name).database) as database:
        try:
            if identity.is_bound(database):
                # The daemon's own live reader must open no connection before the fork.
                reader = readers[settings.cluster_name] if readers and settings.snapshot else connect(hasty)
                identity.confirm(database, reader, settings)
        except identity.AnotherCluster:
            raise
        except (ClusterError, DatabaseError):
            return


def _allow_all_open_files() -> None:
    """Each watched kind of each cluster holds a connection, and the usual soft limit is 1,024."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError, OSError):  # a system may refuse its own "unlimited"
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024, dualstack_ipv6=host == "::")
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot listen on {host}:{port}: {error}. Choose another --host or --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits 40 ms behind its head
    return listener
