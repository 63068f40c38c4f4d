"""A check's result and its own findings. Only the check opens and ends those: a scan does not look for them."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from diagnoser.catalogue import CUSTOM
from diagnoser.daemon.lifecycle.transitions import Transitions
from diagnoser.domain import CheckRun, Citation, Evidence, Finding, Fix, Ref
from diagnoser.store import checks
from diagnoser.store.checks import Spell
from diagnoser.store.findings import diagnosis, refingerprint
from diagnoser.store.tables import FindingRow

_UNKNOWN = "check.unknown"
_LONGEST_ANSWER = 1000


def note_check(session: Session, change: Transitions, *, in_outage: bool = False) -> None:
    """For any finished run. An outage is announced as one, and not once more for each check."""
    run, scheduled = change.run, {check.name for check in change.settings.scheduled}
    theirs = FindingRow.cause.startswith(CUSTOM) | (FindingRow.cause == _UNKNOWN)
    rows = {
        row: diagnosis(row) for row in session.scalars(select(FindingRow).where(FindingRow.state == "open", theirs))
    }
    for row, old in rows.items():
        if old.check and old.check not in scheduled:
            change.let_go(row, "Its check is no longer configured; it may still be failing.")
    check = run.check
    if check and run.status == "failed":
        check.result, check.undecided = "unknown", None
    if not check or not check.result or check.name not in scheduled:
        return
    record = checks.record_of(session, check.name)
    answer = run.answer[:_LONGEST_ANSWER]
    spell = Spell(result=check.result, since=change.now, until=change.now, answer=answer, run=run.id)
    record.add(spell)
    record.plan, record.usage = check.plan, run.usage
    checks.keep(session, check.name, record)
    if in_outage:
        return
    if spell.result == "unknown" and spell.runs > 1:
        others = [each for each in run.findings if each.cause != _UNKNOWN]  # the storing may be a second try
        run.findings = [*others, _stays_unknown(change, check, spell)]
        refingerprint(session, run.findings[-1:])
    _square(change, check, {row: old for row, old in rows.items() if old.check == check.name})


def _square(change: Transitions, check: CheckRun, known: dict[FindingRow, Finding]) -> None:
    unreported = {row.fingerprint: row for row in known}
    for rank, finding in enumerate(change.run.findings):
        if finding.check:
            if row := unreported.pop(finding.fingerprint, None):
                change.confirm(row, finding, rank)
            else:
                row = change.open(finding, rank)
            finding.first_seen, finding.last_seen = row.first_seen, row.last_seen
    for row in unreported.values():
        # With nothing to look at, a fault is not mended: a backup that failed may have been deleted.
        looked = check.undecided is not None and known[row].subject not in check.undecided
        if row.cause == _UNKNOWN or (looked and (check.result != "unknown" or check.undecided)):
            change.resolve(row)


def _stays_unknown(change: Transitions, check: CheckRun, spell: Spell) -> Finding:
    run, subject = change.run, Ref(kind="Check", name=check.name)
    evidence = Evidence(
        id="check",
        tool="check",
        arguments={"name": check.name},
        outcome="unavailable",
        observed_at=change.now,
        content=spell.answer,
    )
    run.evidence = [*(each for each in run.evidence if each.id != evidence.id), evidence]
    return Finding(
        cause=_UNKNOWN,
        severity="warning",
        confidence="high",
        subject=subject,
        summary=f"The check {check.name} has been unknown since {spell.since:%Y-%m-%d %H:%M} UTC. {spell.answer}",
        citations=[Citation(evidence=evidence.id, quote=spell.answer)],
        fixes=[Fix(summary="Restore what it reads, or correct the check. Until then nothing watches what it is for.")],
        check=check.name,
    ).fingerprinted(change.settings.cluster_name)
