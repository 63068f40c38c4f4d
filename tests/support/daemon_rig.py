"""A daemon with no threads, whose clock, engine and channels are the test's."""

import json
from datetime import UTC, datetime, timedelta

from diagnoser import domain
from diagnoser.cluster.snapshot import SnapshotReader
from diagnoser.daemon.alerts.admission import admit
from diagnoser.daemon.alerts.coalescing import enqueue
from diagnoser.daemon.alerts.payload import parse
from diagnoser.daemon.notices import delivery
from diagnoser.daemon.notices.announcing import announce_due
from diagnoser.daemon.notices.channels import NoticeError
from diagnoser.daemon.service import Daemon
from diagnoser.domain import Affected, Citation, Evidence, Finding, Ref, Run
from diagnoser.settings import Settings
from tests.support.daemon import notification

TEAM = {"team": {"url": "json://127.0.0.1/team"}}


def deployment(name="cart", namespace="shop"):
    return Ref(group="apps", kind="Deployment", namespace=namespace, name=name)


def finding(cause="image.not_found", subject=None, victims=(), **fields):
    fields = {"severity": "critical", "confidence": "high", "summary": f"It has {cause}.", **fields}
    affected = [Affected(**victim.model_dump()) for victim in victims]
    return Finding(cause=cause, subject=subject or deployment(), affected=affected, **fields).fingerprinted("default")


def proven_by(tool, found):
    """A run's fields, for a finding that cites this tool."""
    evidence = Evidence(id="e1", tool=tool, arguments={}, outcome="found", observed_at=domain.utc_now(), content="boom")
    found.citations = [Citation(evidence="e1", quote="boom")]
    return {"evidence": [evidence]}


class Rig:
    def __init__(self, database_url, monkeypatch, objects=(), **settings):
        self.now = datetime(2026, 3, 2, 12, tzinfo=UTC)
        self.sent = []
        """(channel, message, incident key)"""
        self.channels_down = False
        self.engine = None
        """A function of the run, which stands in for the engine."""
        rig = self

        class Clock(datetime):
            @classmethod
            def now(cls, tz=None):
                rig.now += timedelta(milliseconds=1)
                return rig.now

        monkeypatch.setattr(domain, "datetime", Clock)
        monkeypatch.setattr(delivery, "deliver", self._deliver)
        self.settings = Settings.model_validate({"database_url": database_url, **settings})
        readers = {name: SnapshotReader.from_objects(list(objects)) for name in self.settings.by_cluster()}
        self.daemon = Daemon(self.settings, lambda run, *_: self.engine(run), readers)
        self.turn_to(next(iter(readers)))

    def turn_to(self, name):
        """Makes this the cluster that the other methods are about."""
        self.cluster, self.runner = self.daemon.clusters[name], self.daemon.worker.runners[name]
        self.store, self.reader = self.cluster.store, self.cluster.reader
        return self

    def wait(self, **duration):
        self.now += timedelta(**duration)

    def queue(self, **fields):
        with self.store.database.write("queue") as session:
            return self.store.queue.add(
                session, Run(**{"trigger": "schedule", "cluster": self.cluster.name, **fields})
            ).id

    def execute(self, run_id, *findings, meanwhile=lambda: None, **results):
        """Carries out the run, with an engine that finds these."""

        def engine(run):
            meanwhile()
            run.findings = [each.model_copy(deep=True).fingerprinted(run.cluster) for each in findings]
            for each in run.alerts:
                each.subject = next(iter(each.candidates), None)
            run.examined = [each.subject for each in run.alerts if each.subject]
            for name, value in results.items():
                setattr(run, name, value)

        return self.execute_with(run_id, engine)

    def execute_with(self, run_id, engine):
        self.engine = engine
        self.runner.execute(run_id)
        return self.store.runs.get(run_id)

    def scan(self, *findings, namespaces=(), **results):
        return self.execute(self.queue(namespaces=list(namespaces)), *findings, **results)

    def heal(self, *findings, **results):
        """Scans that find only these, for as long as it takes an incident that never flapped to end."""
        self.scan(*findings, **results)
        self.now += self.settings.resolve_after
        return self.scan(*findings, **results)

    def incident(self, found):
        return self.store.incidents.get(self.tracked(found).incident)

    def look_at(self, subjects, *findings, **results):
        return self.execute(self.queue(subjects=subjects), *findings, **results)

    def receive(self, *alerts):
        """The runs that the alerts went to."""
        sent = parse(json.dumps(notification(*alerts)).encode())
        admitted = list(admit(sent, self.settings, self.daemon.fleet).alerts[self.cluster.name].values())
        with self.store.database.write("queue") as session:
            return list(dict.fromkeys(enqueue(session, self.store.queue, self.settings.namespaces, admitted).values()))

    def waiting(self):
        return [self.store.runs.get(row.id) for row in self.waiting_rows()]

    def waiting_rows(self):
        return [row for row in self.store.queue.unfinished() if row.status == "queued"]

    def tracked(self, found):
        return self.store.findings.get(found.fingerprinted(self.cluster.name).fingerprint)

    def history(self, found):
        entries = self.store.findings.history(found.fingerprinted(self.cluster.name).fingerprint)
        return [entry.what for entry in reversed(entries)]

    def titles(self, **after):
        """Lets some time pass, and returns the titles of the notices that then go out."""
        self.wait(**after)
        before = len(self.sent)
        database = self.daemon.store.database.of(*self.daemon.clusters)
        announce_due(database, self.settings)
        for name in self.settings.notices:
            delivery.Delivery(name, self.settings, database, self.daemon.metrics, self.daemon.redact).send_due()
        return [message.title.removeprefix("[default] ") for _, message, _ in self.sent[before:]]

    def _deliver(self, name, channel, message, key):
        if self.channels_down:
            raise NoticeError(f"notices.{name} is down")
        self.sent.append((name, message, key))
