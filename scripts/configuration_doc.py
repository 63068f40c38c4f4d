"""Writes docs/configuration.md from the settings and their docstrings: `python scripts/configuration_doc.py`."""

import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from diagnoser.safe_yaml import MAX_ALIASED_SIZE, MAX_DEPTH
from diagnoser.settings import Settings
from diagnoser.settings.load import MAX_FILE_BYTES
from diagnoser.settings.schema import bare, fields_of, item_type

DOCUMENT = Path(__file__).parent.parent / "docs" / "configuration.md"

INTRODUCTION = f"""\
# Configuration

<!-- Written by scripts/configuration_doc.py from the docstrings in diagnoser/settings/. Edit those. -->

Nothing has to be set. Settings come from a YAML file (`--config FILE` or `DIAGNOSER_CONFIG`), then from the
environment, then from flags; each overrides the one before. Maps are merged key by key, and lists are replaced.

```yaml
cluster_name: prod-eu
namespaces: [shop, payments]
api:
  timeout: 30s
```

A setting's variable is `DIAGNOSER_` and its key in capitals, with `__` for each dot.

| type | in the environment |
|---|---|
| text, secret, number, path | `DIAGNOSER_MODEL__API_KEY=…`; a blank variable counts as unset |
| duration | `DIAGNOSER_API__TIMEOUT=1m30s`; units are `ms`, `s`, `m`, `h`, `d` and `w`; a bare number is seconds |
| boolean, choice | `DIAGNOSER_PLAYBOOKS=false`, in any letter case |
| list | `DIAGNOSER_NAMESPACES=shop,payments`, or JSON |
| map | `DIAGNOSER_IGNORE__LABELS=team=lab,tier=dev`, or JSON, or by entry: `DIAGNOSER_NOTICES__ONCALL__URL=…` |

A wrong setting ends the command with status 2, naming the key and its file or variable but never its value. A variable
that names no setting or section is ignored, with a warning if it nearly does. Relative paths start from the working
directory. The file may be up to {MAX_FILE_BYTES >> 20} MiB and {MAX_DEPTH} levels deep, and its aliases may expand to \
{MAX_ALIASED_SIZE:,} characters.
"""

_TYPE_NAMES = {str: "text", SecretStr: "secret", bool: "boolean", int: "number", float: "number", timedelta: "duration"}


def render() -> str:
    Settings.model_rebuild()
    general: list[str] = []
    sections: dict[str, list[str]] = {}
    for name, field in Settings.model_fields.items():
        rows = list(_rows(name, field, described=set()))
        if len(rows) == 1 and fields_of(field.annotation) is None:
            general += rows
        else:
            sections[f"`{name}`"] = rows
    tables = [
        "\n".join([f"## {title}", "", "| key | type | default | meaning |", "|---|---|---|---|", *rows, ""])
        for title, rows in ({"General": general} | sections).items()
    ]
    return "\n".join([INTRODUCTION, *tables])


def _rows(key: str, field: FieldInfo, described: set[type]) -> Iterator[str]:
    annotation = field.annotation
    inner, prefix = annotation, key
    repeats = key.startswith("clusters.")  # each is a setting of the top level too
    if entry := item_type(annotation, dict):
        inner, prefix = entry, f"{key}.NAME"
    elif item := item_type(annotation, list):
        inner, prefix = item, f"{key}[]"
    if field.description or fields_of(annotation) is None:
        if not field.description:
            raise SystemExit(f"the setting {key} has no docstring")
        meaning = " ".join(field.description.split()).replace("|", r"\|")
        yield f"| `{key}` | {_type_name(annotation)} | {'' if repeats else _default(field)} | {meaning} |"
    if repeats:
        return
    # A part that takes the keys of the section around it, as a model's roles do, says so in its own docstring.
    if (fields := fields_of(inner)) and not (field.description and any(issubclass(d, bare(inner)) for d in described)):
        for name, child in fields.items():
            yield from _rows(f"{prefix}.{name}", child, described | {bare(inner)})


def _type_name(annotation: Any) -> str:
    kind = bare(annotation)
    if get_origin(kind) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(kind))
    if fields_of(kind) is not None:
        return "section"
    return {list: "list", dict: "map"}.get(get_origin(kind)) or (_TYPE_NAMES | {Path: "path", datetime: "time"})[kind]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if isinstance(value, BaseModel) or value in (None, "", [], {}):
        return ""
    text = value if isinstance(value, str) else json.dumps(value, default=_plain).strip('"')
    return "`" + text.replace("|", r"\|") + "`"


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump(exclude_defaults=True)
    if not isinstance(value, timedelta):
        return str(value)
    seconds = value.total_seconds()
    unit, size = next(((u, s) for u, s in (("d", 86400), ("h", 3600), ("m", 60)) if seconds % s == 0), ("s", 1))
    return f"{seconds / size:g}{unit}"


if __name__ == "__main__":
    DOCUMENT.write_text(render(), encoding="utf-8")
