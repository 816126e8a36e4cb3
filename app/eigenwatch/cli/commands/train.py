"""`eigenwatch train`"""

from typing import Annotated

import typer

from eigenwatch.cli import options

commands = typer.Typer()


@commands.command()
def train(
    command: typer.Context,
    monitor: options.Monitor,
    file: options.File,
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
    timezone: options.Timezone = None,
    date_order: options.DateOrder = None,
    decimal: options.DecimalMark = None,
    time_column: options.TimeColumn = None,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Train a model on a file of normal operation.

    The service chooses whatever you leave out.
    """
    from eigenwatch.cli import files, terminal
    from eigenwatch.cli.printing import reports
    from eigenwatch.client import Client, monitor_path

    query = options.query(command) | {"activate": activate or None}
    with Client(url, token) as client, terminal.progress_bar() as on_progress:
        table = files.upload(file, on_progress)
        card = client.run_job(monitor_path(monitor, "models"), table, query, on_progress)
    terminal.report(card, as_json, lambda card: reports.print_card(monitor, card))
