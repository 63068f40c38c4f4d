"""Checks and redacts what a person says of a diagnosis."""

import re
from collections.abc import Callable

from diagnoser.catalogue import CAUSES, CUSTOM
from diagnoser.cluster.kinds import BUILT_IN
from diagnoser.domain import Ref
from diagnoser.errors import UsageError
from diagnoser.phrases import near_name
from diagnoser.settings.daemon import NAME_PATTERN
from diagnoser.store.views import NOTHING_WRONG, Verdict

_KINDS = {name.lower(): kind for kind in BUILT_IN for name in (kind.name, kind.plural)}
_NAME = r"[A-Za-z0-9][A-Za-z0-9.:-]{0,252}"
_SUBJECT = re.compile(rf"([A-Za-z][A-Za-z0-9]{{0,62}})[ /]+(?:({_NAME})/)?({_NAME})")


def admitted(said: Verdict, redact: Callable[[str], str]) -> Verdict:
    """Raises UsageError."""
    note, cause = redact(said.note).strip(), said.cause or None
    if said.verdict == "right" and (cause or said.subject):
        raise UsageError("cause and subject say what it really was, so they go only with the verdict `wrong`")
    if said.verdict == "wrong" and not (note or cause):
        raise UsageError("say what it really was, in a note or as a cause")
    if cause and not _is_a_cause(cause):
        near = near_name(cause, CAUSES)
        raise UsageError(f"cause should be a code of the catalogue{f', such as {near}' if near else ''}, or `none`")
    subject = said.subject and subject_named(str(said.subject), said.subject.group)
    if any(redact(name) != name for name in (cause or "", subject.name if subject else "")):
        raise UsageError("the cause or the subject's name looks like a secret")
    return Verdict(verdict=said.verdict, note=note, cause=cause, subject=subject)


def subject_named(text: str, group: str = "") -> Ref:
    """From `Deployment shop/cart`, as pages show it, or `deployment/shop/cart`. Raises UsageError."""
    if not (found := _SUBJECT.fullmatch(text.strip())):
        raise UsageError("subject should name an object, as in “Deployment shop/cart” or “Node worker-1”")
    kind, namespace, name = found[1], found[2] or "", found[3]
    if (known := _KINDS.get(kind.lower())) and group in ("", known.group):
        if known.namespaced and not namespace:
            raise UsageError(f"subject needs its namespace, as in “{known.name} shop/cart”")
        kind, group, namespace = known.name, known.group, namespace if known.namespaced else ""
    elif group and not re.fullmatch(_NAME, group):
        raise UsageError("the subject's group should be an API group, such as cert-manager.io")
    return Ref(group=group, kind=kind, namespace=namespace, name=name)


def _is_a_cause(code: str) -> bool:
    is_custom = code.startswith(CUSTOM) and re.fullmatch(NAME_PATTERN, code.removeprefix(CUSTOM))
    return code in (*CAUSES, NOTHING_WRONG) or bool(is_custom)
