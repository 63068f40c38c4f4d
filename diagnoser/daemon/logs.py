"""The daemon's own log: redacted lines, each with the cluster and the run that it belongs to."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

from diagnoser.domain import utc_now
from diagnoser.escaping import visible, visible_json
from diagnoser.settings.base import show_duration
from diagnoser.settings.daemon import LogSettings

# These would log URLs that hold credentials, or repeat what we report ourselves.
_SILENCED = ("apprise", "urllib3", "procrastinate", "psycopg")

_fields: ContextVar[tuple[tuple[str, str], ...]] = ContextVar("fields", default=())

log = logging.getLogger(__name__)


@contextmanager
def about(**fields: str | None) -> Iterator[None]:
    """Adds these to every line that this thread logs meanwhile."""
    token = _fields.set((*_fields.get(), *((key, value) for key, value in fields.items() if value)))
    try:
        yield
    finally:
        _fields.reset(token)


class Presence:
    """Says once that something is lost, and once that it is back."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._lost_at: datetime | None = None
        self._lock = threading.Lock()

    def lost(self, why: str) -> None:
        with self._lock, about(source=self._source):
            if self._lost_at is None:
                self._lost_at = utc_now()
                log.warning("Lost %s: %s", self._source, why)

    def present(self) -> None:
        with self._lock, about(source=self._source):
            if self._lost_at is not None:
                log.info("%s is back, after %s.", self._source, show_duration(utc_now() - self._lost_at))
                self._lost_at = None


class Formatter(logging.Formatter):
    def __init__(self, redact: Callable[[str], str], settings: LogSettings) -> None:
        super().__init__()
        self._redact = redact
        self._write = _as_json if settings.format == "json" else _as_text

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self._clean(record.getMessage()),
            **dict(_fields.get()),
        }
        if record.exc_info:
            line["exception"] = self._clean(self.formatException(record.exc_info))
        return self._write(line)

    def _clean(self, text: str) -> str:
        return self._redact(text.encode(errors="replace").decode())


def _as_json(line: dict[str, str]) -> str:
    return visible_json(orjson.dumps(line).decode())


def _as_text(line: dict[str, str]) -> str:
    time, level, _, message = (line.pop(key) for key in ("time", "level", "logger", "message"))
    exception = line.pop("exception", "")
    head = " ".join([time, f"{level.upper():7}", message, *(f"{key}={value}" for key, value in line.items())])
    # Indented, so that no text from a cluster can pass for a line of ours.
    return visible("\n    ".join([*head.splitlines(), *exception.splitlines()]))


def configure_logs(redact: Callable[[str], str], settings: LogSettings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(Formatter(redact, settings))
    level = logging.getLevelNamesMapping()[settings.level.upper()]
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("diagnoser").setLevel(level)
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    for name in _SILENCED:
        logging.getLogger(name).setLevel(logging.CRITICAL)
