"""One finding: as it is tracked, or as one run saw it."""

from typing import NamedTuple

from fastapi import APIRouter, Depends, Request, Response

from diagnoser.daemon.service import Daemon
from diagnoser.domain import Evidence, Finding
from diagnoser.store import overviews
from diagnoser.web.pages.figures.trees import victim_tree
from diagnoser.web.pages.rendering import render
from diagnoser.web.pages.routing import PageRoute, Text, TheDaemon, found, may_read

MOST_VICTIMS = 40

router = APIRouter(route_class=PageRoute, dependencies=[Depends(may_read)])


class Exhibit(NamedTuple):
    evidence: Evidence | None
    """None once its run is pruned."""
    quotes: list[str]


@router.get("/findings/{fingerprint}")
def show_finding(request: Request, daemon: TheDaemon, fingerprint: str, run: Text = "") -> Response:
    tracked = daemon.store.findings.get(fingerprint)
    outline = overviews.outline(daemon.store.database, run) if run and not (tracked and tracked.run == run) else None
    as_then = (
        next((each for each in outline.run.findings if each.fingerprint == fingerprint), None) if outline else None
    )
    cluster = tracked.cluster if tracked else outline.run.cluster if outline else ""
    finding = found(as_then or tracked, "finding")
    return render(
        request,
        "finding.html",
        tracked=tracked,
        is_past=bool(as_then and tracked),
        corrections=daemon.store.feedback.corrections_of(finding),
        history=daemon.store.findings.history(fingerprint),
        **diagnosis_shown(daemon, finding, tracked.run if tracked and not as_then else run, cluster),
    )


def diagnosis_shown(daemon: Daemon, finding: Finding, run_id: str, cluster: str) -> dict[str, object]:
    """What `diagnosis.html` needs."""
    quotes: dict[str, list[str]] = {}
    for citation in finding.citations:
        quotes.setdefault(citation.evidence, []).append(citation.quote)
    evidence = {each.id: each for each in daemon.store.runs.evidence(run_id, list(quotes))}
    return {
        "finding": finding,
        "cluster": cluster,
        "run": overviews.summary(daemon.store.database, run_id),
        "proof": [Exhibit(evidence.get(evidence_id), cited) for evidence_id, cited in quotes.items()],
        "victims": victim_tree(finding.affected[:MOST_VICTIMS]),
        "more_victims": len(finding.affected[MOST_VICTIMS:]),
        "outage": daemon.store.of(cluster).values.sight().outage,
    }
