"""Records what a reader shows, gaps included, so that a scan of the record equals a scan of the cluster."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import orjson

from diagnoser.cluster.custom_kinds import POD_METRICS
from diagnoser.cluster.intake import container_statuses, is_name
from diagnoser.cluster.kinds import BUILT_IN, Kind
from diagnoser.cluster.objects import Obj, dig
from diagnoser.cluster.reader import Listing, Log, Reader
from diagnoser.cluster.snapshot.destination import AddFile, destination
from diagnoser.cluster.snapshot.manifest import FILE_NAME, CustomKind, Gap, Manifest, UnreadLog, log_name
from diagnoser.cluster.snapshot.reader import why_no_log
from diagnoser.errors import ClusterError

LOG_LINES = 2_000
MAX_LOGS = 2_000
MAX_LOG_BYTES = 512 << 20
"""Of all logs together, which keeps the result within what the reader accepts."""
_OBJECTS_PER_FILE = 500  # so that reading never holds much raw JSON at once
_PARALLEL_READS = 4


class Recorded(NamedTuple):
    manifest: Manifest
    objects: int
    logs: int


class _LogKey(NamedTuple):
    namespace: str
    pod: str
    container: str
    previous: bool


def write_snapshot(
    reader: Reader,
    path: Path,
    namespaces: Sequence[str],
    allows_logs: Callable[[str], bool],
    attachments: Mapping[str, bytes],
) -> Recorded:
    with destination(path) as add_file:
        return write_files(reader, add_file, namespaces, allows_logs, attachments)


def write_files(
    reader: Reader,
    add_file: AddFile,
    namespaces: Sequence[str],
    allows_logs: Callable[[str], bool],
    attachments: Mapping[str, bytes],
) -> Recorded:
    scope = list(dict.fromkeys(namespaces or reader.namespaces))
    manifest = Manifest(captured_at=reader.now(), context=reader.origin.context, namespaces=scope or None)
    manifest.narrowed = bool(namespaces) or reader.is_narrowed
    manifest.unread_files = dict(reader.unread_files)
    with ThreadPoolExecutor(_PARALLEL_READS) as pool:
        kinds = [*reader.kinds(), POD_METRICS]
        objects = dict(zip(kinds, pool.map(lambda kind: _list(reader, kind, scope), kinds), strict=True))
        count = sum(_write_kind(reader, kind, listings, manifest, add_file) for kind, listings in objects.items())
        if not count and not manifest.kinds:
            raise ClusterError(f"nothing could be read ({manifest.gaps[0].why}); name a namespace of yours with -n")
        pods = [
            obj for kind in BUILT_IN if kind.name == "Pod" for part in objects[kind].values() for obj in part.objects
        ]
        logs = _write_logs(reader, pool, pods, allows_logs, manifest, add_file)
        for name, content in attachments.items():
            add_file(f"attachments/{name}", content)
        manifest.gaps.sort(key=lambda gap: (gap.kind, gap.namespace))
        add_file(FILE_NAME, manifest.model_dump_json(exclude_none=True, indent=1).encode())
    return Recorded(manifest, count, logs)


def _list(reader: Reader, kind: Kind, scope: Sequence[str]) -> dict[str | None, Listing]:
    parts: Sequence[str | None] = scope if scope and kind.namespaced else [None]
    return {part: reader.resource_metrics(part) if kind == POD_METRICS else reader.list(kind, part) for part in parts}


def _write_kind(
    reader: Reader, kind: Kind, listings: dict[str | None, Listing], manifest: Manifest, add_file: AddFile
) -> int:
    gaps = {part: listing.gap for part, listing in listings.items() if listing.gap}
    manifest.gaps += [Gap(group=kind.group, kind=kind.name, namespace=part or "", why=gaps[part]) for part in gaps]
    if not gaps:
        manifest.kinds.append(kind.name)
    if kind not in (*BUILT_IN, POD_METRICS):
        manifest.custom_kinds.append(CustomKind(**kind._asdict()))
    objects = [obj for listing in listings.values() for obj in listing.objects]
    name = f"{kind.plural}.{kind.group}".rstrip(".")
    for page, start in enumerate(range(0, len(objects), _OBJECTS_PER_FILE), 1):
        items = [obj.data for obj in objects[start : start + _OBJECTS_PER_FILE]]
        lines = b",\n".join(map(orjson.dumps, items))
        content = b'{"apiVersion": "v1", "kind": "List", "items": [\n' + lines + b"\n]}\n"
        add_file(f"objects/{name if is_name(name) else len(manifest.custom_kinds)}-{page}.json", content)
    return len(objects)


def _write_logs(
    reader: Reader,
    pool: ThreadPoolExecutor,
    pods: list[Obj],
    allows_logs: Callable[[str], bool],
    manifest: Manifest,
    add_file: AddFile,
) -> int:
    def read(key: _LogKey) -> Log:
        if not allows_logs(key.namespace):
            return Log("unavailable", why="the namespace has opted out of log reading, or may have")
        if count >= MAX_LOGS or size >= MAX_LOG_BYTES:
            return Log("unavailable", why="past the snapshot's limit on logs")
        return reader.logs(key.namespace, key.pod, key.container, previous=key.previous, tail=LOG_LINES)

    keys = [key for pod in _most_telling_first(pods) for key in _logs_of(pod)]
    count = size = start = 0
    while batch := keys[start : start + (min(32, MAX_LOGS - count) or 32)]:  # in batches, so few are held at once
        start += len(batch)
        for key, log in zip(batch, list(pool.map(read, batch)), strict=True):
            if log.outcome == "found":
                text = "".join(
                    f"{at.isoformat().replace('+00:00', 'Z')} {line}\n" if at else f"{line}\n" for at, line in log.lines
                )
                add_file(f"logs/{log_name(*key)}", content := text.encode(errors="replace"))
                count, size = count + 1, size + len(content)
            else:
                manifest.unread_logs[log_name(*key)] = UnreadLog(outcome=log.outcome, why=log.why)
    return count


def _most_telling_first(pods: list[Obj]) -> list[Obj]:
    """Each owner's first pod before any owner's second, and among those the troubled ones first."""

    def is_well(pod: Obj) -> bool:
        return pod.condition("Ready").get("status") == "True" or pod.get("status.phase") == "Succeeded"

    seen: Counter[tuple[str, str]] = Counter()
    ranks = {}
    for pod in sorted(pods, key=is_well):
        owner = (pod.namespace, next((str(dig(ref, "name")) for ref in pod.each("metadata.ownerReferences")), pod.name))
        ranks[pod] = (seen[owner], is_well(pod))
        seen[owner] += 1
    return sorted(pods, key=ranks.__getitem__)


def _logs_of(pod: Obj) -> Iterator[_LogKey]:
    containers = [*pod.each("spec.initContainers"), *pod.each("spec.containers"), *container_statuses(pod.data)]
    for container in dict.fromkeys(str(dig(container, "name")) for container in containers):
        for previous in (False, True):
            if all(map(is_name, (pod.namespace, pod.name, container))) and not why_no_log(pod, container, previous):
                yield _LogKey(pod.namespace, pod.name, container, previous)
