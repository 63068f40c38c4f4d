from pathlib import Path
from typing import Annotated

import typer

from diagnoser.cli.choosing import without_fleet
from diagnoser.cli.options import Config, Format, Output
from diagnoser.cli.running import Strategy
from diagnoser.errors import UsageError
from diagnoser.escaping import markdown_table, visible, visible_json
from diagnoser.settings.load import load_settings


def command(
    cases: Annotated[Path, typer.Argument(help="A folder of snapshots, with their answers in truth.json.")],
    config: Config = None,
    strategy: Strategy = None,
    playbooks: Annotated[bool | None, typer.Option(help="Without them the model carries each diagnosis.")] = None,
    rules: Annotated[Path | None, typer.Option(help="A folder of rules to test.")] = None,
    at_least: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Exit with 1 below this accuracy, or on a false alarm or a defect."),
    ] = None,
    output: Output = Format.text,
) -> None:
    """Score the playbooks, rules, a model or a strategy on recorded cases."""
    from diagnoser.cli import scoring

    settings = without_fleet(load_settings(config, strategy=strategy, playbooks=playbooks, rules=rules))
    if not settings.playbooks and not settings.model.configured:
        raise UsageError("playbooks is false and no model is configured, so nothing could find a cause.")
    outcomes = []
    for name, (snapshot, truth) in scoring.read_cases(cases).items():
        outcomes.append(outcome := scoring.try_case(name, snapshot, truth, settings))
        miss = outcome.defect or (None if outcome.right else f"expected {outcome.expected}; said {outcome.said}")
        typer.echo(visible(f"✗ {name}: {miss}" if miss else f"✓ {name}"), err=True)
        for error in outcome.errors:
            typer.echo(visible(f"    {error}"), err=True)
    score = scoring.total(outcomes, settings)
    rows = scoring.rows_of(score).items()
    if output == Format.json:
        typer.echo(visible_json(score.model_dump_json(indent=2)))
    elif output == Format.markdown:
        typer.echo(markdown_table(("", ""), rows))
    else:
        typer.echo(visible("\n".join(f"{name:<18} {value}" for name, value in rows)))
    if at_least is not None and not score.passes(at_least):
        raise typer.Exit(1)
