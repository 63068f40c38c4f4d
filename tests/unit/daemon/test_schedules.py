from datetime import datetime

import pytest
from pydantic import ValidationError

from diagnoser.daemon.schedules import next_tick
from diagnoser.settings import Settings
from diagnoser.settings.checks import Check
from diagnoser.web.clusters import checks_of


@pytest.mark.parametrize(
    ("check", "after", "expected"),
    [
        ({"every": "5m"}, "2026-03-02T12:03:20Z", "2026-03-02T12:05:00Z"),
        ({"every": "5m"}, "2026-03-02T12:05:00Z", "2026-03-02T12:10:00Z"),
        ({"cron": "0 9 * * 0"}, "2026-03-02T12:00:00Z", "2026-03-08T09:00:00Z"),
        ({"cron": "0 9 * * 7"}, "2026-03-02T12:00:00Z", "2026-03-08T09:00:00Z"),
        ({"cron": "0 9 15 * wed"}, "2026-03-02T12:00:00Z", "2026-03-04T09:00:00Z"),
        ({"cron": "@Daily", "timezone": "Asia/Shanghai"}, "2026-03-02T12:00:00Z", "2026-03-02T16:00:00Z"),
        # The hour that summer time skips, and the one that it repeats.
        ({"cron": "30 2 * * *", "timezone": "Europe/Berlin"}, "2026-03-28T12:00:00Z", "2026-03-29T01:00:00Z"),
        ({"cron": "30 2 * * *", "timezone": "Europe/Berlin"}, "2026-10-25T00:30:01Z", "2026-10-26T01:30:00Z"),
        ({"cron": "30 2 * * *", "timezone": "Europe/Berlin"}, "2026-10-25T01:10:00Z", "2026-10-26T01:30:00Z"),
        ({"cron": "*/20 * * * *", "timezone": "Europe/Berlin"}, "2026-10-25T01:10:00Z", "2026-10-25T01:20:00Z"),
    ],
)
def test_next_tick(check, after, expected):
    assert next_tick(Check(name="c", **check), datetime.fromisoformat(after)) == datetime.fromisoformat(expected)


@pytest.mark.parametrize(
    ("checks", "complaint"),
    [
        ([{}], "either `every` or `cron`"),
        ([{"every": "5m", "cron": "* * * * *"}], "either `every` or `cron`"),
        ([{"every": "0s"}], "at least 1s"),
        ([{"cron": "0 0 9 * * *"}], "five fields"),
        ([{"cron": "0 25 * * *"}], "not a cron expression"),
        ([{"cron": "0 0 31 2 *"}], "not a cron expression"),
        ([{"cron": "@daily", "timezone": "Mars/Olympus"}], "time zone"),
        ([{"every": "1m"}, {"every": "2m"}], "two checks are named c"),
    ],
)
def test_a_wrong_check_is_refused(checks, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Settings(checks=[{"name": "c", **check} for check in checks])


def test_one_run_a_tick_none_that_overlaps_and_one_for_all_that_were_missed(rig):
    schedules = rig.cluster.schedules
    schedules.catch_up()
    schedules.catch_up()  # as a second replica would
    [first] = rig.waiting()
    rig.wait(minutes=5)
    schedules.catch_up()
    assert len(rig.waiting()) == 1
    rig.execute(first.id)
    schedules.catch_up()
    assert rig.waiting() == []
    rig.wait(hours=7)
    schedules.catch_up()
    [made_up] = rig.waiting()
    rig.execute(made_up.id)
    schedules.catch_up()
    assert rig.waiting() == []
    [status] = checks_of(rig.daemon, None)
    assert (status.schedule, status.last_run.id) == ("every 5m", made_up.id)


def test_a_new_cron_check_waits_for_its_time(make_rig):
    rig = make_rig(
        checks=[{"name": "morning", "cron": "0 9 * * *", "question": "Is dsp OK?", "namespaces": ["ads"]}], scans=False
    )
    rig.cluster.schedules.catch_up()
    assert rig.waiting() == []
    rig.wait(hours=21)
    rig.cluster.schedules.catch_up()
    assert [(run.trigger, run.question, run.namespaces) for run in rig.waiting()] == [
        ("schedule", "Is dsp OK?", ["ads"])
    ]
