"""`eigenwatch backtest`"""

from pathlib import Path
from typing import Annotated

import typer

from eigenwatch.cli import options

commands = typer.Typer()


@commands.command()
@options.reads_a_table
def backtest(
    context: typer.Context,
    monitor: options.Monitor,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A table; by default, the stored samples.")
    ] = None,
    failure: Annotated[
        list[str] | None, typer.Option(help="A known failure as START/END. Repeat for more.")
    ] = None,
    lead: Annotated[
        str | None, typer.Option(help="How long before a failure an alarm warns of it: seconds, or 6h.")
    ] = None,
    recovery: Annotated[
        str | None, typer.Option(help="How long after a failure an alarm is not yet false.")
    ] = None,
    accept_after: Annotated[
        str | None, typer.Option(help="Play an operator who accepts an alarm that has stood for so long.")
    ] = None,
    version: Annotated[
        list[int] | None, typer.Option(help="A version to try, if not the live one. Repeat for more.")
    ] = None,
    method: Annotated[
        list[str] | None, typer.Option(help="A method to train and try. Repeat for more.")
    ] = None,
    outputs: Annotated[
        list[str] | None, typer.Option(help="A quality tag, for pls and cca. Repeat for more.")
    ] = None,
    train_until: Annotated[
        str | None, typer.Option(help="Methods learn up to this time; all are judged after it.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", help="The first stored sample, in UTC.")] = None,
    end: Annotated[str | None, typer.Option("--to", help="The last stored sample, in UTC.")] = None,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Judge models against known failures, side by side. Nothing is stored."""
    from eigenwatch.cli import files, terminal
    from eigenwatch.cli.printing import backtest_reports
    from eigenwatch.client import NO_TABLE, Client, monitor_path
    from eigenwatch.domain.errors import InvalidError

    if file and (start or end):
        raise InvalidError("--from and --to pick stored samples; give either them or a FILE.")
    stored = {} if file else {"source": "history", "from": start, "to": end}
    query = options.query(context, "start", "end") | stored
    with Client(url, token) as client, terminal.progress_bar() as on_progress:
        table = files.upload(file, on_progress) if file else NO_TABLE
        comparison = client.run_job(monitor_path(monitor, "comparison"), table, query, on_progress)
    terminal.report(comparison, as_json, backtest_reports.print_comparison)
