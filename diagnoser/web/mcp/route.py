"""`/mcp`: the same tools over streamable HTTP, for whoever may read."""

from functools import cached_property
from typing import TYPE_CHECKING

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from diagnoser.daemon.service import Daemon
from diagnoser.web.auth import Auth

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer


class McpEndpoint:
    """It keeps no session, so any replica can answer any request."""

    def __init__(self, daemon: Daemon, auth: Auth) -> None:
        self._daemon = daemon
        self._auth = auth

    @cached_property
    def _server(self) -> "MCPServer":
        """The SDK is slow to load and big, and many daemons never meet an agent."""
        from diagnoser.web.mcp.fleet_desk import FleetDesk
        from diagnoser.web.mcp.server import build_server

        return build_server(FleetDesk(self._daemon))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await run_in_threadpool(self._auth.require, Request(scope), "read")
        server = await run_in_threadpool(lambda: self._server)

        from mcp.server.transport_security import TransportSecuritySettings

        # `Auth` has already turned away a foreign Host or Origin that came with no token.
        unguarded = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        server.streamable_http_app(json_response=True, stateless_http=True, transport_security=unguarded)
        manager = server.session_manager  # a new one each time, since each can be run only once
        async with manager.run():
            await manager.handle_request(scope, receive, send)
