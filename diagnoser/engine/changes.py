"""The timeline of changes as a command, a route and a page ask for it: outside any run."""

import time
from collections.abc import Sequence
from datetime import datetime, timedelta
from heapq import merge

from pydantic import BaseModel

from diagnoser.cluster.index import Index
from diagnoser.cluster.reader import Reader
from diagnoser.domain import BlindSpot
from diagnoser.errors import UsageError
from diagnoser.settings import Settings
from diagnoser.tools.base import Context, Journal
from diagnoser.tools.kubernetes.timeline import ChangeRecord, timeline
from diagnoser.tools.privacy import Privacy


class ListedChange(ChangeRecord):
    cluster: str = "default"


class Changes(BaseModel):
    items: list[ListedChange]
    """Newest first."""
    next: str | None = None
    """The `cursor` of the next page; null on the last."""
    since: datetime
    journal: bool
    """Whether a daemon's watch added what Kubernetes forgets: deletions, and the old values of edits."""
    blind_spots: list[BlindSpot] = []


def context_of(reader: Reader, settings: Settings, namespaces: Sequence[str], journal: Journal | None) -> Context:
    """For a look at the cluster that judges nothing. It reads only the kinds that are asked for."""
    if settings.namespaces and not set(namespaces) <= set(settings.namespaces):
        raise UsageError(f"only the namespaces {', '.join(settings.namespaces)} are diagnosed")
    index = Index(reader, namespaces or settings.namespaces)
    index.deadline = time.monotonic() + settings.limits.run_timeout.total_seconds()
    return Context(index, settings, Privacy(index, settings.privacy), journal)


def recent_changes(context: Context, reach: timedelta, limit: int, cursor: str | None = None) -> Changes:
    return page_of([all_changes(context, reach)], limit, cursor)


def all_changes(context: Context, reach: timedelta) -> Changes:
    index, settings = context.index, context.settings
    records = timeline(context, None, index.now - reach)
    redact = index.reader.redactor.text
    return Changes(
        items=[
            ListedChange(**dict(each) | {"summary": redact(each.summary)}, cluster=settings.cluster_name)
            for each in records
        ],
        since=index.now - reach,
        journal=context.journal is not None and settings.watch and not settings.snapshot,
        blind_spots=index.blind_spots,
    )


def page_of(clusters: Sequence[Changes], limit: int, cursor: str | None) -> Changes:
    """One timeline, of one cluster or several."""
    if cursor and not (cursor.isascii() and cursor.isdecimal()):
        raise UsageError("cursor should be the `next` of an earlier page")
    start = int(cursor or 0)
    items = list(merge(*(each.items for each in clusters), key=lambda change: change.at, reverse=True))
    return Changes(
        items=items[start : start + limit],
        next=str(start + limit) if len(items) > start + limit else None,
        since=min(each.since for each in clusters),
        journal=all(each.journal for each in clusters),
        blind_spots=[spot for each in clusters for spot in each.blind_spots],
    )
