"""The end of what a program printed, to tell why it failed."""

import os
import threading
from collections.abc import Iterable
from typing import Self

from diagnoser.phrases import shortened
from diagnoser.redaction import Redactor
from diagnoser.redaction.marks import mark

_KEPT_BYTES = 64 * 1024  # far more than is shown, so that a private key is still seen whole
_SHOWN_LINES = 10
_LINE_CHARACTERS = 300
_SHORTEST_SECRET = 6


class Printed:
    """Within the block, keeps the end of what is written to `pipe`, however much that is."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._is_cut = False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        reading, writing = os.pipe()
        self.pipe = os.fdopen(writing, "w")
        self._reader = threading.Thread(target=self._read, args=(reading,), name="printed", daemon=True)
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.pipe.close()
        self._reader.join(1)  # a child of the program may still hold the pipe

    def add(self, output: bytes) -> None:
        with self._lock:
            self._kept += output
            self._is_cut |= len(self._kept) > _KEPT_BYTES
            del self._kept[:-_KEPT_BYTES]

    def last_lines(self, secrets: Iterable[str]) -> str:
        """Redacted, also of the `secrets` that the program was given."""
        with self._lock:
            text = self._kept.decode(errors="replace")
        if self._is_cut:  # the rest of a line may be the rest of a secret
            text = text.partition("\n")[2]
        for secret in sorted((line.strip() for each in secrets for line in each.splitlines()), key=len, reverse=True):
            text = text.replace(secret, mark(secret)) if len(secret) >= _SHORTEST_SECRET else text
        lines = [line for line in Redactor().text(text).splitlines() if line.strip()]
        return "\n".join(shortened(line, _LINE_CHARACTERS) for line in lines[-_SHOWN_LINES:])

    def _read(self, pipe: int) -> None:
        while output := os.read(pipe, _KEPT_BYTES):
            self.add(output)
        os.close(pipe)
