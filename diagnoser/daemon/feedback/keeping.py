"""Keeps a recording for each new finding of an incident, once its run is stored."""

import logging
from collections import defaultdict
from itertools import islice

from diagnoser.daemon.feedback.recorder import namespaces_of, record
from diagnoser.domain import Run
from diagnoser.store import recordings
from diagnoser.store.database import Database, DatabaseError
from diagnoser.tools.base import Context

MAX_FOR_A_RUN = 3
"""The worst first. In a mass outage, the next runs record the rest."""
_MOST_ALERTS = 100

log = logging.getLogger(__name__)


def keep_recordings(database: Database, run: Run, context: Context) -> None:
    """Never raises: the diagnosis stands without them."""
    try:
        findings = [finding for finding in run.findings if finding.severity != "info"]
        wanted = recordings.unrecorded(database, run) if findings else set()
        by_scope = defaultdict(list)
        for finding in (each for each in findings if each.fingerprint in wanted):
            by_scope[namespaces_of(finding, context)].append(finding)
        for namespaces, some in islice(by_scope.items(), MAX_FOR_A_RUN):
            involved = {ref for finding in some for ref in finding.involved}
            alerts = [alert for alert in run.alerts if alert.subject in involved][:_MOST_ALERTS]
            archive = record(context, namespaces)
            recording = recordings.Recording(archive, alerts) if archive else None
            recordings.keep(database, run, [finding.fingerprint for finding in some], recording)
    except Exception as error:
        log.warning("What the run read could not be recorded: %s", error, exc_info=not isinstance(error, DatabaseError))
