"""The result of one check."""

from typing import Literal, NamedTuple

Area = Literal["settings", "cluster", "access", "database", "model", "tools", "notices"]
Status = Literal["ok", "off", "warning", "failed"]
"""`off`: not configured. `warning`: diagnoses go on, with a gap."""


class Result(NamedTuple):
    area: Area
    name: str
    status: Status
    detail: str
    fix: str = ""
    cluster: str | None = None
    """In a fleet, whose part it is; None for a part that all share."""


def exit_status(results: list[Result]) -> int:
    """As for the other commands, 2 is for wrong settings and 3 for a cluster that cannot be read."""
    failed = {result.area for result in results if result.status == "failed"}
    return 2 if "settings" in failed else 3 if "cluster" in failed else 1 if failed else 0
