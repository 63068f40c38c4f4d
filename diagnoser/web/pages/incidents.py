"""The list of incidents, which is the home page, and one incident."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Request, Response

from diagnoser.daemon.incidents.ending import close
from diagnoser.daemon.incidents.report import postmortem
from diagnoser.daemon.notices.routing import maintained_until
from diagnoser.domain import Severity, utc_now
from diagnoser.store.views import IncidentState
from diagnoser.web.clusters import overview
from diagnoser.web.pages.findings import diagnosis_shown
from diagnoser.web.pages.rendering import redirect, render
from diagnoser.web.pages.routing import PageRoute, Text, TheDaemon, Writer, found, may_read

MOST_FINDINGS = 20

router = APIRouter(route_class=PageRoute, dependencies=[Depends(may_read)])


@router.get("/")
def list_incidents(
    request: Request,
    daemon: TheDaemon,
    state: Literal[IncidentState, "all", ""] = "",
    severity: Literal[Severity, ""] = "",
    namespace: Text = "",
    cause: Text = "",
    name: Text = "",
    cluster: Text = "",
    owner: Text = "",
    cursor: Text = "",
) -> Response:
    # Read first: a scan that ends in between must not leave "all healthy" over a list from before it.
    outlooks = found(overview(daemon, cluster) or None, "cluster")
    incidents = (daemon.store.of(cluster) if cluster else daemon.store).incidents
    chosen = {"namespace": namespace, "cause": cause, "name": name.strip(), "owner": owner}
    filters = {"state": "" if state == "open" else state, "severity": severity, **chosen}
    folded = len(outlooks) > 1 and not any(filters.values())
    page = incidents.page(
        state=state or "open", severity=severity or None, folded=folded, cursor=cursor, limit=50, **chosen
    )
    return render(
        request,
        "incidents.html",
        page=page,
        filters=filters,
        cursor=cursor,
        facets=incidents.facets(state or "open"),
        outlooks=outlooks,
        turned_away=daemon.store.values.turned_away(),
    )


@router.get("/incidents/{incident_id}")
def show_incident(request: Request, daemon: TheDaemon, incident_id: str) -> Response:
    incident = found(daemon.store.incidents.get(incident_id), "incident")
    findings = daemon.store.findings.page(state="all", incident=incident.id, limit=MOST_FINDINGS).items
    return render(
        request,
        "incident.html",
        incident=incident,
        findings=findings,
        maintained_until=maintained_until(incident, daemon.settings.maintenance, utc_now()),
        **diagnosis_shown(daemon, incident.diagnosis, incident.run, incident.cluster),
    )


@router.get("/incidents/{incident_id}/report.md")
def export_incident(daemon: TheDaemon, incident_id: str) -> Response:
    incident = found(daemon.store.incidents.get(incident_id), "incident")
    download = {"Content-Disposition": f'attachment; filename="incident-{incident.id[:8]}.md"'}
    return Response(postmortem(incident, daemon.store, daemon.settings), media_type="text/markdown", headers=download)


@router.post("/incidents/{incident_id}/close")
def close_incident(
    request: Request,
    daemon: TheDaemon,
    visitor: Writer,
    incident_id: str,
    note: Annotated[str, Form(max_length=1000)] = "",
) -> Response:
    closed = close(daemon.store.database, daemon.settings, incident_id, visitor.name, daemon.redact(note))
    return redirect(request, f"incidents/{found(closed, 'incident').id}")
