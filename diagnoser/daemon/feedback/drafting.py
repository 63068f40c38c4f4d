"""Finds a rule's `match` for a finding: the first reading of its proof that holds on the recording."""

import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from diagnoser.cluster.events import events_of
from diagnoser.cluster.kinds import qualified
from diagnoser.cluster.objects import Obj, dig
from diagnoser.cluster.pods import containers_of
from diagnoser.cluster.snapshot import SnapshotReader
from diagnoser.cluster.workloads import pods_of
from diagnoser.domain import Finding
from diagnoser.engine.changes import context_of
from diagnoser.redaction.marks import MARKED
from diagnoser.rules.evaluate import searched
from diagnoser.rules.search import Reach
from diagnoser.settings import Settings
from diagnoser.settings.rules import Match

_MOST_WORDS = 25
_LONGEST_VALUE = 400
_LEAST_LETTERS = 8
_MOST_TRIED = 3
# A word with a digit, unless it is a status or a port that stands alone; or a pod's generated name.
_VARIES = re.compile(r"(?!\d{3,5}\W?$).*\d|.*-[bcdfghj-np-tv-xz]{5}\b")
_FIELD = re.compile(r"((?:\w+\.)+\w+|spec): ")

Json = dict[str, Any]


def match_for(finding: Finding, recording: bytes) -> Json | None:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "case.tar.gz")).write_bytes(recording)
        # With none of the daemon's settings, so that no server is asked.
        context = context_of(SnapshotReader.open(file), Settings.model_construct(), (), None)
        index, quotes = context.index, [citation.quote for citation in finding.citations]
        refs = [finding.subject, *(victim.ref for victim in finding.affected[:_MOST_TRIED])]
        for obj in filter(None, map(index.find, refs)):
            narrowing = ({"namespaces": [obj.namespace]} if obj.namespace else {}) | {"names": [obj.name]}
            pods = pods_of(index, obj)[:_MOST_TRIED]
            warnings = [event.message for each in (obj, *pods) for event in events_of(index, each) if event.warning]
            proof = (*_words(quotes), *_states(obj, pods, quotes))
            for source in (*proof, *_words(warnings[:_MOST_TRIED]), *_fields(obj, quotes)):
                hits = searched(context, Match.model_validate(source | narrowing), Reach()).hits
                if any(hit.subject is obj for hit in hits):
                    return source | narrowing
    return None


def pattern_for(quote: str) -> str | None:
    """Its words as they are, with a wildcard for what would differ next time. None if too little is left."""
    words = quote.partition("\n")[0].split()[:_MOST_WORDS]
    kept = ["\0" if _VARIES.match(word) or MARKED.search(word) else _escaped(word) for word in words]
    if sum(map(str.isalpha, "".join(kept))) < _LEAST_LETTERS:
        return None
    pattern = re.sub(r" ?\0[\0 ]*", ".*", " ".join(kept).strip("\0 "))
    return pattern if " ".join(words) in quote else pattern.replace(" ", r"\s+")


def _escaped(text: str) -> str:
    """`re.escape` would also escape hyphens and the like, which is harder to read."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def _words(quotes: list[str]) -> Iterator[Json]:
    for pattern in filter(None, map(pattern_for, quotes)):
        yield {"log": pattern}
        yield {"event": {"message": pattern}}


def _states(obj: Obj, pods: list[Obj], quotes: list[str]) -> Iterator[Json]:
    for condition in obj.each("status.conditions"):
        said = str(dig(condition, "message") or "")
        is_quoted = said and any(quote in said or said in quote for quote in quotes)
        if is_quoted and condition.get("status") in ("True", "False", "Unknown"):
            reason = _escaped(str(condition.get("reason") or "")) or ".*"
            which = {"type": str(condition.get("type")), "status": condition["status"], "reason": reason}
            yield {"condition": {"kind": qualified(obj.stated_kind, obj.group), **which}}
    for container in (each for pod in pods for each in containers_of(pod) if not each.ready):
        statuses = "containerStatuses" if container.role == "main" else "initContainerStatuses"
        if (code := container.last_exit.get("exitCode")) is not None:
            test = f"[c.state, c.lastState].exists(s, has(s.terminated) && s.terminated.exitCode == {code})"
        elif container.waiting_reason:
            test = f"has(c.state.waiting) && c.state.waiting.reason == {json.dumps(container.waiting_reason)}"
        else:
            continue
        down = f"c.name == {json.dumps(container.name)} && !c.ready && {test}"
        yield {"object": {"kind": "Pod", "where": f"object.status.?{statuses}.orValue([]).exists(c, {down})"}}


def _fields(obj: Obj, quotes: list[str]) -> Iterator[Json]:
    """One match, that all the quoted fields are as they were."""
    paths = dict.fromkeys(found[1] for quote in quotes if (found := _FIELD.match(quote)))
    values = {path: json.dumps(obj.get(path)) for path in paths if obj.get(path) is not None}
    tests = [
        f"has(object.{path})" if path.endswith(("Timestamp", "Time")) else f"object.{path} == {value}"
        for path, value in values.items()
        if len(value) < _LONGEST_VALUE and not MARKED.search(value)
    ]
    if tests:
        yield {"object": {"kind": qualified(obj.stated_kind, obj.group), "where": " && ".join(tests[:5])}}
