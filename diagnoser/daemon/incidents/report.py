"""An incident as Markdown: the first draft of its postmortem."""

from datetime import datetime

from diagnoser.engine.report import finding_sections
from diagnoser.escaping import markdown_link, markdown_table, markdown_text
from diagnoser.settings import Settings
from diagnoser.store import Store
from diagnoser.store.views import Event, Incident

_TO_FILL_IN = (
    "Why did the change that caused it get through?",
    "What would have shown it sooner?",
    "What will keep it from happening again, and who will do that?",
)


def postmortem(incident: Incident, store: Store, settings: Settings) -> str:
    finding = incident.diagnosis
    evidence = store.runs.evidence(incident.run, [citation.evidence for citation in finding.citations])
    others = [str(ref) for ref in incident.members if ref != finding.subject]
    earlier = [f"{_time(each.opened_at)}: {each.title}. {each.ended_by}" for each in incident.similar]
    sections = {
        "Impact": [markdown_text(incident.impact or "No victim and no alert was seen."), _points(others)],
        "Timeline": [markdown_table(("time", "what", "details"), map(_entry, incident.timeline))],
        "Resolution": [markdown_text(_resolution(incident))],
        "Earlier incidents": [_points(earlier)],
        "To fill in": [_points(list(_TO_FILL_IN))],
    }
    parts = [f"# {markdown_text(incident.title)}", _facts(incident, settings), *finding_sections(finding, evidence)]
    for title, paragraphs in sections.items():
        parts += [f"## {title}", *paragraphs] if any(paragraphs) else []
    return "\n\n".join(filter(None, parts)) + "\n"


def _facts(incident: Incident, settings: Settings) -> str:
    ended = incident.well_since or incident.closed_at
    acknowledged = next((each for each in incident.timeline if each.what == "acknowledged"), None)
    facts = [
        f"Cluster: {incident.cluster}",
        *([f"Owner: {', '.join(incident.owners)}"] if incident.owners else []),
        f"State: {incident.state}; at its worst, {incident.worst}",
        f"First seen: {_time(incident.opened_at)}",
        *([f"Acknowledged: {_time(acknowledged.at)}, by {acknowledged.by}"] if acknowledged else []),
        *([f"Until: {_time(ended)}, {(ended - incident.opened_at).total_seconds() / 60:.0f} min"] if ended else []),
    ]
    page = settings.link_to(f"incidents/{incident.id}")
    links = (markdown_link(title, url) for title, url in (("Its page", page), ("Runbook", incident.runbook)) if url)
    return "\n".join([_points(facts), *(f"- {link}" for link in links)])


def _resolution(incident: Incident) -> str:
    return {
        "open": "It has not ended.",
        "resolved": incident.ended_by or "It recovered, and no change that would explain that was seen.",
        "closed": f"It is not known to be fixed. {incident.ended_by}",
        "merged": "It is a part of another incident.",
    }[incident.state]


def _entry(event: Event) -> tuple[str, str, str]:
    return _time(event.at), f"{event.what} by {event.by}" if event.by else event.what, event.summary


def _points(items: list[str]) -> str:
    return "\n".join(f"- {markdown_text(item)}" for item in items)


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S %Z}"
