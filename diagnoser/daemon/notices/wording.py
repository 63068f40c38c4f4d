"""The text of a notice. Anything in a finding may have come from a log line, so none of it may act as markup."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from diagnoser.domain import Finding
from diagnoser.phrases import listed
from diagnoser.settings import Settings
from diagnoser.store.views import Incident, Notice

MAX_DIGEST_LINES = 15
MAX_COMMANDS = 4
"""For other clusters with the same cause."""
MAX_PROSE_CHARACTERS = 400
MAX_COMMAND_CHARACTERS = 900

_MARKUP = (
    (re.compile(r"<(?=\S)"), "‹"),  # Slack's <!channel> and <url|text>, Feishu's and Teams' <at>, HTML
    (re.compile(r"@(?!sha256:)(?=\S)"), "＠"),  # mentions
    (re.compile(r"\]\s*\("), "], ("),  # Markdown's [text](url)
    (re.compile(r"://"), "[:]//"),  # chat clients turn any address into a link
    (re.compile(r"(?i)\b(www)\."), r"\1[.]"),
)
# As in kubeadm's context, kubernetes-admin@kubernetes. Within a word, only the mentions of everybody take effect.
_WITHIN_A_NAME = re.compile(r"(?i)(?<=[a-z0-9])@(?!everyone|here|channel|all|room)(?=[a-z0-9])")

Tone = Literal["failure", "warning", "info", "success"]


class Message(NamedTuple):
    title: str
    body: str
    tone: Tone
    ends: bool = False
    link: str | None = None
    fields: dict[str, Any] | None = None
    """For a JSON webhook."""


def inert(text: str) -> str:
    """One line that pings nobody and links nowhere."""
    text = " ".join("".join(character if character.isprintable() else " " for character in text).split())
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return text


def compose(notices: Sequence[Notice], settings: Settings) -> Message:
    fields: dict[str, Any] = {"incidents": [_fields(notice, settings) for notice in notices]}
    ends = all(notice.ends for notice in notices)
    clusters = list(dict.fromkeys(notice.incident.cluster for notice in notices))
    if not all(notice.goes_with(notices[0]) for notice in notices[1:]):
        title, lines, link = *_digest(notices, len(clusters) > 1), settings.link_to("")
    else:
        incident = notices[0].incident
        title, lines = _headline(notices[0]), _ending(incident) if ends else _details(incident)
        lines += _elsewhere(notices)
        link = settings.link_to(f"incidents/{incident.id}")
        fields |= {"event": _event(notices[0]), "incident": fields["incidents"][0]}
    body = "\n".join(filter(None, [*lines, link]))
    return Message(f"[{listed(clusters)}] {title}", body, _tone(notices), ends, link, fields)


def _headline(notice: Notice) -> str:
    severity = notice.incident.severity.capitalize()
    labels = {"opened": severity, "resolved": "Resolved", "closed": "Closed, not known to be fixed"}
    return f"{labels.get(notice.news, f'{severity}, {notice.news}')}: {inert(notice.incident.title)}"


def _ending(incident: Incident) -> list[str]:
    lasted = (incident.well_since or incident.closed_at or incident.opened_at) - incident.opened_at
    summary = _prose(incident.diagnosis.summary)
    return [f"It lasted {round(lasted.total_seconds() / 60)} min. It was: {summary}", _prose(incident.ended_by)]


def _details(incident: Incident) -> list[str]:
    """The most pressing first: a pager cuts the text short."""
    finding = incident.diagnosis
    lines = [f"Cause: {_prose(finding.summary)}"]
    for each in incident.corrections[:1]:
        lines.append(_prose(f"Corrected on {each.at:%Y-%m-%d} by {each.by}, for the same signals: {each.words}"))
    if finding.confidence != "high":
        lines.append(f"Confidence: {finding.confidence}{', from a model' if finding.source == 'model' else ''}")
    if incident.impact:
        lines.append(f"Impact: {_prose(incident.impact)}")
    if incident.owners:
        lines.append(f"Owner: {_prose(listed(incident.owners))}")
    if finding.citations:
        lines.append(f"Proof: {_prose(finding.citations[0].quote)}")
    if finding.change:
        lines.append(f"Changed: {_prose(finding.change.summary)}")
    lines += _remedy(finding)
    if incident.runbook:
        lines.append(f"Runbook: {incident.runbook}")
    for earlier in incident.similar[:1]:
        lines.append(_prose(f"Last happened: {earlier.opened_at:%Y-%m-%d %H:%M} UTC. {earlier.ended_by}"))
    return lines


def _elsewhere(notices: Sequence[Notice]) -> Iterator[str]:
    """Each cluster has its own command."""
    first, *others = (notice.incident for notice in notices)
    if first.also_in:
        yield _prose(f"The same cause is in: {listed((each.cluster for each in first.also_in), 10)}.")
    for incident in others[:MAX_COMMANDS]:
        for fix in (fix for fix in incident.diagnosis.fixes[:1] if fix.command):
            yield _prose(f"In {incident.cluster}, for {incident.diagnosis.subject}: {fix.summary}")
            yield from _command(fix.command, incident.diagnosis)


def _command(text: str | None, finding: Finding) -> Iterator[str]:
    """It is shown exactly or not at all: an altered one would be pasted too."""
    if text:
        judged = _WITHIN_A_NAME.sub("", text)
        exact = len(text) <= MAX_COMMAND_CHARACTERS and inert(judged) == judged
        yield text if exact else f"For the command: diagnoser findings {finding.fingerprint}"


def _remedy(finding: Finding) -> Iterator[str]:
    for fix in finding.fixes[:1]:
        cautions = [("needs your input", fix.needs_input), ("destructive", fix.destructive)]
        caution = ", ".join(text for text, applies in cautions if applies)
        if fix.at_source:
            yield f"Fix at the source: {_prose(fix.at_source.summary)}"
            yield from _command(fix.at_source.command, finding)
        yield f"{'Stopgap' if fix.at_source else 'Fix'}{f' ({caution})' if caution else ''}: {_prose(fix.summary)}"
        yield from _command(fix.command, finding)
        if finding.managed_by and fix.command:
            yield f"{_prose(finding.managed_by)} will revert a change made by hand."


def _digest(notices: Sequence[Notice], name_clusters: bool) -> tuple[str, list[str]]:
    counts = Counter(map(_event, notices))
    lines = [
        f"[{notice.incident.cluster}] {_headline(notice)}" if name_clusters else _headline(notice)
        for notice in notices[:MAX_DIGEST_LINES]
    ]
    if len(notices) > MAX_DIGEST_LINES:
        lines.append(f"and {len(notices) - MAX_DIGEST_LINES} more")
    return f"Incidents: {', '.join(f'{count} {what}' for what, count in counts.items())}", lines


def _event(notice: Notice) -> str:
    return notice.news if notice.ends or notice.news == "opened" else "updated"


def _fields(notice: Notice, settings: Settings) -> dict[str, Any]:
    url = settings.link_to(f"incidents/{notice.incident.id}")
    return {"event": _event(notice), "url": url, **notice.incident.model_dump(mode="json", exclude={"timeline"})}


def _tone(notices: Sequence[Notice]) -> Tone:
    severities = {notice.incident.severity for notice in notices if not notice.ends}
    if "critical" in severities:
        return "failure"
    if "warning" in severities:
        return "warning"
    return "success" if all(notice.news == "resolved" for notice in notices) else "info"


def _prose(text: str) -> str:
    text = inert(text)
    return text if len(text) <= MAX_PROSE_CHARACTERS else text[: MAX_PROSE_CHARACTERS - 1] + "…"
