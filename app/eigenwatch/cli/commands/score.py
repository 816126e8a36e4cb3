"""`eigenwatch score`"""

from pathlib import Path
from typing import Annotated

import typer

from eigenwatch.cli import options
from eigenwatch.domain.errors import InvalidError

commands = typer.Typer()


@commands.command()
@options.reads_a_table
def score(
    context: typer.Context,
    monitor: options.Monitor,
    file: options.File,
    backtest: Annotated[
        bool, typer.Option("--backtest", help="Try the file from a fresh state, and store nothing.")
    ] = False,
    version: Annotated[
        int | None, typer.Option(help="The model version to backtest, if not the live one.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write every row's scores to this CSV file.")
    ] = None,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Score a file of samples, store them and raise alarms."""
    from eigenwatch.cli import files, terminal
    from eigenwatch.cli.printing import reports
    from eigenwatch.client import Client, monitor_path

    if version is not None and not backtest:
        raise InvalidError("--version needs --backtest: stored samples are scored by the live model.")
    if output:
        files.check_output(output, source=file)  # now, since stored samples cannot be taken back

    with Client(url, token) as client, terminal.progress_bar() as on_progress:
        path = monitor_path(monitor, "backtest" if backtest else "samples")
        scores = client.upload(path, files.upload(file, on_progress), options.query(context, "backtest"))
    if output:
        files.write_scores(scores, output)
    terminal.report(scores, as_json, lambda scores: reports.print_scores(scores, stored=not backtest))
