"""Reads incidents, and records what people do about them. `daemon.incidents` decides when they open and end."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Literal, NamedTuple

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session, aliased, undefer

from diagnoser.domain import NO_OWNER, Severity, utc_now
from diagnoser.store import feedback, mutes
from diagnoser.store.database import Database
from diagnoser.store.findings import sort_key
from diagnoser.store.tables import EventRow, IncidentRow
from diagnoser.store.views import Event, Incident, IncidentState, Page, Sibling, Story

_FACETS_FROM = 2000


class Facets(NamedTuple):
    """What a list can be filtered by."""

    open: Counter[str]
    """By severity."""
    namespaces: list[str]
    causes: list[str]
    owners: list[str]


def story(row: IncidentRow) -> Story:
    return Story.model_validate_json(row.document)


def tell(row: IncidentRow, told: Story) -> None:
    """Stores the story, and what lists are searched and sorted by."""
    row.document = told.model_dump_json()
    terms = [f"cause:{cause}" for cause in told.causes]
    terms += (f"namespace:{name}" for name in sorted({ref.namespace for ref in told.members if ref.namespace}))
    terms += (f"owner:{owner}" for owner in told.owners)
    row.terms = "\n".join(["", *terms, ""])
    row.names = "\n".join(ref.name for ref in told.members)
    severity = row.severity if row.state == "open" else None
    row.position = sort_key(severity, len(told.diagnosis.affected), row.closed_at or row.opened_at) + row.id


def view(row: IncidentRow, timeline: Sequence[Event] = (), also_in: Sequence[Sibling] = ()) -> Incident:
    told, now = story(row), utc_now()
    own = ("id", "cluster", "state", "severity", "opened_at", "well_since", "closed_at", "merged_into")
    return Incident.model_validate(
        dict(told)
        | {name: getattr(row, name) for name in own}
        | {"acknowledged": mutes.acknowledgement(row, now), "silenced": mutes.silence(row, now), "timeline": timeline}
        | {"also_in": also_in}
    )


def with_timelines(session: Session, rows: Sequence[IncidentRow]) -> list[Incident]:
    timelines: dict[str, list[Event]] = defaultdict(list)
    events = select(EventRow).where(EventRow.incident_id.in_([row.id for row in rows]))
    for event in session.scalars(events.order_by(EventRow.at, EventRow.seq)):
        timelines[event.incident_id].append(Event.model_validate_json(event.document))
    others = siblings(session, rows)
    views = [view(row, timelines[row.id], others[row.id]) for row in rows]
    feedback.attach(session, views)
    return views


def siblings(session: Session, rows: Sequence[IncidentRow]) -> dict[str, list[Sibling]]:
    """By incident. Read past the ORM, and so beyond the session's own clusters."""
    causes = {row.id: row.common_cause for row in rows if row.state == "open" and row.common_cause}
    sharing: dict[str | None, list[Sibling]] = defaultdict(list)
    if causes:
        query = select(IncidentRow.common_cause, IncidentRow.id, IncidentRow.cluster).order_by(IncidentRow.cluster)
        query = query.where(IncidentRow.state == "open", IncidentRow.common_cause.in_(set(causes.values())))
        for cause, incident_id, cluster in session.connection().execute(query):
            sharing[cause].append(Sibling(id=incident_id, cluster=cluster))
    return {row.id: [each for each in sharing[causes.get(row.id)] if each.cluster != row.cluster] for row in rows}


def open_counts(session: Session) -> dict[str, Counter[str]]:
    """By cluster and severity."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    keys = (IncidentRow.cluster, IncidentRow.severity)
    tallies = select(*keys, func.count()).where(IncidentRow.state == "open").group_by(*keys)
    for cluster, severity, count in session.execute(tallies):
        counts[cluster][severity] = count
    return counts


def row_of(session: Session, incident_id: str) -> IncidentRow | None:
    return session.get(IncidentRow, incident_id) if incident_id.isalnum() else None


class Incidents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, incident_id: str) -> Incident | None:
        with self._database.read() as session:
            row = row_of(session, incident_id)
            return with_timelines(session, [row])[0] if row else None

    def page(
        self,
        *,
        state: IncidentState | Literal["all"] = "open",
        severity: Severity | None = None,
        namespace: str | None = None,
        cause: str | None = None,
        name: str | None = None,
        cluster: str | None = None,
        owner: str | None = None,
        folded: bool = False,
        cursor: str | None = None,
        limit: int = 50,
    ) -> Page[Incident]:
        """Open ones worst first, then ended ones newest first. A victim counts for `namespace` and `name` too.

        With `folded`, the worst unmuted one of those that have one cause in several clusters stands for the rest.
        """
        if any("\0" in text for text in (namespace, cause, name, cluster, owner, cursor) if text):
            return Page(items=[])
        query = select(IncidentRow).options(undefer(IncidentRow.document)).order_by(IncidentRow.position)
        if state != "all":
            query = query.where(IncidentRow.state == state)
        if severity:
            query = query.where(IncidentRow.severity == severity)
        if namespace:
            query = query.where(IncidentRow.terms.contains(f"\nnamespace:{namespace}\n", autoescape=True))
        if cause:
            code, area = (f"\ncause:{cause.rstrip('.')}{end}" for end in "\n.")
            terms = IncidentRow.terms
            query = query.where(terms.contains(code, autoescape=True) | terms.contains(area, autoescape=True))
        if name:
            query = query.where(IncidentRow.names.icontains(name, autoescape=True))
        if cluster:
            query = query.where(IncidentRow.cluster == cluster)
        if owner == NO_OWNER:
            query = query.where(~IncidentRow.terms.contains("\nowner:"))
        elif owner:
            query = query.where(IncidentRow.terms.contains(f"\nowner:{owner}\n", autoescape=True))
        if folded:
            lead = aliased(IncidentRow)
            alike = (lead.common_cause == IncidentRow.common_cause, lead.cluster != IncidentRow.cluster)
            is_ahead = lead.state == "open", lead.position < IncidentRow.position
            query = query.where(~exists().where(*alike, *is_ahead, mutes.is_unmuted(lead, utc_now())))
        if cursor:
            query = query.where(IncidentRow.position > cursor)
        with self._database.read() as session:
            rows = session.scalars(query.limit(limit + 1)).all()
            following = rows[limit - 1].position if len(rows) > limit else None
            return Page(items=with_timelines(session, rows[:limit]), next=following)

    def all_open(self) -> list[Story]:
        with self._database.read() as session:
            documents = session.scalars(select(IncidentRow.document).where(IncidentRow.state == "open"))
            return [Story.model_validate_json(document) for document in documents]

    def facets(self, state: IncidentState | Literal["all"]) -> Facets:
        listed = select(IncidentRow.terms).order_by(IncidentRow.position).limit(_FACETS_FROM)
        with self._database.read() as session:
            severities = Counter(session.scalars(select(IncidentRow.severity).where(IncidentRow.state == "open")))
            texts = session.scalars(listed if state == "all" else listed.where(IncidentRow.state == state))
            terms = [term.partition(":") for term in sorted({term for text in texts for term in text.split("\n")})]
        kinds = ("namespace", "cause", "owner")
        return Facets(severities, *([value for key, _, value in terms if key == kind] for kind in kinds))

    def acknowledge(
        self, incident_id: str, by: str, duration: timedelta | None = None, note: str = ""
    ) -> Incident | None:
        return self._act(incident_id, mutes.acknowledging(by, duration, note))

    def unacknowledge(self, incident_id: str, by: str) -> Incident | None:
        return self._act(incident_id, mutes.undoing("unacknowledged", by))

    def silence(self, incident_id: str, by: str, duration: timedelta, note: str = "") -> Incident | None:
        return self._act(incident_id, mutes.silencing(by, duration, note))

    def unsilence(self, incident_id: str, by: str) -> Incident | None:
        return self._act(incident_id, mutes.undoing("unsilenced", by))

    def _act(self, incident_id: str, action: mutes.Action) -> Incident | None:
        with self._database.holding(IncidentRow.id, incident_id).write("findings") as session:
            row = row_of(session, incident_id)
            while row and row.merged_into:
                row = row_of(session, row.merged_into)
            if row is None:
                return None
            mutes.act_on_incident(session, row, action)
            return with_timelines(session, [row])[0]
