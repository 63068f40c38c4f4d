"""The commands that call a daemon, against one that works a fleet."""

import json

import httpx
import pytest
from typer.testing import CliRunner

from diagnoser.cli import build_app
from tests.support.api_server import ApiServer
from tests.support.daemon import CASES, eventually, serving_daemon

DSP = {"snapshot": CASES / "dsp-image.tar.gz"}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    with ApiServer([]) as api:
        refusing = {"kubeconfig": api.kubeconfig(folder, user={"token": "expired"}), "watch": False}
        clusters = {"eu": DSP, "us": DSP, "calm": DSP | {"ignore": {"namespaces": ["*"]}}, "dark": refusing}
        with serving_daemon(folder, snapshot=None, clusters=clusters) as (_, client):

            def is_settled():
                return all(
                    each["last_good_scan"] or each["outage"] for each in client.get("/api/v1/clusters").json()["items"]
                )

            eventually(is_settled, "the first scans")
            yield client


@pytest.fixture
def run(client, monkeypatch):
    monkeypatch.setattr(httpx, "request", lambda *given, timeout, **named: client.request(*given, **named))
    return lambda *arguments: CliRunner().invoke(build_app(), [*arguments, "--url", "http://localhost"])


def column(table):
    heading, *rows = (line.split("|")[2].strip() for line in table.splitlines() if line.startswith("|"))
    return heading, set(rows[1:])


@pytest.mark.parametrize("command", [["findings"], ["runs"], ["changes", "--since", "30d"]], ids=lambda each: each[0])
def test_a_list_names_each_cluster_or_is_narrowed_to_one(run, command):
    heading, clusters = column(run(*command, "-o", "markdown").stdout)
    narrowed = json.loads(run(*command, "--cluster", "us", "-o", "json").stdout)["items"]

    assert heading == "CLUSTER" and {"eu", "us"} <= clusters
    assert {each["cluster"] for each in narrowed} == {"us"}
    assert "CLUSTER" not in run(*command, "--cluster", "us").stdout
    assert "no cluster 'ue', only calm, dark, eu, us" in str(run(*command, "--cluster", "ue").exception)


def test_no_findings_is_said_only_of_clusters_that_are_seen(run):
    nobodys, dark, calm = (
        run("findings", "--owner", "nobody"),
        *(run("findings", "--cluster", c) for c in ("dark", "calm")),
    )

    assert nobodys.stdout.startswith("No findings in calm, eu, us. ") and "dark is unseen" in nobodys.stdout
    assert dark.stdout.startswith("The cluster dark is unseen") and "No findings" not in dark.stdout
    assert calm.stdout.startswith("No findings. The last scan was at") and "unseen" not in calm.stdout
    assert "dark is unseen" in run("findings").stdout and "dark is unseen" in run("findings", "-o", "json").stderr
    assert "ads/dsp" in run("findings", "--owner", "none").stdout


def test_one_finding_says_where_it_is(run):
    [finding] = json.loads(run("findings", "--cluster", "us", "-o", "json").stdout)["items"]

    assert "In the cluster us." in run("findings", finding["fingerprint"]).stdout


def test_a_question_goes_to_the_cluster_that_is_named(run):
    assert json.loads(run("ask", "is dsp well?", "--cluster", "us", "-o", "json").stdout)["cluster"] == "us"
    assert "calm, dark, eu, us" in str(run("ask", "is dsp well?").exception)
