"""The route for what changed."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from functools import partial
from typing import Annotated, TypeVar

from fastapi import APIRouter, HTTPException, Query
from pydantic import WithJsonSchema

from diagnoser.cluster.reader import Reader
from diagnoser.daemon.remembered import UNREAD, remembered
from diagnoser.daemon.service import Daemon
from diagnoser.domain import BlindSpot
from diagnoser.engine.changes import Changes, all_changes, context_of, page_of
from diagnoser.errors import DiagnoserError
from diagnoser.settings.base import Duration

T = TypeVar("T")
Since = Annotated[Duration, WithJsonSchema({"type": "string", "examples": ["30m", "4h", "7d"]})]
Namespace = Annotated[str, Query(pattern=r"^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)?$")]

FLEET_SECONDS = 5
"""In a list of all clusters, one that takes longer gives only its journal."""
_AT_ONCE = 16


def changes_of(
    daemon: Daemon, since: timedelta, namespace: str, cluster: str | None, limit: int, cursor: str | None
) -> Changes:
    members = daemon.fleet.members
    if cluster and cluster not in members:
        raise HTTPException(404, "there is no such cluster")
    read = partial(_read, daemon, since, namespace)
    if cluster or len(members) == 1:
        name = cluster or next(iter(members))
        own = daemon.clusters.get(name)
        return page_of([read(name, own.reader if own else None)], limit, cursor)
    scopes = {name: member.profile.namespaces for name, member in members.items()}
    names = [name for name, scope in scopes.items() if not (namespace and scope) or namespace in scope] or [*members]
    live = within_time(
        lambda name: read(name, daemon.clusters[name].reader), [n for n in names if n in daemon.clusters]
    )
    return page_of([live.get(name) or read(name, None) for name in names], limit, cursor)


def within_time(read: Callable[[str], T], clusters: Sequence[str]) -> dict[str, T]:
    """Reads clusters side by side, and leaves out those that fail or are late."""
    pool = ThreadPoolExecutor(_AT_ONCE, thread_name_prefix="fleet")
    futures = {name: pool.submit(read, name) for name in clusters}
    done, _ = wait(futures.values(), FLEET_SECONDS)
    pool.shutdown(wait=False, cancel_futures=True)
    failed = {future for future in done if isinstance(future.exception(), DiagnoserError)}
    return {name: future.result() for name, future in futures.items() if future in done - failed}


def _read(daemon: Daemon, since: timedelta, namespace: str, name: str, reader: Reader | None) -> Changes:
    store, profile = daemon.store.of(name), daemon.fleet.members[name].profile
    settings = daemon.fleet.settings_of(name)
    context = context_of(
        reader or remembered(store.database), settings, [namespace] if namespace else [], store.journal
    )
    changes = all_changes(context, since)
    changes.journal = profile.keeps_journal
    if reader is None:
        changes.blind_spots = [BlindSpot(what=f"cluster {name}", why=f"{UNREAD} now, so only its journal is shown")]
    elif not daemon.fleet.is_lone:
        changes.blind_spots = [each.model_copy(update={"why": f"{each.why} ({name})"}) for each in changes.blind_spots]
    return changes


def change_routes(daemon: Daemon) -> APIRouter:
    router = APIRouter(tags=["changes"])

    @router.get("/changes")
    def list_changes(
        since: Since | None = None,
        namespace: Namespace = "",
        cluster: Annotated[str | None, Query(max_length=300)] = None,
        cursor: Annotated[str | None, Query(max_length=12)] = None,
        limit: Annotated[int, Query(ge=1, le=500)] = 200,
    ) -> Changes:
        """Rollouts, edits with their old and new values, scalings and deletions, newest first. By default, of 1h."""
        return changes_of(daemon, since or timedelta(hours=1), namespace, cluster, limit, cursor)

    return router
