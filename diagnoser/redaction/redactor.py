"""Redacts Kubernetes objects, and text about them.

An object is redacted in two steps. `admit` removes what the object itself shows to be secret, and remembers those
values. `settle` removes the values that are known by then. Done again whenever `revision` has grown, it gives the
same result in whatever order objects came.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import orjson

from diagnoser.redaction.fields import FREE_KEYS, IDENTIFIERS, VERBATIM, Fields
from diagnoser.redaction.known import KnownValues
from diagnoser.redaction.marks import mark, replace_spans
from diagnoser.redaction.names import is_descriptive
from diagnoser.redaction.search import folded
from diagnoser.redaction.text import redact_text

_ROLLED_BACK = "deployment.kubernetes.io/revision-history"  # only such a ReplicaSet's managedFields tell when
_NUMEROUS_KINDS = {"Pod", "Event", "ReplicaSet", "EndpointSlice", "Lease"}  # nobody asks who last changed one of these


class Redactor:
    """Safe to use from several threads. All that it remembers is bounded."""

    def __init__(self) -> None:
        self.known = KnownValues()
        self._fields = Fields()

    @property
    def revision(self) -> int:
        """Grows whenever a new secret value is met: text that was redacted before may hold it."""
        return self.known.revision

    def known_values(self) -> list[str]:
        """The secret values met so far, for another process's redactor to `learn`. Never to be stored or shown."""
        return self.known.strong_values()

    def learn(self, secrets: list[str]) -> None:
        for secret in secrets:
            self.known.add(secret)

    def text(self, text: str, namespace: str | None = None) -> str:
        """Keeps the number of lines. Name the namespace whose program wrote the text, if one did."""
        return redact_text(text, partial(self.known.find, namespace=namespace))

    def object(self, kind: str, data: dict[str, Any]) -> dict[str, Any]:
        """Leaves `data` as it is. The result shares parts with other results, so nothing may change it."""
        return self.settle(self.admit(kind, data))

    def admit(self, kind: str, data: dict[str, Any]) -> dict[str, Any]:
        met: list[str] = []
        result = self._fields.redact(_without_bulk(kind, data), met)
        namespace = _metadata(data, "namespace")
        for secret in met:
            self.known.add(secret, namespace)
        if kind not in _NUMEROUS_KINDS:
            name = _metadata(data, "name")
            self.known.add_name(name, name if kind == "Namespace" else namespace)
        return result

    def settle(self, admitted: dict[str, Any]) -> dict[str, Any]:
        if not self.known:
            return admitted
        result: dict[str, Any] = self._settled(admitted, "", _metadata(admitted, "namespace"))
        return result

    def _settled(self, value: Any, name: str, namespace: str) -> Any:
        if type(value) is str:
            # A weak password may well be the user's name too.
            spans = self.known.find(value, folded(value), None if is_descriptive(name) else namespace)
            return replace_spans(value, spans)
        if type(value) not in (dict, list) or name in VERBATIM or not self._may_hold_values(value, namespace):
            return value
        if type(value) is list:
            result: Any = [self._settled(item, name, namespace) for item in value]
        else:
            result = {
                key: item
                if key in IDENTIFIERS
                and type(item) is str
                and name not in FREE_KEYS
                and key not in ("reason", "status")
                else self._settled(item, str(value.get("name", key) if key == "value" else key), namespace)
                for key, item in value.items()
            }
        return value if result == value else result

    def _may_hold_values(self, value: Any, namespace: str) -> bool:
        try:
            encoded = orjson.dumps(value)
        except TypeError:  # a number too big for the encoder
            return True
        return self.known.occur_in(encoded.lower() if encoded.isascii() else folded(encoded.decode()), namespace)


def redact_with_all(redactors: Sequence[Redactor], text: str) -> str:
    """As each would in turn, at little more than the cost of one."""
    return redact_text(text, lambda *given: [span for each in redactors for span in each.known.find(*given)])


def _metadata(data: dict[str, Any], key: str) -> str:
    metadata = data.get("metadata")
    return str(metadata.get(key) or "") if isinstance(metadata, dict) else ""


def _without_bulk(kind: str, data: dict[str, Any]) -> dict[str, Any]:
    metadata = data.get("metadata")
    has_history = isinstance(metadata, dict) and "managedFields" in metadata
    if metadata and has_history and kind in _NUMEROUS_KINDS and _ROLLED_BACK not in (metadata.get("annotations") or ()):
        data = data | {"metadata": {key: value for key, value in metadata.items() if key != "managedFields"}}
    if isinstance(binary := data.get("binaryData"), dict):  # pods refer to its keys
        data = data | {"binaryData": {key: mark(str(value)) for key, value in binary.items()}}
    return data | {"kind": kind} if kind == "Secret" else data
