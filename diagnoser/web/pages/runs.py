"""Runs: asking for one, following it, its steps, and the checks that schedule them."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Path, Query, Request, Response

from diagnoser.domain import Trigger
from diagnoser.engine.checks.plans import as_yaml, cost_of
from diagnoser.engine.report import markdown
from diagnoser.errors import DiagnoserError, UsageError
from diagnoser.store import overviews
from diagnoser.web.clusters import checks_of
from diagnoser.web.pages.figures.trees import step_tree
from diagnoser.web.pages.rendering import redirect, render
from diagnoser.web.pages.routing import PageRoute, Text, TheDaemon, Writer, found, may_read, status_of

STEPS_PER_PAGE = 150
MOST_ALERTS = 30
_LAST_STEP = 10**9

Field = Annotated[str, Form()]

router = APIRouter(route_class=PageRoute, dependencies=[Depends(may_read)])


@router.get("/ask")
def ask_form(
    request: Request, daemon: TheDaemon, question: str = "", namespace: Text = "", cluster: Text = ""
) -> Response:
    return _ask_form(request, daemon, question, namespace, cluster)


@router.post("/ask")
def ask(
    request: Request,
    daemon: TheDaemon,
    visitor: Writer,
    question: Field = "",
    namespace: Field = "",
    cluster: Field = "",
    follows: Field = "",
) -> Response:
    try:
        if not (cluster or follows) and len(daemon.fleet.members) > 1:  # the page that it came from showed them all
            raise UsageError("choose the cluster to ask")
        run_id = daemon.ask(question, namespace, visitor.name, follows, cluster=cluster, once=True)
    except DiagnoserError as error:
        return _ask_form(request, daemon, question, namespace, cluster, error)
    return redirect(request, f"runs/{run_id}")


def _ask_form(
    request: Request,
    daemon: TheDaemon,
    question: str,
    namespace: str,
    cluster: str,
    error: DiagnoserError | None = None,
) -> Response:
    profile = daemon.fleet.profile(cluster or daemon.fleet.home or "")
    return render(
        request,
        "ask.html",
        status_of(error) if error else 200,
        question=question,
        namespace=namespace,
        cluster=cluster if profile else "",
        namespaces=profile.namespaces if profile else [],
        has_model=daemon.settings.model.configured,
        problem=str(error or ""),
    )


@router.get("/runs")
def list_runs(
    request: Request,
    daemon: TheDaemon,
    only: Literal[Trigger, "failed", ""] = "",
    check: Text = "",
    cluster: Text = "",
    search: Text = "",
    since: date | Literal[""] = "",
    until: date | Literal[""] = "",
    cursor: Text = "",
) -> Response:
    # One filter at a time, since each has an index and no two have one together.
    only = "" if check else only
    page = daemon.store.runs.page(
        status="failed" if only == "failed" else None,
        trigger=only if only and only != "failed" else None,
        check=check,
        cluster=cluster,
        search=search,
        since=datetime.combine(since, time.min, UTC) if since else None,
        until=datetime.combine(until, time.max, UTC) if until else None,
        cursor=cursor,
    )
    filters = {"search": search, "since": since, "until": until, "cluster": cluster}
    return render(request, "runs.html", page=page, only=only, check=check, filters=filters, cursor=cursor)


@router.get("/runs/{run_id}")
def show_run(
    request: Request, daemon: TheDaemon, run_id: str, skip: Annotated[int, Query(ge=0, le=_LAST_STEP)] = 0
) -> Response:
    shown = range(skip, skip + STEPS_PER_PAGE)
    outline = found(overviews.outline(daemon.store.database, run_id, shown, MOST_ALERTS), "run")
    plan = step_tree(outline.run.steps, skip + 1)
    return render(request, "run.html", **outline._asdict(), shown=shown, plan=plan, cluster=outline.run.cluster)


@router.get("/runs/{run_id}/steps/{number}")
def show_step(
    request: Request, daemon: TheDaemon, run_id: str, number: Annotated[int, Path(ge=1, le=_LAST_STEP)]
) -> Response:
    run = found(overviews.outline(daemon.store.database, run_id, range(number - 1, number)), "run").run
    step = found(next(iter(run.steps), None), "step")
    citations = [citation for finding in run.findings for citation in finding.citations]
    calls = [
        (evidence, [citation.quote for citation in citations if citation.evidence == evidence.id])
        for evidence in daemon.store.runs.evidence(run_id, step.evidence)
    ]
    return render(request, "step.html", run=run, step=step, number=number, calls=calls, cluster=run.cluster)


@router.get("/runs/{run_id}/report.md")
def export_run(daemon: TheDaemon, run_id: str) -> Response:
    run = found(daemon.store.runs.get(run_id), "run")
    download = {"Content-Disposition": f'attachment; filename="run-{run.id[:8]}.md"'}
    return Response(
        markdown(run, daemon.settings.link_to(f"runs/{run.id}")), media_type="text/markdown", headers=download
    )


@router.get("/checks")
def list_checks(request: Request, daemon: TheDaemon, cluster: Text = "") -> Response:
    return render(request, "checks.html", checks=checks_of(daemon, cluster), as_yaml=as_yaml, cost_of=cost_of)
