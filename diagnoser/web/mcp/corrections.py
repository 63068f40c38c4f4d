"""As much of people's feedback as an agent may see. It may be from another cluster, whose own opt-outs then hold."""

from collections.abc import Iterable
from typing import Any

from diagnoser.daemon.remembered import remembered
from diagnoser.engine.changes import context_of
from diagnoser.settings import Settings
from diagnoser.store import Store
from diagnoser.store.views import Feedback
from diagnoser.tools.sharing import Sharing


class SharedFeedback:
    def __init__(self, store: Store, settings: Settings, sharing: Sharing) -> None:
        self._store = store
        self._settings = settings
        self._sharing = {settings.cluster_name: sharing}

    def of(self, some: Iterable[Feedback]) -> list[dict[str, Any]]:
        shown = {"incident", "cluster", "at", "by", "verdict", "note", "cause", "subject"}
        return [each.model_dump(mode="json", include=shown) for each in some if self._allows(each)]

    def _allows(self, feedback: Feedback) -> bool:
        if feedback.cluster not in self._sharing:
            reader = remembered(self._store.database.of(feedback.cluster))
            self._sharing[feedback.cluster] = Sharing(context_of(reader, self._settings, (), None))
        sharing = self._sharing[feedback.cluster]
        is_open = sharing.allows_finding(feedback.diagnosis) and sharing.allows_refs(filter(None, [feedback.subject]))
        return is_open and sharing.allows_text(feedback.note)
