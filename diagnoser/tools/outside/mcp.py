"""Tools of MCP servers. Only those allowed by name are offered, since nothing tells us that a tool only reads."""

import json
import logging
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from diagnoser.settings.tools import McpServer
from diagnoser.tools.base import CLUSTER_AREAS, Context, Result, Tool, found, unavailable
from diagnoser.tools.outside import extras
from diagnoser.tools.outside.bridge import ServiceError, reason, wait_for
from diagnoser.tools.outside.printed import Printed

if TYPE_CHECKING:
    from mcp import Client, types

T = TypeVar("T")

TEXT_LIMIT = 256 * 1024
DESCRIPTION_LIMIT = 1000


@dataclass(eq=False)
class RemoteTool(Tool[..., str]):
    """Its arguments are described by the server's JSON schema, not by a signature."""

    input_schema: dict[str, Any]

    def schema(self) -> dict[str, Any]:
        return self.input_schema

    def validate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        from jsonschema import Draft202012Validator  # type: ignore[import-untyped]
        from jsonschema.exceptions import best_match  # type: ignore[import-untyped]
        from referencing import Registry
        from referencing.exceptions import Unresolvable

        # With an empty registry, a `$ref` to a URL is never fetched.
        validator = Draft202012Validator(self.input_schema, registry=Registry())
        try:
            problem = best_match(validator.iter_errors(dict(arguments)))
        except Unresolvable as error:
            raise ValueError(f"its schema refers to {error.ref}, which it does not hold") from error
        if problem:
            raise ValueError(": ".join((*map(str, problem.path), problem.message)))
        return dict(arguments)


def tools_of(name: str, server: McpServer, printed: Printed | None = None) -> tuple[list[RemoteTool], list[str]]:
    """The allowed tools that the server has, and the names of those that it lacks. Raises ServiceError."""
    offered = {remote.name: remote for remote in _with_client(name, server, _list, printed)}
    tools = [_adopt(name, server, offered[allowed]) for allowed in server.tools if allowed in offered]
    return tools, [allowed for allowed in server.tools if allowed not in offered]


def _adopt(name: str, server: McpServer, remote: "types.Tool") -> RemoteTool:
    def call(context: Context, /, **arguments: Any) -> Result[str]:
        try:
            reply = _with_client(name, server, lambda client: client.call_tool(remote.name, arguments))
        except ServiceError as error:
            return unavailable(str(error), blind_spot=f"MCP server {name}")
        text = "\n".join(block.text for block in reply.content if block.type == "text")
        if not text and reply.structured_content is not None:
            text = json.dumps(reply.structured_content, ensure_ascii=False)
        text = context.index.reader.redactor.text(text)[:TEXT_LIMIT]
        return unavailable(f"{remote.name} failed: {text}") if reply.is_error else found(text, text or "(no text)")

    return RemoteTool(
        name=re.sub(r"[^a-zA-Z0-9_-]", "_", f"{name}_{remote.name}")[:64],  # all that model APIs take
        description=" ".join((remote.description or remote.name).split())[:DESCRIPTION_LIMIT],
        function=call,
        areas=(*CLUSTER_AREAS, "research"),
        enabled=lambda _: True,
        input_schema=remote.input_schema,
    )


async def _list(client: "Client") -> list["types.Tool"]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _with_client(
    name: str, server: McpServer, work: Callable[["Client"], Awaitable[T]], printed: Printed | None = None
) -> T:
    """Each call has a connection of its own, so no server's process outlives it."""
    extras.require("mcp")
    import mcp  # noqa: F401  (slow to import, which must not count against the deadline or hold up the shared loop)

    async def connected() -> T:
        async with _connect(server, printed) as client:
            return await work(client)

    try:
        return wait_for(connected(), server.timeout)
    except Exception as error:  # the SDK lets its transports' own errors through, in groups
        raise ServiceError(f"MCP server {name} failed: {reason(error)}") from error


@asynccontextmanager
async def _connect(server: McpServer, printed: Printed | None) -> AsyncIterator["Client"]:
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client
    from mcp.client.streamable_http import streamable_http_client

    async def note_stray_line(message: object) -> None:
        if (
            printed
            and isinstance(message, ValidationError)
            and (error := message.errors()[0])["type"] == "json_invalid"
        ):
            printed.add(f"{error['input']}\n".encode(errors="replace"))

    logging.getLogger("mcp.client.stdio").disabled = True  # it would quote such a line, secrets and all
    async with AsyncExitStack() as stack:
        if server.url:
            headers = {key: value.get_secret_value().strip() for key, value in server.headers.items()}
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=None))
            transport = streamable_http_client(server.url, http_client=http)
        else:
            env = {key: value.get_secret_value() for key, value in server.env.items()}
            program = StdioServerParameters(command=server.command[0], args=server.command[1:], env=env)
            errlog = printed.pipe if printed else stack.enter_context(Path(os.devnull).open("w"))  # noqa: SIM115
            transport = stdio_client(program, errlog=errlog)
        yield await stack.enter_async_context(Client(transport, message_handler=note_stray_line))
