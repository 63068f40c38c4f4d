"""Decides which channel hears what of an incident, and when. News is written in the transaction that makes it true."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pydantic import BaseModel
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from diagnoser.daemon.incidents.kinship import blames_outside
from diagnoser.daemon.notices.channels import keeps_incidents
from diagnoser.daemon.notices.routing import maintained_until, wants
from diagnoser.domain import SEVERITIES, Severity, new_id, utc_now
from diagnoser.settings import Settings
from diagnoser.settings.daemon import Channel
from diagnoser.store import feedback
from diagnoser.store.database import Database, take
from diagnoser.store.incidents import siblings, view
from diagnoser.store.mutes import is_unmuted
from diagnoser.store.tables import FindingRow, IncidentRow, NoticeRow
from diagnoser.store.views import Incident, News, Notice

MAX_SEPARATE = 3
"""More incidents than this at once are a storm, and share one notice."""
SPREAD_BY = 5
"""An incident has spread when its victims have doubled, and grown by this many."""
JOINS_WITHIN = timedelta(minutes=15)
"""A rollout reaches clusters one after another. Later than this, whoever was paged may have stopped reading."""
_WINDOW_CHECK = timedelta(minutes=1)

_News = tuple[IncidentRow, Incident, News]


class Thread(BaseModel):
    """What a channel has been told of an incident."""

    keys: list[str]
    """Its names at a service that keeps incidents. It has several once it has taken in others."""
    causes: list[str]
    severity: Severity
    affected: int


class Ended(NamedTuple):
    row: IncidentRow
    threads: Mapping[str, Any]
    quietly: bool


def has_news(row: IncidentRow, incident: Incident, settings: Settings) -> bool:
    return any(_news(row, incident, name, channel) for name, channel in settings.notices.items())


def _news(row: IncidentRow, incident: Incident, name: str, channel: Channel) -> News | None:
    if name not in row.threads:
        return "opened" if wants(channel, incident) else None
    told = Thread.model_validate(row.threads[name])
    if SEVERITIES.index(incident.severity) < SEVERITIES.index(told.severity):
        return "worse"
    if incident.diagnosis.cause not in (*told.causes, "unknown"):
        return "new diagnosis"
    return "spreading" if len(incident.affected) >= told.affected + max(told.affected, SPREAD_BY) else None


def announce_due(database: Database, settings: Settings) -> None:
    """Announces the incidents that have lasted, unless they are muted, under maintenance, or may be over.

    One that waits in another cluster for the same cause goes out with them.
    """
    now, row = utc_now(), IncidentRow
    hurting = exists().where(FindingRow.incident_id == row.id, FindingRow.state == "open", ~FindingRow.quiet)
    pending = select(row).where(row.announce_at.is_not(None), hurting, is_unmuted(row, now))
    with database.read() as session:
        if not (due := session.scalars(pending.where(row.announce_at <= now)).all()):
            return
        causes = {each.common_cause for each in due if each.common_cause and len(database.clusters) > 1}
        clusters = {each.cluster for each in (*due, *session.scalars(pending.where(row.common_cause.in_(causes))))}
    with database.of(*clusters).write("findings", "notices") as session:
        rows = session.scalars(
            pending.where((row.announce_at <= now) | row.common_cause.in_(causes)).order_by(row.position)
        )
        ready = _ready(session, rows.all(), settings, now)
        for name, channel in settings.notices.items():
            news = [(each, incident, _news(each, incident, name, channel)) for each, incident in ready.items()]
            _announce(session, name, [(each, incident, what) for each, incident, what in news if what])
        for each in ready:
            each.announce_at, each.from_first_scan = None, False


def _ready(
    session: Session, rows: Sequence[IncidentRow], settings: Settings, now: datetime
) -> dict[IncidentRow, Incident]:
    others, unheld = siblings(session, rows), {}
    for row in rows:
        incident = view(row, also_in=others[row.id])
        if until := maintained_until(incident, settings.maintenance, now):
            row.announce_at = min(until, now + _WINDOW_CHECK)  # it may spread, or the settings change
        else:
            unheld[row] = incident
    feedback.attach(session, list(unheld.values()))
    due = {row.id for row in unheld if row.announce_at and row.announce_at <= now}
    return {row: each for row, each in unheld.items() if due & {row.id, *(other.id for other in each.also_in)}}


def _announce(session: Session, channel: str, news: Sequence[_News]) -> None:
    groups: dict[object, list[_News]] = defaultdict(list)
    for row, incident, what in news:
        groups[row.common_cause if what == "opened" and incident.also_in else row].append((row, incident, what))
    opening = [group for group in groups.values() if group[0][2] == "opened"]
    is_first = any(row.from_first_scan for group in opening for row, _, _ in group)
    digest = new_id() if len(opening) > (1 if is_first else MAX_SEPARATE) else None
    for group in groups.values():
        key = digest or _thread_elsewhere(session, channel, group[0][1]) or group[0][0].id
        for row, incident, what in group:
            told = Thread(keys=[key], causes=[], severity=incident.severity, affected=0)
            told = Thread.model_validate(row.threads.get(channel, told))
            told.causes = [*told.causes, incident.diagnosis.cause]
            told.severity = min(told.severity, incident.severity, key=SEVERITIES.index)
            told.affected = max(told.affected, len(incident.affected))
            row.threads = row.threads | {channel: told.model_dump()}
            in_digest = bool(digest) and what == "opened"
            _post(session, channel, Notice(news=what, incident=incident, keys=told.keys[:1], in_digest=in_digest))


def _thread_elsewhere(session: Session, channel: str, incident: Incident) -> str | None:
    """The key under which the same cause was lately announced for another cluster, so that it pages nobody twice.

    A page that is missed costs more than one too many. So only where both blame one outside thing, and not where that
    page was milder, was about other things too, or has been hushed.
    """
    row, now, others = IncidentRow, utc_now(), [each.id for each in incident.also_in]
    if not (others and blames_outside(incident.diagnosis)):
        return None
    theirs = select(row.threads).where(row.id.in_(others), is_unmuted(row, now))
    lately = theirs.where(row.opened_at > now - JOINS_WITHIN).order_by(row.opened_at)
    for threads in session.connection().scalars(lately):  # past the session's clusters
        told = Thread.model_validate(threads[channel]) if channel in threads else None
        if told and told.keys[0] in others and SEVERITIES.index(told.severity) <= SEVERITIES.index(incident.severity):
            return told.keys[0]
    return None


def announce_ends(session: Session, ended: Sequence[Ended], settings: Settings) -> None:
    """Only a channel that heard of an incident hears of its end."""
    if not any(each.threads for each in ended):
        return
    # What several incidents opened at an incident service ends with the last of them, silenced or not, and once.
    # They may be in several clusters, which must not each take the other to be still open.
    take(session, "notices")
    session.flush()
    others = session.connection().scalars(select(IncidentRow.threads).where(IncidentRow.state == "open"))
    spared = {(name, key) for threads in others for name, thread in threads.items() for key in thread["keys"]}
    for row, threads, quietly in ended:
        incident = view(row)
        news: News = "resolved" if row.state == "resolved" else "closed"
        for name, thread in threads.items():
            keys, channel = thread["keys"], settings.notices.get(name)
            if channel is None or keeps_incidents(channel):  # one that we lack may be that of the cluster's own daemon
                keys = [key for key in keys if (name, key) not in spared]
                spared |= {(name, key) for key in keys}
            elif quietly or incident.silenced:
                keys = []
            if keys:
                _post(session, name, Notice(news=news, incident=incident, keys=keys))


def _post(session: Session, channel: str, notice: Notice) -> None:
    now, document = utc_now(), notice.model_dump_json()
    session.add(
        NoticeRow(cluster=notice.incident.cluster, channel=channel, created_at=now, due_at=now, document=document)
    )
