"""Lets only a few scans of a process compute at once. More would end no sooner, and would hold memory and starve the
heartbeats meanwhile."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

PLACES = 3
HELD_SECONDS = 3.0
"""A scan that takes longer is huge or waits on its cluster, and goes on without its place."""


class Turnstile:
    def __init__(self) -> None:
        self._places = threading.Semaphore(PLACES)

    @contextmanager
    def turn(self) -> Iterator[None]:
        self._places.acquire()
        ended = threading.Event()

        def give_up_place() -> None:
            ended.wait(HELD_SECONDS)
            self._places.release()

        threading.Thread(target=give_up_place, name="turn", daemon=True).start()
        try:
            yield
        finally:
            ended.set()
