"""What is remembered of each scheduled check: its plan, its latest result, and when that changed."""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy.orm import Session

from diagnoser.domain import CheckPlan, CheckResult, Usage
from diagnoser.store import values

SPELLS_KEPT = 50


class Spell(BaseModel):
    """Runs in a row with one result."""

    result: CheckResult
    since: datetime
    until: datetime
    """When the last of them ended."""
    runs: int = 1
    answer: str
    run: str
    """The id of the last, which gave the answer."""


class CheckRecord(BaseModel):
    history: list[Spell] = []
    """Newest first."""
    plan: CheckPlan | None = None
    usage: Usage = Usage()
    """What the last run spent."""

    @property
    def latest(self) -> Spell | None:
        return next(iter(self.history), None)

    def add(self, spell: Spell) -> None:
        if self.latest and self.latest.result == spell.result:
            earlier = self.history.pop(0)
            spell.since, spell.runs = earlier.since, earlier.runs + 1
        self.history = [spell, *self.history][:SPELLS_KEPT]


def record_of(session: Session, name: str) -> CheckRecord:
    return values.get_model(session, _key(name), CheckRecord) or CheckRecord()


def records_by_cluster(session: Session, name: str) -> dict[str, CheckRecord]:
    return values.of_each(session, _key(name), CheckRecord)


def keep(session: Session, name: str, record: CheckRecord) -> None:
    values.put(session, _key(name), record.model_dump_json())


def _key(name: str) -> str:
    return f"check_record:{name}"
