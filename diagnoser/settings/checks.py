"""Checks: what runs on a schedule, and ends in pass, fail or unknown."""

from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from diagnoser.settings.base import Duration, Section
from diagnoser.settings.daemon import MAX_QUESTION_CHARACTERS, NAME_PATTERN, Cron, Timezone
from diagnoser.settings.rules import Criterion, Match, Wording

MAX_STEPS = 8


class Check(Wording):
    name: str = Field(pattern=NAME_PATTERN)
    """Names the check on the pages and in its runs. What it finds has the cause `custom.NAME`."""
    every: Duration | None = None
    """The time between runs, counted from the Unix epoch so that replicas agree. Give this or `cron`."""
    cron: Cron | None = None
    """When to run, as crontab means it: five fields, or a name such as `@daily`."""
    timezone: Timezone = "UTC"
    """The time zone of `cron`, such as `Europe/Berlin`."""
    question: str | None = Field(None, max_length=MAX_QUESTION_CHARACTERS)
    """The check in words, which a model plans once. With no `question`, `match` or `steps` the check is a scan."""
    match: Match | None = None
    """What is at fault. The check fails if anything matches."""
    steps: list[Criterion] = Field(default_factory=list, max_length=MAX_STEPS)
    """Several matches, each with the keys `match`, `summary`, `fix`, `severity` and `runbook`. This pins a plan."""
    namespaces: list[str] = Field(default_factory=list)
    """The check's scope; the daemon's own, if empty."""

    @property
    def criteria(self) -> list[Criterion]:
        """Those that a person wrote."""
        return [Criterion(match=self.match)] if self.match else self.steps

    @property
    def is_scan(self) -> bool:
        return not (self.question or self.criteria)

    @property
    def period(self) -> timedelta:
        """The longest time between two runs, as far as the next few show."""
        if self.every:
            return self.every
        from cronsim import CronSim

        ticks = CronSim(self.cron or "", datetime.now(UTC))
        return max(later - earlier for earlier, later in pairwise(islice(ticks, 30)))

    @model_validator(mode="after")
    def _has_one_schedule(self) -> Self:
        if (self.every is None) == (self.cron is None):
            raise ValueError("needs either `every` or `cron`")
        if self.every is not None and self.every < timedelta(seconds=1):
            raise ValueError("`every` should be at least 1s")
        return self

    @model_validator(mode="after")
    def _has_one_plan(self) -> Self:
        if self.match and self.steps:
            raise ValueError("takes either `match` or `steps`")
        return self


def _named_apart(checks: list[Check]) -> list[Check]:
    names = [check.name for check in checks]
    if doubled := {name for name in names if names.count(name) > 1}:
        raise ValueError(f"two checks are named {min(doubled)}")
    return checks


Checks = Annotated[list[Check], AfterValidator(_named_apart)]


def _scan() -> Check:
    return Check(name="scan", every=timedelta(minutes=5))


class CheckSettings(Section):
    rules: Path | None = None
    """A folder of YAML files of rules, which are read again when they change."""
    checks: Checks = Field(default_factory=lambda: [_scan()])
    """What runs on a schedule, beside the scan. An empty list turns the scan off too."""
    scans: bool = True
    """Whether all is scanned every five minutes. A check named `scan`, or one that scans all, replaces that."""

    @property
    def scheduled(self) -> list[Check]:
        """The checks, and the scan unless it is replaced or turned off."""
        if not self.scans:
            return self.checks if "checks" in self.model_fields_set else []
        replaced = any(check.name == "scan" or (check.is_scan and not check.namespaces) for check in self.checks)
        return self.checks if replaced or not self.checks else [_scan(), *self.checks]
