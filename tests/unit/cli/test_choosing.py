"""Which cluster the commands read, under settings that describe a fleet."""

import json
import os
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from diagnoser.cli import build_app
from diagnoser.cli.choosing import chosen_cluster
from diagnoser.cluster.connect import connect
from diagnoser.errors import UsageError
from diagnoser.settings import Settings
from tests.support.api_server import ApiServer, pod

DSP = str(Path(__file__).parents[2] / "cases" / "dsp-image.tar.gz")
FLEET = {"eu": {"snapshot": DSP}, "us": {"snapshot": "no-such-recording"}}
COMMANDS = [["scan"], ["ask", "what is wrong?"], ["check"], ["changes"], ["snapshot", "copy.tar.gz"], ["mcp"]]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("DIAGNOSER_")]:
        monkeypatch.delenv(name)

    def invoke(*arguments, **settings):
        Path("settings.yaml").write_text(json.dumps({"clusters": FLEET} | settings))
        return CliRunner().invoke(build_app(), [*arguments, "--config", "settings.yaml"])

    return invoke


def scanned(done):
    run = json.loads(done.stdout)
    return run["cluster"], [finding["subject"]["name"] for finding in run["findings"]]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_each_command_wants_a_name_and_reads_that_cluster(run, command):
    unnamed, misspelt, named = run(*command), run(*command, "--cluster", "ue"), run(*command, "--cluster", "us")

    assert isinstance(unnamed.exception, UsageError) and "--cluster: eu, us" in str(unnamed.exception)
    assert isinstance(misspelt.exception, UsageError) and "no cluster 'ue', only eu, us" in str(misspelt.exception)
    assert "no-such-recording" in str(named.exception)


@pytest.mark.parametrize(
    ("options", "settings", "cluster"),
    [
        (["--cluster", "eu"], {}, "eu"),
        (["--cluster", "eu"], {"cluster_name": "us"}, "eu"),
        ([], {"cluster_name": "eu"}, "eu"),
        ([], {"clusters": {"eu": FLEET["eu"]}}, "eu"),
        (["--snapshot", DSP], {}, "default"),
        (["--snapshot", DSP], {"cluster_name": "us"}, "default"),
        (["--snapshot", DSP, "--cluster", "us"], {}, "us"),
        (["--snapshot", DSP, "--cluster", "lone"], {"clusters": {}, "cluster_name": "lone"}, "lone"),
    ],
)
def test_which_cluster_is_read(run, options, settings, cluster):
    assert scanned(run("scan", "-o", "json", *options, **settings)) == (cluster, ["dsp"])


def test_a_cluster_named_default_is_not_chosen_for_its_name(run):
    assert "--cluster" in str(run("scan", clusters=FLEET | {"default": FLEET["eu"]}).exception)


def test_a_namespace_takes_the_place_of_the_clusters_own(run):
    clusters = FLEET | {"eu": {"snapshot": DSP, "namespaces": ["ads", "default"]}}
    done = run("scan", "-o", "json", "--cluster", "eu", "-n", "default", clusters=clusters)

    assert (scanned(done), json.loads(done.stdout)["namespaces"]) == (("eu", []), ["default"])


def test_a_kubeconfig_reaches_the_cluster_that_a_daemon_reads_from_inside(run, tmp_path):
    with ApiServer([pod("web")]) as api:
        kubeconfig = str(api.kubeconfig(tmp_path))
        context = json.loads(Path(kubeconfig).read_text())["current-context"]
        clusters = FLEET | {"hub": {"in_cluster": True, "context": context}}
        done = run("changes", "--cluster", "hub", "--kubeconfig", kubeconfig, clusters=clusters)

        assert done.exit_code == 0 and api.requests


@pytest.mark.parametrize("is_mounted", [True, False])
def test_commands_name_no_kubeconfig_that_only_the_pod_has(tmp_path, is_mounted):
    if is_mounted:
        (tmp_path / "..data").symlink_to(".")
    with ApiServer([]) as api:
        kubeconfig = str(api.kubeconfig(tmp_path))
    context = json.loads(Path(kubeconfig).read_text())["current-context"]
    clusters = {"eu": {"kubeconfig": kubeconfig}, "us": {"kubeconfig": kubeconfig, "context": context}}

    eu, us = (connect(own).origin.kubectl for own in Settings(clusters=clusters).by_cluster().values())

    whole = ("kubectl", "--kubeconfig", kubeconfig, "--context", context)
    named = ("kubectl", "--context", "eu"), ("kubectl", "--context", context)
    assert (eu, us) == (named if is_mounted else (whole, whole))


def test_a_shared_prometheus_is_asked_only_about_a_cluster_of_the_fleet():
    settings = Settings.model_validate({"clusters": FLEET, "prometheus": {"url": "http://metrics.example.com"}})

    assert chosen_cluster(settings, "eu", None, None, None, None).prometheus.selector == 'cluster="eu"'
    assert chosen_cluster(settings, None, None, None, None, "staging").prometheus.url is None


def test_eval_reads_its_cases_whatever_the_fleet(run):
    shutil.copy(DSP, "dsp.tar.gz")
    Path("truth.json").write_text(json.dumps({"dsp": {"causes": ["image.not_found"]}}))

    assert run("eval", ".", "--at-least", "1").exit_code == 0
