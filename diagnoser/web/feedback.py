"""The routes for feedback on diagnoses."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from pydantic import Field

from diagnoser.daemon.feedback.verdicts import admitted
from diagnoser.daemon.service import Daemon
from diagnoser.store.views import MAX_NOTE_CHARACTERS, Feedback, Page, Verdict
from diagnoser.web.requests import Action, Limit, Text, Writer, found, who

Export = Literal["case.tar.gz", "rule.yaml"]


class NewFeedback(Action, Verdict):
    note: str = Field("", max_length=MAX_NOTE_CHARACTERS, description="In words.")


def download(daemon: Daemon, incident_id: str, export: Export) -> Response:
    from diagnoser.daemon.feedback import exports

    feedback = found(daemon.store.feedback.get(incident_id), "feedback")
    try:
        file = (exports.case_of if export == "case.tar.gz" else exports.rule_of)(daemon.store.database, feedback)
    except exports.NoExport as error:
        raise HTTPException(409, str(error)) from None
    saved_as = {"Content-Disposition": f'attachment; filename="{file.name}"'}
    return Response(file.content, media_type=file.media_type, headers=saved_as)


def feedback_routes(daemon: Daemon) -> APIRouter:
    router, kept = APIRouter(tags=["feedback"]), daemon.store.feedback

    def incident_of(fingerprint: str) -> str:
        return found(found(daemon.store.findings.get(fingerprint), "finding").incident, "incident")

    @router.get("/feedback")
    def list_feedback(cluster: Text = None, cursor: Text = None, limit: Limit = 50) -> Page[Feedback]:
        """Newest first."""
        return kept.page(cluster=cluster, cursor=cursor, limit=limit)

    @router.post("/incidents/{incident_id}/feedback")
    def judge_incident(incident_id: str, caller: Writer, said: NewFeedback) -> Feedback:
        """Whether its diagnosis is right. This replaces any earlier verdict."""
        return found(kept.give(incident_id, admitted(said, daemon.redact), who(daemon, caller, said)), "incident")

    @router.delete("/incidents/{incident_id}/feedback", status_code=204)
    def withdraw_from_incident(incident_id: str, caller: Writer) -> None:
        found(kept.withdraw(incident_id, caller.name) or None, "incident")

    @router.get("/incidents/{incident_id}/feedback/{export}", response_class=Response)
    def export_feedback(incident_id: str, export: Export) -> Response:
        """A case for `diagnoser eval`, or a draft rule. 409 where there is no recording."""
        return download(daemon, incident_id, export)

    @router.post("/findings/{fingerprint}/feedback")
    def judge_finding(fingerprint: str, caller: Writer, said: NewFeedback) -> Feedback:
        """The same, of this finding in its latest incident."""
        verdict, by = admitted(said, daemon.redact), who(daemon, caller, said)
        return found(kept.give(incident_of(fingerprint), verdict, by, fingerprint), "incident")

    @router.delete("/findings/{fingerprint}/feedback", status_code=204)
    def withdraw_from_finding(fingerprint: str, caller: Writer) -> None:
        withdraw_from_incident(incident_of(fingerprint), caller)

    return router
