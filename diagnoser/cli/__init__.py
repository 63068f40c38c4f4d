"""The command line."""

import atexit
import gc
import importlib
import pkgutil
import sys
from io import TextIOWrapper
from typing import Annotated, cast

import typer

from diagnoser.cli import commands
from diagnoser.errors import DiagnoserError
from diagnoser.escaping import visible


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Finds the root cause of a Kubernetes incident, with the proof and the command that fixes it.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # they would print local variables, and those can hold credentials
    )
    app.callback()(_options)
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version  # slow to import

        print(f"diagnoser {version('diagnoser')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Those that come before a command."""


def collect_seldom() -> None:
    """Nearly all that is made is kept, or freed by its count. Walking it often, and again at exit, only costs time."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def main() -> None:
    cast("TextIOWrapper", sys.stdout).reconfigure(encoding="utf-8")  # JSON is UTF-8 whatever the locale says
    collect_seldom()
    try:
        build_app()(prog_name="diagnoser")
    except DiagnoserError as error:
        print(visible(f"diagnoser: {error}"), file=sys.stderr)
        sys.exit(error.exit_status)
