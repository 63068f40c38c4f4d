import pytest

from diagnoser.errors import UsageError
from diagnoser.settings.load import load_settings


@pytest.fixture
def fleet(tmp_path):
    def load(text):
        (tmp_path / "diagnoser.yaml").write_text(text)
        return load_settings(tmp_path / "diagnoser.yaml").by_cluster()

    return load


def test_a_lone_cluster_is_a_fleet_of_one(fleet):
    [(name, own)] = fleet("cluster_name: prod\nprometheus: {url: 'http://p'}").items()
    assert (name, own.context, own.prometheus.selector) == ("prod", None, "")


def test_no_cluster_reads_the_shared_kubeconfigs_current_context(fleet):
    found = fleet("kubeconfig: all\nclusters:\n  eu:\n  us: {context: aws}\n  own: {kubeconfig: its}")
    assert [(each.cluster_name, each.kubeconfig, each.context) for each in found.values()] == [
        ("eu", "all", "eu"),
        ("us", "all", "aws"),
        ("own", "its", None),
    ]


def test_a_cluster_takes_what_it_does_not_set(fleet):
    found = fleet("""
namespaces: [shop]
api: {timeout: 7s}
checks: [{name: often, every: 1m}]
clusters:
  eu: {}
  us: {namespaces: [], api: {requests_per_second: 5}, checks: [{name: rarely, every: 1h}]}
""")
    assert [
        (each.namespaces, each.api.timeout.seconds, each.api.requests_per_second, each.scheduled[-1].name)
        for each in found.values()
    ] == [(["shop"], 7, 50, "often"), ([], 7, 5, "rarely")]


def test_a_fleets_only_cluster_in_this_daemon_still_has_its_selector(fleet):
    [own] = fleet("prometheus: {url: 'http://thanos'}\nclusters: {eu: {}}").values()
    assert own.prometheus.selector == 'cluster="eu"'


def test_a_shared_prometheus_is_asked_about_one_cluster_and_its_token_goes_to_no_other(fleet):
    found = fleet("""
prometheus: {url: "http://thanos", token: shared, selector: env="prod"}
clusters:
  'e"u': {}
  us: {prometheus: {selector: region="us"}}
  own: {prometheus: {url: "http://own"}}
""")
    assert [
        (each.prometheus.url, bool(each.prometheus.token), each.prometheus.selector) for each in found.values()
    ] == [
        ("http://thanos", True, 'env="prod",cluster="e\\"u"'),
        ("http://thanos", True, 'region="us"'),
        ("http://own", False, ""),
    ]


def test_a_clusters_secret_can_come_from_the_environment(fleet, monkeypatch):
    monkeypatch.setenv("DIAGNOSER_CLUSTERS__PROD_EU__PROMETHEUS__TOKEN", "its-own")
    found = fleet("clusters: {prod-eu: {prometheus: {url: 'http://p'}}}")
    assert found["prod-eu"].prometheus.token.get_secret_value() == "its-own"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("context: prod\nclusters: {a: {}}", "`context` beside `clusters`"),
        ("jaeger: {url: 'http://j'}\nclusters: {a: {}, b: {}}", "`jaeger` beside `clusters`"),
        ("clusters: {a: {in_cluster: true}, b: {in_cluster: true}}", "a pod is in only one"),
        ("clusters: {a: {in_cluster: true, snapshot: x}}", "clusters.a takes no kubeconfig or snapshot"),
        ("clusters: {a: {contex: x}}", "did you mean clusters.a.context"),
        ('clusters: {"a\\nb": {}}', "printable"),
    ],
)
def test_what_would_mix_clusters_up_is_refused(fleet, text, complaint):
    with pytest.raises(UsageError, match=complaint):
        fleet(text)
