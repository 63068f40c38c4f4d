"""With PostgreSQL, Procrastinate shares runs among replicas: it dispatches, retries, and finds the stalled.

Each cluster has a queue, and in each replica a worker for it. A job carries only a run's id, and is written in the
run's own transaction.
"""

import asyncio
import re
import threading
import zlib
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any

from procrastinate import App, JobContext, PsycopgConnector, RetryStrategy, SyncPsycopgConnector
from procrastinate.connector import Notify
from procrastinate.exceptions import ConnectorException
from procrastinate.manager import get_channel_for_queues
from sqlalchemy.orm import Session

from diagnoser.daemon.background import Background
from diagnoser.daemon.runner import RETRY_SECONDS, Runner, Unfinished
from diagnoser.domain import utc_now
from diagnoser.store import Store
from diagnoser.store.database import DatabaseError
from diagnoser.store.queue import URGENT_TRIGGERS
from diagnoser.store.tables import RunRow

TASK = "run"
STALLED_SECONDS = 20
"""A worker that has been silent for this long is taken for dead."""
_HEARTBEAT_SECONDS = 5
_POLL_SECONDS = 1
_RESCUE_SECONDS = 3
_OVERDUE = timedelta(seconds=3)


def queue_name(cluster: str) -> str:
    """It is a part of a notification channel's name, which PostgreSQL limits to 63 bytes."""
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', cluster)[-30:]}-{zlib.crc32(cluster.encode()):08x}"


class _OneListener(PsycopgConnector):
    """Each worker would listen on a connection of its own. Here they take turns to listen for all."""

    def __init__(self, queues: Iterable[str], **pool: Any) -> None:
        super().__init__(**pool)
        self._channels = get_channel_for_queues(queues)
        self._hearers: dict[str, Notify] = {}
        self._turn = asyncio.Lock()

    async def listen_notify(self, on_notification: Notify, channels: Iterable[str]) -> None:
        self._hearers |= dict.fromkeys(channels, on_notification)
        async with self._turn:
            await super().listen_notify(self._pass_on, self._channels)

    async def _pass_on(self, *, channel: str, payload: str) -> None:
        if hearer := self._hearers.get(channel):
            await hearer(channel=channel, payload=payload)


class SharedDispatcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._deferrer = App(connector=SyncPsycopgConnector())  # borrows our connections
        self._failed: set[tuple[int | None, int]] = set()
        """Our jobs' tries that failed. Procrastinate cannot note that while the database is away."""
        store.queue.on_queued = self._defer

    def start(self, runners: Mapping[str, Runner], background: Background) -> None:
        self._thread = background.thread("workers", lambda: asyncio.run(self._serve(runners, background)))

    def drain(self, seconds: float) -> bool:
        self._stopping.set()
        if self._thread:
            self._thread.join(seconds)
        return not (self._thread and self._thread.is_alive())

    def _defer(self, session: Session, row: RunRow) -> None:
        job = self._deferrer.configure_task(
            TASK,
            connection=session.connection().connection.driver_connection,
            queue=queue_name(row.cluster),
            # A job too many waits, and then finds its run finished. One left under an earlier name holds up nothing.
            lock=f"{queue_name(row.cluster)} {row.id}",
            priority=int(row.trigger in URGENT_TRIGGERS),
            schedule_at=row.due_at if row.due_at > utc_now() else None,
        )
        try:
            job.defer(run_id=row.id)
        except ConnectorException as error:
            raise DatabaseError(f"cannot use {self._store.database.name}: a job could not be queued") from error

    async def _serve(self, runners: Mapping[str, Runner], background: Background) -> None:
        by_queue = {queue_name(name): runner for name, runner in runners.items()}
        asyncio.get_running_loop().set_default_executor(
            ThreadPoolExecutor(sum(r.workers for r in runners.values()) + 4)
        )
        while not self._stopping.is_set():
            app, store = self._app(by_queue), self._store.of(*runners)
            try:
                async with app.open_async():
                    workers = (self._work(app, queue, runner.workers) for queue, runner in by_queue.items())
                    await asyncio.gather(self._rescue_often(app, store, background), *workers)
            except Exception as error:
                background.complain(self._lost(error))
                await asyncio.sleep(1)

    def _app(self, runners: Mapping[str, Runner]) -> App:
        database = self._store.database
        arguments = database.engine.dialect.create_connect_args(database.url)[1]
        connection = {key: value for key, value in arguments.items() if key != "context"}
        # A pool that has failed to connect for long would wait minutes before its next try.
        pool = {"kwargs": connection, "min_size": 1, "max_size": 3, "timeout": 5, "reconnect_timeout": 5}
        app = App(connector=_OneListener(runners, **pool))

        @app.task(name=TASK, pass_context=True, retry=RetryStrategy(wait=RETRY_SECONDS))
        def execute(context: JobContext, run_id: str) -> None:
            try:
                runners[context.job.queue].execute(run_id)
            except Unfinished:
                self._failed.add((context.job.id, context.job.attempts))
                raise

        return app

    async def _work(self, app: App, queue: str, concurrency: int) -> None:
        """Procrastinate's worker ends when it loses the database, so it is started again."""
        while not self._stopping.is_set():
            worker = asyncio.create_task(
                app.run_worker_async(
                    queues=[queue],
                    concurrency=concurrency,
                    fetch_job_polling_interval=_POLL_SECONDS,
                    update_heartbeat_interval=_HEARTBEAT_SECONDS,
                    delete_jobs="always",
                    install_signal_handlers=False,
                )
            )
            while not (worker.done() or self._stopping.is_set()):
                await asyncio.wait([worker], timeout=0.5)
            worker.cancel()  # it finishes the jobs under way first
            with suppress(asyncio.CancelledError, Exception):  # `_rescue_often` reports a lost database
                await worker
            await self._pause(1)

    async def _rescue_often(self, app: App, store: Store, background: Background) -> None:
        while not self._stopping.is_set():
            try:
                await self._retry_stalled(app, {queue_name(name) for name in store.database.clusters})
                await self._replace_lost(app, store)
            except (ConnectorException, DatabaseError) as error:
                background.complain(self._lost(error))
            await self._pause(_RESCUE_SECONDS)

    async def _retry_stalled(self, app: App, queues: set[str]) -> None:
        jobs, failed = app.job_manager, self._failed.copy()
        stalled = list(await jobs.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS))
        if failed:
            stalled += [job for job in await jobs.list_jobs_async(status="doing") if (job.id, job.attempts) in failed]
        for job in (job for job in stalled if job.queue in queues):
            with suppress(ConnectorException):  # another replica was first
                await jobs.retry_job(job)
        self._failed -= failed

    async def _replace_lost(self, app: App, store: Store) -> None:
        """Runs come without jobs from a backup, an upgrade, or a cluster's earlier name."""
        unfinished = await asyncio.to_thread(store.queue.unfinished)
        overdue = [row for row in unfinished if row.due_at < utc_now() - _OVERDUE]
        for cluster in {row.cluster for row in overdue}:
            jobs = await app.job_manager.list_jobs_async(queue=queue_name(cluster))
            have_jobs = {job.task_kwargs["run_id"] for job in jobs}
            if lost := [row for row in overdue if row.cluster == cluster and row.id not in have_jobs]:
                await asyncio.to_thread(self._defer_anew, lost)

    def _defer_anew(self, rows: Iterable[RunRow]) -> None:
        with self._store.database.write() as session:
            for row in rows:
                self._defer(session, row)

    async def _pause(self, seconds: float) -> None:
        for _ in range(round(seconds * 4)):
            if not self._stopping.is_set():
                await asyncio.sleep(0.25)

    def _lost(self, error: Exception) -> DatabaseError:
        return DatabaseError(f"cannot use {self._store.database.name}: the workers lost it ({type(error).__name__})")
