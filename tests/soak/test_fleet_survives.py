import os
from collections import Counter
from pathlib import Path

from tests.support.fleet_lab import BROKEN, NAMES, ordeal


def test_nothing_is_lost_or_doubled_when_a_cluster_stops_and_a_replica_is_killed(tmp_path):
    result = ordeal(Path(os.environ["DIAGNOSER_TEST_LAB"]), tmp_path)
    answers = Counter(
        (each["name"], run["cluster"]) for run in result.runs for each in run["alerts"] if each["subject"]
    )
    assert len(result.sent) > 300 and answers == Counter((each.name, each.cluster) for each in result.sent)
    assert result.state_while_stopped == {"eu": "hurt", "us": "hurt", "stopped": "unseen"}
    assert result.histories == {name: [["opened"]] for name in NAMES}
    told = (each for notice in result.notices for each in notice["incidents"] if each["event"] == "opened")
    assert sorted(each["cluster"] for each in told if each["diagnosis"]["subject"]["name"] == BROKEN[1]) == sorted(
        NAMES
    )
