import pytest
from fastapi.testclient import TestClient

from diagnoser.web.app import create_app
from tests.support import clusters
from tests.support.daemon_rig import deployment, finding


@pytest.mark.parametrize(
    ("own", "namespaces", "settings", "owner"),
    [
        ({"team": "cart"}, {"owner": "shop"}, {}, "cart"),
        ({"team": ""}, {"team": "shop"}, {}, "shop"),
        ({"team": "cart", "owner": "payments"}, {}, {}, "payments"),
        ({"team": "cart"}, {"example.com/squad": "blue"}, {"owner_labels": ["example.com/squad"]}, "blue"),
        ({}, {}, {}, None),
    ],
)
def test_the_workloads_label_holds_over_its_namespaces(own, namespaces, settings, owner):
    top, *rest = clusters.deployment("cart", clusters.crashing())
    top["metadata"]["labels"] = own
    namespace = clusters.make("v1", "Namespace", clusters.NAMESPACE, None, metadata={"labels": namespaces})
    [found] = clusters.scan(clusters.node(), namespace, top, *rest, **settings).findings
    assert found.owner == owner


def test_owners_show_filter_and_route(make_rig):
    routes = {"payments": ["pay*"], "any": ["*"], "platform": ["none"]}
    rig = make_rig(notices={name: {"url": "json://127.0.0.1", "owners": owners} for name, owners in routes.items()})
    rig.scan()
    rig.scan(finding(owner="payments"), finding("container.crash", deployment("web")))
    rig.titles(minutes=2)
    told = [(channel, message.fields["incident"]["owners"]) for channel, message, _ in rig.sent]
    assert told == [("payments", ["payments"]), ("any", ["payments"]), ("platform", [])]
    assert "Owner: payments" in rig.sent[0][1].body

    client = TestClient(create_app(rig.daemon), base_url="http://localhost")
    for owner, name in (("payments", "cart"), ("none", "web"), ("pay", None)):
        incidents = client.get("/api/v1/incidents", params={"owner": owner}).json()["items"]
        findings = client.get("/api/v1/findings", params={"owner": owner}).json()["items"]
        names = [each["subject"]["name"] for each in (*findings, *(each["diagnosis"] for each in incidents))]
        assert names == ([name, name] if name else [])
        assert client.get("/", params={"owner": owner}).text.count('class="row finding"') == bool(name)
    assert "?owner=payments" in client.get(f"/incidents/{rig.incident(finding()).id}").text
