"""Knows the cluster by what it is rather than by its name, so that one cluster never resolves another's findings."""

import hashlib
import logging
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel
from sqlalchemy.orm import Session

from diagnoser.cluster.kinds import BUILT_IN
from diagnoser.cluster.objects import Obj
from diagnoser.cluster.reader import Reader
from diagnoser.errors import ClusterError
from diagnoser.settings import Settings
from diagnoser.store import clusters, values
from diagnoser.store.database import Database

_KEY = "cluster_identity"
_MOST_NAMESPACES = 5
_KINDS = {kind.name: kind for kind in BUILT_IN}

log = logging.getLogger(__name__)


class AnotherCluster(ClusterError):
    exit_status = 2


class Identity(BaseModel):
    uid: str | None
    """That of `kube-system`, which lasts as long as the cluster. It decides, where it can be read."""
    marks: dict[str, str]
    """What a narrower role can read. Any one may be made anew, so only all of them together tell of another cluster."""
    recorded: bool
    """It is a snapshot."""

    @property
    def name(self) -> str:
        return (self.uid or hashlib.sha256(repr(sorted(self.marks.items())).encode()).hexdigest())[:8]

    def is_same(self, other: Self) -> bool:
        if self.uid and other.uid:
            return self.uid == other.uid
        if self.recorded or other.recorded:
            return self.recorded == other.recorded
        shared = self.marks.keys() & other.marks.keys()
        return not shared or any(self.marks[key] == other.marks[key] for key in shared)

    def is_surely(self, other: Self) -> bool:
        """`is_same` gives the benefit of the doubt."""
        if self.recorded or other.recorded:
            return self == other and bool(self.marks)
        return self.is_same(other) and bool(self.marks.items() & other.marks.items() or (self.uid and other.uid))


def is_bound(database: Database) -> bool:
    with database.read() as session:
        return values.get(session, _KEY) is not None


def confirm(database: Database, reader: Reader, settings: Settings) -> None:
    """Raises AnotherCluster unless the name is this cluster's. A name belongs to the first cluster that it meets."""
    seen = _identity(reader, settings)
    with database.read() as session:
        known = values.get_model(session, _KEY, Identity)
    if known is None:
        _inherit(database.of(), settings, seen)
    elif known.is_same(seen):
        seen = Identity(uid=seen.uid or known.uid, marks=known.marks | seen.marks, recorded=known.recorded)
    else:
        _refuse_unless_replaced(database, known, settings)
    if seen != known:
        with database.write("values") as session:
            values.put(session, _KEY, seen.model_dump_json())


def known_clusters(database: Database) -> dict[str, Identity]:
    with database.read() as session:
        return values.of_each(session, _KEY, Identity)


def compare(database: Database, known: Identity, reader: Reader, settings: Settings) -> None:
    """Raises where `confirm` would, and writes nothing."""
    if not known.is_same(_identity(reader, settings)):
        _refuse_unless_replaced(database, known, settings)


def _refuse_unless_replaced(database: Database, known: Identity, settings: Settings) -> None:
    if settings.replaces_cluster != f"cluster-{known.name}":
        raise AnotherCluster(
            f"{database.name} holds the history of another cluster under the name {settings.cluster_name}. Give this "
            "one a cluster_name of its own; or, if it has taken the other's place, set "
            f"replaces_cluster: cluster-{known.name}"
        )


def _inherit(database: Database, settings: Settings, seen: Identity) -> None:
    """A cluster that has been renamed keeps its history."""
    name = settings.cluster_name
    with database.read() as session:
        old = _earlier_name(session, settings, seen, has_one_daemon=bool(database.file))
    if old:
        with database.of(old, name).write("findings", "notices", "queue", "values") as session:
            if old in clusters.members(session):  # else another run was first
                clusters.rename(session, old, name)
                log.info("The cluster %s was %s, and takes over its history.", name, old)


def _earlier_name(session: Session, settings: Settings, seen: Identity, *, has_one_daemon: bool) -> str | None:
    members, identities = clusters.members(session), values.of_each(session, _KEY, Identity)
    if settings.cluster_name in identities or (ours := members.pop(settings.cluster_name, None)) is None:
        return None
    for old, member in members.items():
        # One daemon tends all its clusters at once.
        is_left = member.tended_at != ours.tended_at if has_one_daemon else not member.is_tended
        is_upgraded = member.tended_at is None
        if known := identities.get(old):
            is_it = known.is_surely(seen) and (is_upgraded or member.profile.namespaces == settings.namespaces)
        else:  # nothing proves it, but this daemon's own file was of one cluster, and it still works only one
            is_it = has_one_daemon and is_upgraded and len(members) == 1
        if is_left and is_it:
            return old
    return None


def _identity(reader: Reader, settings: Settings) -> Identity:
    def listed(kind: str, namespace: str | None = None) -> Sequence[Obj]:
        return reader.list(_KINDS[kind], namespace).objects

    namespaces = {each.name: each.uid for each in listed("Namespace") if each.uid}
    marks = {f"namespace/{name}": namespaces[name] for name in sorted(namespaces)[:_MOST_NAMESPACES]}
    uid = namespaces.get("kube-system")
    for namespace in sorted(settings.namespaces)[: 0 if uid else _MOST_NAMESPACES] or ([] if namespaces else [""]):
        for each in listed("ConfigMap", namespace or None):
            if each.name == "kube-root-ca.crt":  # the cluster puts one in every namespace
                marks[f"root-ca/{each.namespace}"] = each.uid
                marks["authority"] = hashlib.sha256(str(each.data.get("data")).encode()).hexdigest()
                break
    return Identity(uid=uid, marks=marks, recorded=settings.snapshot is not None)
