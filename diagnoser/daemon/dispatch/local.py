"""With SQLite there is one daemon. Any unfinished run that it is not working on waits, and so survives a restart."""

import fcntl
import multiprocessing
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from multiprocessing.synchronize import Semaphore
from pathlib import Path
from typing import IO

from sqlalchemy import event
from sqlalchemy.orm import Session

from diagnoser.daemon.background import Background
from diagnoser.daemon.fleet import Cluster
from diagnoser.daemon.runner import RETRY_SECONDS, Runner, Unfinished
from diagnoser.domain import utc_now
from diagnoser.errors import UsageError
from diagnoser.store import Store
from diagnoser.store.database import DatabaseError
from diagnoser.store.queue import Queue
from diagnoser.store.tables import RunRow

_IDLE_SECONDS = 2.0


class LocalDispatcher:
    def __init__(self, store: Store, shares: Sequence[Sequence[Cluster]]) -> None:
        self._store = store
        self._lock_file = _be_only_daemon(store.database.name, Path(f"{store.database.file}.lock"))
        self._bells: dict[str, Semaphore] = {}  # one for each process, since runs are queued in any
        for share in shares:
            self._bells |= dict.fromkeys(
                (each.name for each in share), multiprocessing.get_context("fork").Semaphore(0)
            )
        self._under_way: dict[str, tuple[str, threading.Thread]] = {}
        self._starting = threading.Lock()
        self._stopping = threading.Event()
        store.queue.on_queued = self._ring_after_commit

    def start(self, runners: Mapping[str, Runner], background: Background) -> None:
        background.thread("dispatch", partial(self._dispatch, runners, background))

    def drain(self, seconds: float) -> bool:
        with self._starting:
            self._stopping.set()
        deadline = time.monotonic() + seconds
        for _, thread in self._under_way.copy().values():
            thread.join(max(deadline - time.monotonic(), 0))
        if self._under_way:
            return False
        self._lock_file.close()
        return True

    def _ring_after_commit(self, session: Session, row: RunRow) -> None:
        if bell := self._bells.get(row.cluster):
            event.listen(session, "after_commit", lambda _: bell.release())

    def _dispatch(self, runners: Mapping[str, Runner], background: Background) -> None:
        queue, bell = self._store.of(*runners).queue, self._bells[next(iter(runners))]
        while not self._stopping.is_set():
            pause = _IDLE_SECONDS
            try:
                pause = self._start_due(queue, runners)
            except DatabaseError as error:
                background.complain(error)
            bell.acquire(timeout=pause)
            while bell.acquire(block=False):
                pass

    def _start_due(self, queue: Queue, runners: Mapping[str, Runner]) -> float:
        """Returns how long there will be nothing to do."""
        under_way = self._under_way.copy()
        busy = Counter(cluster for cluster, _ in under_way.values())
        waiting, now = [row for row in queue.unfinished() if row.id not in under_way], utc_now()
        for row in (row for row in waiting if row.due_at <= now):
            runner = runners[row.cluster]
            with self._starting:
                if busy[row.cluster] < runner.workers and not self._stopping.is_set():
                    busy[row.cluster] += 1
                    thread = threading.Thread(target=self._work, args=(runner, row), name="run", daemon=True)
                    self._under_way[row.id] = row.cluster, thread
                    thread.start()
        return min([_IDLE_SECONDS, *((row.due_at - now).total_seconds() for row in waiting if row.due_at > now)])

    def _work(self, runner: Runner, row: RunRow) -> None:
        try:
            runner.execute(row.id)
        except Unfinished:
            self._stopping.wait(RETRY_SECONDS)
        finally:
            del self._under_way[row.id]
            self._bells[row.cluster].release()


def _be_only_daemon(database: str, path: Path) -> IO[bytes]:
    """The kernel drops the lock when the process ends, however it ends."""
    try:
        file = path.open("ab")
    except OSError as error:
        raise DatabaseError(f"cannot use {database}: {error.strerror}: {path}") from error
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise UsageError(f"another daemon is using {database}. Several replicas need PostgreSQL.") from None
    return file
