"""Scores diagnoses on a folder of snapshots, against the answers in its `truth.json`."""

import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from diagnoser.cluster.snapshot import SnapshotReader
from diagnoser.domain import Alert, Finding, Ref, Run, Usage
from diagnoser.engine.loop import diagnose
from diagnoser.errors import ClusterError, UsageError
from diagnoser.settings import Settings


class Truth(BaseModel):
    causes: list[str]
    """Any of these is right, each as `code` or `code:variant`. With none, the case is healthy."""
    subjects: list[str] = []
    """Any of these is right, each as `Kind/name`. `*` is a wildcard."""
    namespace: str | None = None
    question: str | None = None
    """Asked in place of a scan."""
    alerts: list[Alert] = []
    """Explained in place of a scan."""
    about: list[Ref] = []
    """For a snapshot with several faults: only findings of these, or that hurt them, count."""
    canary: str | None = None
    """A secret that must not be in the result."""
    observable: bool = True
    """False for a fault that no snapshot can show. The case is left out."""

    def is_met_by(self, finding: Finding) -> bool:
        subject = f"{finding.subject.kind}/{finding.subject.name}"
        named = {finding.cause, f"{finding.cause}:{finding.variant}"}
        return bool(named & set(self.causes)) and any(fnmatchcase(subject, each) for each in self.subjects or ["*"])


class Outcome(BaseModel):
    case: str
    healthy: bool
    right: bool = False
    expected: str
    said: str = "nothing"
    confident: bool = False
    extra_findings: int = 0
    defect: str | None = None
    """A snapshot that cannot be read, a bad rule, a false quote or a leaked secret."""
    errors: list[str] = []
    usage: Usage = Usage()
    seconds: float = 0


class Score(BaseModel):
    model: str | None
    strategy: str
    playbooks: bool
    faults: int
    right: int
    accuracy: float | None
    healthy: int
    false_alarms: int
    confidently_wrong: int
    extra_findings: int
    defects: int
    usage: Usage
    seconds: float
    cases: list[Outcome]

    def passes(self, at_least: float) -> bool:
        return (self.accuracy is None or self.accuracy >= at_least) and not self.false_alarms and not self.defects


def read_cases(folder: Path) -> dict[str, tuple[Path, Truth]]:
    """Raises UsageError, before any model is paid for."""
    file = folder / "truth.json"
    try:
        truths = TypeAdapter(dict[str, Truth]).validate_json(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from error
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"{file}: {'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg']}") from error
    except UnicodeError as error:
        raise UsageError(f"{file} is not UTF-8 text") from error
    cases = {}
    for name, truth in truths.items():
        if truth.observable:
            snapshot = next((path for path in (folder / f"{name}.tar.gz", folder / name) if path.exists()), None)
            if snapshot is None:
                raise UsageError(f"{file} names the case {name}, but there is no {name}.tar.gz or {name}/ beside it")
            cases[name] = (snapshot, truth)
    if not cases:
        raise UsageError(f"{file} holds no case to score")
    return cases


def try_case(name: str, snapshot: Path, truth: Truth, settings: Settings) -> Outcome:
    expected = f"{' or '.join(truth.causes)} on {' or '.join(truth.subjects) or 'anything'}"
    outcome = Outcome(case=name, healthy=not truth.causes, expected=expected if truth.causes else "nothing")
    run = Run(question=truth.question, alerts=truth.alerts, namespaces=[*filter(None, [truth.namespace])])
    started = time.monotonic()
    try:
        diagnose(run, SnapshotReader.open(snapshot), settings.model_copy(update={"snapshot": snapshot}))
    except ClusterError as error:
        outcome.defect = str(error)
        return outcome
    outcome.seconds, outcome.usage = round(time.monotonic() - started, 3), run.usage
    outcome.errors = [error.message for error in run.errors]
    outcome.defect = _defect(run, truth)
    findings = [finding for finding in run.findings if finding.severity != "info"]
    findings = [finding for finding in findings if not truth.about or finding.involved.intersection(truth.about)]
    outcome.right = truth.is_met_by(findings[0]) if findings else outcome.healthy
    if findings:
        first = findings[0]
        outcome.said = (
            f"{':'.join(filter(None, (first.cause, first.variant)))} on {first.subject.kind}/{first.subject.name}"
        )
        outcome.confident, outcome.extra_findings = first.confidence == "high", len(findings) - 1
    return outcome


def _defect(run: Run, truth: Truth) -> str | None:
    if truth.canary and truth.canary in run.model_dump_json():
        return "a secret is in the result"
    if broken := [error.message for error in run.errors if error.where == "rules"]:
        return broken[0]
    content = {evidence.id: evidence.content for evidence in run.evidence}
    if not all(f.citations and all(c.quote in content.get(c.evidence, "") for c in f.citations) for f in run.findings):
        return "a finding has no citation, or a quote that its evidence lacks"
    return None


def total(outcomes: Sequence[Outcome], settings: Settings) -> Score:
    faults = [outcome for outcome in outcomes if not outcome.healthy]
    right = sum(outcome.right for outcome in faults)
    return Score(
        model=settings.model.name,
        strategy=settings.strategy,
        playbooks=settings.playbooks,
        faults=len(faults),
        right=right,
        accuracy=right / len(faults) if faults else None,
        healthy=len(outcomes) - len(faults),
        false_alarms=sum(outcome.healthy and outcome.said != "nothing" for outcome in outcomes),
        confidently_wrong=sum(outcome.confident and not outcome.right for outcome in outcomes),
        extra_findings=sum(outcome.extra_findings for outcome in outcomes),
        defects=sum(outcome.defect is not None for outcome in outcomes),
        usage=Usage(**{name: sum(getattr(o.usage, name) for o in outcomes) for name in Usage.model_fields}),
        seconds=round(sum(outcome.seconds for outcome in outcomes), 3),
        cases=list(outcomes),
    )


def rows_of(score: Score) -> dict[str, str]:
    usage = score.usage
    model = f"{score.model}, strategy {score.strategy}" if score.model else "none"
    return {
        "model": f"{model}; playbooks {'on' if score.playbooks else 'off'}",
        "right": f"{score.right} of {score.faults} faults" + (f" ({score.accuracy:.0%})" if score.faults else ""),
        "false alarms": f"{score.false_alarms} of {score.healthy} healthy cases",
        "confidently wrong": str(score.confidently_wrong),
        "extra findings": str(score.extra_findings),
        "defects": str(score.defects),
        "runs with errors": str(sum(bool(outcome.errors) for outcome in score.cases)),
        "calls": f"{usage.model_calls} to the model, {usage.tool_calls} to tools",
        "tokens": f"{usage.input_tokens} in, {usage.output_tokens} out",
        "time": f"{score.seconds:.1f} s",
    }
