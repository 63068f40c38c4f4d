"""A form that could not be acted on yet. It is kept, and offered again for its sender to confirm."""

import re
from typing import Self

from fastapi import Request
from pydantic import BaseModel, Field, ValidationError

_ACTION = r"^(ask|(incidents|findings)/[0-9a-f]+/[a-z]+)$"
_FIELDS = ("question", "namespace", "cluster", "follows", "duration", "note", "replaces", "finding", "cause", "subject")


class Pending(BaseModel):
    action: str = Field(pattern=_ACTION)
    fields: dict[str, str]

    @classmethod
    async def of(cls, request: Request) -> Self | None:
        action = request.scope["path"][1:]
        if request.method != "POST" or not re.fullmatch(_ACTION, action):
            return None
        form = await request.form()
        return cls(action=action, fields={key: value for key in _FIELDS if isinstance(value := form.get(key), str)})

    @classmethod
    def parse(cls, text: str) -> Self | None:
        try:
            pending = cls.model_validate_json(text)
        except ValidationError:
            return None
        return pending if pending.fields.keys() <= set(_FIELDS) else None

    @property
    def verb(self) -> str:
        return self.action.rpartition("/")[2]

    @property
    def origin(self) -> str:
        """The page that it is about."""
        return self.action.rpartition("/")[0]
