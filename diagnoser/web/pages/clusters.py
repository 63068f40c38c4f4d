"""Which clusters are well, hurt or unseen."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from diagnoser.daemon.forgetting import forget
from diagnoser.web.clusters import overview
from diagnoser.web.pages.rendering import redirect, render
from diagnoser.web.pages.routing import PageRoute, TheDaemon, Writer, found, may_read

router = APIRouter(route_class=PageRoute, dependencies=[Depends(may_read)])


@router.get("/clusters")
def list_clusters(request: Request, daemon: TheDaemon) -> Response:
    return render(request, "clusters.html", outlooks=overview(daemon))


@router.post("/clusters/forget")
def forget_cluster(request: Request, daemon: TheDaemon, visitor: Writer, cluster: Annotated[str, Form()]) -> Response:
    found(forget(daemon, cluster, visitor.name) or None, "cluster")
    return redirect(request, "clusters")
