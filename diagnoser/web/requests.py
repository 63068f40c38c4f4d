"""What the API's routes have in common: their guards, parameters and refusals."""

from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from diagnoser.daemon.service import Daemon
from diagnoser.web.auth import Auth, Caller

T = TypeVar("T")

MAX_PAGE = 500

Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Text = Annotated[str | None, Query(max_length=300)]


class Action(BaseModel):
    model_config = ConfigDict(extra="forbid")

    by: str | None = Field(None, max_length=100, pattern=r"^[^\x00-\x1f]*$", description="On whose behalf.")


def found(value: T | None, what: str) -> T:
    if value is None:
        raise HTTPException(404, f"there is no such {what}; it may have been pruned")
    return value


def may_read(request: Request) -> Caller:
    auth: Auth = request.app.state.auth
    return auth.require(request, "read")


def _may_write(request: Request) -> Caller:
    auth: Auth = request.app.state.auth
    return auth.require(request, "write")


Writer = Annotated[Caller, Depends(_may_write)]


def who(daemon: Daemon, caller: Caller, action: Action) -> str:
    """Anybody can claim a name, so the credential is recorded beside it."""
    return f"{daemon.redact(action.by)} ({caller.name})" if action.by else caller.name
