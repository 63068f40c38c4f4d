"""One run: survey, plan, execute, conclude, verify."""

from functools import partial

from diagnoser.cluster.index import Index
from diagnoser.cluster.objects import Obj
from diagnoser.cluster.reader import Reader
from diagnoser.cluster.workloads import workload_of
from diagnoser.domain import Finding, Ref, Reference, Run, Step, utc_now
from diagnoser.engine.answer import look_at, write_answer
from diagnoser.engine.focus import Focus, focus_of
from diagnoser.engine.hooks import Hooks
from diagnoser.engine.investigation import Investigation
from diagnoser.engine.judge import judge, rank
from diagnoser.engine.model import consult, runbooks
from diagnoser.engine.observations import observe
from diagnoser.engine.plan import Plan
from diagnoser.engine.provenance import add_provenance
from diagnoser.engine.rounds import inquire
from diagnoser.engine.survey import is_ignored, objects_in_scope, signals_of, worth_a_closer_look
from diagnoser.graph.neighbourhood import with_callers, with_dependencies
from diagnoser.phrases import counted, listed
from diagnoser.settings import Settings
from diagnoser.signals.signal import WORKLOAD
from diagnoser.tools.base import Context
from diagnoser.tools.gate import Gate, Toolbox
from diagnoser.tools.outside.search import web_search
from diagnoser.tools.privacy import Privacy

_QUIET_LOG = 400
_MOST_SEARCHES = 5
_REFERENCES_PER_FINDING = 3


def diagnose(run: Run, reader: Reader, settings: Settings, hooks: Hooks | None = None) -> Run:
    """Carries out a queued run, filling it in as it goes. Raises ClusterError if the cluster cannot be read."""
    investigation = _begin(run, reader, settings, hooks or Hooks())
    if run.check:
        from diagnoser.engine.checks.running import carry_out

        carry_out(investigation, run.check, _investigate)
    else:
        _investigate(investigation)
    run.findings = [_finished(finding, investigation) for finding in run.findings]
    run.blind_spots = sorted(investigation.index.blind_spots, key=lambda spot: (spot.what, spot.namespace))
    if run.is_scan:
        _abridge_quiet_logs(run, investigation.index)
    run.status, run.finished_at = "done", utc_now()
    if investigation.hooks.on_done:
        investigation.hooks.on_done(investigation.gate.context)
    return run


def _investigate(investigation: Investigation) -> None:
    run, settings, index, plan = investigation.run, investigation.settings, investigation.index, investigation.plan
    survey = plan.add(f"Survey {listed(index.scope) or 'the cluster'}")
    surveyed = plan.carry_out(survey, partial(_survey, investigation))
    if surveyed is None:
        raise RuntimeError(f"The cluster could not be surveyed: {run.errors[-1].message}")
    focus, objects = surveyed

    plan.execute([(plan.add(f"Check {s.ref}", depends_on=[survey.id]), partial(look_at, s)) for s in focus.subjects])
    _apply_playbooks(investigation, focus, objects, survey)
    facts, answer = [], partial(write_answer, run, index, focus)
    if focus.question:
        from diagnoser.engine.questions.answering import look_into
        from diagnoser.engine.questions.verdict import answer_to

        facts = look_into(investigation, focus.question, survey.id)
        answer = partial(answer_to, focus.question, investigation, focus.notes, facts)
    run.answer = answer()

    said = consult(investigation) if settings.model.configured else None
    runbooks.link(investigation)
    run.findings = rank(run.findings)
    plain = answer()
    run.answer = "\n\n".join(filter(None, (plain if run.findings or facts or not said else "", said)))


def _begin(run: Run, reader: Reader, settings: Settings, hooks: Hooks) -> Investigation:
    run.status, run.started_at, run.cluster = "running", run.started_at or utc_now(), settings.cluster_name
    index = Index(reader, run.namespaces or settings.namespaces)
    index.spells_of = hooks.spells_of
    run.namespaces = list(index.scope)
    gate = Gate(Context(index, settings, Privacy(index, settings.privacy), hooks.journal), run)
    if hooks.shared_only:
        index.withhold_unless(gate.context.privacy.allows_sharing)
    _state_objective(run, reader)
    return Investigation(run, settings, hooks, index, gate, Plan(run, gate, hooks.progress))


def _state_objective(run: Run, reader: Reader) -> None:
    run.question = run.question and reader.redactor.text(run.question)
    if run.question:
        run.objective = run.question
    elif run.alerts:
        run.objective = f"Explain {listed(alert.name for alert in run.alerts)}"
    elif run.subjects:
        run.objective = f"Check {listed(run.subjects)}"
    else:
        run.objective = f"Find what is wrong in {listed(run.namespaces) or 'the cluster'}"


def _survey(investigation: Investigation, tools: Toolbox) -> tuple[Focus, list[Obj]]:
    run, index = investigation.run, investigation.index
    index.load()
    _state_objective(run, index.reader)  # again, now that the redactor knows the cluster's own secret values
    focus = focus_of(investigation)
    if focus.everything:
        objects = objects_in_scope(index)
    else:
        run.subjects = [subject.ref for subject in focus.subjects] or run.subjects
        # Callers are read too: they confirm a fault in a Service, and they are the victims.
        objects = list(dict.fromkeys([*with_dependencies(index, focus.subjects), *with_callers(index, focus.subjects)]))
        objects += [neighbour for neighbour in focus.neighbours(index) if neighbour not in objects]
    investigation.signals = [*signals_of(investigation, objects), *focus.signals]
    hurting = sum(not signal.tentative for signal in investigation.signals)
    tools.step.result = f"{counted(len(objects), 'object')}, {counted(hurting, 'symptom')}"
    return focus, objects


def _apply_playbooks(investigation: Investigation, focus: Focus, objects: list[Obj], survey: Step) -> None:
    run, index, plan = investigation.run, investigation.index, investigation.plan
    concerned = with_dependencies(index, focus.subjects)
    ready = worth_a_closer_look(investigation, objects, set(concerned))
    inquiries = inquire(investigation, objects, ready, survey)
    run.examined = [] if run.is_scan else [obj.ref for obj in (objects if focus.everything else concerned)]
    wanted = {obj.ref for obj in with_dependencies(index, concerned)}  # with the calls that the logs have shown
    follow_ups = []
    if investigation.settings.rules:
        from diagnoser.engine.rules import judge_with_rules

        rulings = judge_with_rules(investigation, inquiries, None if focus.everything else objects, ready, survey)
    else:
        rulings = judge(index, inquiries)
    for ruling in rulings:
        finding = ruling.finding
        if (focus.everything or finding.involved & wanted or focus.is_named_in(finding, index)) and _is_heeded(
            investigation, finding.involved
        ):
            run.findings.append(finding)
            step = plan.add(f"Find what changed in {finding.subject}", depends_on=ruling.steps)
            follow_ups.append((step, partial(add_provenance, finding, ruling.subject, onset=ruling.onset)))
    run.findings = rank(run.findings)
    if web_search.enabled(investigation.settings):
        for finding in run.findings[:_MOST_SEARCHES]:
            if finding.cause != "unknown" and investigation.gate.context.privacy.allows_sharing(
                finding.subject.namespace
            ):
                step = plan.add(f"Search the web for {finding.cause}", depends_on=[survey.id])
                follow_ups.append((step, partial(_add_references, finding)))
    plan.execute(follow_ups)
    explained = {ref for finding in run.findings for ref in finding.involved}
    # Whatever a ruling involves is explained, even where that finding is ignored or was not asked for.
    accounted = {ref for ruling in rulings for ref in ruling.finding.involved}
    asked = (obj for obj in objects if (focus.everything or obj.ref in wanted) and obj.ref not in accounted)
    heeded = [obj for obj in asked if _is_heeded(investigation, {obj.ref})]
    noting = plan.add("Note what is not explained", depends_on=[survey.id])
    run.observations = plan.carry_out(noting, partial(observe, heeded, investigation.signals)) or []
    unsettled = (s.obj.ref for s in investigation.signals if s.topic == WORKLOAD)
    run.unsettled = [ref for ref in dict.fromkeys(unsettled) if ref not in explained]


def _is_heeded(investigation: Investigation, involved: set[Ref]) -> bool:
    """A cause in something ignored still counts while it hurts something that is not."""
    run, index = investigation.run, investigation.index
    if run.question or run.alerts:
        return True
    return not all(obj and is_ignored(index, obj, investigation.settings.ignore) for obj in map(index.find, involved))


def _add_references(finding: Finding, tools: Toolbox) -> None:
    evidence = tools.gate.context.evidence
    error = next((c.quote for c in finding.citations if evidence[c.evidence].tool in ("events", "logs")), None)
    results = tools.call(web_search, error or f"kubernetes {finding.cause.replace('.', ' ').replace('_', ' ')}").value
    finding.references += [Reference(title=r.title, url=r.url) for r in (results or [])[:_REFERENCES_PER_FINDING]]


def _abridge_quiet_logs(run: Run, index: Index) -> None:
    """A scan reads hundreds of logs that show nothing, and is stored. Their last lines prove that they were read."""
    involved = {ref for finding in run.findings for ref in finding.involved}
    cited = {c.evidence for finding in run.findings for c in finding.citations}
    cited |= {c.evidence for observation in run.observations for c in observation.citations}
    for evidence in (each for each in run.evidence if each.tool == "logs" and each.id not in cited):
        pod = index.find(evidence.about[0]) if evidence.about else None
        if pod and len(evidence.content) > _QUIET_LOG and workload_of(index, pod).ref not in involved:
            evidence.content = f"[the rest is left out] {evidence.content[-_QUIET_LOG:]}"


def _finished(finding: Finding, investigation: Investigation) -> Finding:
    index, run = investigation.index, investigation.run
    marked = (index.get("Namespace", "", finding.subject.namespace), index.find(finding.subject))
    labels = {key: value for obj in marked if obj for key, value in obj.labels.items()}
    keys = investigation.settings.owner_labels
    owner = next((obj.labels[key] for obj in reversed(marked) if obj for key in keys if obj.labels.get(key)), None)
    seen = {"first_seen": run.started_at, "last_seen": run.started_at}
    return finding.model_copy(update={"labels": labels, "owner": owner, **seen}).fingerprinted(run.cluster)
