"""Hands queued runs to workers: this daemon's own threads with SQLite, Procrastinate with PostgreSQL.

Either way each cluster has `workers` places of its own, so one that hangs takes none from another.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

from diagnoser.daemon.background import Background
from diagnoser.daemon.fleet import Cluster
from diagnoser.daemon.runner import Runner
from diagnoser.store import Store


class Dispatcher(Protocol):
    def start(self, runners: Mapping[str, Runner], background: Background) -> None:
        """In the process that works these clusters."""

    def drain(self, seconds: float) -> bool:
        """Starts no more runs, and waits for those under way. False if some are still going."""


def dispatcher_for(store: Store, shares: Sequence[Sequence[Cluster]]) -> Dispatcher:
    """`shares` are the clusters of each process."""
    if store.database.file:
        from diagnoser.daemon.dispatch.local import LocalDispatcher

        return LocalDispatcher(store, shares)

    from diagnoser.daemon.dispatch.shared import SharedDispatcher

    return SharedDispatcher(store)
