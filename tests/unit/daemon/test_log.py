"""What the daemon's log tells."""

import json
import logging

import pytest

from diagnoser.daemon.logs import Formatter, about
from diagnoser.daemon.sources import probes_of
from diagnoser.domain import BlindSpot
from diagnoser.errors import ClusterError
from diagnoser.redaction import Redactor
from diagnoser.settings import Settings
from diagnoser.settings.daemon import LogSettings
from tests.support.daemon_rig import finding
from tests.support.outside import Reply, serving


@pytest.fixture
def lines(caplog):
    """A function that gives the lines since its last call."""
    caplog.set_level(logging.INFO, "diagnoser")
    caplog.handler.setFormatter(Formatter(Redactor().text, LogSettings()))

    def take(having="message"):
        found = [json.loads(line) for line in caplog.text.splitlines()]
        caplog.clear()
        return [line for line in found if having in line]

    return take


def test_it_names_the_check_and_each_finding_that_opens_or_ends(rig, lines):
    rig.execute(rig.cluster.schedules.queue_if_due(rig.settings.checks[0], rig.now), finding())
    started, opened, _ = lines()
    assert (started["message"], started["check"], started["cluster"]) == ("Started the check scan.", "scan", "default")
    assert opened["message"].startswith("Opened: critical image.not_found on Deployment shop/cart.")
    assert (opened["finding"], opened["incident"]) == (finding().fingerprint, rig.incident(finding()).id)
    rig.scan(finding())
    assert lines("finding") == []
    rig.scan()
    assert [line["message"] for line in lines("finding")] == ["Resolved: image.not_found on Deployment shop/cart."]


def test_it_says_once_that_the_cluster_or_a_part_of_it_is_lost_and_once_that_it_is_back(rig, lines):
    def unreadable(run):
        raise ClusterError("connection refused")

    for _ in range(2):
        rig.execute_with(rig.queue(), unreadable)
        rig.wait(seconds=25)
    for why in ("forbidden", "forbidden, twice"):
        rig.scan(blind_spots=[BlindSpot(what="Node", why=why)])
    rig.scan()
    assert [(line["level"], line["message"]) for line in lines("source")] == [
        ("warning", "Lost the Kubernetes API: connection refused"),
        ("info", "The Kubernetes API is back, after 50s."),
        ("warning", "The scan cannot see Node: forbidden"),
        ("info", "The scan sees Node again."),
    ]


def test_a_shared_prometheus_that_is_down_between_two_runs_is_told_of_once(lines):
    statuses = iter([200, 503, 503, 200, 200])
    with serving(lambda request: Reply({}, status=next(statuses))) as server:
        probe = probes_of(Settings(prometheus={"url": server.url}, clusters={"eu": {}, "us": {}}))
        for _ in range(5):
            probe()
    lost, back = lines("source")
    assert lost["message"].startswith("Lost Prometheus: ") and "503" in lost["message"]
    assert back["message"].startswith("Prometheus is back, after ")


@pytest.mark.parametrize("form", ["json", "text"])
def test_a_line_is_redacted_and_cannot_be_forged(form):
    record = logging.makeLogRecord({"msg": "cannot use %s", "args": ("redis://:hunter2hunter2@cache\nforged\x1b[2J",)})
    record.levelname = "WARNING"
    with about(run="r1"):
        line = Formatter(Redactor().text, LogSettings(format=form)).format(record)
    assert "hunter2" not in line and "\nforged" not in line and "\x1b" not in line
    assert json.loads(line)["run"] == "r1" if form == "json" else line.endswith(" run=r1")
