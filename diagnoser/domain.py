"""A run and all that it holds. As JSON these are public: add fields freely; to rename one takes an upgrade step."""

import hashlib
from datetime import UTC, datetime
from typing import Any, Literal, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field

Severity = Literal["critical", "warning", "info"]
Confidence = Literal["high", "medium", "low"]
Source = Literal["playbook", "model"]
Outcome = Literal["found", "absent", "unavailable"]
Trigger = Literal["cli", "api", "schedule", "alert", "watch"]
RunStatus = Literal["queued", "running", "done", "failed"]
StepStatus = Literal["pending", "running", "done", "failed", "skipped"]
CheckResult = Literal["pass", "fail", "unknown"]
FindingState = Literal["open", "resolved", "superseded"]

SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")  # worst first
CONFIDENCES: tuple[Confidence, ...] = ("high", "medium", "low")  # surest first
NO_OWNER = "none"
"""Stands for what has none, in filters and routes."""


def utc_now() -> datetime:
    return datetime.now(UTC)


def new_id() -> str:
    return uuid4().hex


class Ref(BaseModel):
    """Names a Kubernetes object. The core group and a cluster-wide object's namespace are empty."""

    model_config = ConfigDict(frozen=True)

    group: str = ""
    kind: str
    namespace: str = ""
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


class Affected(Ref):
    """A victim of a finding."""

    via: str = ""
    """What carries the fault to it, such as `Service/cart`."""
    after: Ref | None = None
    """The victim before it in the chain; null where it depends on the subject itself."""

    @property
    def ref(self) -> Ref:
        return Ref(group=self.group, kind=self.kind, namespace=self.namespace, name=self.name)


class Change(BaseModel):
    at: datetime | None = None
    summary: str


class Citation(BaseModel):
    model_config = ConfigDict(frozen=True)

    evidence: str
    quote: str


class Action(BaseModel):
    """What a fix does to one object. Its command, and the change to make in Git, are both rendered from this."""

    verb: Literal["patch", "set_image", "set_env", "rollback", "scale", "restart", "delete", "edit"]
    target: Ref
    patch: Any = None
    patch_type: Literal["merge", "strategic", "json"] = "merge"
    container: str = ""
    value: str = ""
    """The image, `NAME=value`, the revision or the number of replicas."""


class SourceChange(BaseModel):
    """The same fix where it will last: in what Helm, Argo CD or Flux applies."""

    summary: str
    command: str | None = None
    patch: str | None = None
    """YAML to commit."""


class Fix(BaseModel):
    summary: str
    command: str | None = None
    check: str | None = None
    needs_input: bool = False
    destructive: bool = False
    source: Source = "playbook"
    action: Action | None = None
    at_source: SourceChange | None = None
    """Where this is set, `command` is only a stopgap."""


class Rival(BaseModel):
    """Another cause that was proposed, and that the finding beat or tied with."""

    cause: str
    subject: Ref
    summary: str


class Observation(BaseModel):
    """Something that was seen and not explained, and that is not known to hurt anybody."""

    subject: Ref
    summary: str
    citations: list[Citation] = []


class Reference(BaseModel):
    title: str
    url: str
    is_runbook: bool = False


class Finding(BaseModel):
    fingerprint: str = ""
    state: FindingState = "open"
    first_seen: datetime = Field(default_factory=utc_now)
    last_seen: datetime = Field(default_factory=utc_now)
    cause: str
    variant: str | None = None
    container: str | None = None
    severity: Severity
    confidence: Confidence
    source: Source = "playbook"
    subject: Ref
    affected: list[Affected] = []
    summary: str
    change: Change | None = None
    citations: list[Citation] = []
    fixes: list[Fix] = []
    references: list[Reference] = []
    ruled_out: list[str] = []
    """What was checked and found in order, where the cause is `unknown`."""
    rivals: list[Rival] = []
    shared: str = ""
    """What it blames that other workloads use too, such as a registry. Findings that agree in it are one outage."""
    expected_at: datetime | None = None
    """When something will run out, for a forecast."""
    managed_by: str | None = None
    """The Helm release, Argo CD application or Flux object that would revert a fix made by hand."""
    labels: dict[str, str] = {}
    """The subject's labels over its namespace's, for routing notices."""
    owner: str | None = None
    """By the setting `owner_labels`."""
    check: str | None = None
    """The check that it is a failure of. Only that check's runs end it."""

    def fingerprinted(self, cluster: str) -> Self:
        subject = self.subject
        parts = (cluster, subject.group, subject.kind, subject.namespace, subject.name)
        identity = "\0".join((*parts, self.container or "", self.cause, self.variant or ""))
        return self.model_copy(update={"fingerprint": hashlib.sha256(identity.encode()).hexdigest()[:16]})

    @property
    def involved(self) -> set[Ref]:
        return {self.subject, *(victim.ref for victim in self.affected)}


class Spell(BaseModel):
    """One stretch of time for which a finding was open."""

    cause: str
    severity: Severity
    began: datetime
    ended: datetime | None = None


class Step(BaseModel):
    id: str
    goal: str
    planned_by: Source
    depends_on: list[str] = []
    status: StepStatus = "pending"
    evidence: list[str] = []
    result: str = ""


class Mark(BaseModel):
    """A moment that a chart points out, such as an onset or a release."""

    at: float
    label: str


class Series(BaseModel):
    """One line of a chart."""

    label: str
    points: list[tuple[float, float]]
    """Unix seconds and value."""
    marks: list[Mark] = []


class Evidence(BaseModel):
    id: str
    tool: str
    arguments: dict[str, Any]
    outcome: Outcome
    observed_at: datetime
    content: str
    about: list[Ref] = []
    """The objects that it is evidence of. A web page is about none, so it can prove nothing."""
    series: list[Series] = []


class BlindSpot(BaseModel):
    model_config = ConfigDict(frozen=True)

    what: str
    """A kind, `logs`, or an outside service."""
    why: str
    namespace: str = ""
    """Where it holds; empty for everywhere."""


class RunError(BaseModel):
    where: str
    message: str


class Usage(BaseModel):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    tool_calls: int = 0
    request_bytes: int = 0
    """All that was sent to models."""


class Alert(BaseModel):
    """An alert that started a run, already redacted."""

    name: str
    status: Literal["firing", "resolved"] = "firing"
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    starts_at: datetime | None = None
    generator_url: str = ""
    candidates: list[Ref] = []
    """What its labels may name, likeliest first."""
    subject: Ref | None = None
    """The candidate that the run found in the cluster."""


class JournalEntry(BaseModel):
    """A change that the watch saw, with the old values that Kubernetes forgets."""

    at: datetime
    subject: Ref
    before: dict[str, Any]
    after: dict[str, Any] | None
    """Null for a deletion."""


class CheckPlan(BaseModel):
    """What a model made of a check in words: steps, or the reason why there are none."""

    key: str
    """Stands for the words and the scope that it was made for."""
    planned_at: datetime
    steps: list[dict[str, Any]] = []
    """As the setting `checks[].steps` takes them."""
    judgement: str | None = None
    """Why a model must judge it at every run."""
    obstacle: str | None = None
    """Why it cannot be checked here."""
    retried: bool = False
    """It is not the first, or is an obstacle, so the next waits some hours."""


class CheckRun(BaseModel):
    """The check that a run carries out, and how that ended."""

    name: str
    is_scan: bool = False
    result: CheckResult | None = None
    plan: CheckPlan | None = None
    undecided: list[Ref] | None = None
    """The objects that may be at fault although no finding says so. Null where any may be."""


class Run(BaseModel):
    schema_version: int = 1
    id: str = Field(default_factory=new_id)
    cluster: str = "default"
    status: RunStatus = "queued"
    trigger: Trigger = "cli"
    objective: str = ""
    question: str | None = None
    namespaces: list[str] = []
    """The scope; empty for all."""
    subjects: list[Ref] = []
    """What a question, an alert or the watch narrowed the run to. Empty for a scan, which judges its whole scope."""
    alerts: list[Alert] = []
    check: CheckRun | None = None
    requested_by: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None
    answer: str = ""
    findings: list[Finding] = []
    observations: list[Observation] = []
    examined: list[Ref] = []
    """What a run other than a scan judged: its subjects and all that they depend on."""
    unsettled: list[Ref] = []
    """Objects not shown to be well: starting, lately restarted, or with logs that went unread."""
    steps: list[Step] = []
    evidence: list[Evidence] = []
    blind_spots: list[BlindSpot] = []
    errors: list[RunError] = []
    usage: Usage = Field(default_factory=Usage)

    @property
    def is_scan(self) -> bool:
        return not (self.question or self.subjects or self.alerts or (self.check and not self.check.is_scan))
