"""Alertmanager's and Grafana's webhooks. Alertmanager retries a 5xx and nothing else, so "not now" is always 503."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from diagnoser.daemon.alerts.intake import Receipt
from diagnoser.daemon.alerts.payload import Payload, SentAlert
from diagnoser.daemon.service import Daemon
from diagnoser.web.auth import Auth

STORE_WITHIN_SECONDS = 20
"""Grafana hangs up after 30."""

_Cluster = Annotated[str | None, Query(max_length=300, description="That of every alert, whatever its labels say.")]


def webhook_routes(daemon: Daemon, auth: Auth) -> APIRouter:
    router = APIRouter(prefix="/webhooks", tags=["webhooks"])
    described: dict[str, Any] = {"status_code": 202, "response_model": Receipt, "openapi_extra": _description()}

    @router.post("/alertmanager", **described)
    async def alertmanager(request: Request, cluster: _Cluster = None) -> Response:
        """Stores the alerts of an Alertmanager notification, and queues their diagnosis."""
        auth.require(request, "webhook")
        return await accept(await request.body(), cluster)

    @router.post("/grafana", **described)
    async def grafana(request: Request, cluster: _Cluster = None) -> Response:
        """The same for a Grafana contact point, which may sign the body in place of sending a token."""
        if auth.is_signed(request):
            auth.check_signature(request, await request.body())
        else:
            auth.require(request, "webhook")
        return await accept(await request.body(), cluster)

    async def accept(body: bytes, cluster: str | None) -> Response:
        if daemon.stopping:
            raise HTTPException(503, "the daemon is stopping")
        try:
            async with asyncio.timeout(STORE_WITHIN_SECONDS):
                receipt = await daemon.intake.receive(body, cluster)
        except TimeoutError:
            raise HTTPException(503, "the alerts could not be stored in time") from None
        return Response(receipt.model_dump_json(), 202, media_type="application/json")

    return router


def _description() -> dict[str, Any]:
    """These routes read the body themselves, since a signature is of its very bytes."""
    schema = Payload.model_json_schema()
    del schema["$defs"]
    schema["properties"]["alerts"]["items"] = SentAlert.model_json_schema()
    body = {"required": True, "content": {"application/json": {"schema": schema}}}
    return {"requestBody": body, "security": [{"HTTPBearer": []}]}
