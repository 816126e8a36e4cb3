"""`eigenwatch report`"""

from typing import Annotated

import typer

from eigenwatch.cli import options

commands = typer.Typer()


@commands.command()
def report(
    start: Annotated[
        str | None, typer.Option("--from", help="Such as 2024-03-01; by default a week before the end.")
    ] = None,
    end: Annotated[
        str | None, typer.Option("--to", help="Such as 2024-04-01T06:00Z; by default now.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most rows in each table.")] = 20,
    url: options.Url = options.DEFAULT_URL,
    token: options.Token = None,
    as_json: options.AsJson = False,
) -> None:
    """Show how all monitors fared over a period, and which need attention."""
    from eigenwatch.cli import fleet_reports, terminal
    from eigenwatch.client import Client

    with Client(url, token) as client:
        reply = client.call("GET", "/v1/report", {"from": start, "to": end})
    terminal.report(reply, as_json, lambda reply: fleet_reports.print_fleet_report(reply, limit))
