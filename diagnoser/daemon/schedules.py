"""Scheduled checks. Every replica fires at each tick, and the database lets one of them queue the run."""

import logging
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from cronsim import CronSim

from diagnoser.daemon.background import Background
from diagnoser.daemon.logs import about
from diagnoser.domain import utc_now
from diagnoser.engine.checks.plans import as_written, run_for
from diagnoser.engine.checks.problems import problems_of
from diagnoser.engine.checks.words import plan_key
from diagnoser.errors import DiagnoserError
from diagnoser.redaction import Redactor
from diagnoser.settings import Settings
from diagnoser.settings.checks import Check
from diagnoser.store import Store, checks, values
from diagnoser.store.checks import Spell
from diagnoser.store.clusters import ListedCheck
from diagnoser.store.queue import last_in_lane
from diagnoser.store.runs import UNFINISHED, check_lane

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CATCH_UP_SECONDS = 30
_DAY = timedelta(days=1)
SECOND_TRY_AFTER = timedelta(minutes=2)
"""A check that has turned unknown is tried again, so that a daily one is not announced for a blip, or a day late."""

log = logging.getLogger(__name__)


def listed_checks(settings: Settings, redactor: Redactor) -> list[ListedCheck]:
    return [
        ListedCheck(
            name=check.name,
            every=check.every,
            cron=check.cron,
            timezone=check.timezone,
            is_scan=check.is_scan,
            question=check.question and redactor.text(check.question),
            namespaces=check.namespaces or settings.namespaces,
            steps=[as_written(each, redactor.text) for each in check.criteria],
            plan_key=None if check.criteria else plan_key(check, settings),
        )
        for check in settings.scheduled
    ]


def next_tick(check: Check | ListedCheck, after: datetime) -> datetime:
    if check.every:
        return _EPOCH + ((after - _EPOCH) // check.every + 1) * check.every
    ticks = (tick.astimezone(UTC) for tick in CronSim(check.cron or "", after.astimezone(ZoneInfo(check.timezone))))
    # In the second pass of the hour that autumn repeats, CronSim offers a time of the first.
    return next(tick for tick in ticks if tick > after)


def _due(check: Check, served: datetime, latest: Spell | None) -> datetime:
    tick = next_tick(check, served)
    newly_unknown = latest and latest.result == "unknown" and latest.runs == 1
    return min(tick, served + SECOND_TRY_AFTER) if newly_unknown else tick


class _Ticks(BaseTrigger):  # type: ignore[misc]
    """APScheduler's own cron numbers the weekdays differently from crontab, and its intervals count from the start."""

    def __init__(self, check: Check) -> None:
        self._check = check

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return next_tick(self._check, previous_fire_time or now)


class Schedules:
    def __init__(self, settings: Settings, store: Store, redactor: Redactor, delay: timedelta) -> None:
        """Its runs start `delay` after their ticks."""
        self._delay = delay
        self._settings = settings
        self._store = store
        self._redactor = redactor

    def start(self, background: Background) -> None:
        for problem in problems_of(self._settings):
            log.warning("%s", self._redactor.text(f"{problem.name}: {problem.detail}. {problem.fix}"))
        for check in self._settings.scheduled:
            background.scheduler.add_job(self._on_tick, _Ticks(check), args=[check], name=check.name)
        # For ticks missed while the daemon or its database was down, or the queue was full.
        background.chore(f"schedules of {self._settings.cluster_name}", _CATCH_UP_SECONDS, self.catch_up)

    def catch_up(self) -> None:
        for check in self._settings.scheduled:
            self.queue_if_due(check, utc_now())

    def queue_if_due(self, check: Check, now: datetime) -> str | None:
        """One run stands for all the ticks since the last. None is queued while the last is unfinished."""
        lane = check_lane(check.name)
        with self._store.database.write("queue") as session:
            served, record = values.get(session, lane), checks.record_of(session, check.name)
            if served and _due(check, datetime.fromisoformat(served), record.latest) > now:
                return None
            values.put(session, lane, now.isoformat())
            if served is None and check.cron:
                return None  # a new cron check waits for its time; a new interval check starts at once
            last = last_in_lane(session, lane)
            if last and last.status in UNFINISHED:
                with about(cluster=self._settings.cluster_name, check=check.name):
                    log.info("Skipped a tick of the check %s: its last run has not finished.", check.name)
                return None
            run = run_for(check, self._settings, record.plan)
            run.trigger, run.requested_by = "schedule", f"check {check.name}"
            run.question = self._redactor.text(check.question) if check.question else None
            due_at = now + self._delay % (check.every or _DAY)
            return self._store.queue.add(session, run, lane=lane, due_at=due_at).id

    def _on_tick(self, check: Check) -> None:
        with suppress(DiagnoserError):  # `catch_up` reports it, and makes up for it
            self.queue_if_due(check, utc_now())
