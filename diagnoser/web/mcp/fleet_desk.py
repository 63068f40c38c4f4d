"""A daemon's desk: one for each cluster, and lists that span them. Each cluster's own opt-outs guard its part."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Literal

from diagnoser.daemon.remembered import UNREAD, remembered
from diagnoser.daemon.service import Daemon
from diagnoser.errors import UsageError
from diagnoser.web.changes import within_time
from diagnoser.web.clusters import overview
from diagnoser.web.mcp.desk import Desk, Json


class FleetDesk:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._desks = {name: Desk(own.reader, own.settings, own.store) for name, own in daemon.clusters.items()}
        self.redact = daemon.redact

    def at(self, cluster: str, *, stored: bool = False) -> Desk:
        """With `stored`, one that can only tell what the database holds will do."""
        name = self._daemon.fleet.choose(cluster)[0]
        if name in self._desks and not (stored and self._daemon.store.of(name).values.sight().outage):
            return self._desks[name]
        if not stored:
            raise UsageError(f"{UNREAD} {name}, and has only its findings, incidents and journal; ask its own daemon")
        return self._from_memory(name)

    def clusters(self) -> Json:
        fields = {"name", "state", "why", "incidents"}
        return {"items": [each.status.model_dump(mode="json", include=fields) for each in overview(self._daemon)]}

    def findings(self, namespace: str, state: Literal["open", "resolved", "all"], limit: int, owner: str) -> Json:
        if self._daemon.fleet.is_lone:
            return self.at("", stored=True).findings(namespace, state, limit, owner)
        page = self._daemon.store.findings.page(state=state, namespace=namespace, owner=owner, limit=limit)
        items = self._gather((e.cluster for e in page.items), lambda d: d.findings(namespace, state, limit, owner))
        return self._in_order(items, "fingerprint", [each.fingerprint for each in page.items], bool(page.next))

    def incidents(self, namespace: str, state: Literal["open", "all"], limit: int, owner: str) -> Json:
        if self._daemon.fleet.is_lone:
            return self.at("", stored=True).incidents(namespace, state, limit, owner)
        page = self._daemon.store.incidents.page(state=state, namespace=namespace, owner=owner, limit=limit)
        items = self._gather((e.cluster for e in page.items), lambda d: d.incidents(namespace, state, limit, owner))
        return self._in_order(items, "id", [each.id for each in page.items], bool(page.next))

    def changes(self, since: timedelta, namespace: str, limit: int) -> Json:
        if self._daemon.fleet.is_lone:
            return self.at("").changes(since, namespace, limit)
        items = self._gather(self._daemon.fleet.members, lambda desk: desk.changes(since, namespace, limit))
        items.sort(key=lambda each: each["at"], reverse=True)
        return {"items": items[:limit], "more": len(items) > limit, "unseen": self._unseen()}

    def _gather(self, clusters: Iterable[str], ask: Callable[[Desk], Json]) -> list[Json]:
        def items_of(desk: Desk) -> list[Json]:
            with suppress(UsageError):  # it has no such namespace, or that has opted out
                return list(ask(desk)["items"])
            return []

        names = list(dict.fromkeys(clusters))
        live = within_time(lambda name: items_of(self.at(name, stored=True)), names)
        return [item for name in names for item in (live[name] if name in live else items_of(self._from_memory(name)))]

    def _in_order(self, items: list[Json], key: str, order: Sequence[str], more: bool) -> Json:
        shared = {each[key]: each for each in items}
        return {"items": [shared[each] for each in order if each in shared], "more": more, "unseen": self._unseen()}

    def _unseen(self) -> list[str]:
        """A short list says nothing of these."""
        return [each.status.name for each in overview(self._daemon) if each.status.state == "unseen"]

    def _from_memory(self, name: str) -> Desk:
        store = self._daemon.store.of(name)
        return Desk(remembered(store.database), self._daemon.fleet.settings_of(name), store)
