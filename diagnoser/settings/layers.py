"""Lays settings from several sources over each other, and remembers where each came from."""

import json
from difflib import get_close_matches
from typing import Any

from diagnoser.errors import UsageError
from diagnoser.settings.schema import Key, all_keys, bare, fields_of, item_type


class Layers:
    """Values stay text, as they were typed. Validation turns them into numbers and booleans."""

    def __init__(self, schema: type) -> None:
        self.values: dict[str, Any] = {}
        self._schema = schema
        self._origins: dict[Key, str] = {}

    def add(self, values: dict[str, Any], origin: str) -> None:
        self._merged(self.values, values, self._schema, (), origin)

    def complaint(self, key: Key, problem: str) -> str:
        for length in range(len(key), -1, -1):  # a section's own error belongs to all who set a part of it
            if origins := [origin for known, origin in self._origins.items() if known[:length] == key[:length]]:
                return f"{' and '.join(dict.fromkeys(origins))}: {'.'.join(key) or 'settings'} {problem}"
        return f"{'.'.join(key)} {problem}"

    def _merged(self, old: Any, new: Any, annotation: Any, key: Key, origin: str) -> Any:
        fields, entry, item = fields_of(annotation), item_type(annotation, dict), item_type(annotation, list)
        if isinstance(new, str) and (fields is not None or entry or item):
            new = _unpacked(new, key, origin, as_list=bool(item))
        if isinstance(new, dict) and (fields is not None or entry):
            result = old if isinstance(old, dict) else {}
            for name, value in new.items():
                if fields is not None and name not in fields:
                    raise UsageError(f"{origin}: {self._unknown((*key, name), list(fields))}")
                if value is None and _needs_no_key(entry):
                    result.setdefault(name, {})
                elif value is not None:  # a key with nothing after it, as when its lines are commented out
                    inner = fields[name].annotation if fields is not None else entry
                    result[name] = self._merged(result.get(name), value, inner, (*key, name), origin)
            return result
        self._origins[key] = origin
        if item and not isinstance(new, dict):
            items = enumerate(new if isinstance(new, list) else [new])
            return [self._merged(None, value, item, (*key, str(index)), origin) for index, value in items]
        if bare(annotation) is Any:
            return json.loads(json.dumps(new, default=lambda spelt: getattr(spelt, "value", None)))
        if isinstance(new, bool | int | float):
            return json.dumps(new)
        return getattr(new, "text", new)

    def _unknown(self, key: Key, siblings: list[str]) -> str:
        name = key[-1].lower()
        near = [(*key[:-1], match) for match in get_close_matches(name, siblings, n=1, cutoff=0.7)]
        elsewhere = [known for known in all_keys(self._schema) if name in (known[-1], ".".join(known), "_".join(known))]
        if not (suggestions := near or sorted(elsewhere, key=lambda known: (len(known), known))):
            return f"{'.'.join(key)} is not a setting; the keys there are {', '.join(sorted(siblings))}"
        nested = " (each part nested under the one before)" if "." in name else ""
        choices = " or ".join(".".join(suggestion) for suggestion in suggestions[:4])
        return f"{'.'.join(key)} is not a setting; did you mean {choices}{nested}?"


def _needs_no_key(annotation: Any) -> bool:
    fields = fields_of(annotation)
    return fields is not None and not any(field.is_required() for field in fields.values())


def _unpacked(text: str, key: Key, origin: str, as_list: bool) -> Any:
    """A list or a map written on one line: as JSON, as `a,b`, or as `a=1,b=2`."""
    if text.lstrip().startswith(("[", "{")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise UsageError(f"{origin}: {'.'.join(key)} is not valid JSON") from None
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if as_list:
        return parts
    # A lone token may end in `=`, and must not be taken for a key, which an error would repeat.
    pairs = [part.partition("=") for part in parts]
    return {name.strip(): value.strip() for name, _, value in pairs} if all(p[2].strip("=") for p in pairs) else text
