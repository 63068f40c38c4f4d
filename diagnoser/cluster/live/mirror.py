"""Keeps one kind current in memory: lists it, then follows its changes."""

import logging
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import orjson
from urllib3 import BaseHTTPResponse

from diagnoser.cluster.intake import admit_object
from diagnoser.cluster.kinds import Kind
from diagnoser.cluster.live.api import JSON, RequestError
from diagnoser.cluster.live.lists import api_version, collection_path, list_all
from diagnoser.cluster.live.reader import LiveReader
from diagnoser.cluster.objects import Obj, dig
from diagnoser.errors import DiagnoserError

OnChange = Callable[[Obj | None, Obj | None], None]

FIRST_PAUSE = 0.5
LONGEST_PAUSE = 10.0
CLOSED_PAUSE = 120.0
"""For a kind that is forbidden or not served."""
_WATCH_SECONDS = (240, 420)  # spread, so that the watches do not all reconnect at once

logger = logging.getLogger(__name__)


class Mirror:
    def __init__(
        self,
        live: LiveReader,
        kind: Kind,
        namespace: str | None,
        on_change: OnChange,
        list_slots: threading.Semaphore,
        after_seconds: float,
    ) -> None:
        self.current = False
        """Whether changes are arriving as they happen."""
        self.settled = threading.Event()
        """Set once the first attempt has either worked or been refused."""
        self.thread = threading.Thread(target=self._run, args=[after_seconds], name=f"watch-{kind.plural}", daemon=True)
        self._live, self._kind, self._namespace = live, kind, namespace
        self._on_change = on_change
        self._list_slots = list_slots
        self._objects: dict[tuple[str, str], Obj] = {}
        self._has_listed = False
        self._version = ""  # empty when a list is due
        self._response: BaseHTTPResponse | None = None
        self._stopping = threading.Event()

    def objects(self, namespace: str | None) -> list[Obj]:
        return [obj for obj in self._objects.copy().values() if not namespace or obj.namespace == namespace]

    def stop(self) -> None:
        self._stopping.set()
        if response := self._response:
            with suppress(OSError, ValueError, RuntimeError):  # it has just ended by itself
                response.shutdown()

    def _run(self, after_seconds: float) -> None:
        pause = FIRST_PAUSE
        self._stopping.wait(after_seconds)
        try:
            while not self._stopping.is_set():
                started = time.monotonic()
                try:
                    if not self._version:
                        self._list()
                    self._follow()
                except (RequestError, DiagnoserError) as error:
                    self.current = False
                    logger.debug("The watch of %s broke: %s", self._kind.plural, error)
                    status = error.status if isinstance(error, RequestError) else 0
                    if status in (400, 403, 404, 405, 410, 504):  # 504: the server is behind our version
                        self._version = ""
                    if status in (403, 404, 405):
                        self.settled.set()
                        self._stopping.wait(CLOSED_PAUSE)
                if time.monotonic() - started > LONGEST_PAUSE:
                    pause = FIRST_PAUSE
                    if self.current:  # it ran its time, and goes straight on
                        continue
                self.current = False
                self._stopping.wait(pause * random.uniform(0.5, 1))
                pause = min(pause * 2, LONGEST_PAUSE)
        finally:
            self.current = False

    def _list(self) -> None:
        with self._list_slots:
            if self._stopping.is_set():
                return
            listed = list_all(self._live.api, self._live.redactor, self._kind, self._namespace)
        if listed.error:
            raise listed.error
        before, self._objects = self._objects, {(obj.namespace, obj.name): obj for obj in listed.objects}
        self._version = listed.version
        if self._has_listed:
            for key in sorted(before.keys() | self._objects.keys()):
                self._report(before.get(key), self._objects.get(key))
        self._has_listed = True

    def _follow(self) -> None:
        if self._stopping.is_set():
            return
        api, seconds = self._live.api, random.randint(*_WATCH_SECONDS)
        query = {"resourceVersion": self._version, "timeoutSeconds": str(seconds)}
        query |= {"watch": "true", "allowWatchBookmarks": "true"}
        with api.stream(collection_path(self._kind, self._namespace), query, JSON, seconds + api.timeout) as response:
            self._response = response
            if self._stopping.is_set():
                return
            self.current = True
            self.settled.set()
            for event in _events(response):
                self._apply(event.get("type"), event.get("object") or {})

    def _apply(self, change: str | None, raw: dict[str, Any]) -> None:
        if change == "ERROR":  # a 410 comes this way too, inside a 200
            raise RequestError(int(raw.get("code") or 500), str(raw.get("reason")))
        if change in ("ADDED", "MODIFIED", "DELETED"):
            obj = admit_object(self._live.redactor, self._kind.name, api_version(self._kind), raw)
            key = (obj.namespace, obj.name)
            if change == "DELETED":
                self._report(self._objects.pop(key, obj), None)
            else:
                before, self._objects[key] = self._objects.get(key), obj
                self._report(before, obj)
        self._version = dig(raw, "metadata.resourceVersion") or self._version

    def _report(self, before: Obj | None, after: Obj | None) -> None:
        if before and after and before.uid != after.uid:  # deleted and made again while we were not looking
            self._report(before, None)
            before = None
        if before and after and not _differ(before, after):
            return
        try:
            self._on_change(before, after)
        except Exception:
            logger.exception("A change of %s could not be handled", after or before)


def _events(response: BaseHTTPResponse) -> Iterator[dict[str, Any]]:
    pending = b""
    while chunk := response.read1(1 << 16, decode_content=True):
        *lines, pending = (pending + chunk).split(b"\n")
        for line in filter(bytes.strip, lines):
            try:
                yield orjson.loads(line)
            except orjson.JSONDecodeError:
                raise RequestError(400, "the watch sent something other than JSON") from None


def _differ(before: Obj, after: Obj) -> bool:
    def substance(obj: Obj) -> dict[str, Any]:
        return {**obj.data, "metadata": {**obj.data["metadata"], "resourceVersion": None, "managedFields": None}}

    version = "metadata.resourceVersion"
    return before.get(version) != after.get(version) and substance(before) != substance(after)
