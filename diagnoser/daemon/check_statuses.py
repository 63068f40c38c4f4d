"""How the scheduled checks stand, in whichever clusters the database holds."""

from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Any

from pydantic import BaseModel
from sqlalchemy.orm import Session

from diagnoser.daemon.schedules import next_tick
from diagnoser.domain import CheckResult, Usage, utc_now
from diagnoser.settings.base import show_duration
from diagnoser.store import checks, runs
from diagnoser.store.checks import CheckRecord, Spell
from diagnoser.store.clusters import ListedCheck, Member
from diagnoser.store.views import RunSummary


class CheckStatus(BaseModel):
    name: str
    cluster: str
    schedule: str
    question: str | None
    namespaces: list[str]
    next_run_at: datetime
    last_run: RunSummary | None
    result: CheckResult | None
    answer: str
    history: list[Spell]
    """Each change of the result, newest first."""
    steps: list[dict[str, Any]]
    """The matches that it runs, as the setting `checks[].steps` takes them."""
    planned_at: datetime | None
    """When a model wrote them, if one did."""
    judgement: str | None
    """Why a model judges it at every run, if one does."""
    usage: Usage
    """What its last run spent."""


def check_statuses(session: Session, members: Mapping[str, Member]) -> list[CheckStatus]:
    records = cache(lambda name: checks.records_by_cluster(session, name))
    last_runs = cache(lambda name: runs.last_of_each(session, runs.check_lane(name)))
    return [
        _status(cluster, check, records(check.name).get(cluster, CheckRecord()), last_runs(check.name).get(cluster))
        for cluster, member in members.items()
        for check in member.profile.checks
    ]


def _status(cluster: str, check: ListedCheck, record: CheckRecord, last_run: RunSummary | None) -> CheckStatus:
    plan, latest = record.plan if record.plan and record.plan.key == check.plan_key else None, record.latest
    return CheckStatus(
        name=check.name,
        cluster=cluster,
        schedule=f"every {show_duration(check.every)}" if check.every else f"{check.cron} ({check.timezone})",
        question=check.question,
        namespaces=check.namespaces,
        next_run_at=next_tick(check, utc_now()),
        last_run=last_run,
        result=latest.result if latest else None,
        answer=latest.answer if latest else "",
        history=record.history,
        steps=plan.steps if plan else check.steps,
        planned_at=plan.planned_at if plan else None,
        judgement=plan.judgement if plan else None,
        usage=record.usage,
    )
