"""The MCP server, through the SDK's own client, over both transports."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from diagnoser.cluster.snapshot.writer import write_snapshot
from tests.support.clusters import crashing, deployment, log, make, node, reader_of, released, service
from tests.support.daemon import DaemonProcess, eventually
from tests.support.dumps import folder, plain_list

SECRET = "pl4nted-s3cr3t-Valu3"
PRIVATE = ("vaultd", "private words", SECRET)
TOKENS = {"token": "w" * 20, "read_token": "r" * 20, "webhook_token": "h" * 20}


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    """Raw, so that the secret is in the files."""
    env = {"DB_PASSWORD": SECRET, "DB": f"postgres://app:{SECRET}@db:80/shop"}
    objects = [
        node(),
        make("v1", "Namespace", "shop", None),
        make("v1", "Namespace", "bank", None, metadata={"annotations": {"diagnoser/share": "false"}}),
        *released(deployment("web", crashing(), env=env)),
        *deployment("db"),
        service("db"),
        *deployment("vaultd", crashing(), namespace="bank", age=400, env={"DB": "db.shop:80"}),
    ]
    logs = log("web", f"panic: cannot use {SECRET}") | log("vaultd", "panic: private words", namespace="bank")
    root = tmp_path_factory.mktemp("dump")
    write_snapshot(reader_of(node()), root / "empty", [], lambda _: True, {})
    files = {"all.json": plain_list(objects), "snapshot.json": (root / "empty/snapshot.json").read_text()}
    return folder(root / "dump", files | {f"logs/{name}": text for name, text in logs.items()})


@pytest.fixture(scope="module")
def daemon(dump, tmp_path_factory):
    with DaemonProcess(tmp_path_factory.mktemp("daemon"), snapshot=dump, auth=TOKENS) as process:
        eventually(lambda: len(process.items("incidents")) == 2, "the first scan")
        yield process


async def use_every_tool(client):
    said, called = [], set()

    async def call(tool, fails=False, **arguments):
        reply = await client.call_tool(tool, arguments)
        text = reply.content[0].text
        assert reply.is_error == fails, text
        said.append(text)
        called.add(tool)
        return json.loads(text) if text.startswith("{") else text

    run = await call("diagnose", question="why is web crashing?")
    (finding,) = run["findings"]
    assert (finding["subject"]["name"], run["status"]) == ("web", "done")
    evidence = await call("get_evidence", run=run["id"], ids=[finding["citations"][0]["evidence"]])
    assert finding["citations"][0]["quote"] in evidence["items"][0]["content"]
    assert (
        "what changed in Deployment shop/web"
        in (await call("diagnose", question="what changed in it?", follows=run["id"]))["answer"]
    )
    assert [each["subject"]["name"] for each in (await call("list_findings"))["items"]] == ["web"]
    assert [each["name"] for each in (await call("list_clusters"))["items"]] == ["default"]
    incidents = await call("list_incidents")
    assert "note" in incidents or [each["title"] for each in incidents["items"]] == [
        f"{finding['cause']} on Deployment shop/web"
    ]
    assert (await call("list_changes", since="10m"))["items"][0]["type"] == "rollout"
    assert "Deployment shop/web calls Service shop/db" in await call("graph", name="db")
    assert "panic: cannot use [redacted" in await call("log_patterns", name="web")
    assert "DB_PASSWORD" in await call("inspect", kind="deploy", name="web", namespace="shop")

    # All that spans namespaces, and all that names the private one.
    for question in ("", "what runs on node-a?", "what changed?", "show errors", "can I drain node-a?", "list pods"):
        await call("diagnose", question=question)
    for tool in ("graph", "log_patterns"):
        await call(tool)
    assert "shop/db-r1-0" in await call("inspect", kind="Pod")
    for tool in ("diagnose", "list_findings", "list_changes", "graph", "log_patterns"):
        assert "opted out" in await call(tool, fails=True, namespace="bank")
    await call("diagnose", fails=True, question="what is wrong in bank?")
    await call("inspect", fails=True, kind="Namespace", name="bank")
    assert not [line for text in said for line in text.splitlines() if any(word in line for word in PRIVATE)]

    assert "is named vaultd" in await call("log_patterns", fails=True, name="vaultd")
    assert "never read" in await call("inspect", kind="Secret")
    assert "should be a duration" in await call("list_changes", fails=True, since="noon")
    tools = (await client.list_tools()).tools
    assert {tool.name for tool in tools} == called
    assert all(tool.annotations.read_only_hint for tool in tools)


def over(transport, work):
    async def connected():
        async with AsyncExitStack() as stack:
            return await work(await stack.enter_async_context(Client(await transport(stack))))

    return asyncio.run(connected())


def http(daemon):
    async def transport(stack):
        headers = {"Authorization": f"Bearer {TOKENS['read_token']}"}
        client = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False))
        return streamable_http_client(f"{daemon.url}/mcp", http_client=client)

    return transport


def test_on_stdio(dump):
    async def transport(_):
        command = ["-m", "diagnoser", "mcp", "--snapshot", str(dump)]
        return stdio_client(StdioServerParameters(command=sys.executable, args=command), errlog=sys.__stderr__)

    over(transport, use_every_tool)


def test_over_http_with_a_read_token_which_changes_nothing(daemon):
    before = daemon.items("runs"), daemon.findings()
    over(http(daemon), use_every_tool)
    assert (daemon.items("runs"), daemon.findings()) == before


def test_the_daemons_own_evidence_is_given_only_where_it_is_shared(daemon):
    async def outcomes(client):
        asked = {f["subject"]["name"]: {"run": f["run"], "ids": [f["citations"][0]["evidence"]]} for f in findings}
        return {name: (await client.call_tool("get_evidence", each)).is_error for name, each in asked.items()}

    findings = daemon.findings()
    assert over(http(daemon), outcomes) == {"web": False, "vaultd": True}


@pytest.mark.parametrize(("token", "status"), [("wrong", 401), (TOKENS["webhook_token"], 403)])
def test_it_takes_a_token_that_may_read(daemon, token, status):
    assert daemon.client.post("/mcp", json={}, headers={"Authorization": f"Bearer {token}"}).status_code == status
