"""An incident while one transaction changes it."""

from datetime import datetime
from functools import cached_property

from sqlalchemy.orm import Session

from diagnoser.daemon.incidents.kinship import common_cause
from diagnoser.domain import Ref
from diagnoser.store import incidents
from diagnoser.store.tables import EventRow, FindingRow, IncidentRow
from diagnoser.store.views import Event, EventKind, Story

MAX_EVENTS = 300
_ALWAYS_NOTED = ("resolved", "closed", "merged")


class Case:
    def __init__(self, session: Session, row: IncidentRow, story: Story | None = None) -> None:
        self.session = session
        self.row = row
        if story:
            self.story = story
        self.findings: list[FindingRow] = []
        """Those that are open."""

    @cached_property
    def story(self) -> Story:
        """Read only when needed: most runs concern few of the open incidents."""
        return incidents.story(self.row)

    def add_members(self, refs: list[Ref]) -> None:
        self.story.members = list(dict.fromkeys([*self.story.members, *refs]))

    def note(self, at: datetime, what: EventKind, summary: str, *, once: str = "", **details: str | None) -> None:
        """Adds to the timeline; with `once`, only the first time that it is given."""
        if (once and once in self.row.noted) or (len(self.row.noted) >= MAX_EVENTS and what not in _ALWAYS_NOTED):
            return
        self.row.noted = [*self.row.noted, once]
        event = Event.model_validate({"at": at, "what": what, "summary": summary, **details})
        self.session.add(EventRow(incident=self.row, at=at, document=event.model_dump_json()))

    def save(self) -> None:
        self.row.common_cause = common_cause(self.story.diagnosis)
        incidents.tell(self.row, self.story)
