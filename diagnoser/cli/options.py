"""The options that commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"


Config = Annotated[Path | None, typer.Option("--config", envvar="DIAGNOSER_CONFIG", help="A YAML file of settings.")]
Cluster = Annotated[str | None, typer.Option("--cluster", help="One cluster of a fleet, by its name.")]
Kubeconfig = Annotated[str | None, typer.Option("--kubeconfig", help="The kubeconfig file.")]
KubeContext = Annotated[str | None, typer.Option("--context", help="The kubeconfig context.")]
Namespaces = Annotated[
    list[str] | None, typer.Option("--namespace", "-n", help="A namespace to look at; repeatable. Default: all.")
]
Snapshot = Annotated[Path | None, typer.Option("--snapshot", help="Read this snapshot in place of a live cluster.")]
Output = Annotated[Format, typer.Option("--output", "-o", case_sensitive=False, help="The format of the result.")]
