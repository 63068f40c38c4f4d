"""Gives a claimed run to the engine, with all that the daemon remembers. However that ends, the run is finished."""

import logging
from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

from diagnoser.cluster.index import Index
from diagnoser.cluster.reader import Reader
from diagnoser.daemon import identity
from diagnoser.daemon.fleet import name_context
from diagnoser.daemon.lifecycle.coverage import Coverage, to_recheck
from diagnoser.daemon.lifecycle.cures import Missing, deleted_jobs, unproven
from diagnoser.daemon.lifecycle.reconcile import Sequel
from diagnoser.daemon.progress import ProgressWriter
from diagnoser.daemon.remembered import note_shared_namespaces
from diagnoser.domain import Finding, Ref, Run, RunError
from diagnoser.engine.hooks import Hooks
from diagnoser.engine.survey import is_ignored
from diagnoser.errors import ClusterError
from diagnoser.settings import Settings
from diagnoser.store import Store
from diagnoser.store.clusters import members as members_of
from diagnoser.store.database import DatabaseError
from diagnoser.store.queue import Claim
from diagnoser.tools.base import Context

Diagnose = Callable[[Run, Reader, Settings, Hooks], Run]

_PAST_FINDINGS = 200

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    unreadable: str | None = None
    """Why the cluster could not be read, if that is how it went."""
    sequel: Sequel = Sequel()
    read: Context | None = None
    """All that the engine read."""


def attempt(claim: Claim, store: Store, reader: Reader, settings: Settings, diagnose: Diagnose) -> Outcome:
    run, asked = claim.run, list(claim.run.subjects)
    _redact_again(run, reader.redactor.text)
    earlier = store.runs.before(run.id) if run.question else ()
    read: list[Context] = []

    def past_findings() -> list[Finding]:
        return [*store.findings.page(state="resolved", limit=_PAST_FINDINGS).items]

    try:
        _name_context_among_many(store, reader, settings)
        identity.confirm(store.database, reader, settings)
        known = [Missing(*each) for each in store.findings.open_with_needs()]
        members = (ref for story in store.incidents.all_open() for ref in story.members)
        suspects = list(dict.fromkeys([*(ref for each in known for ref in to_recheck(each.finding)), *members]))
        with ProgressWriter(store.queue, claim) as progress:
            remembered = (store.journal, store.values, store.values, past_findings, earlier, suspects)
            hooks = Hooks(progress, *remembered, spells_of=store.findings.spells, on_done=read.append)
            diagnose(run, reader, settings, hooks)
        store.findings.refingerprint(run.findings)
        # The engine leaves out a subject that is gone, but it did look for it.
        run.examined = list(dict.fromkeys([*run.examined, *asked]))
        sequel = _sequel(run, known, suspects, reader, settings)
        note_shared_namespaces(store.database, reader, settings)
    except ClusterError as error:
        return Outcome(unreadable=_fail(run, "cluster", reader.redactor.text(str(error))))
    except DatabaseError:
        raise  # not the run's fault: it is done again
    except Exception as error:
        log.exception("The run failed.")
        _fail(run, "engine", reader.redactor.text(f"{type(error).__name__}: {error}"))
        return Outcome()
    run.status = "done"
    return Outcome(sequel=sequel, read=read[-1] if read else None)


def _name_context_among_many(store: Store, reader: Reader, settings: Settings) -> None:
    """Another daemon may have brought its cluster to the database since this process began."""
    if not reader.origin.context:
        with store.database.read() as session:
            if any(each.is_tended for name, each in members_of(session).items() if name != settings.cluster_name):
                name_context(reader, settings.cluster_name)


def _redact_again(run: Run, redact: Callable[[str], str]) -> None:
    """The daemon that took the request may have been another cluster's, which knows none of this one's secrets."""
    redact = cache(redact)
    run.question = run.question and redact(run.question)
    for alert in run.alerts:
        alert.generator_url = redact(alert.generator_url)
        for pairs in (alert.labels, alert.annotations):
            pairs.update({key: redact(value) for key, value in pairs.items()})


def _sequel(run: Run, known: list[Missing], suspects: Collection[Ref], reader: Reader, settings: Settings) -> Sequel:
    """Looks again at the objects whose silence could mean something else than that they are well."""
    coverage, scope = Coverage(run, settings.namespaces), run.namespaces
    reported = {finding.fingerprint for finding in run.findings}
    unreported = (each for each in known if each.finding.fingerprint not in reported)
    missing = [each for each in unreported if coverage.includes(each.finding.subject)]
    missing = [each for each in missing if not scope or each.finding.subject.namespace in ("", *scope)]
    requested = {finding.subject for finding in run.findings} if run.question or run.alerts else set()
    refs = requested | {ref for ref in suspects if not coverage.is_settled(ref)} | {m.finding.subject for m in missing}
    if not refs:
        return Sequel()
    namespaces = {ref.namespace for ref in (*refs, *(ref for each in missing for ref in each.finding.involved))}
    index = Index(reader, sorted(namespaces - {""}))
    ignored = {ref for ref in refs if is_ignored(index, index.find(ref) or index.infer(ref), settings.ignore)}
    return Sequel(ignored, unproven(missing, index, settings), deleted_jobs(missing, index))


def _fail(run: Run, where: str, message: str) -> str:
    run.status, run.findings, run.answer = "failed", [], f"Could not diagnose: {message}"
    run.errors.append(RunError(where=where, message=message))
    return message
