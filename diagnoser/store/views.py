"""What the store hands out. As JSON these are public: add fields freely; to rename one takes an upgrade step."""

import re
from datetime import datetime
from typing import Generic, Literal, Self, TypeVar

from pydantic import BaseModel, Field, computed_field

from diagnoser.domain import Alert, BlindSpot, Change, Finding, Ref, Run, RunStatus, Severity, Trigger
from diagnoser.phrases import counted, listed

T = TypeVar("T")

_Doing = Literal["acknowledged", "unacknowledged", "silenced", "unsilenced"]
_ByHand = Literal[_Doing, "confirmed", "corrected", "withdrawn"]
TrackedState = Literal["open", "resolved", "superseded", "closed"]
IncidentState = Literal["open", "resolved", "closed", "merged"]
"""`closed`: it is no longer followed, and may still be failing."""
Happening = Literal["opened", "reopened", "resolved", "superseded", "closed", _Doing]
EventKind = Literal[
    "opened", "diagnosed", "alert", "change", "recovering", "relapsed", "resolved", "closed", "merged", _ByHand
]
News = Literal["opened", "new diagnosis", "worse", "spreading", "resolved", "closed"]

MAX_NOTE_CHARACTERS = 1000
NOTHING_WRONG = "none"
"""The `cause` in the correction of a false alarm."""

_WEB_ADDRESS = re.compile(r"https?://[\w.:-]+(/[\w./%#?=&+~:,;-]*)?", re.ASCII)
_WAYS_IN = ("Ingress", "HTTPRoute", "GRPCRoute", "Gateway", "VirtualService", "Route")


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = None
    """The `cursor` of the next page; null on the last."""


class RunSummary(BaseModel):
    id: str
    cluster: str
    status: RunStatus
    trigger: Trigger
    objective: str
    question: str | None
    namespaces: list[str]
    requested_by: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    answer: str
    finding_count: int
    error_count: int

    @classmethod
    def of(cls, run: Run, created_at: datetime) -> Self:
        shared = {name: getattr(run, name) for name in cls.model_fields if name in Run.model_fields}
        return cls(**shared, created_at=created_at, finding_count=len(run.findings), error_count=len(run.errors))


class Mute(BaseModel):
    """An acknowledgement or a silence that is in force."""

    by: str
    until: datetime | None


class TrackedFinding(Finding):
    """A finding with what the daemon knows of it across runs."""

    state: TrackedState = "open"  # type: ignore[assignment]
    cluster: str = "default"
    incident: str | None = None
    """That of its latest occurrence."""
    awaits: str | None = None
    """What must still be seen before it counts as cured, now that its evidence has gone."""
    run: str
    """The last run that saw it. Its citations name that run's evidence."""
    closed_at: datetime | None = None
    superseded_by: str | None = None
    occurrences: int = 1
    last_occurred_at: datetime | None = None
    """When the occurrence before this one was last seen."""
    acknowledged: Mute | None = None
    silenced: Mute | None = None


class HistoryEntry(BaseModel):
    at: datetime
    what: Happening
    run: str | None = None
    by: str | None = None
    until: datetime | None = None
    note: str = ""


class GoodScan(BaseModel):
    run: str
    finished_at: datetime
    blind_spots: list[BlindSpot]


class Outage(BaseModel):
    since: datetime
    last_tried: datetime
    message: str


class TurnedAway(BaseModel):
    """Alerts that were meant to be answered, and were not, because of a setting."""

    reason: str
    count: int
    last_at: datetime
    example: str
    run: str | None = None
    """The run that keeps the last of them, where they are kept."""


class Sight(BaseModel):
    """Whether "no open findings" means that all is well, or that nobody could look."""

    last_good_scan: GoodScan | None
    outage: Outage | None
    """Set while the cluster cannot be read."""
    turned_away: list[TurnedAway] = []
    """By reason, until none has come for a day."""


class Event(BaseModel):
    at: datetime
    what: EventKind
    summary: str = ""
    by: str | None = None
    until: datetime | None = None
    run: str | None = None
    finding: str | None = None
    incident: str | None = None


class Earlier(BaseModel):
    """An incident of the same subject that ended before this one began."""

    id: str
    title: str
    causes: list[str] = []
    opened_at: datetime
    closed_at: datetime
    ended_by: str


class Story(BaseModel):
    """The part of an incident that is stored as one document."""

    diagnosis: Finding
    """The finding to act on first, as it was last seen."""
    run: str
    """The run whose evidence the diagnosis cites."""
    findings: list[str] = []
    """The fingerprints of all that it has had."""
    causes: list[str] = []
    affected: list[Ref] = []
    """What was hurt when it was last seen, besides the subject."""
    members: list[Ref] = []
    """All that it has ever involved. It ends once each is well."""
    alerts: list[Alert] = []
    labels: list[dict[str, str]] = []
    """Those of each subject, over its namespace's. With its alerts' labels, they route it."""
    owners: list[str] = []
    """Those of its subjects."""
    worst: Severity = "info"
    """The highest severity that it has had."""
    similar: list[Earlier] = []
    last_change: Change | None = None
    """The latest that the watch saw while it was hurting."""
    ended_by: str = ""
    """The change that it recovered after, where one was seen; or why it was closed."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def title(self) -> str:
        return f"{self.diagnosis.cause} on {self.diagnosis.subject}"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def impact(self) -> str:
        ways_in = [ref for ref in self.affected if ref.kind in _WAYS_IN]
        hurt = [ref for ref in self.affected if ref.kind not in _WAYS_IN]
        namespaces = {ref.namespace for ref in hurt if ref.namespace}
        spread = f" in {len(namespaces)} namespaces" if len(namespaces) > 1 else ""
        firing = [alert.name for alert in self.alerts if alert.status == "firing"]
        parts = (
            ways_in and f"Reached from outside through {listed(ways_in)}.",
            hurt and f"Affects {counted(len(hurt), 'other')}{spread}: {listed(hurt)}.",
            firing and f"Firing: {listed(dict.fromkeys(firing))}.",
        )
        return " ".join(part for part in parts if part)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def runbook(self) -> str | None:
        """One that matches the diagnosis, or else an alert's own."""
        ours = (each.url for each in self.diagnosis.references if each.is_runbook)
        alerts = (alert.annotations.get(key, "") for alert in self.alerts for key in ("runbook_url", "runbook"))
        return next((url for url in (*ours, *alerts) if _WEB_ADDRESS.fullmatch(url)), None)


class Sibling(BaseModel):
    """An open incident in another cluster that blames the same thing."""

    id: str
    cluster: str


class Verdict(BaseModel):
    """What a person says of a diagnosis."""

    verdict: Literal["right", "wrong"]
    note: str = Field("", description="In words.")
    cause: str | None = Field(None, description="What it really was: a code, or `none` for a false alarm.")
    subject: Ref | None = Field(None, description="The object at fault, if it was another.")

    @property
    def words(self) -> str:
        """All of it, on one line."""
        cause = "nothing was wrong" if self.cause == NOTHING_WRONG else self.cause
        real, note = " on ".join(map(str, filter(None, (cause, self.subject)))), " ".join(self.note.split())
        return f"{note} ({real})" if note and real else note or real


class Feedback(Verdict):
    incident: str
    cluster: str
    at: datetime
    by: str
    diagnosis: Finding
    """As it was when it was judged."""
    recorded: bool = False
    """Whether there is a recording of the fault, which the exports need."""


class Incident(Story):
    id: str
    cluster: str
    state: IncidentState
    severity: Severity
    """As it is now; once it has ended, the worst that it was."""
    opened_at: datetime
    well_since: datetime | None = None
    """Set while it looks well, and waits to be sure."""
    closed_at: datetime | None = None
    merged_into: str | None = None
    acknowledged: Mute | None = None
    silenced: Mute | None = None
    also_in: list[Sibling] = []
    feedback: Feedback | None = None
    corrections: list[Feedback] = []
    """Those of other incidents with the same signals, newest first."""
    timeline: list[Event] = Field(default_factory=list)
    """Oldest first."""


class Notice(BaseModel):
    """A piece of news in the outbox."""

    news: News
    incident: Incident
    keys: list[str]
    """What it opens or closes, at a service that keeps incidents."""
    in_digest: bool = False

    @property
    def ends(self) -> bool:
        return self.news in ("resolved", "closed")

    def goes_with(self, other: "Notice") -> bool:
        """Whether it is the same news of the same cause, in other clusters."""
        return bool(self.incident.also_in and other.incident.also_in) and (
            (self.news, self.keys, self.in_digest) == (other.news, other.keys, False)
        )
