"""`eigenwatch train`"""

from pathlib import Path
from typing import Annotated

import typer

from eigenwatch.cli import options
from eigenwatch.domain.errors import InvalidError

commands = typer.Typer()


@commands.command()
@options.reads_a_table
def train(
    command: typer.Context,
    monitor: options.Monitor,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A table: CSV, JSON, xlsx, Parquet or Arrow.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(help="In place of a file: a declared source, or history for stored samples.")
    ] = None,
    start: Annotated[str | None, typer.Option("--from", help="The first time to learn from, in UTC.")] = None,
    end: Annotated[str | None, typer.Option("--to", help="The last time to learn from, in UTC.")] = None,
    site_tags: Annotated[str | None, typer.Option(help="How the source names the tags: 'P01.{tag}'.")] = None,
    tag: Annotated[
        list[str] | None, typer.Option(help="A tag to read from the source. Repeat for more.")
    ] = None,
    activate: Annotated[
        bool, typer.Option("--activate", help="Replace the live model. A first model always goes live.")
    ] = False,
    method: Annotated[str | None, typer.Option(help="The method, such as auto, pca, sfa or ica.")] = None,
    components: Annotated[int | None, typer.Option(help="The number of components.")] = None,
    alpha: Annotated[
        float | None, typer.Option(help="The share of normal samples allowed over the limits.")
    ] = None,
    limits: Annotated[str | None, typer.Option(help="How limits are set: calibrated or theory.")] = None,
    lags: Annotated[
        int | None, typer.Option(help="The number of past samples seen with each sample.")
    ] = None,
    smoothing: Annotated[float | None, typer.Option(help="The half-life of smoothing, in samples.")] = None,
    expansion: Annotated[str | None, typer.Option(help="The features of sfa: linear or quadratic.")] = None,
    period: Annotated[
        str | None, typer.Option(help="Align the tags on a grid of this step: seconds, or 5min.")
    ] = None,
    outputs: Annotated[
        list[str] | None, typer.Option(help="A quality tag to predict. Repeat for more.")
    ] = None,
    context: Annotated[
        list[str] | None,
        typer.Option(help="A tag that explains the others and is never blamed. Repeat for more."),
    ] = None,
    exclude: options.Exclude = None,
    include: Annotated[
        list[str] | None, typer.Option(help="Learn only from this START/END. Repeat for more.")
    ] = None,
    omit: Annotated[list[str] | None, typer.Option(help="A START/END to leave out. Repeat for more.")] = None,
    run_condition: Annotated[
        str | None, typer.Option(help="What holds while the unit runs: 'FI-101 > 5'.")
    ] = None,
    settling_time: Annotated[
        float | None, typer.Option(help="Seconds from a start-up to normal operation.")
    ] = None,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Train a model on normal operation, from a file or from a source's history.

    The service chooses whatever you leave out.
    """
    from eigenwatch.cli import files, terminal
    from eigenwatch.cli.printing import reports
    from eigenwatch.client import NO_TABLE, Client, monitor_path

    if (file is None) == (source is None):
        raise InvalidError("Give either a FILE or --source.")
    query = options.query(command, "start", "end") | {"from": start, "to": end, "activate": activate or None}
    with Client(url, token) as client, terminal.progress_bar() as on_progress:
        table = files.upload(file, on_progress) if file else NO_TABLE
        card = client.run_job(monitor_path(monitor, "models"), table, query, on_progress)
    terminal.report(card, as_json, lambda card: reports.print_card(monitor, card))
