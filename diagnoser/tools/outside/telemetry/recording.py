"""All of a run's telemetry that the playbooks would read, for a snapshot to keep."""

from collections.abc import Sequence

from diagnoser.cluster.index import Index
from diagnoser.cluster.pods import containers_of
from diagnoser.cluster.reader import Reader
from diagnoser.domain import BlindSpot
from diagnoser.settings import Settings
from diagnoser.telemetry.files import signals, traces
from diagnoser.telemetry.form import Series, Span
from diagnoser.telemetry.owners import subject_of
from diagnoser.tools.base import Context
from diagnoser.tools.outside.bridge import ServiceError
from diagnoser.tools.outside.prometheus import client
from diagnoser.tools.outside.telemetry.feed import Feed, feed_of, is_measured
from diagnoser.tools.outside.telemetry.measures import metrics_survey
from diagnoser.tools.privacy import Privacy


def attachments(
    reader: Reader, settings: Settings, namespaces: Sequence[str]
) -> tuple[dict[str, bytes], list[BlindSpot]]:
    """The files for the snapshot's `attachments/`, by name, and what could not be recorded."""
    index = Index(reader, namespaces)
    context = Context(index, settings, Privacy(index, settings.privacy))
    if not is_measured(context):
        return {}, []
    index.load()  # so that the redactor knows the cluster's own secret values
    feed = feed_of(context)
    unread = list(feed.unread)
    try:
        histories = _histories(context, feed)
    except ServiceError as error:
        histories = []
        unread.append(BlindSpot(what=client.NAME, why=reader.redactor.text(str(error))))
    replaced = {(each.signal, each.subject, each.container) for each in histories}
    rest = (each for each in feed.series if (each.signal, each.subject, each.container) not in replaced)
    series = [
        each for each in (*rest, *histories) if not each.subject.namespace or index.in_scope(each.subject.namespace)
    ]
    return _files(series, feed.spans), unread


def attachments_as_read(context: Context, namespaces: Sequence[str]) -> dict[str, bytes]:
    """What a run has gathered of these namespaces and of nodes. Nothing more is asked for."""
    feed: Feed | None = context.state.get("telemetry")
    if feed is None:
        return {}
    theirs = {span.trace for span in feed.spans if span.origin.namespace in ("", *namespaces)}
    series = [each for each in feed.series if each.subject.namespace in ("", *namespaces)]
    return _files(series, [span for span in feed.spans if span.trace in theirs])


def _files(series: Sequence[Series], spans: Sequence[Span]) -> dict[str, bytes]:
    files = {signals.NAME: signals.write(series)} if series else {}
    return files | ({traces.NAME: traces.write(spans)} if spans else {})


def _histories(context: Context, feed: Feed) -> list[Series]:
    if not (standouts := metrics_survey.function(context).value):
        return []
    containers = (container for pod in context.index.all("Pod") for container in containers_of(pod))
    killed = [container for container in containers if container.last_exit.get("reason") == "OOMKilled"]
    wanted = dict.fromkeys((subject_of(container.pod), container.name) for container in standouts.growing + killed)
    memory = [series for pod, name in wanted for series in feed.memory(pod, name)]
    return memory + [series for claim in standouts.volumes for series in feed.volume(subject_of(claim))]
