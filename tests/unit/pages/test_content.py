import html
import re
from urllib.parse import urljoin

import pytest

from diagnoser.domain import (
    Affected,
    BlindSpot,
    Change,
    Citation,
    Evidence,
    Fix,
    Reference,
    RunError,
    Series,
    Step,
    utc_now,
)
from diagnoser.errors import ClusterError
from diagnoser.store.database import Database, DatabaseError
from diagnoser.store.retention import prune
from tests.support.daemon import alert
from tests.support.daemon_rig import deployment, finding, proven_by

MARKUP = "\"'><script>alert(1)</script>"


def page_of(found):
    return f"/findings/{found.fingerprint}"


def scheduled_scan(rig, *findings, **results):
    rig.wait(minutes=5)
    return rig.execute(rig.cluster.schedules.queue_if_due(rig.settings.checks[0], utc_now()), *findings, **results)


def listed(browser, path="/", **filters):
    return re.findall(r'data-finding="(\w+)"', browser.get(path, params=filters or None).text)


def fail_with(error):
    def fail(*_):
        raise error

    return fail


def test_all_healthy_is_said_only_after_a_recent_whole_scan(browser):
    rig = browser.rig

    def verdict():
        return re.search(r'<section class="empty \w+">\s*<h2>(.*?)</h2>', browser.get("/").text)[1]

    assert verdict() == "Not scanned yet"
    scheduled_scan(rig)
    assert verdict() == "All healthy"
    rig.wait(minutes=13)
    assert verdict() == "No recent scan"
    for gap in (
        {"blind_spots": [BlindSpot(what="Node", why="forbidden")]},
        {"errors": [RunError(where="s2", message="")]},
    ):
        scheduled_scan(rig, **gap)
        assert verdict() == "Nothing wrong in what could be read"
    for failure, why in (
        ({"blind_spots": [BlindSpot(what="Pod", why="forbidden")]}, "could not read any pod"),
        ({"meanwhile": fail_with(KeyError("a bug"))}, "a bug"),
        ({"meanwhile": fail_with(ClusterError("connection refused"))}, "connection refused"),
    ):
        scheduled_scan(rig, **failure)
        assert (verdict(), why in browser.read()) == ("Could not look", True)
        scheduled_scan(rig)
        assert verdict() == "All healthy"


def test_findings_are_listed_worst_first_and_can_be_filtered(browser):
    mild = finding("autoscaling.maxed_out", deployment("web"), severity="warning")
    worst, over = finding(subject=deployment("dsp", "ads")), finding("probe.failing", deployment("old"))
    scheduled_scan(browser.rig, mild, worst, over)
    browser.rig.heal(mild, worst)
    assert listed(browser) == [worst.fingerprint, mild.fingerprint]
    assert listed(browser, severity="warning", namespace="", cause="") == [mild.fingerprint]
    for filters in ({"namespace": "ads"}, {"cause": "image"}, {"name": " DS "}):
        assert listed(browser, **filters) == [worst.fingerprint]
    assert listed(browser, state="resolved") == [over.fingerprint]
    nothing = browser.read(name="%")
    assert ("No incident matches" in nothing, "All healthy" in nothing) == (True, False)


def test_the_filter_form_works_as_it_is_rendered(browser):
    browser.rig.scan(finding())
    assert "shop/cart" in browser.read("/", name="", state="", severity="", namespace="", cause="")


def test_the_next_page_keeps_the_filters(browser):
    many = [finding(subject=deployment(f"app-{number}")) for number in range(55)]
    browser.rig.scan(*many, finding(severity="info"))
    following = re.search(r'href="\.([^"]+)" rel="next"', browser.get("/?severity=critical").text)[1]
    both = listed(browser, severity="critical") + listed(browser, html.unescape(following))
    assert sorted(both) == sorted(each.fingerprint for each in many)


def test_text_from_outside_stays_text_on_every_page(make_browser):
    browser = make_browser(checks=[{"name": "asks", "every": "1h", "question": MARKUP}])
    found = finding(
        subject=deployment(MARKUP, MARKUP),
        summary=MARKUP,
        container=MARKUP,
        variant=MARKUP,
        managed_by=MARKUP,
        ruled_out=[MARKUP],
        change=Change(summary=MARKUP),
        citations=[Citation(evidence="e1", quote="<script>al")],
        fixes=[Fix(summary=MARKUP, command=f"{MARKUP}\u202e\x1b", check=MARKUP)],
        references=[
            Reference(title=MARKUP, url=url) for url in ("javascript:alert(1)", f"https://example.com/{MARKUP}")
        ],
    )
    found.affected = [Affected(kind=MARKUP, name=MARKUP, via=MARKUP)]
    chart = [Series(label=MARKUP, points=[(0, 1)], marks=[{"at": 0, "label": MARKUP}])]
    read = {"tool": MARKUP, "arguments": {MARKUP: [MARKUP]}, "content": MARKUP, "series": chart}
    [run_id] = browser.rig.receive(
        alert(MARKUP, namespace="shop", note=MARKUP) | {"generatorURL": "javascript:alert(1)"}
    )
    browser.rig.wait(minutes=1)
    browser.rig.execute(
        run_id,
        found,
        objective=MARKUP,
        answer=MARKUP,
        evidence=[Evidence(id="e1", outcome="found", observed_at=utc_now(), **read)],
        steps=[Step(id="s1", goal=MARKUP, result=MARKUP, planned_by="model", evidence=["e1"])],
        blind_spots=[BlindSpot(what=MARKUP, why=MARKUP)],
        errors=[RunError(where=MARKUP, message=MARKUP)],
    )
    browser.submit(f"{page_of(found)}/acknowledge", note=MARKUP).raise_for_status()
    incident = f"/incidents/{browser.rig.incident(found).id}"
    for path in (
        "/",
        incident,
        page_of(found),
        "/runs",
        f"/runs/{run_id}",
        f"/runs/{run_id}/steps/1",
        "/checks",
        "/ask",
    ):
        reply = browser.get(path, params={"question": MARKUP, "name": MARKUP[:3]}).raise_for_status()
        assert "&lt;script&gt;" in reply.text
        assert reply.text.count("<script") == 1
        assert not re.search("javascript:|\u202e|\x1b| style=| on[a-z]+=", reply.text)
    assert 'href="https://example.com/&#34;' in browser.get(page_of(found)).text


def test_pages_and_their_errors_carry_a_strict_policy(browser):
    statuses = {"/": 200, "/findings/nope": 404, "/runs/%00": 404, "/?state=x": 422, "/runs?cursor=x": 422}
    for path, status in statuses.items():
        reply = browser.get(path)
        assert (reply.status_code, reply.headers["content-type"]) == (status, "text/html; charset=utf-8")
        policy = dict(part.split(maxsplit=1) for part in reply.headers["content-security-policy"].split(";"))
        assert set(policy.values()) == {"'self'", "'none'"}
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"


def test_a_database_that_is_down_is_named_on_a_page(browser, monkeypatch):
    monkeypatch.setattr(Database, "read", fail_with(DatabaseError("cannot use SQLite: disk full")))
    reply = browser.get("/")
    assert (reply.status_code, "<h1>Cannot use SQLite: disk full" in reply.text) == (503, True)


def test_every_link_works_under_a_proxys_prefix(browser):
    found, prefix = finding(), "http://localhost/tools/diagnoser"
    steps = [Step(id="s1", goal="Look", planned_by="playbook", evidence=["e1"])]
    scheduled_scan(browser.rig, found, steps=steps, **proven_by("logs", found))
    waiting, seen = {"/"}, set()
    while waiting:
        seen.add(path := waiting.pop())
        text = browser.get(path).raise_for_status().text
        if base := re.search(r'<base href="(.*?)">', text):
            for target in re.findall(r'(?:href|src)="(.*?)"', text.replace(base[0], "")):
                url = urljoin(urljoin(prefix + path, base[1]), html.unescape(target)).partition("#")[0]
                assert url.startswith(prefix)
                waiting |= {url.removeprefix(prefix)} - seen
    assert {"/checks", page_of(found)} < seen
    assert any(path.endswith("/steps/1") for path in seen)


def test_a_finding_shows_its_proof_its_fixes_and_that_it_came_back(browser):
    fixes = [
        Fix(summary="Wipe it.", command="kubectl delete pvc x", destructive=True, needs_input=True, source="model")
    ]
    found = finding(fixes=fixes, managed_by="Helm release shop", victims=[deployment("web")])
    proof = proven_by("logs", found)
    for findings in ([found], [], [found]):
        browser.rig.wait(hours=3)
        browser.rig.scan(*findings, **proof)
    assert "<mark>boom</mark>" in browser.get(page_of(found)).text
    text = browser.read(page_of(found))
    assert re.search("Wipe it. destructive ?needs your input ?written by a model kubectl delete pvc x", text)
    assert "Managed by Helm release shop" in text
    assert "2 times; the one before was 6h ago" in text
    assert "Reopened just now Resolved 3h ago Opened 6h ago" in text


def test_a_quote_outlives_its_run(browser):
    found, rig = finding(), browser.rig
    rig.scan(found, **proven_by("logs", found))
    rig.wait(hours=1)
    rig.heal()
    rig.wait(days=8)
    prune(rig.store.database, rig.settings.retention, utc_now())
    assert "its run was pruned. boom" in browser.read(page_of(found))


def test_an_acknowledgement_and_a_silence_can_be_undone(browser):
    browser.rig.scan(found := finding())
    for action in ("acknowledge", "silence", "unacknowledge", "unsilence"):
        assert browser.submit(f"{page_of(found)}/{action}", duration="1h").url.path == page_of(found)
    for duration in ("", "soon", "0s", "400d"):
        assert browser.submit(f"{page_of(found)}/silence", duration=duration).status_code == 422
    assert browser.rig.history(found) == ["opened", "acknowledged", "silenced", "unacknowledged", "unsilenced"]


def test_a_finding_that_is_not_tracked_opens_from_its_run(make_browser):
    browser = make_browser(retention={"runs": "365d"})
    rig, found = browser.rig, finding()
    earlier = rig.scan(found)
    rig.wait(hours=1)
    rig.scan()
    rig.wait(days=91)
    prune(rig.store.database, rig.settings.retention, utc_now())
    assert browser.get(page_of(found)).status_code == 404
    assert "It is not tracked" in browser.read(page_of(found), run=earlier.id)


@pytest.mark.parametrize(("fields", "status"), [({"namespace": "No Such"}, 422), ({}, 503)])
def test_a_refused_question_is_not_lost(make_browser, fields, status):
    browser = make_browser(max_queued_runs=1)
    browser.rig.queue()
    reply = browser.submit("/ask", question="Is cart well?", **fields)
    assert (reply.status_code, "Is cart well?</textarea>" in reply.text) == (status, True)


def test_a_run_refreshes_until_it_is_over_and_a_long_plan_comes_in_pages(browser):
    path = browser.submit("/ask", question="Is cart well?").url.path
    assert 'data-refresh="0"' not in browser.get(path).text
    steps = [Step(id=f"s{n}", goal=f"Goal {n}.", planned_by="model", depends_on=[f"s{n - 1}"]) for n in range(1, 161)]
    run = browser.rig.execute(path.rpartition("/")[2], finding(), steps=steps, objective="Is cart well?")
    assert 'data-refresh="0"' in browser.get(path).text
    assert [len(re.findall(r"Goal \d+", browser.read(path, skip=skip))) for skip in (0, 150)] == [150, 10]
    assert "Goal 160." in browser.read(f"{path}/steps/160")
    assert browser.get(f"{path}/steps/161").status_code == 404
    report = browser.get(f"{path}/report.md").text
    assert (report.startswith("# Is cart well?"), "Goal 160." in report) == (True, True)
    assert "Follows Is cart well?" in browser.read(browser.submit("/ask", question="Why?", follows=run.id).url.path)


def test_runs_and_checks_are_listed(browser):
    scan = scheduled_scan(browser.rig, finding())
    failed = browser.rig.execute(browser.rig.queue(trigger="api"), meanwhile=fail_with(KeyError()))

    def runs(**filters):
        return re.findall(r'id="run-(\w+)"', browser.get("/runs", params=filters).text)

    assert runs() == [failed.id, scan.id]
    assert (runs(only="failed"), runs(only="api"), runs(check="scan")) == ([failed.id], [failed.id], [scan.id])
    assert "Last run just now 1 finding Next runin 5mevery 5m" in browser.read("/checks")
