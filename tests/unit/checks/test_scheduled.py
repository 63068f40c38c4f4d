"""Checks and rules in the daemon, with the real engine: what is stored, announced and measured."""

import pytest
import yaml

from diagnoser.cluster.reader import Listing
from diagnoser.engine.loop import diagnose
from diagnoser.errors import ClusterError
from diagnoser.web.clusters import checks_of
from tests.support.checks import EXAMPLES, certificate, cron_job
from tests.support.clusters import HOUR, crashing, deployment, log, node, reader_of
from tests.support.daemon_rig import TEAM, Rig
from tests.support.model_server import ModelServer, Script

CERTIFICATES = EXAMPLES["certificates"]


class Scheduled(Rig):
    def see(self, *objects, logs=None, hidden=None):
        self.seen = reader_of(node(), deployment("web"), *objects, logs=logs)
        listed = self.seen.list
        self.seen.list = lambda kind, at: Listing([], "forbidden") if kind.name == hidden else listed(kind, at)

    def tick(self, **later):
        """Carries out all that has come due by then, and returns the titles of the notices."""
        self.wait(**later or {"hours": 1})
        self.cluster.schedules.catch_up()
        self.cluster.rechecks.queue_due()
        self.runs = [self.execute_with(run.id, self.diagnose) for run in self.waiting()]
        return self.titles(seconds=1)

    def diagnose(self, run):
        return diagnose(run, self.seen, self.settings)

    @property
    def status(self):
        return checks_of(self.daemon, None)[-1]

    @property
    def open(self):
        return sorted(f"{each.cause} {each.subject.name}" for each in self.store.findings.page(state="open").items)


@pytest.fixture
def scheduled(tmp_path, monkeypatch):
    def make(**settings):
        return Scheduled(f"sqlite:///{tmp_path}/daemon.db", monkeypatch, notices=TEAM, notify_after=0, **settings)

    return make


def test_a_failure_is_announced_once_outlives_the_scans_and_ends_when_the_check_passes(scheduled):
    rig = scheduled(checks=[CERTIFICATES])
    rig.see(certificate("tls", 60))
    assert (rig.tick(), rig.status.result) == ([], "pass")
    rig.see(certificate("tls", 3))
    [opened] = rig.tick()
    assert "custom.certificates" in opened
    assert (rig.tick(minutes=6), [run.is_scan for run in rig.runs]) == ([], [True])
    assert (rig.tick(), rig.open) == ([], ["custom.certificates tls"])
    assert (
        b'diagnoser_check_result{check="certificates",cluster="default",result="fail"} 1'
        in rig.daemon.metrics.exposition()
    )
    rig.see(certificate("tls", 90))
    [ended] = rig.tick()
    assert ("resolved" in ended.lower(), rig.open, rig.tick()) == (True, [], [])
    assert [(spell.result, spell.runs) for spell in rig.status.history] == [("pass", 2), ("fail", 2), ("pass", 1)]
    assert rig.daemon.metrics.exposition().count(b'diagnoser_check_result{check="certificates"') == 1


def test_each_objects_finding_ends_by_itself(scheduled):
    rig = scheduled(checks=[CERTIFICATES])
    rig.see(certificate("a", 3), certificate("b", 3))
    rig.tick()
    rig.see(certificate("a", 90), certificate("b", 3))
    rig.tick()
    assert rig.open == ["custom.certificates b"]


def test_one_that_stays_unknown_is_tried_again_announced_and_ends_no_finding(scheduled):
    rig = scheduled(checks=[CERTIFICATES], scans=False)
    rig.see(certificate("tls", 3))
    rig.tick()
    rig.see(certificate("tls", 3), hidden="Certificate")
    assert (rig.tick(), rig.status.result, rig.tick(minutes=1)) == ([], "unknown", [])
    [told] = rig.tick(minutes=1)
    assert "check.unknown" in told and "forbidden" in rig.sent[-1][1].body
    assert (rig.tick(minutes=3), rig.runs, rig.tick()) == ([], [], [])
    assert rig.open == ["check.unknown certificates", "custom.certificates tls"]
    rig.see(certificate("tls", 3))
    assert (len(rig.tick()), rig.open) == (1, ["custom.certificates tls"])


def test_a_failing_backup_is_not_mended_by_its_deletion(scheduled):
    rig = scheduled(checks=[EXAMPLES["backups"]])
    rig.see(cron_job(succeeded=30 * HOUR))
    rig.tick()
    rig.see()
    assert (rig.tick(), rig.status.result, rig.open) == ([], "unknown", ["custom.backups backup"])


def test_a_checks_run_ends_none_of_the_scans_findings(scheduled):
    rig = scheduled(checks=[CERTIFICATES], scans=False)
    rig.see(certificate("tls", 3), deployment("cart", crashing(137, "OOMKilled")))
    rig.execute_with(rig.queue(), rig.diagnose)
    rig.tick()
    assert rig.open == ["container.oom_killed cart", "custom.certificates tls"]


def test_in_an_outage_it_is_unknown_and_only_the_outage_is_announced(scheduled):
    rig = scheduled(checks=[CERTIFICATES])

    def unreadable(run):
        raise ClusterError("connection refused")

    rig.diagnose = unreadable
    assert ["cluster.api_unavailable" in title for _ in range(3) for title in rig.tick()] == [True]
    assert rig.status.result == "unknown"


def test_the_findings_of_a_check_that_was_removed_are_closed(scheduled):
    rig = scheduled(checks=[CERTIFICATES])
    rig.see(certificate("tls", 3))
    rig.tick()
    rig.settings.checks[:] = [rig.settings.scheduled[0]]
    assert (rig.tick(), rig.open) == ([], [])


def test_a_plan_is_stored_and_costs_nothing_more(scheduled):
    words = {"name": "certificates", "every": "1h", "question": "Does any certificate expire within 14 days?"}
    with ModelServer(Script(check_planner=[{"steps": [{"match": CERTIFICATES["match"]}]}])) as model:
        rig = scheduled(checks=[words], scans=False, model=model.settings)
        for days, result in ((60, "pass"), (3, "fail")):
            rig.see(certificate("tls", days))
            rig.tick()
            assert (rig.status.result, len(model.requests)) == (result, 1)
    assert rig.status.steps == [{"match": CERTIFICATES["match"]}] and rig.status.planned_at


def test_the_log_says_at_the_start_which_words_need_a_model(scheduled, caplog):
    rig = scheduled(checks=[{"name": "backup", "every": "1h", "question": "Did last night's backup succeed?"}])
    rig.cluster.schedules.start(rig.daemon.background)
    assert "check backup: will be unknown: its words need a model" in caplog.text


def test_a_rules_finding_is_not_resolved_while_the_rule_is_broken(scheduled, tmp_path):
    def write(**patterns):
        rules = [{"name": name, "match": {"log": pattern}} for name, pattern in patterns.items()]
        (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))

    write(licence="expired")
    rig = scheduled(rules=tmp_path)
    rig.see(logs=log("web", "the licence has expired"))
    assert ["custom.licence" in title for title in rig.tick()] == [True]
    write(licence="expired(")
    rig.tick()
    assert rig.open == ["custom.licence web"]
    write(licence="expired", other="(")
    rig.see(logs=log("web", "all is well"))
    rig.tick()
    assert rig.open == []
