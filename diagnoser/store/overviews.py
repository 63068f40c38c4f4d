"""Reads for the pages. However big a run is, they leave its evidence alone and take a slice of the rest."""

from typing import NamedTuple

from sqlalchemy import func, select

from diagnoser.domain import Alert, Run, Step
from diagnoser.store import runs
from diagnoser.store.database import Database
from diagnoser.store.tables import AlertRow, RunRow
from diagnoser.store.views import RunSummary


class Outline(NamedTuple):
    run: Run
    """With no evidence, and only the steps and alerts that were asked for."""
    follows: RunSummary | None
    step_count: int
    alert_count: int


def summary(database: Database, run_id: str) -> RunSummary | None:
    with database.read() as session:
        return _summary(runs.row_of(session, run_id))


def outline(database: Database, run_id: str, steps: range = range(0), most_alerts: int = 0) -> Outline | None:
    some_alerts = select(AlertRow.document).where(AlertRow.run_id == run_id).order_by(AlertRow.seq).limit(most_alerts)
    with database.read() as session:
        if (row := runs.row_of(session, run_id)) is None:
            return None
        stored = runs.documents(session, row)
        run = Run.model_validate_json(stored.head)
        run.steps = [Step.model_validate_json(document) for document in stored.steps[steps.start : steps.stop]]
        run.alerts = [Alert.model_validate_json(document) for document in session.scalars(some_alerts)]
        return Outline(
            run,
            follows=_summary(runs.row_of(session, row.follows or "")),
            step_count=len(stored.steps),
            alert_count=session.scalar(select(func.count()).where(AlertRow.run_id == run_id)) or 0,
        )


def _summary(row: RunRow | None) -> RunSummary | None:
    return runs.summary_of(row) if row else None
