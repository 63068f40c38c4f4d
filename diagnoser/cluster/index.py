"""One run's view of a cluster. Each kind is listed at most once; what lies outside the scope is read on first use."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cache, wraps
from inspect import unwrap
from math import inf
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from diagnoser.cluster.deadline import reading_until
from diagnoser.cluster.kinds import Kind, distinct
from diagnoser.cluster.objects import Obj
from diagnoser.cluster.reader import Listing, Reader
from diagnoser.domain import BlindSpot, Ref, Spell

P = ParamSpec("P")
T = TypeVar("T")

_PARALLEL_LISTS = 4
_NAMED_FILES = 20
_WITHHELD = "it has opted out of sharing"
# Few diagnoses need these, so they are listed only when one does.
ON_DEMAND = {
    *("Lease", "Role", "RoleBinding", "LimitRange", "ControllerRevision"),
    *("IngressClass", "PriorityClass", "RuntimeClass"),
}


class _Table:
    def __init__(self, listing: Listing) -> None:
        self.gap = listing.gap
        self.by_namespace: dict[str, dict[str, Obj]] = defaultdict(dict)
        for obj in sorted(listing.objects, key=lambda obj: (obj.namespace, obj.name)):
            self.by_namespace[obj.namespace][obj.name] = obj

    def __iter__(self) -> Iterator[Obj]:
        for objects in self.by_namespace.values():
            yield from objects.values()


class Index:
    """A kind is named as `Deployment` or, where groups share a name, as `Gateway.networking.istio.io`."""

    def __init__(self, reader: Reader, namespaces: Sequence[str] = ()) -> None:
        self.reader = reader
        self.now = reader.now()
        self.scope = tuple(dict.fromkeys(namespaces or reader.namespaces))
        """The namespaces to judge; empty for all."""
        self.is_narrowed = bool(namespaces) or reader.is_narrowed
        """Whether the scope was asked for. If not, all that is cluster-wide is to be judged too."""
        self.deadline = inf
        """On the monotonic clock. What has not been read by then is a blind spot."""
        self.spells_of: Callable[[Ref], Sequence[Spell]] | None = None
        """When an object was the subject of a finding, if whoever runs the engine remembers that."""
        self.kinds = tuple(reader.kinds())
        self.blind_spots = _unread_files(reader)
        self.derived: dict[Hashable, Any] = {}
        self._by_name = {
            name.lower(): kind
            for kind in reversed(self.kinds)  # so that a built-in kind keeps its plain name
            for name in (kind.name, kind.plural, f"{kind.name}.{kind.group}", f"{kind.plural}.{kind.group}")
        }
        self._tables: dict[tuple[Kind, str | None], _Table] = {}
        self._loading: dict[tuple[Kind, str | None], threading.Lock] = {}
        self._inferred: dict[Ref, Obj] = {}
        self._shows: Callable[[str], bool] | None = None

    def withhold_unless(self, shows: Callable[[str], bool]) -> None:
        """From now on, other namespaces are as if they could not be read. Call it before anything is."""
        self._shows = cache(shows)

    def is_withheld(self, namespace: str) -> bool:
        return self._shows is not None and not self._shows(namespace)

    def load(self) -> None:
        """Reads the scope ahead of need, in parallel."""
        wanted = [(k, namespace) for k in self.kinds if k.name not in ON_DEMAND for namespace in self._parts(k)]
        with ThreadPoolExecutor(_PARALLEL_LISTS, thread_name_prefix="list") as pool:
            list(pool.map(lambda part: self._table(*part), wanted))

    def kind(self, name: str) -> Kind | None:
        return self._by_name.get(name.lower())

    def all(self, kind: str, namespace: str | None = None) -> list[Obj]:
        """The objects of a kind in one namespace, or in the whole scope."""
        if not (known := self.kind(kind)):
            return []
        if namespace is None or not known.namespaced:
            return [obj for part in self._parts(known) for obj in self._table(known, part)]
        return list(self._table(known, namespace).by_namespace.get(namespace, {}).values())

    def everywhere(self, kind: str) -> list[Obj]:
        """The objects of a kind in all namespaces, whatever the scope. Costly: for when a lead points elsewhere."""
        known = self.kind(kind)
        objects = list(self._table(known, None)) if known else []
        return objects or self.all(kind)

    def get(self, kind: str, namespace: str, name: str) -> Obj | None:
        if not (known := self.kind(kind)):
            return None
        return self._table(known, namespace).by_namespace.get(namespace if known.namespaced else "", {}).get(name)

    def find(self, ref: Ref) -> Obj | None:
        kind = f"{ref.kind}.{ref.group}" if ref.group else ref.kind
        return self.get(kind, ref.namespace, ref.name) or self._inferred.get(ref)

    def gap(self, kind: str, namespace: str | None = None) -> str | None:
        """Why the objects of a kind may be incomplete; None if they were read in full."""
        if not (known := self.kind(kind)):
            return "no such kind is known"
        if namespace and known.namespaced and self.is_withheld(namespace):
            return _WITHHELD
        parts = self._parts(known) if namespace is None else [namespace]
        return next(filter(None, (self._table(known, part).gap for part in parts)), None)

    def is_absent(self, kind: str, namespace: str, name: str) -> bool:
        """Whether the object is known not to exist. One that is hidden is not absent."""
        return self.get(kind, namespace, name) is None and self.gap(kind, namespace) is None

    def infer(self, ref: Ref, uid: str = "") -> Obj:
        """Stands in for an object that cannot be read, but that others show to exist, such as a pod's owner."""
        metadata = {"name": ref.name, "namespace": ref.namespace, "uid": uid}
        return self._inferred.setdefault(ref, Obj(ref.kind, ref.group, {"metadata": metadata}))

    def loaded(self) -> Iterator[Obj]:
        for table in list(self._tables.values()):
            yield from table

    def as_read(self, kind: Kind, namespace: str | None) -> Listing | None:
        """Reads nothing: None unless it has been read."""
        table = self._tables.get((kind, namespace)) or self._tables.get((kind, None))
        if table is None:
            return None
        return Listing(list(table.by_namespace.get(namespace, {}).values() if namespace else table), table.gap)

    def in_scope(self, namespace: str) -> bool:
        return not self.scope or namespace in self.scope

    def age(self, moment: datetime | None) -> float:
        """Seconds since then. What has no time counts as long ago."""
        return (self.now - moment).total_seconds() if moment else inf

    def note_blind_spot(self, spot: BlindSpot) -> None:
        if not any((seen.what, seen.namespace) == (spot.what, spot.namespace) for seen in self.blind_spots):
            self.blind_spots.append(spot)

    def _shown(self, listing: Listing) -> Listing:
        if self._shows is None:
            return listing
        shown = [obj for obj in listing.objects if not (obj.namespace and self.is_withheld(obj.namespace))]
        if len(shown) < len(listing.objects):
            self.note_blind_spot(BlindSpot(what="a namespace", why=_WITHHELD))
        return listing._replace(objects=shown)

    def _parts(self, kind: Kind) -> Sequence[str | None]:
        return self.scope if self.scope and kind.namespaced else (None,)

    def _table(self, kind: Kind, namespace: str | None) -> _Table:
        key = (kind, namespace if self.scope and kind.namespaced else None)
        if key not in self._tables:
            with self._loading.setdefault(key, threading.Lock()):
                if key not in self._tables:
                    with reading_until(self.deadline):
                        self._tables[key] = table = _Table(self._shown(self.reader.list(*key)))
                    # A glance beyond the scope that finds nothing leaves the scope itself fully seen.
                    if table.gap and key[1] in self._parts(kind):
                        what = distinct(kind.name, kind.group)
                        self.note_blind_spot(BlindSpot(what=what, why=table.gap, namespace=key[1] or ""))
        return self._tables[key]


def _unread_files(reader: Reader) -> list[BlindSpot]:
    spots = [BlindSpot(what=f"file {name}", why=why) for name, why in sorted(reader.unread_files.items())]
    if len(spots) > _NAMED_FILES:
        spots[_NAMED_FILES:] = [BlindSpot(what=f"{len(spots) - _NAMED_FILES} more of the files", why="damaged")]
    return spots


def derived(function: Callable[Concatenate[Index, P], T]) -> Callable[Concatenate[Index, P], T]:
    """Computes a function of the index once per run. Callers must not change what it returns."""

    @wraps(function)
    def once(index: Index, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (function, args, *kwargs.items())
        if key not in index.derived:
            index.derived[key] = function(index, *args, **kwargs)
        return cast("T", index.derived[key])

    return once


def derived_so_far(index: Index, function: Callable[Concatenate[Index, P], T]) -> dict[tuple[Any, ...], T]:
    """What a `derived` function has returned, by its positional arguments."""
    plain = unwrap(function)
    return {key[1]: value for key, value in index.derived.copy().items() if isinstance(key, tuple) and key[0] is plain}
