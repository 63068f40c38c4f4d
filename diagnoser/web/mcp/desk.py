"""Answers an agent. Nothing is stored, and nothing comes out of a namespace that has opted out of sharing."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel

from diagnoser.cluster.objects import Obj
from diagnoser.cluster.reader import Reader
from diagnoser.domain import NO_OWNER, Evidence, Finding, Run
from diagnoser.engine.changes import context_of, recent_changes
from diagnoser.engine.hooks import Hooks
from diagnoser.engine.loop import diagnose
from diagnoser.engine.questions.directory import Directory
from diagnoser.engine.questions.question import distinct_subjects
from diagnoser.errors import UsageError
from diagnoser.phrases import listed
from diagnoser.settings import Settings
from diagnoser.tools.base import Context, Tool
from diagnoser.tools.kubernetes.lookup import kind_name
from diagnoser.tools.sharing import Sharing

if TYPE_CHECKING:
    from diagnoser.store import Store
    from diagnoser.web.mcp.corrections import SharedFeedback

MOST_CHARACTERS = 20_000
_MOST_FINDINGS = 10
_MOST_OF_A_LIST = 30
_LAST_EVENTS = 15
_KEPT_RUNS = 20
_RUNS_AT_ONCE = 2
_OPTED_OUT = "that names a namespace which has opted out of sharing"

Json = dict[str, Any]


class Desk:
    def __init__(self, reader: Reader, settings: Settings, store: "Store | None" = None) -> None:
        """`store` is a daemon's, and is only read."""
        # The agent is the model here, and does its own searches.
        plain = Settings()
        self._settings = settings.model_copy(update={"playbooks": True, "model": plain.model, "search": plain.search})
        self._reader = reader
        self._store = store
        self._runs: OrderedDict[str, Run] = OrderedDict()
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(_RUNS_AT_ONCE)

    def redact(self, text: str) -> str:
        return self._reader.redactor.text(text)

    def at(self, cluster: str, *, stored: bool = False) -> "Desk":
        if cluster not in ("", self._settings.cluster_name):
            raise UsageError(f"this server reads only the cluster {self._settings.cluster_name}")
        return self

    def clusters(self) -> Json:
        return {"items": [{"name": self._settings.cluster_name}], "note": "Only a daemon knows how it stands."}

    def diagnose(self, question: str, namespace: str, follows: str = "") -> Json:
        run, sharing = self._run(question, namespace, follows)
        findings = [finding for finding in run.findings if sharing.allows_finding(finding)]
        cited = {citation.evidence for finding in findings[:_MOST_FINDINGS] for citation in finding.citations}
        evidence = [each for each in run.evidence if sharing.allows(each)]
        shown = run.model_copy(
            update={"findings": findings[:_MOST_FINDINGS], "evidence": [e for e in evidence if e.id in cited]}
        )
        others = [f"{each.id}: {each.tool} {each.arguments}" for each in evidence if each.id not in cited]
        more: Json = {"more_findings": len(findings[_MOST_FINDINGS:]), "other_evidence": others}
        more["findings"] = self._with_corrections(shown.findings, sharing)
        return self._shared(_plain(shown, "examined", "usage") | more, sharing)

    def findings(self, namespace: str, state: Literal["open", "resolved", "all"], limit: int, owner: str) -> Json:
        found: Sequence[Finding]
        if self._store:
            sharing = self._open(namespace)[1]
            page = self._store.findings.page(state=state, namespace=namespace, owner=owner, limit=limit)
            # An empty list means that all is well only if the daemon has been able to look.
            found, rest = (
                page.items,
                {"more": bool(page.next), "status": _plain(self._store.values.sight(), "turned_away")},
            )
        else:
            run, sharing = self._run("", namespace)
            found = [each for each in run.findings if state != "resolved" and owner in ("", each.owner or NO_OWNER)]
            rest = {"more": len(found) > limit, "run": run.id, "blind_spots": list(map(_plain, run.blind_spots))}
        found = [each for each in found if sharing.allows_finding(each)][:limit]
        items = self._with_corrections(found, sharing, "labels", "rivals")
        return self._shared({"items": items} | rest, sharing, limit)

    def incidents(self, namespace: str, state: Literal["open", "all"], limit: int, owner: str) -> Json:
        if not self._store:
            return {"items": [], "note": "Only a daemon keeps incidents: connect to its /mcp, or use list_findings."}
        sharing = self._open(namespace)[1]
        page = self._store.incidents.page(state=state, namespace=namespace, owner=owner, limit=limit)
        said = self._feedback(self._store, sharing)
        items = [
            _plain(incident, "diagnosis", "labels", "members", "alerts", "timeline", "similar")
            | {"feedback": next(iter(said.of(filter(None, [incident.feedback]))), None)}
            | {"corrections": said.of(incident.corrections)}
            | {"summary": incident.diagnosis.summary, "alerts": [alert.name for alert in incident.alerts]}
            | {"timeline": list(map(_plain, incident.timeline[-_LAST_EVENTS:]))}
            for incident in page.items
            if sharing.allows_finding(incident.diagnosis) and sharing.allows_refs(incident.members)
        ]
        return self._shared({"items": items, "more": bool(page.next)}, sharing, limit)

    def changes(self, since: timedelta, namespace: str, limit: int) -> Json:
        context, sharing = self._open(namespace)
        return self._shared(_plain(recent_changes(context, since, limit)), sharing, limit)

    def evidence(self, run_id: str, ids: Sequence[str]) -> Json:
        sharing, kept = self._open("")[1], self._runs.get(run_id)
        found: Sequence[Evidence] = [each for each in kept.evidence if each.id in ids] if kept else []
        found = found or (self._store.runs.evidence(run_id, ids) if self._store else [])
        if not (items := [_plain(each) for each in found if sharing.allows(each)]):
            raise UsageError("there is no such evidence; if the run is old, diagnose again")
        return self._shared({"items": items}, sharing)

    def look(self, tools: Sequence[Tool[Any, Any]], name: str, namespace: str, kind: str = "", **more: Any) -> str:
        """What tools that take `kind`, `name` and `namespace` say of an object, or with no name of a namespace."""
        context, sharing = self._open(namespace, name)
        targets: list[Json] = [{"namespace": namespace} | ({"kind": kind} if kind else {})]
        if name:
            objects = _named(context, name, kind)
            targets = [{"kind": kind_name(obj), "name": obj.name, "namespace": obj.namespace} for obj in objects]
        text = "\n\n".join(tool.function(context, **target, **more).text for target in targets for tool in tools)
        text = sharing.lines(self.redact(text))
        cut = f"\n[{len(text) - MOST_CHARACTERS} characters left out; ask for less]" if text[MOST_CHARACTERS:] else ""
        return text[:MOST_CHARACTERS] + cut

    def _with_corrections(self, findings: Sequence[Finding], sharing: Sharing, *without: str) -> list[Json]:
        if not (store := self._store):
            return [_plain(each, *without) for each in findings]
        said, corrections_of = self._feedback(store, sharing), store.feedback.corrections_of
        return [_plain(each, *without) | {"corrections": said.of(corrections_of(each))} for each in findings]

    def _feedback(self, store: "Store", sharing: Sharing) -> "SharedFeedback":
        from diagnoser.web.mcp.corrections import SharedFeedback  # only a daemon loads the database's libraries

        return SharedFeedback(store, self._settings, sharing)

    def _open(self, namespace: str, *said: str) -> tuple[Context, Sharing]:
        journal = self._store.journal if self._store else None
        context = context_of(self._reader, self._settings, [namespace] if namespace else [], journal)
        context.index.withhold_unless(context.privacy.allows_sharing)
        sharing = Sharing(context)
        if not context.privacy.allows_sharing(namespace) or not all(map(sharing.allows_text, said)):
            raise UsageError(_OPTED_OUT)
        if namespace and context.index.is_absent("Namespace", "", namespace) and not context.index.all("Pod"):
            raise UsageError(f"there is no namespace {namespace}")
        return context, sharing

    def _run(self, question: str, namespace: str, follows: str = "") -> tuple[Run, Sharing]:
        sharing, store = self._open(namespace, question)[1], self._store
        if follows and follows not in self._runs:
            raise UsageError("follows should be the id of a recent run of this server")

        def past_findings() -> list[Finding]:
            ended = store.findings.page(state="resolved", limit=200).items if store else []
            return [finding for finding in ended if sharing.allows_finding(finding)]

        hooks = Hooks(
            journal=store.journal if store else None,
            past_findings=past_findings if store else None,
            earlier=[earlier] if (earlier := self._runs.get(follows)) else [],
            shared_only=True,
            spells_of=store.findings.spells if store else None,
        )
        run = Run(trigger="api", question=question.strip() or None, namespaces=[namespace] if namespace else [])
        with self._slots:
            diagnose(run, self._reader, self._settings, hooks)
        with self._lock:
            self._runs[run.id] = run
            if len(self._runs) > _KEPT_RUNS:
                self._runs.popitem(last=False)
        return run, sharing

    def _shared(self, value: Json, sharing: Sharing, longest: int = _MOST_OF_A_LIST) -> Json:
        """The last guard: no line that names a private namespace, and no list without end."""

        def walk(part: Any) -> Any:
            if isinstance(part, dict):
                return {key: walk(item) for key, item in part.items() if key != "series"}
            if isinstance(part, list):
                return [walk(item) for item in part[: max(longest, _MOST_OF_A_LIST)]]
            return sharing.lines(part) if isinstance(part, str) else part

        return dict(walk(value))


def _plain(model: BaseModel, *without: str) -> Json:
    return model.model_dump(mode="json", exclude=set(without))


def _named(context: Context, name: str, kind: str) -> list[Obj]:
    index, directory = context.index, Directory(context.index)
    if kind:
        objects = [obj for obj in index.all(directory.kind_named(kind.lower()) or kind) if obj.name == name]
    else:
        objects = distinct_subjects(index, directory.exactly(name.lower()) or directory.replaced(name.lower()))
    if not objects:
        near = listed(directory.nearest(name.lower()))
        raise UsageError(
            f"no {kind or 'object'} that can be read is named {name}{f'; near names: {near}' if near else ''}"
        )
    return objects[:5]
