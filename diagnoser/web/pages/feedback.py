"""Saying whether a diagnosis was right, and the page of how often it was."""

from collections import Counter, defaultdict
from datetime import timedelta
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from diagnoser.daemon.feedback.verdicts import admitted, subject_named
from diagnoser.errors import UsageError
from diagnoser.store import track_record
from diagnoser.store.views import MAX_NOTE_CHARACTERS, Verdict
from diagnoser.web.feedback import Export, download
from diagnoser.web.pages.rendering import redirect, render
from diagnoser.web.pages.routing import PageRoute, Text, TheDaemon, Unconfirmed, Writer, found, may_read

Field = Annotated[str, Form(max_length=600)]

router = APIRouter(route_class=PageRoute, dependencies=[Depends(may_read)])


@router.get("/feedback")
def show_track_record(request: Request, daemon: TheDaemon, cluster: Text = "", cursor: Text = "") -> Response:
    with (daemon.store.of(cluster.replace("\0", " ")) if cluster else daemon.store).database.read() as session:
        verdicts, times = track_record.verdicts(session), track_record.times(session)
    by_cause: dict[str, Counter[str]] = defaultdict(Counter)
    for (_, cause), counts in verdicts.items():
        by_cause[cause] += counts

    def spread(by_cluster: dict[str, list[float]]) -> track_record.Spread | None:
        return track_record.Spread.of([*chain(*by_cluster.values())])

    return render(
        request,
        "feedback.html",
        causes=sorted(by_cause.items(), key=lambda each: (-each[1]["wrong"], -each[1]["right"], each[0])),
        times={"Time to diagnose": spread(times.to_diagnose), "Time to resolve": spread(times.to_resolve)},
        days=track_record.WINDOW.days,
        second=timedelta(seconds=1),
        page=daemon.store.feedback.page(cluster=cluster, cursor=cursor),
        chosen=cluster,
        cursor=cursor,
    )


@router.post("/incidents/{key}/confirm")
def confirm(request: Request, daemon: TheDaemon, visitor: Writer, key: str, finding: Field = "") -> Response:
    given = daemon.store.feedback.give(key, Verdict(verdict="right"), visitor.name, finding)
    return redirect(request, f"incidents/{found(given, 'incident').incident}")


@router.post("/incidents/{key}/correct")
def correct(
    request: Request,
    daemon: TheDaemon,
    visitor: Writer,
    key: str,
    note: Annotated[str, Form(max_length=MAX_NOTE_CHARACTERS)] = "",
    cause: Field = "",
    subject: Field = "",
    finding: Field = "",
) -> Response:
    try:
        real = subject_named(subject) if subject.strip() else None
        verdict = admitted(Verdict(verdict="wrong", note=note, cause=cause.strip(), subject=real), daemon.redact)
    except UsageError as error:
        raise Unconfirmed(422, f"{str(error)[0].upper()}{str(error)[1:]}.") from None
    given = daemon.store.feedback.give(key, verdict, visitor.name, finding)
    return redirect(request, f"incidents/{found(given, 'incident').incident}")


@router.post("/incidents/{key}/withdraw")
def withdraw(request: Request, daemon: TheDaemon, visitor: Writer, key: str) -> Response:
    found(daemon.store.feedback.withdraw(key, visitor.name) or None, "incident")
    return redirect(request, f"incidents/{key}" if daemon.store.incidents.get(key) else "feedback")


@router.get("/incidents/{key}/feedback/{export}")
def export_feedback(daemon: TheDaemon, key: str, export: Export) -> Response:
    return download(daemon, key, export)
