"""All that the engine needs from whoever runs it. It knows no database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from diagnoser.domain import Finding, Ref, Run, Spell
from diagnoser.tools.base import Context, Journal


class Conclusions(Protocol):
    """What a model concluded in earlier runs, kept so that the same evidence is not paid for twice."""

    def recall(self, key: str) -> str | None: ...

    def remember(self, key: str, conclusion: str) -> None: ...


class TokenLedger(Protocol):
    """Tokens spent today (UTC), by all replicas."""

    def spent_today(self) -> int: ...

    def spend(self, tokens: int) -> None: ...


@dataclass(frozen=True)
class Hooks:
    progress: Callable[[Run], None] | None = None
    """Called whenever a step is added, starts or ends; from any thread, but by one at a time."""
    journal: Journal | None = None
    conclusions: Conclusions | None = None
    ledger: TokenLedger | None = None
    past_findings: Callable[[], Sequence[Finding]] | None = None
    """The findings that have ended, newest first."""
    earlier: Sequence[Run] = ()
    """The runs before this one in a conversation, oldest first."""
    suspects: Sequence[Ref] = ()
    """The subjects and victims of open findings. Their logs are read whatever the budget, so that they can resolve."""
    shared_only: bool = False
    """The run is for an outside agent, so it sees nothing of the namespaces that have opted out of sharing."""
    spells_of: Callable[[Ref], Sequence[Spell]] | None = None
    """When an object was the subject of a finding, open ones included. It tells which revisions were bad."""
    on_done: Callable[[Context], None] | None = None
    """Is handed all that the run has read."""
