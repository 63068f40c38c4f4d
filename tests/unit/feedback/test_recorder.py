"""A run's recording replays its diagnosis, and a rule that is drafted from it matches."""

import gzip
import json

import pytest

from diagnoser.cluster.live import LiveReader
from diagnoser.cluster.snapshot import SnapshotReader
from diagnoser.daemon.feedback import recorder
from diagnoser.daemon.feedback.drafting import match_for, pattern_for
from diagnoser.domain import Run
from diagnoser.engine.hooks import Hooks
from diagnoser.engine.loop import diagnose
from diagnoser.rules.patterns import pattern
from diagnoser.settings import Settings
from tests.support.api_server import ApiServer
from tests.support.clusters import NOW, crashing, deployment, log, make, node, reader_of
from tests.support.daemon import CASES

SECRET = "pl4nted-s3cr3t-Valu3"


def observed(reader, **settings):
    contexts = []
    run = diagnose(Run(), reader, Settings(**settings), Hooks(on_done=contexts.append))
    return run, contexts[0]


def recorded(finding, context):
    return recorder.record(context, recorder.namespaces_of(finding, context))


def replayed(archive, folder, **settings):
    (file := folder / "case.tar.gz").write_bytes(archive)
    return diagnose(Run(), SnapshotReader.open(file), Settings(snapshot=file, **settings))


@pytest.mark.parametrize(
    ("case", "source"),
    [
        ("cascade-redis-config", "log"),
        ("dsp-image", "event"),
        ("exclusive-node-not-ready", "condition"),
        ("exclusive-api-unavailable", "condition"),
        ("silent-exit", "object"),
        ("selector-mismatch", "object"),
    ],
)
def test_a_recording_replays_the_diagnosis_and_its_draft_matches(case, source, tmp_path):
    run, context = observed(SnapshotReader.open(CASES / f"{case}.tar.gz"))
    first = run.findings[0]
    archive = recorded(first, context)
    again = replayed(archive, tmp_path).findings[0]
    assert (again.fingerprint, again.summary) == (first.fingerprint, first.summary)

    match = match_for(first, archive)
    assert source in match
    (tmp_path / "rule.yaml").write_text(json.dumps([{"name": "draft", "match": match, "explains": True}]))
    ruled = replayed(archive, tmp_path, rules=tmp_path / "rule.yaml")
    assert ("custom.draft", first.subject) in [(each.cause, each.subject) for each in ruled.findings]


def test_it_asks_the_cluster_nothing_and_holds_no_secret_no_withheld_log_and_no_other_namespace(tmp_path):
    objects = [
        node(),
        make("v1", "Namespace", "shop", None),
        make("v1", "Namespace", "bank", None, metadata={"annotations": {"diagnoser/logs": "false"}}),
        *deployment("web", crashing(), env={"DB_PASSWORD": SECRET}),
        *deployment("vaultd", crashing(), namespace="bank"),
    ]
    with ApiServer(objects) as api:
        api.logs |= log("web", f"panic: cannot use {SECRET}") | log("vaultd", "private words", namespace="bank")
        run, context = observed(LiveReader.connect(Settings(kubeconfig=api.kubeconfig(tmp_path))))
        asked = len(api.requests)
        files = {each.subject.name: gzip.decompress(recorded(each, context)).decode() for each in run.findings}
        assert len(api.requests) == asked
    assert "panic: cannot use [redacted:" in files["web"]
    assert SECRET not in files["web"] and "vaultd" not in files["web"]
    assert "vaultd" in files["vaultd"] and "private words" not in files["vaultd"]


def test_it_holds_the_telemetry_of_its_own_namespaces(tmp_path):
    def series(namespace):
        subject = {"kind": "Deployment", "namespace": namespace, "name": "web"}
        return {"signal": "latency", "subject": subject, "points": [[NOW.timestamp() - 30, 0.1]]}

    reader = reader_of(node(), *deployment("web", crashing()), *deployment("web", namespace="bank"))
    reader.attachment = {"signals.json": json.dumps({"series": [series("shop"), series("bank")]}).encode()}.get
    run, context = observed(reader, snapshot=tmp_path)
    (file := tmp_path / "case.tar.gz").write_bytes(recorded(run.findings[0], context))
    kept = json.loads(SnapshotReader.open(file).attachment("signals.json"))["series"]
    assert [each["subject"]["namespace"] for each in kept] == ["shop"]


@pytest.mark.parametrize("limit", ["MAX_RAW_BYTES", "MAX_PACKED_BYTES"])
def test_past_a_limit_there_is_none(limit, monkeypatch):
    run, context = observed(reader_of(node(), *deployment("web", crashing())))
    assert recorded(run.findings[0], context)
    monkeypatch.setattr(recorder, limit, 500)
    assert recorded(run.findings[0], context) is None


def test_a_pattern_takes_special_characters_literally_and_allows_for_what_varies():
    line = r"12:00:01 [main] C:\app (a+b)* failed? $HOME|x status 503 on web-7d4b9-x2x7z with [redacted:abcdefab] again"
    wanted = pattern(pattern_for(line))
    assert wanted.search(line)
    assert wanted.search(line.replace("12:00:01", "9:30").replace("x2x7z", "qqqqq").replace("abcdefab", "01234567"))
    for other in (line.replace("(a+b)*", "aab"), line.replace("503", "404"), "x status 503 on web with it again"):
        assert not wanted.search(other)
    assert pattern(pattern_for("WARN \t lookup failed")).search("WARN \t lookup failed")
    assert pattern_for("12:00:01 E1 at 10.0.0.1") is None
