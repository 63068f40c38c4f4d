"""Carries out one queued run: claims it, diagnoses, then stores the run and what follows from it in one transaction."""

import logging
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import timedelta

import httpx
from sqlalchemy.orm import Session

from diagnoser.cluster.reader import Reader
from diagnoser.daemon import narration
from diagnoser.daemon.alerts.coalescing import enqueue
from diagnoser.daemon.attempt import Diagnose, Outcome, attempt
from diagnoser.daemon.feedback.keeping import keep_recordings
from diagnoser.daemon.fleet import Cluster
from diagnoser.daemon.incidents.ending import lose_sight
from diagnoser.daemon.incidents.tending import tend
from diagnoser.daemon.lifecycle import sight
from diagnoser.daemon.lifecycle.checks import note_check
from diagnoser.daemon.lifecycle.reconcile import reconcile
from diagnoser.daemon.lifecycle.transitions import Transitions
from diagnoser.daemon.logs import about
from diagnoser.daemon.metrics import RunCount
from diagnoser.daemon.turnstile import Turnstile
from diagnoser.domain import Run, utc_now
from diagnoser.store import alerts
from diagnoser.store.database import DatabaseError, take
from diagnoser.store.queue import Claim

STORE_TRIES = 30
"""A second apart. After that the run is done again."""
RETRY_SECONDS = 5
_BEFORE_OUTAGE = timedelta(minutes=10)  # a run that an outage fails may have started before it

log = logging.getLogger(__name__)


class Unfinished(Exception):
    """The run could not be claimed or stored."""


class Runner:
    """Of one cluster."""

    def __init__(
        self, cluster: Cluster, reader: Reader, diagnose: Diagnose, count: Callable[[RunCount], None], scans: Turnstile
    ) -> None:
        self._scans = scans
        self.workers = cluster.settings.workers
        self._settings = cluster.settings
        self._store = cluster.store
        self._dead_man_peers = cluster.dead_man_peers
        self._reader = reader
        self._diagnose = diagnose
        self._count = count
        self._claims: list[Claim] = []

    def execute(self, run_id: str) -> None:
        """Raises Unfinished where the run is to be done again."""
        try:
            with about(cluster=self._settings.cluster_name, run=run_id):
                self._claim_and_carry_out(run_id)
        except Exception as error:
            raise Unfinished from error

    def hand_back(self) -> None:
        """Leaves the unfinished runs to another replica, or to our next start."""
        for claim in self._claims.copy():
            with suppress(DatabaseError):  # then it costs the run one of its tries
                self._store.queue.hand_back(claim)

    def _claim_and_carry_out(self, run_id: str) -> None:
        claim = self._store.queue.claim(run_id)
        if isinstance(claim, Run):
            log.error("%s", claim.answer)
            self._count(RunCount.of(claim, utc_now()))
        elif claim:
            self._claims.append(claim)
            try:
                turn = self._scans.turn() if claim.run.is_scan else nullcontext()
                with turn, about(check=claim.run.check.name if claim.run.check else None):
                    self._carry_out(claim)
            except Exception as error:
                again = "The run could not be stored, and will be done again: %s"
                log.error(again, error, exc_info=not isinstance(error, DatabaseError))
                raise
            finally:
                self._claims.remove(claim)

    def _carry_out(self, claim: Claim) -> None:
        run = claim.run
        narration.started(run)
        outcome = attempt(claim, self._store, self._reader, self._settings, self._diagnose)
        run.started_at, run.finished_at = claim.started_at, utc_now()
        if (change := self._store_result(claim, outcome)) is None:
            log.warning("The run was handed to another worker, so this result is dropped.")
            return
        self._count(RunCount.of(run, claim.created_at))
        narration.finished(change)
        if outcome.read:
            keep_recordings(self._store.database, run, outcome.read)
        if sight.is_good_scan(run, self._settings):
            self._ping_dead_man()

    def _store_result(self, claim: Claim, outcome: Outcome) -> Transitions | None:
        tries_left = STORE_TRIES
        while True:
            try:
                with self._store.database.write("findings") as session:
                    if not self._store.queue.holds(session, claim):
                        return None
                    change = self._follow_up(session, claim.run, outcome)
                    self._store.queue.finish(session, claim)
                return change
            except DatabaseError:
                tries_left -= 1
                if not tries_left:
                    raise
                time.sleep(1)

    def _follow_up(self, session: Session, run: Run, outcome: Outcome) -> Transitions:
        change = Transitions(session, run, self._settings)
        if outcome.unreadable is not None:
            sight.note_outage(session, change, outcome.unreadable, self._reader.origin)
            note_check(session, change, in_outage=True)
            lose_sight(session)
            tend(session, change)
        elif run.status == "done":
            outage_began = sight.note_reading(session, change)
            note_check(session, change)
            reconcile(session, change, outcome.sequel)
            tend(session, change, outcome.sequel.ignored)
            if outage_began:
                # Their senders were told 202, and will not repeat them for hours.
                take(session, "queue")
                unanswered = alerts.unanswered(session, outage_began - _BEFORE_OUTAGE)
                enqueue(session, self._store.queue, self._settings.namespaces, unanswered, even_if_full=True)
        elif run.check:
            note_check(session, change)
            tend(session, change)
        return change

    def _ping_dead_man(self) -> None:
        url, peers = self._settings.dead_man_url, self._dead_man_peers
        if url is None:
            return
        if peers:  # or any one that is well would hide the loss of the others
            sight = self._store.of(*peers).values.sight()
            if sight.outage or not sight.last_good_scan:
                return
        try:
            response = httpx.get(url.get_secret_value(), timeout=10, follow_redirects=True)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            log.warning("dead_man_url could not be fetched: %s", type(error).__name__)  # its message may hold the URL
        else:
            if response.is_error:
                log.warning("dead_man_url answered %d.", response.status_code)
