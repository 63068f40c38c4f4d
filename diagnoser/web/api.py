"""The JSON API."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Response
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from pydantic import AfterValidator, BaseModel, Field, WithJsonSchema

from diagnoser.daemon.check_statuses import CheckStatus
from diagnoser.daemon.forgetting import forget
from diagnoser.daemon.incidents.ending import close
from diagnoser.daemon.incidents.report import postmortem
from diagnoser.daemon.outlook import ClusterStatus
from diagnoser.daemon.service import Daemon
from diagnoser.domain import Run, RunStatus, Severity, Trigger
from diagnoser.settings.base import Duration
from diagnoser.settings.daemon import MAX_QUESTION_CHARACTERS
from diagnoser.store.findings import Findings
from diagnoser.store.incidents import Incidents
from diagnoser.store.views import (
    HistoryEntry,
    Incident,
    IncidentState,
    Page,
    RunSummary,
    Sight,
    TrackedFinding,
    TrackedState,
)
from diagnoser.web.changes import change_routes
from diagnoser.web.clusters import checks_of, overview
from diagnoser.web.events import run_events
from diagnoser.web.feedback import feedback_routes
from diagnoser.web.requests import Action, Limit, Text, Writer, found, may_read, who


def _in_utc(moment: datetime | None) -> datetime | None:
    if moment and not datetime.min.year < moment.year < datetime.max.year:
        raise ValueError("is out of range")
    return moment and moment.replace(tzinfo=moment.tzinfo or UTC)


Moment = Annotated[datetime | None, AfterValidator(_in_utc), Query(description="In UTC, unless it names a zone.")]
Lasting = Annotated[Duration, WithJsonSchema({"type": "string", "examples": ["30m", "4h", "7d"]})]


class NewRun(Action):
    question: str | None = Field(None, max_length=MAX_QUESTION_CHARACTERS, description="Without it, a scan.")
    namespace: str | None = Field(None, max_length=63)
    cluster: str | None = Field(None, max_length=300, description="Needed where there are several.")
    follows: str | None = Field(None, max_length=64, description="The run that this question follows up.")


class Acknowledgement(Action):
    duration: Lasting | None = Field(None, description="Without it, until the incident ends.")
    note: str = Field("", max_length=1000)


class Silence(Action):
    duration: Lasting
    note: str = Field("", max_length=1000)


class Closing(Action):
    note: str = Field("", max_length=1000)


class Queued(BaseModel):
    id: str


def api_routes(daemon: Daemon) -> APIRouter:
    router = APIRouter(prefix="/api/v1", dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(may_read)])
    router.include_router(_run_routes(daemon))
    router.include_router(_incident_routes(daemon))
    router.include_router(_finding_routes(daemon))
    router.include_router(change_routes(daemon))
    router.include_router(feedback_routes(daemon))

    @router.get("/checks", tags=["status"])
    def list_checks(cluster: Text = None) -> Page[CheckStatus]:
        """The scheduled checks, with their results, plans, and last and next runs."""
        return Page(items=checks_of(daemon, cluster))

    @router.get("/status", tags=["status"])
    def get_status(cluster: Text = None) -> Sight:
        """Whether "no open findings" means that all is well, or that the daemon could not look. Of many, the worst."""
        if cluster and not overview(daemon, cluster):
            raise HTTPException(404, "there is no such cluster")
        return (daemon.store.of(cluster) if cluster else daemon.store).values.sight()

    @router.get("/clusters", tags=["status"])
    def list_clusters(cluster: Text = None) -> Page[ClusterStatus]:
        """All that the database holds: the hurt first, then the unseen, then the well."""
        return Page(items=[each.status for each in overview(daemon, cluster)])

    @router.delete("/clusters/{name:path}", status_code=204, tags=["status"])
    def forget_cluster(name: str, caller: Writer) -> None:
        """For one that no daemon works any more. Its incidents are closed, and its history stays."""
        found(forget(daemon, name, caller.name) or None, "cluster")

    return router


def _run_routes(daemon: Daemon) -> APIRouter:
    router, runs = APIRouter(prefix="/runs", tags=["runs"]), daemon.store.runs

    @router.post("", status_code=202)
    def start_run(caller: Writer, wanted: NewRun | None = None) -> Queued:
        """Queues a question, or a scan."""
        wanted = wanted or NewRun()
        by = who(daemon, caller, wanted)
        return Queued(id=daemon.ask(wanted.question, wanted.namespace, by, wanted.follows, cluster=wanted.cluster))

    @router.get("")
    def list_runs(
        status: RunStatus | None = None,
        trigger: Trigger | None = None,
        check: Text = None,
        cluster: Text = None,
        search: Text = None,
        since: Moment = None,
        until: Moment = None,
        cursor: Text = None,
        limit: Limit = 50,
    ) -> Page[RunSummary]:
        """Newest first."""
        return runs.page(
            status=status,
            trigger=trigger,
            check=check,
            cluster=cluster,
            search=search,
            since=since,
            until=until,
            cursor=cursor,
            limit=limit,
        )

    @router.get("/{run_id}")
    def get_run(run_id: str) -> Run:
        return found(runs.get(run_id), "run")

    @router.get("/{run_id}/events", response_class=StreamingResponse)
    def follow_run(run_id: str) -> StreamingResponse:
        """Server-sent events named `run`, each with the whole run, until it has finished."""
        found(runs.revision(run_id), "run")
        unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        return StreamingResponse(run_events(daemon, run_id), media_type="text/event-stream", headers=unbuffered)

    return router


def _incident_routes(daemon: Daemon) -> APIRouter:
    router, incidents = APIRouter(prefix="/incidents", tags=["incidents"]), daemon.store.incidents

    @router.get("")
    def list_incidents(
        state: Literal[IncidentState, "all"] = "open",
        severity: Severity | None = None,
        namespace: Text = None,
        cause: Text = None,
        name: Text = None,
        cluster: Text = None,
        owner: Text = None,
        cursor: Text = None,
        limit: Limit = 50,
    ) -> Page[Incident]:
        """Open ones worst first, then ended ones newest first. A victim counts for `namespace` and `name` too."""
        filters = {"namespace": namespace, "cause": cause, "name": name, "cluster": cluster, "owner": owner}
        return incidents.page(state=state, severity=severity, folded=False, cursor=cursor, limit=limit, **filters)

    @router.get("/{incident_id}")
    def get_incident(incident_id: str) -> Incident:
        return found(incidents.get(incident_id), "incident")

    @router.get("/{incident_id}/report.md", response_class=Response)
    def get_postmortem(incident_id: str) -> Response:
        """The first draft of its postmortem."""
        incident = found(incidents.get(incident_id), "incident")
        return Response(postmortem(incident, daemon.store, daemon.settings), media_type="text/markdown")

    @router.post("/{incident_id}/close")
    def close_incident(incident_id: str, caller: Writer, wanted: Closing | None = None) -> Incident:
        """For what cannot be seen to be well. If it is still broken, the next scan opens another."""
        wanted = wanted or Closing()
        by, note = who(daemon, caller, wanted), daemon.redact(wanted.note)
        return found(close(daemon.store.database, daemon.settings, incident_id, by, note), "incident")

    _add_mutes(router, daemon, incidents, "incident", "incident_id", Incident)
    return router


def _finding_routes(daemon: Daemon) -> APIRouter:
    router, findings = APIRouter(prefix="/findings", tags=["findings"]), daemon.store.findings

    @router.get("")
    def list_findings(
        state: Literal[TrackedState, "all"] = "open",
        severity: Severity | None = None,
        namespace: Text = None,
        cause: Text = None,
        name: Text = None,
        cluster: Text = None,
        owner: Text = None,
        cursor: Text = None,
        limit: Limit = 50,
    ) -> Page[TrackedFinding]:
        """Open ones worst first, then closed ones newest first. `cause` may be an area; `name` is part of a name."""
        return findings.page(
            state=state,
            severity=severity,
            namespace=namespace,
            cause=cause,
            name=name,
            cluster=cluster,
            owner=owner,
            cursor=cursor,
            limit=limit,
        )

    @router.get("/{fingerprint}")
    def get_finding(fingerprint: str) -> TrackedFinding:
        return found(findings.get(fingerprint), "finding")

    @router.get("/{fingerprint}/history")
    def get_history(fingerprint: str) -> Page[HistoryEntry]:
        """Newest first."""
        return Page(items=found(findings.history(fingerprint) or None, "finding"))

    _add_mutes(router, daemon, findings, "finding", "fingerprint", TrackedFinding)
    return router


def _add_mutes(
    router: APIRouter, daemon: Daemon, kept: Findings | Incidents, noun: str, key_name: str, reply: type[BaseModel]
) -> None:
    path, named = f"/{{{key_name}}}", Path(alias=key_name)

    @router.post(f"{path}/acknowledgement", response_model=reply, name=f"acknowledge_{noun}")
    def acknowledge(caller: Writer, key: str = named, wanted: Acknowledgement | None = None) -> object:
        """Somebody is on it: only its end is announced."""
        wanted = wanted or Acknowledgement()
        by, note = who(daemon, caller, wanted), daemon.redact(wanted.note)
        return found(kept.acknowledge(key, by, wanted.duration, note), noun)

    @router.delete(f"{path}/acknowledgement", response_model=reply, name=f"unacknowledge_{noun}")
    def unacknowledge(caller: Writer, key: str = named) -> object:
        return found(kept.unacknowledge(key, caller.name), noun)

    @router.post(f"{path}/silence", response_model=reply, name=f"silence_{noun}")
    def silence(caller: Writer, wanted: Silence, key: str = named) -> object:
        """Nothing of it is announced for a while, even if it ends and the same trouble returns."""
        by, note = who(daemon, caller, wanted), daemon.redact(wanted.note)
        return found(kept.silence(key, by, wanted.duration, note), noun)

    @router.delete(f"{path}/silence", response_model=reply, name=f"unsilence_{noun}")
    def unsilence(caller: Writer, key: str = named) -> object:
        return found(kept.unsilence(key, caller.name), noun)
