import sys
from datetime import timedelta
from pathlib import Path

import pytest

from diagnoser.tools import catalog
from diagnoser.tools.gate import BadArguments
from diagnoser.tools.outside.health import check_tools
from tests.support.outside import Bench, dead_port, free_port
from tests.support.services import running

SERVER = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]


def remote_tools(bench):
    return {tool.name: tool for tool in catalog.available(bench.context) if tool.name.startswith("deploys_")}


def test_over_stdio_only_the_allowed_tools_are_offered(monkeypatch):
    monkeypatch.setenv("DIAGNOSER_MODEL__API_KEY", "ours")
    server = {"command": SERVER, "env": {"TEAM": "checkout"}, "tools": ["last_deploy", "misspelt"], "timeout": "90s"}
    bench = Bench(mcp={"deploys": server})
    [(name, tool)] = remote_tools(bench).items()
    assert (name, tool.description) == ("deploys_last_deploy", "Says when a service was last deployed.")
    assert tool.schema()["required"] == ["service"]
    content = bench.call(tool, service="cart", context="staging").content
    assert content.startswith("cart in staging was deployed at 02:51 by checkout, inherited=None")
    assert "hunter2" not in content
    assert bench.blind_spots == {"MCP server deploys": "It has no tool named misspelt."}
    with pytest.raises(BadArguments, match="service: 7 is not of type 'string'"):
        bench.call(tool, service=7)


def test_over_http_an_error_or_a_hang_is_no_answer(tmp_path):
    port = free_port()
    bench = Bench(mcp={"deploys": {"url": f"http://127.0.0.1:{port}/mcp", "tools": ["last_deploy", "hang"]}})
    with running([*SERVER, str(port)], port, tmp_path):
        tools = remote_tools(bench)
        assert bench.call(tools["deploys_last_deploy"], service="cart").outcome == "found"
        refused = bench.call(tools["deploys_last_deploy"], service="unknown")
        assert (refused.outcome, bench.blind_spots) == ("unavailable", {})
        assert "no such service" in refused.content
        assert [check.ok for check in check_tools(bench.settings)] == [True]
        bench.settings.mcp["deploys"].timeout = timedelta(seconds=1)
        assert bench.call(tools["deploys_hang"]).content == "MCP server deploys failed: no answer within 1s"


def test_servers_that_are_down_are_blind_spots():
    with dead_port() as port:
        servers = {
            "remote": {"url": f"http://127.0.0.1:{port}/mcp"},
            "missing": {"command": ["/no/such/program"]},
            "dying": {"command": ["false"]},
            "silent": {"command": ["sleep", "60"], "timeout": "1s"},
        }
        bench = Bench(mcp={name: server | {"tools": ["x"]} for name, server in servers.items()})
        assert "describe" in [tool.name for tool in catalog.available(bench.context)]
    why = {name: bench.blind_spots[f"MCP server {name}"] for name in servers}
    assert "connection refused" in why["remote"]
    assert "/no/such/program" in why["missing"]
    assert "closed" in why["dying"].lower()
    assert "no answer within 1s" in why["silent"]


def test_the_doctor_shows_the_end_of_what_a_dying_server_printed(capfd, caplog):
    scripts = {
        "dying": 'echo "refused $TEAM at postgres://app:hunter2hunter2@db/x" >&2; echo "no such team" >&2; exit 1',
        "usage": 'echo "usage: server --team $TEAM"; exit 2',
        "noisy": "seq 1000000 >&2; printf 'x%.0s' $(seq 5000) >&2",
        "stuck": "echo 'open the browser to sign in' >&2; sleep 60",
    }
    common = {"tools": ["x"], "env": {"TEAM": "checkout"}, "timeout": "3s"}
    servers = {name: {"command": ["sh", "-c", script], **common} for name, script in scripts.items()}

    checks = check_tools(Bench(mcp=servers).settings)

    dying, usage, noisy, stuck = (check.detail.partition("It printed:\n")[2] for check in checks)
    assert dying.startswith("refused [redacted:") and dying.endswith("@db/x\nno such team")
    assert usage.startswith("usage: server --team [redacted:")
    assert noisy.startswith("999992\n") and len(noisy) < 400
    assert stuck == "open the browser to sign in"
    shown = str(checks) + "".join(capfd.readouterr()) + caplog.text
    assert "hunter2" not in shown and "checkout" not in shown
