"""What Helm makes of the chart. No cluster is used."""

import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from diagnoser.rules.files import read_rules
from diagnoser.settings.load import load_settings
from tests.support.chart import CHART, one, render, secret, template
from tests.support.checks import EXAMPLES

EVERYTHING_FILE = Path(__file__).with_name("everything.yaml")
EVERYTHING = yaml.safe_load(EVERYTHING_FILE.read_bytes())
ARN = "arn:aws:eks:us-east-1:123456789012:cluster/Prod"
AWAY = {"kubeconfig": secret("away", "kubeconfig")}


def pod_of(objects):
    return one(objects, "Deployment")["spec"]["template"]


@pytest.fixture
def settings_in_pod(tmp_path, monkeypatch):
    """The settings as the daemon would load them, where each Secret's key holds `NAME/KEY`."""

    def load(objects):
        for name in [name for name in os.environ if name.startswith("DIAGNOSER_")]:
            monkeypatch.delenv(name)
        for variable in pod_of(objects)["spec"]["containers"][0]["env"]:
            if variable["name"].startswith("DIAGNOSER_") and "valueFrom" in variable:
                monkeypatch.setenv(variable["name"], "{name}/{key}\n".format(**variable["valueFrom"]["secretKeyRef"]))
        (tmp_path / "settings.yaml").write_text(one(objects, "Secret")["stringData"]["settings.yaml"])
        return load_settings(tmp_path / "settings.yaml")

    return load


@pytest.mark.parametrize("values", [[], ["--values", EVERYTHING_FILE]], ids=["defaults", "everything"])
def test_lint(values):
    done = subprocess.run(["helm", "lint", "--strict", CHART, *values], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["defaults", "everything"])
def test_renders_are_identical(values):
    assert len({template(**values).stdout for _ in range(3)} - {""}) == 1


def test_no_values_give_sqlite_on_a_claim_with_scans_and_the_watch(settings_in_pod):
    objects = render()
    settings, pod = settings_in_pod(objects), pod_of(objects)["spec"]

    assert (
        pod["containers"][0]["image"]
        == "diagnoser:" + yaml.safe_load((CHART / "Chart.yaml").read_bytes())["appVersion"]
    )
    assert settings.database_url.get_secret_value() == "sqlite:////data/diagnoser.db"
    assert (settings.watch, [check.name for check in settings.checks], settings.auth.token) == (True, ["scan"], None)
    assert {"name": "data", "persistentVolumeClaim": {"claimName": "diagnoser"}} in pod["volumes"]
    assert one(objects, "PersistentVolumeClaim")["metadata"]["name"] == "diagnoser"
    assert one(objects, "Deployment")["spec"]["strategy"] == {"type": "Recreate"}
    assert pod["enableServiceLinks"] is False


def test_every_setting_and_secret_reaches_the_daemon(settings_in_pod):
    objects = render(**EVERYTHING)
    settings = settings_in_pod(objects)

    secrets = {
        "postgres/uri": settings.database_url,
        "auth/token": settings.auth.token,
        "model/key": settings.model.api_key,
        "search/key": settings.search.api_key,
        "notices/pager": settings.notices["On-Call.eu"].url,
        "mimir/tenant": settings.prometheus.headers["X-Scope-OrgID"],
        "loki/token": settings.loki.token,
        "tickets/token": settings.mcp["tickets"].env["TICKETS_TOKEN"],
    }
    assert [value.get_secret_value() for value in secrets.values()] == list(secrets)
    assert settings.model.budget.daily_tokens == 30_000_000
    assert repr(settings.model.body) == "{'max_tokens': 1000000, 'temperature': 0.2}"
    assert settings.checks[1].question == "Is {{ checkout }} healthy?\nSay why: not."
    assert settings.public_url == "https://diagnoser.example.com"
    assert settings.ssh.key_file == Path("/etc/diagnoser/ssh.key_file")
    key = {"secret": {"name": "ssh", "items": [{"key": "ssh-privatekey", "path": "ssh.key_file"}]}}
    assert key in pod_of(objects)["spec"]["volumes"][0]["projected"]["sources"]
    assert "PersistentVolumeClaim" not in [obj["kind"] for obj in objects]


def test_the_examples_in_values_and_in_the_manual_are_valid(settings_in_pod):
    commented = re.search(r"^settings: \{\}\n((?:  #.*\n)+)", (CHART / "values.yaml").read_text(), re.MULTILINE)[1]
    manual = re.findall(r"```yaml\n(.*?)```", (CHART.parents[1] / "docs" / "helm.md").read_text(), re.DOTALL)

    assert manual
    for example in ["settings:\n" + re.sub(r"(?m)^  # ", "  ", commented), *manual]:
        settings_in_pod(render(**yaml.safe_load(example)))


def test_only_a_change_of_settings_changes_the_pod():
    assert pod_of(render(settings={"workers": 5})) != pod_of(render())
    assert pod_of(render(service={"port": 80})) == pod_of(render())


def test_no_volume_is_claimed_on_request():
    objects = render(persistence={"enabled": False})

    assert {"name": "data", "emptyDir": {}} in pod_of(objects)["spec"]["volumes"]
    assert "PersistentVolumeClaim" not in [obj["kind"] for obj in objects]


def test_a_database_url_among_the_variables_allows_replicas():
    variables = [{"name": "DIAGNOSER_DATABASE_URL", "value": "postgres://diagnoser:$(PASSWORD)@db/diagnoser"}]

    assert one(render(replicaCount=2, extraEnv=variables), "Deployment")["spec"]["strategy"]["type"] == "RollingUpdate"


def test_the_role_only_reads():
    rules = one(render(**EVERYTHING), "ClusterRole")["rules"]
    resources = {resource for rule in rules for resource in rule["resources"]}

    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list", "watch"}
    assert {"pods", "nodes", "certificates", "kafkas"} <= resources
    assert {resource for resource in resources if re.search(r"^secrets$|/|\*", resource)} == {"pods/log"}


def test_named_namespaces_get_roles_and_become_the_scope(settings_in_pod):
    objects = render(rbac={"namespaces": ["shop", "bank", "shop"], "addons": False})
    grants = [obj for obj in objects if "Role" in obj["kind"]]

    assert sorted((obj["kind"], obj["metadata"]["namespace"]) for obj in grants) == [
        (kind, namespace) for kind in ("Role", "RoleBinding") for namespace in ("bank", "shop")
    ]
    assert not re.search("nodes|certificates", str(grants))
    for role in (obj for obj in grants if obj["kind"] == "Role"):
        [own] = [rule for rule in role["rules"] if "namespaces" in rule["resources"]]
        assert (own["resourceNames"], own["verbs"]) == ([role["metadata"]["namespace"]], ["get"])
    assert settings_in_pod(objects).namespaces == ["shop", "bank"]


def hub(clusters, **settings):
    return {"settings": {"clusters": clusters, **settings}}


def test_a_hub_gives_each_cluster_its_own_credentials_and_has_none_where_it_runs(settings_in_pod):
    clusters = {
        name: {
            "kubeconfig": secret(held, "kubeconfig"),
            "prometheus": {"url": f"https://{held}.example.com", "token": secret(held, "token")},
            "dead_man_url": secret(held, "ping"),
        }
        for name, held in (("prod-eu", "eu"), (ARN, "us"))
    }
    objects = render(**hub(clusters))
    pod, loaded = pod_of(objects)["spec"], settings_in_pod(objects).by_cluster()
    sources = [source["secret"] for source in pod["volumes"][0]["projected"]["sources"]]
    mounted = {f"/etc/diagnoser/{item['path']}": each["name"] for each in sources for item in each.get("items", [])}

    assert {
        name: (mounted[own.kubeconfig], own.prometheus.token.get_secret_value(), own.dead_man_url.get_secret_value())
        for name, own in loaded.items()
    } == {"prod-eu": ("eu", "eu/token", "eu/ping"), ARN: ("us", "us/token", "us/ping")}
    assert os.pathsep not in loaded[ARN].kubeconfig, "it would be taken for a list of files"
    assert pod["automountServiceAccountToken"] is False
    assert not [obj for obj in objects if "Role" in obj["kind"] or obj["kind"] == "ConfigMap"]


def test_a_hub_may_have_one_kubeconfig_with_a_context_for_each(settings_in_pod):
    loaded = settings_in_pod(render(**hub({"eu": {}, "us": {"context": "us-1"}}, **AWAY))).by_cluster()

    assert [(own.kubeconfig, own.context) for own in loaded.values()] == [
        ("/etc/diagnoser/kubeconfig", context) for context in ("eu", "us-1")
    ]


def test_a_hubs_role_and_its_limits_are_for_its_own_cluster(settings_in_pod):
    values = hub({"tools": {"in_cluster": True}, "away": AWAY | {"in_cluster": False}})
    objects = render(**values, rbac={"namespaces": ["ci"]})
    loaded = settings_in_pod(objects).by_cluster()

    assert one(render(**values), "ClusterRole") and one(objects, "Role")["metadata"]["namespace"] == "ci"
    assert pod_of(objects)["spec"]["automountServiceAccountToken"] is True
    assert (loaded["tools"].namespaces, loaded["tools"].context, loaded["away"].namespaces) == (["ci"], "tools", [])


@pytest.mark.parametrize(("given", "context"), [({}, "eu"), ({"context": "gke_eu"}, "gke_eu")])
def test_a_release_inside_each_cluster_names_a_context(settings_in_pod, given, context):
    objects = render(settings={"cluster_name": "eu", "in_cluster": True, "database_url": secret("db", "uri"), **given})
    settings = settings_in_pod(objects)

    assert (list(settings.by_cluster()), settings.in_cluster, settings.context) == (["eu"], True, context)
    assert one(objects, "ClusterRole") and pod_of(objects)["spec"]["automountServiceAccountToken"] is True


def extra_rule(group, resource, **more):
    return {"rbac": {"extraRules": [{"apiGroups": [group], "resources": [resource], **more}]}}


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"replicaCount": 2}, "needs PostgreSQL"),
        ({"replicaCount": 2, "settings": {"database_url": "sqlite:////data/other.db"}}, "needs PostgreSQL"),
        ({"replicas": 2}, "replicas"),
        ({"settings": {"model": {"apiKey": "x"}}}, "apiKey"),
        ({"settings": {"model": {"api_key": {"secretKeyRef": {"name": "model"}}}}}, "key"),
        ({"settings": {"checks": [{"name": "a", "every": "1m", "question": secret("a", "b")}]}}, "question"),
        ({"settings": {"namespaces": ["bank"]}, "rbac": {"namespaces": ["shop"]}}, "has bank, which"),
        (hub({"eu": {"watch": False}}), "clusters.eu needs a kubeconfig"),
        (hub({"eu": AWAY}, in_cluster=True), "in_cluster belongs under"),
        (hub({"eu": {"in_cluster": True}, "us": {"in_cluster": True}}), "under eu and us"),
        (hub({"prod-eu": AWAY, "Prod.eu": AWAY}), "differ only in case or punctuation"),
        (hub({"prod--eu": AWAY | {"dead_man_url": secret("eu", "ping")}}), "no variable can carry"),
        (hub({"eu": AWAY}) | {"rbac": {"namespaces": ["shop"]}}, "rbac.namespaces is for"),
        (hub({"eu": {"in_cluster": True, "namespaces": ["bank"]}}) | {"rbac": {"namespaces": ["shop"]}}, "has bank"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
        ({"serviceAccount": {"create": False}}, "serviceAccount.name"),
        (extra_rule("", "secrets"), "rbac.extraRules would open"),
        (extra_rule("", "nodes/proxy"), "rbac.extraRules would open"),
        (extra_rule("", "*/exec"), "rbac.extraRules would open"),
        (extra_rule("", "*"), "rbac.extraRules would open"),
        (extra_rule("*", "pods"), "rbac.extraRules would open"),
        (extra_rule("apps", "deployments", verbs=["patch"]), "verbs"),
    ],
)
def test_wrong_values_are_refused_by_name(values, complaint):
    done = template(**values)

    assert done.returncode != 0
    assert complaint in done.stderr


def test_the_ingress_does_not_lead_to_metrics():
    [rule] = one(render(ingress={"enabled": True, "host": "diagnoser.example.com"}), "Ingress")["spec"]["rules"]
    paths = {each["path"]: each["pathType"] for each in rule["http"]["paths"]}
    assert (paths["/"], paths["/findings"]) == ("Exact", "Prefix")
    assert not [path for path, kind in paths.items() if kind == "Prefix" and "/metrics".startswith(path)]


def test_example_checks_and_rules_reach_the_daemon_beside_its_scan(tmp_path):
    rules = [{"name": "licence", "match": {"log": "licen[cs]e .* expired"}}]
    own = {"checks": [{"name": "own", "every": "1h", "match": {"condition": {"type": "Ready", "status": False}}}]}
    objects = render(exampleChecks=list(EXAMPLES), rules=rules, settings=own)
    (tmp_path / "settings.yaml").write_text(one(objects, "Secret")["stringData"]["settings.yaml"])
    (tmp_path / "rules.yaml").write_text(one(objects, "ConfigMap")["data"]["rules.yaml"])
    settings = load_settings(tmp_path / "settings.yaml")

    assert [check.name for check in settings.scheduled] == ["scan", "own", *EXAMPLES]
    assert [rule.name for rule in read_rules(tmp_path / "rules.yaml").rules] == ["licence"]
    pod = one(objects, "Deployment")["spec"]["template"]
    assert str(settings.rules) in [mount["mountPath"] for mount in pod["spec"]["containers"][0]["volumeMounts"]]
    changed = render(exampleChecks=list(EXAMPLES), rules=[rules[0] | {"name": "other"}], settings=own)
    assert one(changed, "Deployment")["spec"]["template"] == pod, "a change of rules restarts nothing"
    assert "backup is none of backups, certificates" in template(exampleChecks=["backup"]).stderr
