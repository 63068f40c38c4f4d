import json
import os
import sqlite3
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from typer.testing import CliRunner

from diagnoser.cli import build_app
from diagnoser.cluster.kinds import BUILT_IN, Kind
from tests.support.api_server import ApiServer, pod
from tests.support.daemon import eventually, serving_daemon
from tests.support.model_server import Http, ModelServer, call
from tests.support.outside import dead_port, free_port, serving
from tests.support.released import released_sqlite

CERTIFICATE = Kind("Certificate", "cert-manager.io", "v1", "certificates")
SHOP = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}
RECORDING = Path(__file__).parents[2] / "cases" / "dsp-image.tar.gz"


@pytest.fixture
def api():
    with ApiServer([pod("web"), SHOP], custom_kinds=[CERTIFICATE]) as server:
        yield server


@pytest.fixture
def invoke(tmp_path, monkeypatch):
    """Runs the command with these settings; on a recording, unless they name a kubeconfig."""
    for name in [name for name in os.environ if name.startswith("DIAGNOSER_")]:
        monkeypatch.delenv(name)

    def run(*arguments, **settings):
        defaults = {"database_url": f"sqlite:///{tmp_path}/d.db", "api": {"requests_per_second": 10_000}}
        defaults |= {} if {"kubeconfig", "clusters"} & settings.keys() else {"snapshot": str(RECORDING)}
        (tmp_path / "settings.yaml").write_text(json.dumps(defaults | settings))
        command = ["doctor", "--config", str(tmp_path / "settings.yaml"), *arguments]
        return CliRunner().invoke(build_app(), command, catch_exceptions=False, env={"COLUMNS": "1000"})

    return run


@pytest.fixture
def doctor(invoke):
    """The exit status, and the checks by name."""

    def run(*arguments, **settings):
        done = invoke("-o", "json", *arguments, **settings)
        checks = json.loads(done.stdout)["checks"]
        assert all(check["fix"] for check in checks if check["status"] in ("warning", "failed"))
        return done.exit_code, {check["name"]: check for check in checks}

    return run


def named(checks, status):
    return {name for name, check in checks.items() if check["status"] == status}


@contextmanager
def channel(status):
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield {"team": {"url": f"json://127.0.0.1:{server.server_port}/hook/s3cr3tpath"}}, received
        server.shutdown()


def test_tries_every_kind_and_reads_neither_a_log_nor_a_secret(doctor, api, tmp_path):
    status, checks = doctor(kubeconfig=api.kubeconfig(tmp_path))

    assert status == 0
    assert named(checks, "ok") >= {kind.name for kind in BUILT_IN} | {"logs", "Certificate.cert-manager.io", "API"}
    assert named(checks, "off") == {"PodMetrics", "model", "web search", "channels"}
    assert not named(checks, "warning")
    assert "v1.34.0" in checks["API"]["detail"]
    assert not api.requests_to("/secrets") + api.requests_to("/web/log")


def test_a_hidden_kind_is_a_warning_that_names_it(doctor, api, tmp_path):
    api.forbidden |= {"nodes", "pods/log", "certificates"}
    api.fail("/deployments", 403, when=lambda request: "watch" in request.query)

    status, checks = doctor(kubeconfig=api.kubeconfig(tmp_path))

    assert status == 0
    assert named(checks, "warning") == {"Node", "logs", "Certificate.cert-manager.io", "Deployment"}
    assert checks["Node"]["detail"] == "cannot list: forbidden."
    assert checks["Deployment"]["detail"].startswith("cannot watch: forbidden")
    assert "rbac.extraRules" in checks["Certificate.cert-manager.io"]["fix"]


def test_hidden_pods_fail_and_name_the_namespace(doctor, api, tmp_path):
    api.forbidden.add("bank/pods")

    status, checks = doctor("-n", "shop", "-n", "bank", kubeconfig=api.kubeconfig(tmp_path), watch=False)

    assert (status, named(checks, "failed")) == (1, {"Pod"})
    assert checks["Pod"]["detail"].startswith("cannot list in bank: forbidden")
    assert not [request for request in api.requests if "watch" in request.query]


def test_a_misspelt_namespace_is_named(doctor, api, tmp_path):
    api.delete(SHOP)

    _, checks = doctor("-n", "shop", kubeconfig=api.kubeconfig(tmp_path), watch=False)

    assert named(checks, "warning") == {"namespace shop"}


def test_refused_credentials_exit_3_and_the_other_checks_still_run(doctor, api, tmp_path):
    status, checks = doctor(kubeconfig=api.kubeconfig(tmp_path, user={"token": "expired"}))

    assert (status, named(checks, "failed")) == (3, {"API"})
    assert "credentials" in checks["API"]["detail"]
    assert checks["connection"]["status"] == "ok"


def test_a_wrong_setting_exits_2_and_is_named(doctor):
    status, checks = doctor(modle={"name": "x"})

    assert (status, list(checks)) == (2, ["settings"])
    assert "did you mean model" in checks["settings"]["detail"]


def test_settings_that_will_not_do_together(doctor):
    status, checks = doctor(playbooks=False, checks=[])

    assert (status, named(checks, "failed"), named(checks, "warning")) == (2, {"playbooks"}, {"checks"})


def test_a_misspelt_prompt_fails_and_a_hidden_file_does_not(doctor, tmp_path):
    (folder := tmp_path / "prompts").mkdir()
    (folder / "._planner.md").write_bytes(b"\xff")
    assert not named(doctor(model={"prompts": str(folder)})[1], "failed")

    (folder / "planer.md").write_text("Plan.")
    status, checks = doctor(model={"prompts": str(folder)})

    assert (status, named(checks, "failed")) == (2, {"model.prompts"})


def test_dead_services_each_fail_without_showing_a_password(invoke):
    dead = f"user:hunter2hunter2@127.0.0.1:{free_port()}"
    settings = {"database_url": f"postgres://{dead}/d", "search": {"url": f"http://{dead}"}, "plugins": ["absent"]}

    done = invoke("-o", "json", prometheus={"url": f"http://{dead}"}, **settings)

    fixes = {check["name"]: check["fix"] for check in json.loads(done.stdout)["checks"] if check["status"] == "failed"}
    assert done.exit_code == 1
    assert list(fixes) == ["Prometheus", "web search", "plug-in absent", "connection"]
    for fix, setting in zip(fixes.values(), ["prometheus.url", "search.url", "plugins", "database_url"], strict=True):
        assert setting in fix
    assert "hunter2" not in done.output


@pytest.mark.parametrize(
    ("reply", "expected"), [(call("ping", host="alpha"), "ok"), ("I would rather not.", "warning")]
)
def test_the_model_is_asked_for_real_tool_calls(doctor, reply, expected):
    with ModelServer(lambda request: reply) as model:
        status, checks = doctor(model=model.settings)

    assert (status, [check["status"] for check in checks.values() if check["area"] == "model"]) == (0, [expected])
    assert [request.tools for request in model.requests] == [["ping"]] * (2 if expected == "ok" else 1)


def test_a_model_that_refuses_the_key_fails(doctor):
    with ModelServer(lambda request: Http(401, {"error": {"message": "Incorrect API key"}})) as model:
        status, checks = doctor(model=model.settings)

    [name] = named(checks, "failed")
    assert (status, checks[name]["area"]) == (1, "model")


def test_a_notice_is_sent_only_on_request(doctor):
    with channel(200) as (notices, received):
        assert doctor(notices=notices)[1]["team"]["status"] == "ok"
        assert received == []
        assert "took a test notice" in doctor("--notify", notices=notices)[1]["team"]["detail"]
    assert [notice["title"] for notice in received] == ["diagnoser: test notice"]


def test_a_refusing_or_malformed_channel_fails_without_showing_its_url(doctor, caplog):
    with channel(403) as (notices, _):
        status, checks = doctor("--notify", notices=notices | {"typo": {"url": "slak://s3cr3tpath"}})

    assert (status, named(checks, "failed")) == (1, {"team", "typo"})
    assert "s3cr3tpath" not in json.dumps(checks) + caplog.text


def test_kinds_with_the_same_result_share_a_line(invoke, api, tmp_path):
    api.forbidden |= {"nodes", "persistentvolumes"}
    settings = {"kubeconfig": api.kubeconfig(tmp_path), "watch": False}

    text, markdown = invoke(**settings).stdout, invoke("-o", "markdown", **settings).stdout

    assert "Node, PersistentVolume: cannot list: forbidden" in text
    assert "2 with a warning, 0 failed" in text
    assert "| warning | access | Node, PersistentVolume | cannot list: forbidden. | Grant get" in markdown


def test_sqlite_is_neither_made_nor_upgraded(doctor, tmp_path):
    url, _ = released_sqlite(tmp_path)
    before = (tmp_path / "released.db").read_bytes()

    assert "holds no store yet" in doctor(database_url=f"sqlite:///{tmp_path}/new/d.db")[1]["connection"]["detail"]
    assert "has an older schema" in doctor(database_url=url)[1]["connection"]["detail"]
    assert (tmp_path / "released.db").read_bytes() == before and not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("UPDATE alembic_version SET version_num = '0099_later'", "a newer version of diagnoser"),
        ("CREATE TABLE incidents (ticket)", "incidents already exists"),
        ("DROP TABLE alembic_version", "already exists"),
        ("DROP TABLE notices", "notices"),
    ],
)
def test_sqlite_that_the_daemon_could_not_upgrade_fails(doctor, tmp_path, statement, said):
    url, _ = released_sqlite(tmp_path)
    with closing(sqlite3.connect(tmp_path / "released.db")) as connection, connection:
        connection.execute(statement)

    status, checks = doctor(database_url=url)

    assert (status, named(checks, "failed")) == (1, {"schema"})
    assert said in checks["schema"]["detail"] and "released.db" in checks["schema"]["detail"]


@pytest.mark.parametrize("closed", ["", "released.db", "released.db.lock"])
def test_sqlite_needs_its_folder_and_files(doctor, tmp_path, monkeypatch, closed):
    url, _ = released_sqlite(tmp_path)
    (tmp_path / "released.db.lock").touch()
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path / closed)  # no mode stops root

    assert f"may not write {tmp_path / closed}." in doctor(database_url=url)[1]["connection"]["detail"]


def test_a_fleet_has_each_cluster_checked_and_what_they_share_once(invoke, api, tmp_path):
    with serving({"results": []}) as search, dead_port() as port:
        clusters = {
            "eu": {"kubeconfig": api.kubeconfig(tmp_path), "watch": False},
            "us": {"snapshot": str(RECORDING), "checks": [], "prometheus": {"url": f"http://127.0.0.1:{port}"}},
            "gone": {"kubeconfig": str(tmp_path / "no-kubeconfig")},
        }
        settings = {"clusters": clusters, "search": {"url": search.url}, "rules": str(tmp_path / "no-rules")}
        done = invoke("-o", "json", **settings)
        assert len(search.requests) == 1
        narrowed, text = invoke("-o", "json", "--cluster", "eu", **settings), invoke(**settings).stdout

    checks = [(check["cluster"], check["name"], check["status"]) for check in json.loads(done.stdout)["checks"]]
    assert [check for check in checks if check[2] in ("warning", "failed")] == [
        (None, "rules", "warning"),
        ("us", "checks", "warning"),
        ("us", "Prometheus", "failed"),
        ("gone", "API", "failed"),
    ]
    assert {("eu", "Pod", "ok"), ("us", "snapshot", "ok"), (None, "connection", "ok")} <= set(checks)
    assert (done.exit_code, narrowed.exit_code) == (3, 0)
    assert {check["cluster"] for check in json.loads(narrowed.stdout)["checks"]} == {None, "eu"}
    assert ["failed", "gone", "cluster", "API:"] in [line.split()[:4] for line in text.splitlines()]
    assert "Clusters with a failure: us, gone." in text


def test_a_name_that_the_database_knows_for_another_cluster_fails(doctor, api, tmp_path):
    recorded, live = {"snapshot": str(RECORDING)}, {"kubeconfig": api.kubeconfig(tmp_path), "watch": False}
    stored = {"database_url": f"sqlite:///{tmp_path}/daemon.db"}
    with serving_daemon(tmp_path, cluster_name="eu") as (_, client):
        eventually(lambda: client.get("/api/v1/findings").json()["items"], "the first scan")

    assert doctor(clusters={"eu": recorded, "us": live}, **stored)[0] == 0
    status, checks = doctor(clusters={"eu": live, "us": recorded}, **stored)
    assert (status, named(checks, "failed"), checks["identity"]["cluster"]) == (1, {"identity"}, "eu")

    replaced = checks["identity"]["detail"].rpartition(" ")[2]
    assert doctor(cluster_name="eu", replaces_cluster=replaced, **live, **stored)[0] == 0
    assert doctor(cluster_name="eu", **live, **stored)[0] == 1, "the doctor itself replaces nothing"
