"""Reaching an API as kubectl would, and giving up on one in time."""

import time

import pytest
import urllib3

from diagnoser.cluster.connect import connect
from diagnoser.cluster.index import Index
from diagnoser.cluster.kinds import BUILT_IN
from diagnoser.cluster.live.connection import Connection
from diagnoser.cluster.live.kubeconfig import Target
from diagnoser.cluster.logs import log_of
from diagnoser.domain import Run
from diagnoser.engine.loop import diagnose
from diagnoser.errors import ClusterError
from diagnoser.settings import Settings
from tests.support.api_server import ApiServer, pod
from tests.support.certificates import issue, server_context, trusting


@pytest.fixture
def api():
    with ApiServer([pod("a")]) as server:
        yield server


def test_the_trusted_authority_may_be_an_intermediate_but_not_its_sibling(api, tmp_path):
    root = issue("root")
    intermediate = issue("cluster", root)
    api.stop()
    api.tls = server_context(intermediate, tmp_path)
    api.start()

    def pods(trusted):
        path = api.kubeconfig(tmp_path, cluster=trusting(trusted))
        return connect(Settings(kubeconfig=str(path))).list(BUILT_IN[0], None).objects

    assert len(pods(intermediate)) == 1
    with pytest.raises(ClusterError, match="certificate is not trusted"):
        pods(issue("other", root))


@pytest.mark.parametrize(
    ("server", "no_proxy", "proxied"),
    [
        ("192.0.2.7:6443", "localhost, 192.0.2.0/24", False),
        ("192.0.2.7:6443", "192.0.2.128/25,not/a/range", True),
        ("192.0.2.7:6443", "192.0.2.7", False),
        ("[2001:db8::1]:6443", "10.0.0.0/8,2001:db8::/32", False),
        ("api.corp.example", "192.0.2.0/24", True),
        ("api.corp.example", "*.corp.example", False),
        ("api.corp.example", ".corp.example", False),
    ],
)
def test_no_proxy_is_read_as_kubectl_reads_it(monkeypatch, server, no_proxy, proxied):
    monkeypatch.setenv("https_proxy", "http://proxy.example:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    monkeypatch.setattr(urllib3.PoolManager, "request", lambda pool, *_, **__: pool)  # nothing is sent
    pool = Connection(Target({"server": f"https://{server}"}, {})).get("/version", {}, "*/*", 1)
    assert isinstance(pool, urllib3.ProxyManager) == proxied


@pytest.mark.parametrize("body", [b"Too many requests", {"kind": "Status", "message": "slow down"}])
@pytest.mark.parametrize("retry_after", [0, 120])
def test_an_api_that_turns_everything_away_is_unreadable_after_a_few_requests(api, tmp_path, body, retry_after):
    api.fail("", 429, body, {"Retry-After": retry_after}, times=1000)
    settings = Settings(kubeconfig=api.kubeconfig(tmp_path))
    reader = connect(settings)
    reader.api._pace.strained = lambda pause=0, real=reader.api._pace.strained: pause and real(pause)  # no slowing down
    with pytest.raises(ClusterError, match="keeps answering 429"):
        diagnose(Run(), reader, settings)
    assert len(api.requests) < 60  # trying every kind would take 130


def test_one_throttled_kind_is_only_a_blind_spot(api, tmp_path):
    api.fail("/ingresses", 429, {"kind": "Status"}, {"Retry-After": 120})
    settings = Settings(kubeconfig=api.kubeconfig(tmp_path))
    spots = diagnose(Run(), connect(settings), settings).blind_spots
    assert [spot.what for spot in spots if spot.why == "throttled"] == ["Ingress"]


def test_nothing_is_waited_for_or_sent_past_the_runs_deadline(api, tmp_path):
    index = Index(connect(Settings(kubeconfig=api.kubeconfig(tmp_path))))
    index.deadline = time.monotonic() + 10
    api.fail("/nodes", 429, {"kind": "Status"}, {"Retry-After": 15})
    assert (index.gap("Node"), len(api.requests_to("/nodes"))) == ("throttled", 1)
    index.deadline, sent = time.monotonic(), len(api.requests)
    assert index.gap("Pod") == log_of(index, "shop", "a", "app", False, 1).why == "the run's time was up"
    assert len(api.requests) == sent
