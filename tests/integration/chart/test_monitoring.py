"""The dashboard and the alerts, against a real Prometheus that scrapes two replicas of a hub."""

import json
import math
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.support.api_server import ApiServer
from tests.support.chart import one, render, secret
from tests.support.daemon import CASES, DaemonProcess, finished
from tests.support.outside import serving
from tests.support.postgres import Postgres
from tests.support.services import prometheus, wait_until

GRAFANA_VARIABLES = {"$__rate_interval": "5m", "$__interval": "5m"}


@pytest.fixture(scope="module")
def chart():
    enabled = {"enabled": True}
    return render(dashboard=enabled, serviceMonitor=enabled, prometheusRule=enabled)


@pytest.fixture(scope="module")
def rules(chart):
    return one(chart, "PrometheusRule")["spec"]


@pytest.fixture(scope="module")
def panels(chart):
    """The queries of each panel, by its title."""
    dashboard = json.loads(one(chart, "ConfigMap")["data"]["diagnoser.json"])
    return {
        panel["title"]: [t["expr"] for t in panel["targets"]] for panel in dashboard["panels"] if "targets" in panel
    }


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    """Asks a Prometheus that saw both replicas before and after a scan. Of their clusters, `hurt` has one critical
    fault, whose diagnosis is judged right, and `unseen` refuses them."""
    folder = tmp_path_factory.mktemp("monitoring")
    with ExitStack() as stack:
        recorded = {"snapshot": CASES / "dsp-image.tar.gz"}
        refusing = {"kubeconfig": stack.enter_context(ApiServer([])).kubeconfig(folder, user={"token": "expired"})}
        settings = {
            "database_url": stack.enter_context(Postgres()).new_database(),
            "clusters": {"hurt": recorded, "well": recorded | {"ignore": {"namespaces": ["*"]}}, "unseen": refusing},
            "notices": {"chat": {"url": stack.enter_context(serving("ok")).url.replace("http", "json")}},
        }
        replicas = [stack.enter_context(DaemonProcess(folder, name, **settings)) for name in ("a", "b")]
        targets = {"targets": [f"127.0.0.1:{replica.port}" for replica in replicas], "labels": {"namespace": "ops"}}
        job = {"job_name": "diagnoser", "scrape_interval": "2s", "honor_labels": True, "static_configs": [targets]}
        url = stack.enter_context(prometheus(folder, scrape=[job]))

        def query(expression, cluster=".+"):
            for variable, value in (GRAFANA_VARIABLES | {"$cluster": cluster}).items():
                expression = expression.replace(variable, value)
            reply = httpx.post(f"{url}/api/v1/query", data={"query": expression}, timeout=60, trust_env=False).json()
            assert reply["status"] == "success", reply
            return [value for each in reply["data"]["result"] if not math.isnan(value := float(each["value"][1]))]

        wait_until(lambda: query("sum(diagnoser_database_up)") == [6], "both replicas to be scraped")
        client = replicas[0].client
        for cluster in settings["clusters"]:
            finished(client, client.post("/api/v1/runs", json={"cluster": cluster}).json()["id"])
        [incident] = replicas[0].items("incidents", cluster="hurt")
        client.post(f"/api/v1/incidents/{incident['id']}/feedback", json={"verdict": "right"}).raise_for_status()
        wait_until(lambda: query("sum(diagnoser_feedback)") == [2], "both replicas to report the verdict")
        yield query


def test_every_query_of_the_dashboard_returns_data(panels, query):
    # No incident has ended here. That panel differs from its neighbour by one word.
    [resolve], [diagnose] = (panels[f"Incidents: time to {verb}"] for verb in ("resolve", "diagnose"))
    assert resolve.replace("resolve", "diagnose") == diagnose
    expressions = [expression for some in panels.values() for expression in some if expression != resolve]

    assert len(expressions) > 20
    for expression in expressions:
        wait_until(lambda expression=expression: query(expression), f"data from {expression}", every=1)


def test_two_replicas_count_a_finding_once(panels, query):
    for title, expected in {"Critical": 1, "Broken now, and why": 1, "Open findings by cause": 1, "Warning": 0}.items():
        assert query(panels[title][0]) == [expected], title
    assert query(panels["Working replicas"][0]) == [2]


def test_each_cluster_counts_once_and_can_be_chosen(panels, query):
    counts = [panels[f"{state} clusters"][0] for state in ("Well", "Hurt", "Unseen")]

    assert [query(count) for count in counts] == [[1], [1], [1]]
    assert [query(count, "(well|unseen)") for count in counts] == [[1], [0], [1]]
    assert [query(panels["Clusters"][0], name) for name in ("well", "hurt", "unseen")] == [[1], [2], [3]]
    assert [query(panels["Critical"][0], name) for name in ("well", "unseen")] == [[0], []]
    assert query(panels["Right, by cause"][0]) == [1] and sorted(query(panels["Judged diagnoses"][0])) == [0, 1]


def test_only_the_alerts_of_the_fault_and_of_the_unseen_cluster_hold(rules, query):
    holding = {rule["alert"]: len(found) for rule in rules["groups"][0]["rules"] if (found := query(rule["expr"]))}

    assert holding == {"DiagnoserCriticalFinding": 1, "DiagnoserBlind": 1, "DiagnoserScansStalled": 1}


def pass_promtool(rules, file, folder):
    cases = Path(__file__).with_name(file).read_text(encoding="utf-8")
    (folder / "rules.json").write_text(json.dumps(rules))
    (folder / "cases.yaml").write_text(cases)
    done = subprocess.run(["promtool", "test", "rules", folder / "cases.yaml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return cases


def test_a_hubs_alerts_pass_promtool(tmp_path):
    settings = {"kubeconfig": secret("fleet", "kubeconfig"), "clusters": {"prod.eu": {}, "prod.us": {}}}
    hub = render(prometheusRule={"enabled": True}, settings=settings)

    pass_promtool(one(hub, "PrometheusRule")["spec"], "hub_alert_cases.yaml", tmp_path)


def test_the_alerts_pass_promtool(rules, tmp_path):
    cases = pass_promtool(rules, "alert_cases.yaml", tmp_path)

    for rule in rules["groups"][0]["rules"]:
        assert f'alertname="{rule["alert"]}"' in cases or f"alertname: {rule['alert']}" in cases
        assert rule["alert"].startswith("Diagnoser"), "the webhook drops alerts by this prefix"
