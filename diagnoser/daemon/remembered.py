"""Stands in for a cluster that this daemon cannot read: another daemon's, or one that is down.

All that is known of it here is which namespaces may be shared. Any other counts as opted out.
"""

import json
from collections.abc import Sequence
from datetime import datetime

from diagnoser.cluster.index import Index
from diagnoser.cluster.kinds import Kind
from diagnoser.cluster.reader import Listing, Reader
from diagnoser.cluster.snapshot import SnapshotReader
from diagnoser.domain import utc_now
from diagnoser.settings import Settings
from diagnoser.store import values
from diagnoser.store.database import Database
from diagnoser.tools.privacy import Privacy

UNREAD = "this daemon cannot read the cluster"
_KEY = "shared_namespaces"


def note_shared_namespaces(database: Database, reader: Reader, settings: Settings) -> None:
    index = Index(reader, settings.namespaces)
    privacy, names = Privacy(index, settings.privacy), {*settings.namespaces, *(n.name for n in index.all("Namespace"))}
    if not privacy.gap and not names:  # files that hold no Namespaces
        names = {pod.namespace for pod in index.all("Pod")}
    shared = json.dumps({name: privacy.allows_sharing(name) for name in sorted(names)})
    with database.read() as session:
        if values.get(session, _KEY) == shared:
            return
    with database.write("values") as session:
        values.put(session, _KEY, shared)


class _Remembered(SnapshotReader):
    def now(self) -> datetime:
        return utc_now()

    def list(self, kind: Kind, namespace: str | None) -> Listing:
        return Listing(super().list(kind, namespace).objects, UNREAD)


def remembered(database: Database) -> Reader:
    """`database` is confined to the cluster."""
    with database.read() as session:
        shared: dict[str, bool] = json.loads(values.get(session, _KEY) or "{}")
    namespaces: Sequence[dict[str, object]] = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"diagnoser/share": str(may)}}}
        for name, may in shared.items()
    ]
    return _Remembered.from_objects(namespaces)
