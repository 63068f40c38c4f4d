"""Prints the results."""

import json
from collections import Counter, defaultdict

from rich.console import Console
from rich.table import Table
from rich.text import Text

from diagnoser.cli.doctor.result import Result
from diagnoser.cli.options import Format
from diagnoser.cli.render import plain
from diagnoser.escaping import markdown_table
from diagnoser.phrases import listed

_STYLES = {"ok": "green", "off": "dim", "warning": "bold yellow", "failed": "bold red"}


def print_results(results: list[Result], output: Format) -> None:
    if output is Format.json:
        print(json.dumps({"checks": [result._asdict() for result in results]}, indent=2))
    elif output is Format.markdown:
        columns = ["status", *(["cluster"] if _is_fleet(results) else []), "area", "name", "detail", "fix"]
        print(markdown_table(columns, ([getattr(each, key) or "" for key in columns] for each in _merged(results))))
    else:
        _print_text(results)


def _print_text(results: list[Result]) -> None:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    if is_fleet := _is_fleet(results):
        grid.add_column(overflow="fold", max_width=24)
    grid.add_column(no_wrap=True, style="bold")
    grid.add_column(overflow="fold")
    for result in _merged(results):
        line = plain(result.detail if result.name == result.area else f"{result.name}: {result.detail}")
        if result.fix:
            line += plain(f"\nFix: {result.fix}", "cyan")
        cluster = [plain(result.cluster or "")] if is_fleet else []
        grid.add_row(Text(result.status, _STYLES[result.status]), *cluster, result.area, line)
    counts = Counter(result.status for result in results)
    console = Console(highlight=False)
    console.print(grid)
    console.print(f"\n{counts['ok']} passed, {counts['warning']} with a warning, {counts['failed']} failed.")
    if failing := [result.cluster for result in results if result.cluster and result.status == "failed"]:
        console.print(plain(f"Clusters with a failure: {listed(failing, 20)}."))


def _is_fleet(results: list[Result]) -> bool:
    return any(result.cluster for result in results)


def _merged(results: list[Result]) -> list[Result]:
    """Those that differ only in their names, as dozens of kinds do, share a line."""
    names = defaultdict(list)
    for result in results:
        names[result._replace(name="")].append(result.name)
    return [result._replace(name=", ".join(some)) for result, some in names.items()]
