"""What changed, on one timeline."""

from datetime import timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from diagnoser.web.changes import Namespace, changes_of
from diagnoser.web.pages.rendering import render
from diagnoser.web.pages.routing import PageRoute, Text, TheDaemon, may_read

CHANGES_PER_PAGE = 100
_REACHES = {"1h": timedelta(hours=1), "6h": timedelta(hours=6), "24h": timedelta(days=1), "7d": timedelta(days=7)}

router = APIRouter(route_class=PageRoute, dependencies=[Depends(may_read)])


@router.get("/changes")
def list_changes(
    request: Request,
    daemon: TheDaemon,
    since: Literal["1h", "6h", "24h", "7d"] = "24h",
    namespace: Namespace = "",
    cluster: Text = "",
    cursor: Annotated[str, Query(max_length=12)] = "",
) -> Response:
    changes = changes_of(daemon, _REACHES[since], namespace, cluster, CHANGES_PER_PAGE, cursor)
    return render(
        request, "changes.html", changes=changes, reaches=_REACHES, since=since, namespace=namespace, cursor=cursor
    )
