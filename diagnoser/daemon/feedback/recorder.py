"""Makes a snapshot of what one run has read. People judge a diagnosis after the cure, too late to record the fault."""

import io
from collections.abc import Sequence
from datetime import datetime

from diagnoser.cluster.index import Index, derived_so_far
from diagnoser.cluster.kinds import Kind
from diagnoser.cluster.logs import log_of
from diagnoser.cluster.reader import Listing, Log
from diagnoser.cluster.snapshot.destination import archive_in
from diagnoser.cluster.snapshot.manifest import NOT_RECORDED
from diagnoser.cluster.snapshot.writer import write_files
from diagnoser.domain import Finding
from diagnoser.tools.base import Context
from diagnoser.tools.outside.telemetry.recording import attachments_as_read
from diagnoser.tools.outside.usage import pod_metrics

MAX_RAW_BYTES = 16 * 10**6
MAX_PACKED_BYTES = 2 * 10**6
# Where the events, leases and agents of what is cluster-wide are.
_SYSTEM_NAMESPACES = ("default", "kube-node-lease", "kube-system")


class _TooLarge(Exception):
    pass


def namespaces_of(finding: Finding, context: Context) -> tuple[str, ...]:
    """Those of its subject, its victims and its proof."""
    cited = (context.evidence[each.evidence] for each in finding.citations if each.evidence in context.evidence)
    refs = [*finding.involved, *(ref for evidence in cited for ref in evidence.about)]
    names = {ref.name if ref.kind == "Namespace" else ref.namespace for ref in refs} - {""}
    return tuple(sorted(names if finding.subject.namespace else names.union(_SYSTEM_NAMESPACES, context.index.scope)))


def record(context: Context, namespaces: Sequence[str]) -> bytes | None:
    """A `.tar.gz`, or None if it would be too large."""
    file, size = io.BytesIO(), 0

    def add_within_limits(name: str, content: bytes) -> None:
        nonlocal size
        size += len(content)
        if size > MAX_RAW_BYTES or file.tell() > MAX_PACKED_BYTES:
            raise _TooLarge
        add_file(name, content)

    try:
        with archive_in(file) as add_file:
            telemetry = attachments_as_read(context, namespaces)
            write_files(_AsRead(context.index, namespaces), add_within_limits, (), lambda _: True, telemetry)
    except _TooLarge:
        return None
    return file.getvalue() if file.tell() <= MAX_PACKED_BYTES else None


class _AsRead:
    """A reader that asks the cluster nothing. What the run did not read, or was not allowed to, is a gap."""

    def __init__(self, index: Index, namespaces: Sequence[str]) -> None:
        self._index = index
        self.origin, self.redactor = index.reader.origin, index.reader.redactor
        self.namespaces, self.is_narrowed = namespaces, index.is_narrowed
        self.unread_files = index.reader.unread_files
        self._metrics = derived_so_far(index, pod_metrics)
        longest_last = sorted(derived_so_far(index, log_of).items(), key=lambda each: len(each[1].lines))
        self._logs = {arguments[:-1]: log for arguments, log in longest_last}

    def now(self) -> datetime:
        return self._index.now

    def kinds(self) -> Sequence[Kind]:
        return self._index.kinds

    def list(self, kind: Kind, namespace: str | None) -> Listing:
        return self._index.as_read(kind, namespace) or Listing([], NOT_RECORDED)

    def logs(self, namespace: str, pod: str, container: str, *, previous: bool, tail: int) -> Log:
        log = self._logs.get((namespace, pod, container, previous), Log("unavailable", why=NOT_RECORDED))
        return log._replace(lines=log.lines[-tail:])

    def resource_metrics(self, namespace: str | None) -> Listing:
        return self._metrics.get((namespace,), Listing([], NOT_RECORDED))

    def attachment(self, name: str) -> bytes | None:
        return None
