"""`eigenwatch fleet`"""

from pathlib import Path
from typing import Annotated

import typer

from eigenwatch.cli import options
from eigenwatch.domain.errors import InvalidError

commands = typer.Typer()


@commands.command()
@options.reads_a_table
def fleet(
    command: typer.Context,
    monitor: Annotated[str, typer.Argument(metavar="TEMPLATE", help="A trained monitor of one such unit.")],
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A stacked table, to train each unit's own model.")
    ] = None,
    unit: Annotated[list[str] | None, typer.Option(help="A unit's name. Repeat for more.")] = None,
    unit_column: Annotated[str | None, typer.Option(help="The file's column that names the unit.")] = None,
    site_tags: Annotated[
        str | None, typer.Option(help="How the site names a unit's tags; by default {unit}.{tag}.")
    ] = None,
    names: Annotated[str | None, typer.Option(help="How to name the monitors, such as pump-{unit}.")] = None,
    label: Annotated[
        list[str] | None, typer.Option(help="A label for all of them, such as area:north. Repeat for more.")
    ] = None,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a monitor like the template for each unit, fed by the site feed."""
    from eigenwatch.cli import files, terminal
    from eigenwatch.cli.printing import fleet_reports
    from eigenwatch.client import Client, monitor_path

    if bool(file) != bool(unit_column) or not (file or unit):
        raise InvalidError("Name the units with --unit, or give a stacked file and its --unit-column.")
    path, query = monitor_path(monitor, "fleet"), options.query(command)
    with Client(url, token) as client, terminal.progress_bar() as on_progress:
        if file:
            made = client.run_job(path, files.upload(file, on_progress), query, on_progress)
        else:
            made = client.call("POST", path, query)
    terminal.report(made, as_json, fleet_reports.print_fleet)
    if made["refused"]:
        raise typer.Exit(1)
