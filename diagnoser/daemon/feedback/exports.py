"""Feedback as a case for `diagnoser eval`, and as a draft rule."""

import io
import json
import re
from typing import Any, NamedTuple

import yaml

from diagnoser.catalogue import CUSTOM
from diagnoser.cluster.snapshot.destination import archive_in
from diagnoser.daemon.feedback.drafting import match_for
from diagnoser.phrases import shortened
from diagnoser.redaction.marks import MARKED
from diagnoser.store import recordings
from diagnoser.store.database import Database
from diagnoser.store.recordings import Recording
from diagnoser.store.views import NOTHING_WRONG, Feedback

_PREFACE = """\
# A draft, from the feedback on incident {incident}. It matches that incident's recording.
# Check that it does not also match when all is well. Without `namespaces` and `names`, it applies everywhere.
"""


class NoExport(Exception):
    """The message says why."""


class Download(NamedTuple):
    name: str
    media_type: str
    content: bytes


def case_of(database: Database, feedback: Feedback) -> Download:
    """A folder with the recording and its `truth.json`."""
    recording, name, file = _recording(database, feedback), f"case-{feedback.incident}", io.BytesIO()
    with archive_in(file) as add_file:
        add_file(f"{name}/truth.json", json.dumps({name: _truth(feedback, recording)}, indent=2).encode())
        add_file(f"{name}/{name}.tar.gz", recording.archive)
    return Download(f"{name}.tar.gz", "application/gzip", file.getvalue())


def rule_of(database: Database, feedback: Feedback) -> Download:
    judged, name = feedback.diagnosis, _rule_name(feedback)
    if feedback.cause == NOTHING_WRONG:
        raise NoExport("A rule finds faults. To be rid of a false alarm, use the setting `ignore`.")
    if (match := match_for(judged, _recording(database, feedback).archive)) is None:
        raise NoExport("No log line, event, condition or field in this diagnosis's proof can be made into a rule.")
    summary = feedback.words if feedback.verdict == "wrong" else judged.summary
    wording = {"summary": shortened(summary, 900), "severity": judged.severity}
    rule = yaml.safe_dump(
        [{"name": name, "match": match, **wording, "explains": True}], sort_keys=False, allow_unicode=True, width=1000
    )
    return Download(f"{name}.yaml", "application/yaml", (_PREFACE.format(incident=feedback.incident) + rule).encode())


def _recording(database: Database, feedback: Feedback) -> Recording:
    if recording := recordings.of_feedback(database, feedback.incident):
        return recording
    raise NoExport(
        "There is no recording of this fault. It was only a remark, the cluster could not be read, its namespaces "
        "were too large, it ended before it could be recorded, or the recording was pruned before the feedback came."
    )


def _truth(feedback: Feedback, recording: Recording) -> dict[str, Any]:
    judged, subject = feedback.diagnosis, feedback.subject
    if feedback.verdict == "right":
        causes, subject = [":".join(filter(None, (judged.cause, judged.variant)))], judged.subject
    elif feedback.cause == NOTHING_WRONG:
        causes = []
    else:  # what the draft rule finds is the correction too, in its own words
        causes = [*filter(None, [feedback.cause]), CUSTOM + _rule_name(feedback)]
        subject = subject or (judged.subject if feedback.cause else None)
    about = sorted({*judged.involved, *filter(None, [subject])}, key=str)
    return {
        "causes": causes,
        "subjects": [f"{subject.kind}/{subject.name}"] if subject else [],
        "about": [ref.model_dump() for ref in about],
        "alerts": [alert.model_dump(mode="json") for alert in recording.alerts if alert.subject in about],
        "note": feedback.note,
    }


def _rule_name(feedback: Feedback) -> str:
    words = re.findall(r"[a-z0-9]+", MARKED.sub("", feedback.note).lower())[:4] or ["feedback"]
    return f"{'_'.join(words)[:50]}_{feedback.incident[:4]}"
