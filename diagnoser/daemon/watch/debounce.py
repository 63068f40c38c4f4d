"""Gathers what the watch sees, and writes it down once a second."""

import threading
import time
from collections import OrderedDict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Generic, TypeVar

from diagnoser.cluster.objects import Obj
from diagnoser.daemon import lanes
from diagnoser.daemon.rechecks import Rechecks
from diagnoser.daemon.watch import signs
from diagnoser.daemon.watch.journal import entry_for
from diagnoser.domain import JournalEntry, Ref, Run, utc_now
from diagnoser.settings import Settings
from diagnoser.store import Store

SETTLE = timedelta(seconds=2)
"""A fault shows in several objects, one after another; and every replica reports it."""
SPACING = timedelta(seconds=5)
CALLERS_NOTICE = timedelta(seconds=8)
"""The time that callers get to log their first errors."""
CALLERS_SPACING = timedelta(seconds=30)
SECOND_LOOK = timedelta(seconds=60)
"""Most faults have a grace of up to a minute, and nothing in the cluster changes when that runs out."""
SAME_NEWS_SECONDS = 600
MAX_ENTRIES_OF_AN_OBJECT = 10
"""In that time. A ConfigMap that some controller rewrites all day must not push all else out of the journal."""
OUT_OF_CONTACT_SECONDS = 10
"""An API server that restarts is back sooner."""
MAX_PENDING = 2000
_MAX_REMEMBERED = 50_000

T = TypeVar("T")


@dataclass
class _Pending:
    troubled: dict[Ref, None] = field(default_factory=dict)
    healed: set[Ref] = field(default_factory=set)
    namespaces: set[str] = field(default_factory=set)
    journal: dict[str, JournalEntry] = field(default_factory=dict)


class _Recent:
    """Counts how often something has come up lately, in bounded memory."""

    def __init__(self) -> None:
        self._seen: OrderedDict[Hashable, tuple[float, int]] = OrderedDict()

    def count(self, key: Hashable) -> int:
        now = time.monotonic()
        while self._seen and (
            len(self._seen) >= _MAX_REMEMBERED or now - next(iter(self._seen.values()))[0] > SAME_NEWS_SECONDS
        ):
            self._seen.popitem(last=False)
        since, count = self._seen.get(key, (now, 0))
        self._seen[key] = (since, count + 1)
        return count + 1


class _Later(Generic[T]):
    """What awaits its second look. A restart forgets it, and the next scan makes up for that."""

    def __init__(self) -> None:
        self._due: dict[T, datetime] = {}

    def add(self, items: Iterable[T]) -> None:
        self._due |= dict.fromkeys(items, utc_now() + SECOND_LOOK)

    def take_due(self) -> list[T]:
        now = utc_now()
        taken = [item for item, due in self._due.items() if due <= now]
        for item in taken:
            del self._due[item]
        return taken


class Debouncer:
    def __init__(self, settings: Settings, store: Store, rechecks: Rechecks) -> None:
        self._settings = settings
        self._store = store
        self._rechecks = rechecks
        self._lock = threading.Lock()
        self._pending = _Pending()
        self._recent = _Recent()
        self._subjects_again = _Later[Ref]()
        self._namespaces_again = _Later[str]()
        self._last_contact: float | None = None

    def on_change(self, before: Obj | None, after: Obj | None) -> None:
        """Called on the watch's threads, so it only takes note."""
        obj = after or before
        if obj is None or obj.kind == "Lease" or (subject := signs.subject_of(obj)) is None:
            return
        with self._lock:
            pending = self._pending
            entry = entry_for(before, after) if len(pending.journal) < MAX_PENDING else None
            if entry and (after is None or self._recent.count((obj.ref, "journal")) <= MAX_ENTRIES_OF_AN_OBJECT):
                pending.journal[entry[0]] = entry[1]
            if len(pending.healed) < MAX_PENDING and self._has_healed(before, after):
                pending.healed.add(subject)
            if self._is_ignored(subject.namespace):
                return
            if after and self._is_news(before, after, subject) and len(pending.troubled) < MAX_PENDING:
                pending.troubled[subject] = None
            if signs.may_break_callers(before, after):
                pending.namespaces.add(obj.namespace)

    def note_contact(self, is_in_contact: bool) -> None:
        """Once every watch has broken, a scan finds out whether the cluster is lost, rather than the next tick."""
        if is_in_contact:
            self._last_contact = time.monotonic()
        elif self._last_contact and time.monotonic() - self._last_contact > OUT_OF_CONTACT_SECONDS:
            self._queue("watch-lost", self._run(self._settings.namespaces, []), timedelta(0), CALLERS_SPACING)
            self._last_contact = None

    def flush(self) -> None:
        with self._lock:
            pending, self._pending = self._pending, _Pending()
        try:
            self._write(pending)
        except Exception:
            with self._lock:  # writing it twice does no harm
                self._pending.troubled |= pending.troubled
                self._pending.healed |= pending.healed
                self._pending.namespaces |= pending.namespaces
                self._pending.journal |= pending.journal
            raise
        self._subjects_again.add(pending.troubled)
        self._namespaces_again.add(pending.namespaces)
        self._look_again()

    def _write(self, pending: _Pending) -> None:
        if pending.journal:
            self._store.journal.add(pending.journal)
        if pending.healed:
            self._rechecks.after_recovery(pending.healed)
        if pending.troubled:
            run = self._run(self._settings.namespaces, list(pending.troubled))
            self._queue("watch", run, SETTLE, SPACING)
        if pending.namespaces:
            self._queue("watch-scan", self._run(sorted(pending.namespaces), []), CALLERS_NOTICE, CALLERS_SPACING)

    def _look_again(self) -> None:
        if due := self._subjects_again.take_due():
            explained = {ref for finding in self._store.findings.all_open() for ref in finding.involved}
            if subjects := [ref for ref in due if ref not in explained]:
                self._queue("watch-again", self._run(self._settings.namespaces, subjects), SETTLE, CALLERS_SPACING)
        if namespaces := self._namespaces_again.take_due():
            self._queue("watch-scan-again", self._run(sorted(namespaces), []), SETTLE, CALLERS_SPACING)

    def _run(self, namespaces: list[str], subjects: list[Ref]) -> Run:
        return Run(cluster=self._settings.cluster_name, trigger="watch", namespaces=namespaces, subjects=subjects)

    def _queue(self, lane: str, run: Run, wait: timedelta, spacing: timedelta) -> None:
        with self._store.database.write("queue") as session:
            lanes.merge(session, self._store.queue, lane, run, wait=wait, spacing=spacing)

    def _is_news(self, before: Obj | None, after: Obj, subject: Ref) -> bool:
        now = signs.trouble(before, after)
        if after.kind not in ("Pod", "Event"):
            return bool(now - signs.trouble(None, before) if before else now)
        # These go round and round: a crash loop waits, starts, fails and waits again.
        whose = after.get("involvedObject.uid", subject) if after.kind == "Event" else after.uid
        return 1 in [self._recent.count((whose, sign)) for sign in now]

    def _has_healed(self, before: Obj | None, after: Obj | None) -> bool:
        if not signs.may_have_healed(before, after):
            return False
        # A crash loop turns Ready at each restart.
        return after is None or after.kind != "Pod" or self._recent.count((after.uid, "healed")) == 1

    def _is_ignored(self, namespace: str) -> bool:
        return bool(namespace) and any(fnmatchcase(namespace, glob) for glob in self._settings.ignore.namespaces)
