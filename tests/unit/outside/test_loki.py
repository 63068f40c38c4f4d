"""Against a stand-in that follows Loki's HTTP API reference (docs/sources/reference/loki-http-api.md), not Loki."""

import json
import re
from datetime import datetime, timedelta

from diagnoser.tools.kubernetes.logs import logs
from diagnoser.tools.outside.health import check_tools
from diagnoser.tools.outside.loki import gone_pod_logs
from tests.support.clusters import NOW, condition, deployment, event, make, pod_spec, scan
from tests.support.outside import Bench, Reply, serving

LABELS = {"namespace": "k8s_namespace_name", "pod": "k8s_pod_name", "container": "k8s_container_name"}
POD = {"k8s_namespace_name": "shop", "k8s_pod_name": "cart-1", "k8s_container_name": "app"}
STREAMS = [
    (POD | {"stream": "stdout"}, {90000: "yesterday", 50: "starting", 30: "using postgres://app:hunter2hunter2@db/x"}),
    (POD | {"stream": "stderr"}, {40: "slow start\n", 20: "panic: out of sockets"}),
    (POD | {"k8s_pod_name": "cart-2"}, {10: "another pod"}),
]


def loki(request):
    if request.headers.get("x-scope-orgid") != "team-a":
        return Reply("no org id\n", 401, {"Content-Type": "text/plain"})
    if request.path == "/loki/api/v1/labels":
        return {"status": "success", "data": [*POD, "stream"]}
    wanted = {k: json.loads(v) for k, v in re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', request.params.get("query", ""))}
    if named := re.fullmatch(r"/loki/api/v1/label/(\w+)/values", request.path):
        values = {labels.get(named[1]) for labels, _ in STREAMS if wanted.items() <= labels.items()} - {None}
        return {"status": "success"} | ({"data": sorted(values)} if values else {})
    assert (request.path, request.params["direction"]) == ("/loki/api/v1/query_range", "backward")
    start, end = (datetime.fromisoformat(request.params[key]) for key in ("start", "end"))
    entries = [
        (at, number, line)
        for number, (labels, lines) in enumerate(STREAMS)
        for ago, line in lines.items()
        if wanted.items() <= labels.items() and start <= (at := NOW - timedelta(seconds=ago)) < end
    ]
    streams = {}
    for at, number, line in sorted(entries, reverse=True)[: int(request.params["limit"])]:
        streams.setdefault(number, []).append([f"{at.timestamp():.0f}000000000", line])
    result = [{"stream": STREAMS[number][0], "values": values} for number, values in streams.items()]
    return {"status": "success", "data": {"resultType": "streams", "result": result}}


def configured(url, **more):
    return Bench(loki={"url": url, "labels": LABELS, "headers": {"X-Scope-OrgID": "team-a"}}, **more)


def test_the_logs_tool_reads_a_pod_that_is_gone_in_order_and_redacted():
    with serving(loki) as server:
        lines = configured(server.url).observe(logs, namespace="shop", pod="cart-1").value
    assert [line.text.split()[0] for line in lines] == ["starting", "slow", "using", "panic:"]
    assert lines[-1].at == NOW - timedelta(seconds=20)
    assert "hunter2" not in lines[2].text


def test_with_no_model_a_job_whose_pod_is_gone_is_explained_by_its_log(dead_url):
    failed = condition("Failed", True, "BackoffLimitExceeded", "Job has reached the specified backoff limit", age=10)
    job = make(
        "batch/v1", "Job", "cart", spec={"template": {"spec": pod_spec("cart")}}, status={"conditions": [failed]}
    )
    deleted = event(job, "SuccessfulDelete", "Deleted pod: cart-1", times=1, warning=False)
    with serving(loki) as server:
        [finding] = scan(job, deleted, loki=configured(server.url).settings.loki).findings
    assert finding.summary == "Job cart failed until it ran out of retries: panic: out of sockets."
    assert finding.citations[0].quote == "panic: out of sockets"
    down = scan(job, deleted, loki={"url": dead_url})
    assert [finding.cause for finding in down.findings] == ["container.crash"]
    assert "Loki" in {spot.what for spot in down.blind_spots}


def test_the_tail_is_the_newest_lines():
    with serving(loki) as server:
        log = gone_pod_logs(configured(server.url).context, "shop", "cart-1", "app", 1)
    assert [line.text for line in log.lines] == ["panic: out of sockets"]


def test_a_name_stays_a_name_in_the_query():
    with serving(loki) as server:
        log = gone_pod_logs(configured(server.url).context, "shop", 'x", k8s_pod_name="cart-2', "app", 10)
    assert (log.outcome, log.lines) == ("unavailable", ())


def test_nothing_is_asked_unless_configured_and_allowed():
    assert gone_pod_logs(Bench().context, "shop", "cart-1", "app", 10) is None
    with serving(loki) as server:
        bench = configured(server.url, privacy={"no_logs": ["shop"]})
        assert gone_pod_logs(bench.context, "shop", "cart-1", "app", 10).outcome == "unavailable"
    assert server.requests == []


def test_a_loki_that_is_down_or_refuses_is_a_blind_spot(dead_url):
    with serving(loki) as server:
        for bench, why in (
            (configured(dead_url), "connection refused"),
            (Bench(loki={"url": server.url}), "no org id"),
        ):
            assert bench.call(logs, namespace="shop", pod="cart-1").outcome == "unavailable"
            assert why in bench.blind_spots["Loki"]


def test_the_doctor_notices_wrong_label_names():
    with serving(loki) as server:
        [right] = check_tools(configured(server.url).settings)
        [wrong] = check_tools(Bench(loki={"url": server.url, "headers": {"X-Scope-OrgID": "team-a"}}).settings)
    assert right.ok
    assert not wrong.ok
    assert "k8s_pod_name" in wrong.detail


def test_the_doctor_notices_a_selector_that_matches_nothing():
    with serving(loki) as server:
        settings = configured(server.url).settings
        settings.loki.selector = 'stream="stdout"'
        [right] = check_tools(settings)
        settings.loki.selector = 'stream="out", cluster="a=\\"b\\""'
        [wrong] = check_tools(settings)
    assert (right.ok, wrong.ok, wrong.setting) == (True, False, "loki.selector")
    assert wrong.detail.endswith("; stream has the values stderr, stdout; nothing there has the label cluster")


def test_a_question_about_the_past_reads_the_pods_that_are_gone():
    cart = deployment("cart")
    made = event(cart[1], "SuccessfulDelete", "Deleted pod: cart-1", warning=False)
    with serving(loki) as server:
        settings = {"url": server.url, "labels": LABELS, "headers": {"X-Scope-OrgID": "team-a"}}
        said = scan(cart, made, question="what happened to cart?", loki=settings).answer
    assert "panic: out of sockets" in said
